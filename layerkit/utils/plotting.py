"""A picture of a model."""

import itertools
from typing import Any

from layerkit.core.errors import ArgumentError, StateError
from layerkit.core.naming import unique_name
from layerkit.core.optional import require
from layerkit.core.symbolic import Node
from layerkit.core.tree import flatten, sorted_leaves
from layerkit.core.validation import one_of
from layerkit.layers.base.layer import network_of
from layerkit.layers.base.network import names_of, operation_key
from layerkit.models.model import Model
from layerkit.summary.figures import save_figure
from layerkit.utils.diagram import Box, draw


def plot_model(
    model: Any,
    to_file: Any = "model.png",
    show_shapes: bool = False,
    show_dtype: bool = False,
    show_layer_names: bool = False,
    rankdir: str = "TB",
    expand_nested: bool = False,
    dpi: float = 200,
    show_layer_activations: bool = False,
    show_trainable: bool = False,
    splines: str = "ortho",
) -> Any:
    """Draws a box for each call of a layer, and gives the matplotlib Figure. It needs no Graphviz.

    Args:
        model: A built model. One that does not start with an Input has boxes but no arrows.
        to_file: Where to save it, in the format of its extension. None saves nothing.
        show_shapes: Whether a box has the shapes of its input and its output.
        show_dtype: Whether it has the output's dtype.
        show_layer_names: Whether it has the layer's name beside its class.
        rankdir: "TB" for top to bottom, or "LR" for left to right.
        expand_nested: Whether a model within the model is drawn as its layers.
        dpi: Dots per inch.
        show_layer_activations: Whether a box names its layer's activation.
        show_trainable: Whether it says if the layer's weights are trained or frozen.
        splines: "ortho" for arrows with right angles, or "line" for straight ones.
    """
    one_of("rankdir", rankdir, ("TB", "LR"))
    one_of("splines", splines, ("ortho", "line"))
    shown = (show_shapes, show_dtype, show_layer_names, show_layer_activations, show_trainable)
    figure = draw(_boxes_of(model, expand_nested, *shown), rankdir == "LR", splines == "ortho", dpi)
    if to_file is not None:
        save_figure(figure, to_file)
    return figure


def model_to_dot(
    model: Any,
    show_shapes: bool = False,
    show_dtype: bool = False,
    show_layer_names: bool = True,
    rankdir: str = "TB",
    expand_nested: bool = False,
    dpi: float = 200,
    subgraph: bool = False,
    show_layer_activations: bool = False,
    show_trainable: bool = False,
    splines: str = "ortho",
) -> Any:
    """The boxes and arrows of `plot_model` as a `pydot.Dot`, for Graphviz to lay out.

    Args:
        model: A built model. One that does not start with an Input has boxes but no arrows.
        show_shapes: Whether a box has the shapes of its input and its output.
        show_dtype: Whether it has the output's dtype.
        show_layer_names: Whether it has the layer's name beside its class.
        rankdir: "TB" for top to bottom, or "LR" for left to right.
        expand_nested: Whether a model within the model is drawn as its layers.
        dpi: Dots per inch.
        subgraph: Whether to give a `pydot.Cluster`, to add to a larger graph.
        show_layer_activations: Whether a box names its layer's activation.
        show_trainable: Whether it says if the layer's weights are trained or frozen.
        splines: Graphviz's style of arrows, such as "ortho", "line" or "curved".
    """
    pydot = require("pydot", "model_to_dot")
    one_of("rankdir", rankdir, ("TB", "LR", "BT", "RL"))
    shown = (show_shapes, show_dtype, show_layer_names, show_layer_activations, show_trainable)
    boxes = _boxes_of(model, expand_nested, *shown)
    if subgraph:
        graph = pydot.Cluster(
            unique_name("model_graph"), label=_quoted([model.name]), style="dashed"
        )
    else:
        graph = pydot.Dot("model", rankdir=rankdir, dpi=dpi, splines=splines)
    ids = {box: f"{graph.get_name()}_{number}" for number, box in enumerate(boxes)}
    for box in boxes:
        graph.add_node(pydot.Node(ids[box], label=_quoted(box.lines), shape="box"))
        for source in box.sources:
            graph.add_edge(pydot.Edge(ids[source], ids[box]))
    return graph


def _quoted(lines: list[str]) -> str:
    """A label in the DOT language, in which a layer's name stays text."""
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def _boxes_of(
    model: Any,
    expand_nested: bool,
    show_shapes: bool,
    show_dtype: bool,
    show_layer_names: bool,
    show_layer_activations: bool,
    show_trainable: bool,
) -> list[Box]:
    if not isinstance(model, Model):
        raise ArgumentError(f"expected a Model, got {type(model).__name__}")
    if not model.built:
        raise StateError("the model is not built yet: give it an Input, or call it on some data")

    def describe(layer: Any, name: str, node: Node | None) -> list[str]:
        kind = f"ops.{layer}" if isinstance(layer, str) else type(layer).__name__
        lines = [f"{name} ({kind})" if show_layer_names or "/" in name else kind]
        if show_layer_activations and (activation := getattr(layer, "activation", None)):
            lines.append(
                f"activation: {getattr(activation, '__name__', type(activation).__name__)}"
            )
        if node and show_shapes and node.inputs:
            lines.append(f"input: {_listed(node.inputs, 'shape')}")
        if node and show_shapes:
            lines.append(f"output: {_listed(node.outputs, 'shape')}")
        if node and show_dtype:
            lines.append(f"dtype: {_listed(node.outputs, 'dtype')}")
        if show_trainable and getattr(layer, "weights", None):
            lines.append("trainable" if layer.trainable else "frozen")
        return lines

    boxes: list[Box] = []
    if model._lk_network is None:  # how a subclass joins its layers is known only to its code
        boxes += [Box(describe(layer, layer.name, None), []) for layer in model.layers or [model]]
    else:
        _add_network(boxes, model._lk_network, None, "", describe, expand_nested)
    return boxes


def _listed(tensors: Any, field: str) -> str:
    return ", ".join(str(getattr(x, field)) for x in flatten(tensors) if hasattr(x, field))


def _add_network(
    boxes: list[Box],
    network: Any,
    feeds: list[Box] | None,
    prefix: str,
    describe: Any,
    expand: bool,
) -> list[Box]:
    """Gives the box of each output. `feeds` are the boxes that give a nested model its inputs."""
    names = names_of(network)
    makers = {x._origin: box for x, box in zip(network.sources, feeds or ())}
    inputs = [x._origin[0] for x in network.sources if x._origin not in makers]
    for node in inputs + network.nodes:
        name = prefix + names[id(operation_key(node))]
        sources = [makers[x._origin] for x in node.inputs]
        inner = network_of(node.operation) if expand else None
        if inner is None:
            boxes.append(Box(describe(node.operation, name, node), sources))
            made: Any = itertools.repeat(boxes[-1])
        else:
            made = _add_network(boxes, inner, sources, f"{name}/", describe, expand)
        makers.update(zip((getattr(x, "_origin", None) for x in sorted_leaves(node.outputs)), made))
    return [makers[x._origin] for x in sorted_leaves(network.outputs)]
