"""Translations of the ops that move, reduce, sort and multiply."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dim import Shape, Size, is_known
from layerkit.core.dispatch import apply
from layerkit.core.errors import UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.export.onnx import layout
from layerkit.export.onnx.elementwise import activated, narrowed, widened
from layerkit.export.onnx.graph import RULES, Graph, composed, rule
from layerkit.ops.nn.categories import UNKNOWN_PLACE
from layerkit.ops.numpy.gather import SCATTER_ADD
from layerkit.ops.numpy.shapes import RESHAPE

_LARGEST_DENSE_MATRIX = 2**20
_LONGEST_LINEAR_SEARCH = 32
_GLOBAL_POOLS = {"ReduceMean": "GlobalAveragePool", "ReduceMax": "GlobalMaxPool"}
_SCATTER_REDUCTIONS = {
    None: "none",
    "add": "add",
    "multiply": "mul",
    "maximum": "max",
    "minimum": "min",
}


@rule("identity", "stop_gradient")
def _same(graph: Graph, x: Tensor) -> str:
    return graph.name_of(x)


@rule("reshape")
def _reshape(graph: Graph, x: Tensor, shape: Shape) -> str:
    shape = RESHAPE.rule(x._spec, shape).shape
    return graph.name_of(x) if shape == x._spec.shape else layout.reshape(graph, x, shape)


@rule("repeat")
def _repeat(graph: Graph, x: Tensor, factors: tuple[int, ...]) -> str:
    return graph.add(
        "Resize",
        *(x, None, np.array(factors, "float32")),
        mode="nearest",
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )


@rule("transpose")
def _transpose(graph: Graph, x: Tensor, axes: tuple[int, ...]) -> str:
    return graph.transpose(x, axes)


@rule("broadcast_to")
def _broadcast_to(graph: Graph, x: Tensor, shape: Shape) -> str:
    return graph.add("Expand", x, shape)


@rule("size")
def _size(graph: Graph, size: Size) -> str:
    return graph.cast(graph.scalar_size(size), "int32")


@rule("iota")
def _iota(graph: Graph, size: Size, dtype: str) -> str:
    return graph.cast(graph.add("Range", np.int64(0), graph.scalar_size(size), np.int64(1)), dtype)


@rule("concatenate")
def _concatenate(graph: Graph, *parts: Tensor, axis: int) -> str:
    return graph.add("Concat", *parts, axis=axis)


@rule("slice")
def _slice(graph: Graph, x: Tensor, starts: Shape, sizes: Shape, steps: Shape) -> str:
    cuts = []
    for axis, (length, start, size, step) in enumerate(zip(x._spec.shape, starts, sizes, steps)):
        if (start, size, step) != (0, length, 1):
            # Going backwards the end may be -1, so it is counted from the far side.
            cuts.append((start, start + size * step - length * (step < 0), axis, step))
    return graph.add("Slice", x, *zip(*cuts)) if cuts else graph.name_of(x)


@rule("unslice")
def _unslice(graph: Graph, x: Tensor, starts: Shape, shape: Shape, steps: Shape) -> Any:
    if set(steps) <= {1}:
        after = [whole - start - size for whole, start, size in zip(shape, starts, x._spec.shape)]
        return narrowed(graph, graph.add("Pad", widened(graph, x), [*starts, *after]), x)

    def spread(y: Tensor = x) -> Tensor:
        for axis, (start, step) in enumerate(zip(starts, steps)):
            wider = (*shape[: axis + 1], *y._spec.shape[axis + 1 :])
            places = ops.arange(y._spec.shape[axis]) * step + start
            y = apply(SCATTER_ADD, (y, places), (axis, False, False, wider))
        return y

    return graph.translate(spread)


def _failing_where(graph: Graph, is_bad: Callable[[], Tensor], value: Any) -> str:
    """`value`, which is int64. ONNX has no assertion, but a Gather out of range fails the run."""
    (places,) = graph.translate(lambda: ops.cast(is_bad(), "int64"))
    return graph.add("Add", value, graph.add("Gather", np.zeros(1, "int64"), places))


def _indices(graph: Graph, indices: Tensor, wraps: bool) -> Any:
    """ONNX always counts a negative index from the end, so one is put out of range instead."""
    if wraps:
        return indices
    return graph.translate(lambda: ops.where(indices < 0, 2**31 - 1, indices))[0]


@rule("gather")
def _gather(graph: Graph, x: Tensor, indices: Tensor, axis: int, along: bool, wraps: bool) -> str:
    places = _indices(graph, indices, wraps)
    if not along and indices.ndim == 1 and (order := graph.order_of(x)):
        taken = graph.add("Gather", layout.stored(graph, x, order), places, axis=order[axis])
        return graph.transpose(taken, order)
    return graph.add("GatherElements" if along else "Gather", x, places, axis=axis)


@rule("check_indices")
def _check_indices(graph: Graph, x: Tensor, axis: int, length: Size, wraps: bool) -> str:
    def from_front() -> Tensor:
        wide = ops.cast(x, "int64")
        return ops.where(wide < 0, wide + length, wide) if wraps else wide

    (places,) = graph.translate(from_front)
    return _failing_where(graph, lambda: ((y := from_front()) < 0) | (y >= length), places)


@rule("require")
def _require(graph: Graph, failed: Tensor, message: str) -> str:
    return _failing_where(graph, lambda: failed != 0, np.zeros((), "int64"))


@rule("require_found")
def _require_found(graph: Graph, places: Tensor, tokens: Tensor) -> str:
    return _failing_where(graph, lambda: places == UNKNOWN_PLACE, places)


@rule("scatter_add")
def _scatter_add(
    graph: Graph, updates: Any, indices: Any, axis: int, along: bool, wraps: bool, shape: Shape
) -> str:
    zeros = graph.add("Expand", np.zeros((), updates.dtype), shape)
    places = _indices(graph, indices, wraps)
    if not along:
        rows = (*shape[:axis], indices.size, *shape[axis + 1 :])
        column = graph.reshape(places, (indices.size, *[1] * (len(shape) - axis - 1)))
        updates, places = graph.reshape(updates, rows), graph.add("Expand", column, rows)
    return graph.add("ScatterElements", zeros, places, updates, axis=axis, reduction="add")


@rule("scatter")
def _scatter(graph: Graph, updates: Tensor, rows: Tensor, x: Tensor, combine: str | None) -> str:
    if combine not in _SCATTER_REDUCTIONS:
        raise UnsupportedError(f"ONNX cannot scatter with {combine!r}")
    places = graph.add("Unsqueeze", graph.cast(rows, "int64"), [-1])
    return graph.add("ScatterND", x, places, updates, reduction=_SCATTER_REDUCTIONS[combine])


def _reduce(kind: str, graph: Graph, x: Tensor, first: int, last: int, keepdims: bool) -> str:
    """Reduces `x` in the layout that it has."""
    order = graph.order_of(x) or tuple(range(x.ndim))
    axes, is_image = sorted(order[first:last]), layout.is_channels_first(graph, x)
    x = layout.stored(graph, x, order) if graph.order_of(x) else x
    if is_image and kind in _GLOBAL_POOLS and x.dtype == "float32" and axes == [*range(2, x.ndim)]:
        shape = (*x._spec.shape[:2], *[1] * len(axes))
        pooled = graph.stand_in(graph.add(_GLOBAL_POOLS[kind], x), shape, x.dtype)
        result = graph.name_of(pooled) if keepdims else graph.reshape(pooled, shape[:2])
    else:
        options = {"keepdims": int(keepdims), "noop_with_empty_axes": 1}
        result = narrowed(graph, graph.add(kind, widened(graph, x), axes, **options), x)
    kept = (*order[:first], *order[last:])
    return graph.transpose(result, order if keepdims else [sorted(kept).index(i) for i in kept])


def _merged(graph: Graph, x: Any, shape: Shape, first: int, last: int) -> Any:
    """`x` with its axes from `first` up to `last` as one."""
    merged = (*shape[:first], math.prod(shape[first:last]), *shape[last:])
    return x if last == first + 1 else graph.reshape(x, merged)


def _place(kind: str, graph: Graph, x: Tensor, first: int, last: int, keepdims: bool) -> str:
    rows = _merged(graph, widened(graph, x), x._spec.shape, first, last)
    places = graph.cast(graph.add(kind, rows, axis=first, keepdims=0), "int32")
    return graph.add("Unsqueeze", places, [*range(first, last)]) if keepdims else places


def _normalise(kind: str, graph: Graph, x: Tensor, first: int, last: int) -> str:
    result = graph.add(kind, _merged(graph, x, x._spec.shape, first, last), axis=first)
    return result if last == first + 1 else graph.reshape(result, x._spec.shape)


for _name in ("sum", "mean", "prod", "max", "min"):
    RULES[_name] = functools.partial(_reduce, f"Reduce{_name.capitalize()}")
RULES["argmax"] = functools.partial(_place, "ArgMax")
RULES["argmin"] = functools.partial(_place, "ArgMin")
RULES["softmax"] = functools.partial(_normalise, "Softmax")
RULES["log_softmax"] = functools.partial(_normalise, "LogSoftmax")


@rule("cumsum")
def _cumsum(graph: Graph, x: Tensor, axis: int, reverse: bool) -> str:
    return graph.add("CumSum", x, np.int64(axis), reverse=int(reverse))


@rule("fft")
def _fft(graph: Graph, *parts: Tensor, kept: Size) -> list[str]:
    # DFT wants (rows, length, parts), and in float32 its error grows quickly with the length.
    (*batch, length), dtype = parts[0]._spec.shape, parts[0].dtype
    columns = [graph.reshape(x, (math.prod(batch), length, 1)) for x in parts]
    terms = graph.add("DFT", graph.cast(graph.add("Concat", *columns, axis=2), "float64"))
    terms = graph.cast(graph.add("Slice", terms, [0], [kept], [1]), dtype)
    return [
        graph.reshape(graph.add("Gather", terms, np.int64(part), axis=2), (*batch, kept))
        for part in (0, 1)
    ]


@rule("order")
def _order(graph: Graph, x: Tensor, kept: Size, descending: bool) -> str:
    _, places = graph.add("TopK", widened(graph, x), [kept], outputs=2, largest=int(descending))
    return graph.cast(places, "int32")


def _bisect(ordered: Tensor, values: Tensor, right: bool) -> Tensor:
    length = ordered._spec.shape[-1]
    if is_known(length) and length > _LONGEST_LINEAR_SEARCH:
        places = ops.zeros_like(values, "int32")
        for bit in reversed(range(length.bit_length())):
            further = ops.minimum(places + 2**bit, length)
            edge = ops.take_along_axis(ordered, further - 1, -1)
            places = ops.where(edge <= values if right else edge < values, further, places)
        return places
    edges, column = ops.expand_dims(ordered, -2), ops.expand_dims(values, -1)
    return ops.sum(edges <= column if right else edges < column, -1)


composed("bisect", _bisect)


@rule("matmul")
def _matmul(
    graph: Graph,
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    *,
    transpose_a: bool,
    transpose_b: bool,
    activation: str | None,
) -> str:
    if a.ndim == 2:
        operands: Any = (a, b) if bias is None else (a, b, bias)
        result = graph.add("Gemm", *operands, transA=int(transpose_a), transB=int(transpose_b))
        return activated(graph, result, activation)
    is_dense = type(b) is Tensor and b.ndim == 2 and not transpose_b and b.dtype == "float32"
    if is_dense and a.ndim <= 5 and layout.is_channels_first(graph, a):  # a window of one pixel
        kernel = np.asarray(b).T.reshape(*b.shape[::-1], *[1] * (a.ndim - 2))
        operands = (layout.channels_first(graph, a), kernel, *([] if bias is None else [bias]))
        result = activated(graph, graph.add("Conv", *operands), activation)
        return layout.channels_last(graph, result, a.ndim)

    def operand(x: Tensor, transposed: bool) -> Any:
        return graph.transpose(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2]) if transposed else x

    result = graph.add("MatMul", operand(a, transpose_a), operand(b, transpose_b))
    return activated(graph, result if bias is None else graph.add("Add", result, bias), activation)


def _sparse_product(
    values: Tensor, rows: Tensor, columns: Tensor, x: Tensor, axis: int, height: Size
) -> Tensor:
    shape = x._spec.shape
    is_fixed = {type(values), type(rows), type(columns)} == {Tensor} and is_known(
        shape[axis], height
    )
    if is_fixed and shape[axis] * height <= _LARGEST_DENSE_MATRIX:
        matrix = np.zeros((shape[axis], height), x.dtype)
        np.add.at(matrix, (np.asarray(columns), np.asarray(rows)), np.asarray(values))
        return ops.moveaxis(ops.matmul(ops.moveaxis(x, axis, -1), matrix), -1, axis)
    terms = ops.take(x, columns, axis) * ops.expand_dims(values, range(1, x.ndim - axis))
    result = (*shape[:axis], height, *shape[axis + 1 :])
    return apply(SCATTER_ADD, (terms, rows), (axis, False, False, result))


composed("sparse_product", _sparse_product)

layout.in_any_layout("concatenate", "cumsum")
layout.in_any_layout("broadcast_to", per_axis=("shape",))
layout.in_any_layout("repeat", per_axis=("factors",))
layout.in_any_layout("slice", per_axis=("starts", "sizes", "steps"))
layout.in_any_layout("unslice", per_axis=("starts", "shape", "steps"))
