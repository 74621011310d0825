"""A picture of a model."""

import itertools
from typing import Any

from layerkit.core.errors import ArgumentError, StateError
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
        to_file: Where to save it, in the format of its extension. None saves nothing.
        rankdir: "TB" for top to bottom, or "LR" for left to right.
        expand_nested: Whether a model within the model is drawn as its layers.
        splines: "ortho" for arrows with right angles, or "line" for straight ones.
    """
    one_of("rankdir", rankdir, ("TB", "LR"))
    one_of("splines", splines, ("ortho", "line"))
    if not isinstance(model, Model):
        raise ArgumentError(f"plot_model takes a Model, got {type(model).__name__}")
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
    figure = draw(boxes, rankdir == "LR", splines == "ortho", dpi)
    if to_file is not None:
        save_figure(figure, to_file)
    return figure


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
