"""Making a network from any symbolic tensors: ones in mid-model, and ones in nested models."""

from collections.abc import Sequence
from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.tree import flatten, map_nest, sorted_leaves
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.network import Network, Origin, callable_of, history, origin_of
from layerkit.layers.base.nodes import NESTED_MODELS, nodes_of
from layerkit.layers.core.input_layer import Input, InputLayer
from layerkit.models.inputs import conform, match


def connect(inputs: Any, outputs: Any) -> Network:
    """The network between the tensors, starting from Inputs and reaching no others."""
    if not flatten(inputs) or not flatten(outputs):
        raise ArgumentError("a model needs at least one input and one output")
    sources = {origin_of(x): x for x in sorted_leaves(inputs)}
    if len(sources) != len(flatten(inputs)):
        raise ArgumentError("a tensor is among the model's inputs twice")
    while unconnected := _inputs_reached(outputs, sources):
        outputs = _inline_model_of(unconnected[0], outputs, sources)
    fresh = {
        origin: Input(tensor=x)
        for origin, x in sources.items()
        if not isinstance(origin[0].operation, InputLayer)
    }
    if fresh:
        outputs = _substitute(outputs, fresh, sources)
    inputs = map_nest(lambda x: fresh.get(x._origin, x), inputs)
    return Network(inputs, map_nest(lambda x: x, outputs))


def with_sides(network: Network, sides: Sequence[Any]) -> Network:
    if unconnected := _inputs_reached(sides, set(map(origin_of, network.sources))):
        raise ArgumentError(
            f"this loss or metric needs the Input {unconnected[0].operation.name!r}, which is not "
            "one of the model's. Add it to the model's inputs, or compute the value from them."
        )
    return Network(network.inputs, network.outputs, [*network.sides, *sides])


def _inputs_reached(outputs: Any, known: Any) -> list[Node]:
    return [node for node in history(outputs, known)[0] if isinstance(node.operation, InputLayer)]


def _substitute(outputs: Any, changes: dict[Origin, Any], sources: dict[Origin, Any]) -> Any:
    """The outputs traced again, with other tensors in place of those at the given origins."""
    kept = {origin: x for origin, x in sources.items() if origin not in changes}
    for node in _inputs_reached(outputs, {*changes, *kept}):
        kept[node, 0] = node.outputs
    replaced = [sorted_leaves(node.outputs)[index] for node, index in changes]

    def call(node: Node, args: Any, kwargs: Any) -> Any:
        given = [x for x in sorted_leaves((args, kwargs)) if _has_origin(x)]
        if node.inputs and [x._origin for x in given] == [x._origin for x in node.inputs]:
            return node.outputs
        return callable_of(node)(*args, **kwargs)

    network = Network([*kept.values(), *replaced], outputs)
    return network.replay([*kept.values(), *changes.values()], call)


def _has_origin(value: Any) -> bool:
    return type(value) is SymbolicTensor and value._origin is not None


def _inline_model_of(start: Node, outputs: Any, sources: dict[Origin, Any]) -> Any:
    """Opens up the nested model that an unconnected Input belongs to.

    Its call is replaced too, so that a tapped tensor lies on the path to the outputs that follow,
    and has a gradient with respect to them.
    """
    use = _outermost(_use_of(start, outputs, sources), outputs, sources)
    network = use.operation._lk_network
    expected = sorted_leaves(network.inputs)
    given = [conform(x, y, False) for x, y in zip(match(network.inputs, use.args[0]), expected)]
    changes = {x._origin: y for x, y in zip(expected, given)}
    training = use.kwargs.get("training")

    def call(node: Node, args: Any, kwargs: Any) -> Any:
        if training is not None and isinstance(node.operation, Layer):
            kwargs = {"training": training, **kwargs}
        result = callable_of(node)(*args, **kwargs)
        changes.update({(node, index): x for index, x in enumerate(sorted_leaves(result))})
        return result

    results = sorted_leaves(network.replay(given, call))
    changes.update({(use, index): x for index, x in enumerate(results)})
    return _substitute(outputs, {k: x for k, x in changes.items() if x is not None}, sources)


def _outermost(use: Node, outputs: Any, sources: dict[Origin, Any]) -> Node:
    """The call behind the outputs that encloses this one, if any, which must be opened first."""
    behind, outer = set(history(outputs, sources)[0]), use
    seen = {use}
    while outer not in behind and (unconnected := _inputs_reached(outer.inputs, sources)):
        if (outer := _use_of(unconnected[0], outputs, sources)) in seen:
            return use
        seen.add(outer)
    return outer if outer in behind else use


def _use_of(start: Node, outputs: Any, sources: dict[Origin, Any]) -> Node:
    """The call, best connected to the new model, of a model that starts at this Input."""
    behind = set(history(outputs, sources)[0])
    for use in sorted(_uses_from({start}), key=lambda use: use not in behind):
        if _leads_to(use, sources):
            return use
    names = [x.name or x.shape for x in sources.values()]
    raise ArgumentError(
        f"the outputs depend on the Input {start.operation.name!r}, which is not among the "
        f"model's inputs, {names}. Pass Model the same Input that the first layer was called on."
    )


def _leads_to(use: Node, sources: dict[Origin, Any]) -> bool:
    """Whether the call's arguments come from the sources, through any depth of nested models."""
    waiting, seen = [use], {use}
    while waiting:
        unconnected = set(_inputs_reached(waiting.pop().inputs, sources))
        if not unconnected:
            return True
        waiting += [use for use in _uses_from(unconnected) if use not in seen]
        seen.update(waiting)
    return False


def _uses_from(starts: set[Node]) -> list[Node]:
    """The calls of the models that start at any of these Inputs."""
    return [
        node
        for model in list(NESTED_MODELS.values())
        if isinstance(model, Layer) and (network := model._lk_network) is not None
        if any(x._origin[0] in starts for x in network.sources)
        for node in nodes_of(model)
    ]
