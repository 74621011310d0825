"""What the ops do with ragged tensors."""

import functools
from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.conversion import promote
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ShapeError, UnsupportedError
from layerkit.core.functions import register_rule
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_axis
from layerkit.ops.numpy.gather import embedding_lookup
from layerkit.ops.random.distributions import dropout
from layerkit.ops.sparse import ragged_indexing
from layerkit.ops.sparse.composite import KEEP_ZERO, register_descriptions, register_family
from layerkit.ops.sparse.ragged_rows import RaggedRows, same_rows, splits_of
from layerkit.ops.strings.string_tensor import as_string_tensor, is_textual

_UNARY = (
    *KEEP_ZERO,
    *("arccos", "bitwise_invert", "clip", "cos", "cosh", "exp", "isfinite", "log", "log2", "log10"),
    *("log_sigmoid", "logical_not", "ones_like", "reciprocal", "rsqrt", "sigmoid", "softplus"),
    "zeros_like",
)
_BROADCASTING = (
    *("add", "bitwise_and", "bitwise_or", "bitwise_xor", "divide", "divide_no_nan", "equal"),
    *("floor_divide", "greater", "greater_equal", "less", "less_equal", "logical_and"),
    *("logical_or", "logical_xor", "maximum", "minimum", "mod", "multiply", "not_equal", "power"),
    *("subtract", "true_divide", "where"),
)


def on_values(function: Any, x: RaggedRows, *args: Any, **kwargs: Any) -> Any:
    return x.with_flat_values(function(x.flat_values, *args, **kwargs))


def _beside_values(x: RaggedRows, other: Any) -> Any:
    """An operand in a form that broadcasts against `x.values`."""
    if isinstance(other, RaggedRows):
        if other.ndim == x.ndim and same_rows(x, other):
            return other.values
        if other.ndim == x.ndim and other.uniform_row_length == 1 and len(other) == len(x):
            return other.values[x._rows]
        raise ShapeError(f"expected ragged tensors of one rank and row lengths: {x}, {other}")
    other = as_string_tensor(other) if is_textual(other) else other
    shape = tuple(ops.shape(other))
    if len(shape) < x.ndim - 1:
        return other
    shape = (1,) * (x.ndim - len(shape)) + shape
    if len(shape) > x.ndim or shape[0] not in (1, len(x)) or shape[1] != 1:
        raise ShapeError(f"shape {ops.shape(other)} does not broadcast to ragged shape {x.shape}")
    if x.dtype != STRING and not is_textual(other):
        other = promote(x.flat_values, other)[1]
    per_row = ops.reshape(other, (shape[0], *shape[2:]))
    return per_row if shape[0] == 1 else per_row[x._rows]


def broadcasting(function: Any, *args: Any, **kwargs: Any) -> Any:
    ragged = [each for each in (*args, *kwargs.values()) if isinstance(each, RaggedRows)]
    x = next((each for each in ragged if each.uniform_row_length != 1), ragged[0])
    named = {name: _beside_values(x, each) for name, each in kwargs.items()}
    return x.with_values(function(*[_beside_values(x, each) for each in args], **named))


_OVER_ROWS: dict[Any, Any] = {
    ops.sum: ops.segment_sum,
    ops.prod: ops.segment_prod,
    ops.max: ops.segment_max,
    ops.min: ops.segment_min,
    ops.any: ops.segment_max,
    ops.all: ops.segment_min,
}


def _over_segments(segments: Callable[..., Any], x: Any, ids: Tensor, count: int) -> Any:
    """Reduces the rows that share an id. Ragged ones give a row as long as their longest."""
    if not isinstance(x, RaggedRows):
        return segments(x, ids, count)
    splits = splits_of(ops.maximum(ops.segment_max(ops.diff(x.row_splits), ids, count), 0))
    places = splits[ids][x._rows] + x._columns()
    return x._of(_over_segments(segments, x.values, places, int(splits[-1])), splits)


def reduce_axis(dense: Callable[..., Any], segments: Callable[..., Any], x: Any, axis: int) -> Any:
    """Removes an axis, with `dense(values, axis)` or `segments(values, ids, count)`."""
    if not isinstance(x, RaggedRows):
        return dense(x, axis)
    if axis == 0:
        return _over_segments(segments, x, ops.zeros(len(x), "int32"), 1)[0]
    if axis == 1:
        return _over_segments(segments, x.values, x._rows, len(x))
    return x.with_values(reduce_axis(dense, segments, x.values, axis - 1))


def _reduce(function: Any, x: RaggedRows, axis: Any = None, keepdims: bool = False) -> Any:
    axes = sorted(as_axes(axis, x.ndim))
    y: Any = ops.cast(x, "bool") if function in (ops.any, ops.all) else x
    if len(axes) == x.ndim:
        y = function(y.flat_values)
    else:
        for each in reversed(axes):
            y = reduce_axis(function, _OVER_ROWS[function], y, each)
    return functools.reduce(ops.expand_dims, axes, y) if keepdims else y


def _mean(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return ops.sum(x, axis, keepdims) / ops.sum(ops.ones_like(x, "int32"), axis, keepdims)


def _variance(x: RaggedRows, axis: Any = None, keepdims: bool = False) -> Any:
    axes = as_axes(axis, x.ndim)
    if 0 in axes and len(axes) < x.ndim:  # the means would be longer than some rows
        return ops.maximum(_mean(x * x, axis, keepdims) - ops.square(_mean(x, axis, keepdims)), 0)
    return _mean(ops.square(x - _mean(x, axis, keepdims=True)), axis, keepdims)


def _softmax(x: RaggedRows, axis: int = -1) -> Any:
    if (axis := as_axis(axis, x.ndim)) > 1:
        return x.with_values(ops.softmax(x.values, axis - 1))
    if axis == 0:
        raise UnsupportedError("rows of different lengths have no softmax across: pad them first")
    powers = ops.exp(x - ops.stop_gradient(ops.max(x, axis, keepdims=True)))
    return powers / ops.sum(powers, axis, keepdims=True)


def _matmul(x1: Any, x2: Any) -> Any:
    if isinstance(x2, RaggedRows) or x1.flat_values.ndim < 2 or ops.ndim(x2) > 2:
        raise ShapeError("matmul: expected a ragged (rows, None, depth) and then a dense matrix")
    return on_values(ops.matmul, x1, x2)


def _flip(x: RaggedRows, axis: Any = None) -> Any:
    axes = as_axes(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if each in axes else None) for each in range(x.ndim))]


def _tile(x: Any, repeats: Any) -> Any:
    if len(repeats) != x.ndim or min(map(int, repeats)) < 1:
        raise ShapeError(f"tile: expected a positive count for each axis of {x.shape}")
    for axis, count in enumerate(map(int, repeats)):
        x = ops.concatenate([x] * count, axis) if count > 1 else x
    return x


def _one_hot(x: RaggedRows, num_classes: Any, axis: int = -1, dtype: Any = None) -> Any:
    if axis not in (-1, x.ndim):
        raise UnsupportedError("one_hot: a RaggedTensor's classes go on a new last axis")
    return on_values(ops.one_hot, x, num_classes, dtype=dtype)


def _dropout(inputs: RaggedRows, rate: Any, noise_shape: Any = None, seed: Any = None) -> Any:
    if noise_shape is not None:
        raise UnsupportedError("dropout: a RaggedTensor takes no noise_shape")
    return on_values(dropout, inputs, rate, seed=seed)


def _convert(x: Any, dtype: Any = None, sparse: Any = None, ragged: Any = None) -> Any:
    y: Any = x if dtype is None or x.dtype == dtype else ops.cast(x, dtype)
    return y.to_tensor() if ragged is False else y


def register_ragged_rules(kind: type[RaggedRows]) -> None:
    register_descriptions(kind)
    register_family(_UNARY, kind, on_values)
    register_family(_BROADCASTING, kind, broadcasting)
    register_family([function.__name__ for function in _OVER_ROWS], kind, _reduce)
    rules: dict[Any, Callable[..., Any]] = {
        ops.convert_to_tensor: _convert,
        ops.mean: _mean,
        ops.var: _variance,
        ops.std: lambda *args, **kwargs: ops.sqrt(_variance(*args, **kwargs)),
        ops.size: lambda x: x.flat_values.size,
        ops.softmax: _softmax,
        ops.one_hot: _one_hot,
        ops.matmul: _matmul,
        ops.flip: _flip,
        ops.tile: _tile,
        ops.get_item: ragged_indexing.get_item,
        ops.take: ragged_indexing.take,
        ops.expand_dims: ragged_indexing.expand_dims,
        ops.squeeze: ragged_indexing.squeeze,
        ops.stack: lambda x, axis=0: ragged_indexing.join(kind, x, axis, stacks=True),
        ops.concatenate: lambda xs, axis=0: ragged_indexing.join(kind, xs, axis, stacks=False),
        embedding_lookup: lambda table, ids: on_values(lambda x: embedding_lookup(table, x), ids),
        dropout: _dropout,
    }
    rules["activations.softmax"] = _softmax
    for function, rule in rules.items():
        register_rule(function, kind)(rule)
