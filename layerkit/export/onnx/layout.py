"""Keeps images channels-first between the ops that need them so.

A convolution's rule ends in a transpose back to channels last. The rules here do not read that
transpose: they work on what it came from, with their axes renumbered, and end in the same
transpose. So it moves down the graph, until the next convolution cancels it or some op needs it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.export.onnx.graph import RULES, Graph, Order, inverse, permuted
from layerkit.export.onnx.tracing import Call

_WINDOW_OPS = ("conv", "conv_transpose", "max_pool", "average_pool")


def channels_first(graph: Graph, x: Tensor) -> str:
    return graph.transpose(x, inverse(_to_channels_last(x.ndim)))


def channels_last(graph: Graph, name: str, rank: int) -> str:
    return graph.transpose(name, _to_channels_last(rank))


def is_channels_first(graph: Graph, x: Tensor) -> bool:
    return x.ndim > 2 and graph.order_of(x) == _to_channels_last(x.ndim)


def _to_channels_last(rank: int) -> Order:
    return (0, *range(2, rank), 1)


def stored(graph: Graph, x: Tensor, order: Order) -> Tensor:
    """What gives `x`, broadcast to this rank, when it is transposed by `order`."""
    if not x.ndim:
        return x
    shape = (*[1] * (len(order) - x.ndim), *x._spec.shape)
    if type(x) is Tensor:
        return as_tensor(np.asarray(x).reshape(shape).transpose(inverse(order)), x.dtype)
    if x.ndim < len(order):
        x = graph.stand_in(graph.reshape(x, shape), shape, x.dtype)
    name = graph.transpose(x, inverse(order))
    return graph.stand_in(name, permuted(shape, inverse(order)), x.dtype)


@dataclass(frozen=True)
class AnyLayout:
    """A rule whose op works the same in every order of the axes.

    Attributes:
        per_axis: Its attributes that have an entry for each axis. One called `axis` names an axis.
    """

    rule: Callable[..., Any]
    per_axis: tuple[str, ...] = ()

    def __call__(self, graph: Graph, *inputs: Tensor, **attributes: Any) -> Any:
        order = _common_order(graph, inputs)
        if order is None or any(len(attributes[key]) != len(order) for key in self.per_axis):
            return self.rule(graph, *inputs, **attributes)
        attributes |= {key: permuted(attributes[key], inverse(order)) for key in self.per_axis}
        if "axis" in attributes:
            attributes["axis"] = order[attributes["axis"]]
        result = self.rule(graph, *[stored(graph, x, order) for x in inputs], **attributes)
        return graph.transpose(result if isinstance(result, str) else result[0], order)


def in_any_layout(*names: str, per_axis: tuple[str, ...] = ()) -> None:
    """Lets these ops' rules run in the layout that their inputs come in."""
    RULES.update({name: AnyLayout(RULES[name], per_axis) for name in names})


def _common_order(graph: Graph, inputs: Sequence[Tensor]) -> Order | None:
    """The layout of the largest inputs. If they differ, only a later window is worth a change."""
    rank = max(x.ndim for x in inputs)
    full = [x for x in inputs if type(x) is SymbolicTensor and x.ndim == rank]
    fewest = min((x._spec.shape.count(1) for x in full), default=0)
    largest = [x for x in full if x._spec.shape.count(1) == fewest]
    order = next(filter(None, map(graph.order_of, largest)), None)
    others = [x for x in largest if graph.order_of(x) != order]
    return order if all(id(x) in graph.before_windows for x in others) else None


def plan_layouts(graph: Graph, calls: Sequence[Call], inputs: Sequence[Tensor]) -> None:
    """Notes the tensors that lead to a window. Inputs among them are transposed at once."""
    found = graph.before_windows
    for call in reversed(calls):
        is_movable = isinstance(RULES.get(call.op), AnyLayout) or call.op == "batch_norm_inference"
        if call.op in _WINDOW_OPS:
            found.add(id(call.inputs[0]))
        elif is_movable and id(result := call.outputs[0]) in found:
            found.update(id(x) for x in call.inputs if x.ndim == result.ndim)
    for x in inputs:
        if id(x) in found:
            graph.store_as(x, _to_channels_last(x.ndim))


def reshape(graph: Graph, x: Tensor, shape: Shape) -> str:
    """Stays in the layout of `x` if the axes that are merged lie side by side there too."""
    if (order := graph.order_of(x)) and (axes := _stored_axes(x._spec.shape, shape, order)):
        result = graph.reshape(stored(graph, x, order), permuted(shape, axes))
        return graph.transpose(result, inverse(axes))
    return graph.reshape(x, shape)


def _stored_axes(old: Shape, new: Shape, order: Order) -> Order | None:
    """The new shape's axes in the order of memory, or None if a reshape cannot give them."""
    if 0 in old:
        return None
    olds, news = ([axis for axis, size in enumerate(x) if size != 1] for x in (old, new))
    in_memory = sorted(olds, key=order.__getitem__)
    ends = {math.prod(old[: axis + 1]): count for count, axis in enumerate(olds, 1)}
    # A run of old axes becomes a run of new ones, which takes its place. An axis of size 1 stays
    # beside the one before it.
    places, place, start = [], -1, 0
    for axis in range(len(new)):
        if axis in news:
            if start == len(olds):
                return None
            place, end = in_memory.index(olds[start]), ends.get(math.prod(new[: axis + 1]), start)
            if in_memory[place : place + end - start] != olds[start:end]:
                return None
            start = end
        places.append(place)
    return tuple(sorted(range(len(new)), key=places.__getitem__)) if start == len(olds) else None
