"""Ragged tensors. They plug into the ops through `register_rule`, as a user's type would."""

import itertools
import reprlib
from collections.abc import Iterable, Sized
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError
from layerkit.core.functions import register_rule
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_axis, as_size
from layerkit.ops.numpy.gather import as_indices, embedding_lookup
from layerkit.ops.numpy.shapes import with_notes
from layerkit.ops.random.distributions import dropout
from layerkit.ops.sparse.composite import (
    KEEP_ZERO,
    Composite,
    register_descriptions,
    register_family,
    rows_of_values,
    spans_of_rows,
)

_UNARY = (
    *KEEP_ZERO,
    *("arccos", "bitwise_invert", "clip", "cos", "cosh", "exp", "isfinite", "log", "log2", "log10"),
    *(
        "log_sigmoid",
        "logical_not",
        "ones_like",
        "reciprocal",
        "rsqrt",
        "sigmoid",
        "softplus",
        "zeros_like",
    ),
)
_BROADCASTING = (
    *("add", "bitwise_and", "bitwise_or", "bitwise_xor", "divide", "divide_no_nan", "equal"),
    *(
        "floor_divide",
        "greater",
        "greater_equal",
        "less",
        "less_equal",
        "logical_and",
        "logical_or",
    ),
    *("logical_xor", "maximum", "minimum", "mod", "multiply", "not_equal", "power", "subtract"),
    *("true_divide", "where"),
)


class RaggedTensor(Composite):
    """Rows of different lengths, with the shape (rows, None, ...).

    Args:
        values: All rows end to end. Gradients flow to these.
        row_splits: Where each row starts among the values, and then where the last one ends.
    """

    def __init__(self, values: Any, row_splits: Any) -> None:
        self.values, splits = as_tensor(values), as_indices(row_splits)
        if splits._spec.is_float or splits.dtype == "bool":
            raise DTypeError(f"row_splits must be integers, got {splits.dtype}")
        fits = self.values.ndim and splits.ndim == 1 and splits.size
        if (
            not fits
            or splits[0] != 0
            or splits[-1] != len(self.values)
            or ops.any(ops.diff(splits) < 0)
        ):
            raise ShapeError(
                f"row_splits must rise from 0 to the number of values; got {splits} for values of "
                f"shape {self.values.shape}"
            )
        self.row_splits = as_tensor(splits, "int32")
        self._rows = rows_of_values(self.row_splits, len(self.values))

    @classmethod
    def from_row_lengths(cls, values: Any, row_lengths: Any) -> "RaggedTensor":
        """From all rows end to end, and the length of each."""
        return cls(values, ops.pad(ops.cumsum(as_indices(row_lengths)), (1, 0)))

    @classmethod
    def from_rows(cls, rows: Iterable[Any], dtype: Any = None) -> "RaggedTensor":
        """From a list of lists, arrays or tensors."""
        rows = list(rows)
        if not all(isinstance(row, Sized) for row in rows):
            raise ArgumentError("expected a list of rows, each a list, an array or a tensor")
        if all(isinstance(row, list | tuple) for row in rows):
            values: Any = [value for row in rows for value in row]
        else:
            values = ops.concatenate([row for row in rows if len(row)] or rows)
        return cls.from_row_lengths(ops.convert_to_tensor(values, dtype), list(map(len, rows)))

    @property
    def shape(self) -> tuple[Any, ...]:  # type: ignore[override]
        return (self.row_splits.size - 1, None, *self.values.shape[1:])

    def row_lengths(self) -> Tensor:
        """The number of values in each row."""
        return ops.diff(self.row_splits)

    def with_values(self, values: Any) -> "RaggedTensor":
        """Rows of the same lengths with other values."""
        values = as_tensor(values)
        if values.shape[:1] != self.values.shape[:1]:
            raise ShapeError(f"expected {len(self.values)} values, got shape {values.shape}")
        return self._replace(values=values)

    def to_padded(self, padding_value: Any = 0, length: int | None = None) -> Tensor:
        """Rows padded or cut at their ends, by default to the longest. It carries their mask."""
        lengths = self.row_lengths()
        steps = ops.arange(ops.max(lengths, initial=0) if length is None else as_size(length))
        mask = steps < lengths[:, None]
        widths = [(0, 1)] + [(0, 0)] * (self.values.ndim - 1)
        table = ops.pad(self.values, widths, constant_values=padding_value)
        places = ops.where(mask, self.row_splits[:-1, None] + steps, len(self.values))
        return with_notes(table[places], mask=mask)

    def to_list(self) -> list[Any]:
        """The rows as nested lists."""
        values, splits = self.values.tolist(), self.row_splits.tolist()
        return [values[start:end] for start, end in itertools.pairwise(splits)]

    def __repr__(self) -> str:
        return (
            f"RaggedTensor({reprlib.repr(self.to_list())}, shape={self.shape}, dtype={self.dtype})"
        )


def _on_values(function: Any, x: RaggedTensor, *args: Any, **kwargs: Any) -> RaggedTensor:
    return x.with_values(function(x.values, *args, **kwargs))


def _beside_values(x: RaggedTensor, other: Any) -> Any:
    """An operand in a form that broadcasts against `x.values`."""
    if isinstance(other, RaggedTensor):
        same = other._rows is x._rows or other.row_splits.tolist() == x.row_splits.tolist()
        if not same or other.ndim != x.ndim:
            raise ShapeError(f"expected ragged tensors of one rank and row lengths: {x}, {other}")
        return other.values
    shape = ops.shape(other)
    if len(shape) < x.ndim - 1:
        return other
    shape = (1,) * (x.ndim - len(shape)) + shape
    if len(shape) > x.ndim or shape[0] not in (1, len(x)) or shape[1] != 1:
        raise ShapeError(f"shape {ops.shape(other)} does not broadcast to ragged shape {x.shape}")
    per_row = ops.reshape(promote(x.values, other)[1], (shape[0], *shape[2:]))
    return per_row if shape[0] == 1 else per_row[x._rows]


def _broadcasting(function: Any, *args: Any, **kwargs: Any) -> RaggedTensor:
    x = next(each for each in (*args, *kwargs.values()) if isinstance(each, RaggedTensor))
    named = {name: _beside_values(x, each) for name, each in kwargs.items()}
    return x.with_values(function(*[_beside_values(x, each) for each in args], **named))


def _row_means(values: Tensor, rows: Tensor, count: int) -> Tensor:
    ones = ops.ones((len(values),) + (1,) * (values.ndim - 1), "int32")
    return ops.segment_sum(values, rows, count) / ops.segment_sum(ones, rows, count)


_OVER_ROWS: dict[Any, Any] = {
    ops.sum: ops.segment_sum,
    ops.prod: ops.segment_prod,
    ops.max: ops.segment_max,
    ops.min: ops.segment_min,
    ops.mean: _row_means,
    ops.any: ops.segment_max,
    ops.all: ops.segment_min,
}


def _reduce(function: Any, x: RaggedTensor, axis: Any = None, keepdims: bool = False) -> Any:
    axes = as_axes(axis, x.ndim)
    if 0 in axes and 1 not in axes:
        raise UnsupportedError("rows of different lengths cannot be reduced across: pad them first")
    values = function(x.values, [i - 1 for i in axes if i > 1], keepdims)
    if 1 not in axes:
        return x.with_values(values)
    y = (
        function(values, 0, keepdims)
        if 0 in axes
        else _OVER_ROWS[function](values, x._rows, len(x))
    )
    return ops.expand_dims(y, 1) if keepdims else y


@register_rule(ops.softmax, RaggedTensor)
def _softmax(x: RaggedTensor, axis: int = -1) -> RaggedTensor:
    if (axis := as_axis(axis, x.ndim)) > 1:
        return x.with_values(ops.softmax(x.values, axis - 1))
    powers = ops.exp(x - ops.stop_gradient(ops.max(x, axis, keepdims=True)))
    return powers / ops.sum(powers, axis, keepdims=True)


@register_rule(ops.matmul, RaggedTensor)
def _matmul(x1: Any, x2: Any) -> RaggedTensor:
    if isinstance(x2, RaggedTensor) or x1.ndim < 3 or ops.ndim(x2) > 2:
        raise ShapeError("matmul: expected a ragged (rows, None, depth) and then a dense matrix")
    return x1.with_values(ops.matmul(x1.values, x2))


@register_rule(embedding_lookup, RaggedTensor)
def _embed(table: Any, ids: RaggedTensor) -> RaggedTensor:
    return ids.with_values(embedding_lookup(table, ids.values))


@register_rule(ops.take, RaggedTensor)
def _take(x: Any, indices: Any, axis: int | None = None) -> RaggedTensor:
    if axis != 0 and (axis is not None or isinstance(x, RaggedTensor)):
        raise UnsupportedError("take: with a ragged tensor, the axis must be 0")
    if isinstance(x, RaggedTensor):
        return x[as_indices(indices)]
    return indices.with_values(ops.take(x, indices.values, axis))


@register_rule(ops.expand_dims, RaggedTensor)
def _expand_dims(x: RaggedTensor, axis: int) -> RaggedTensor:
    if (axis := as_axis(axis, x.ndim + 1)) < 2:
        raise UnsupportedError("expand_dims: a new axis must come after the ragged one")
    return x.with_values(ops.expand_dims(x.values, axis - 1))


@register_rule(ops.get_item, RaggedTensor)
def _rows(x: RaggedTensor, key: Any) -> Any:
    """One row, which is dense; or several."""
    wanted = x._wanted_rows(key)
    _, places, splits = spans_of_rows(x.row_splits, wanted if wanted.ndim else wanted[None])
    return RaggedTensor(x.values[places], splits) if wanted.ndim else x.values[places]


@register_rule(dropout, RaggedTensor)
def _dropout(inputs: RaggedTensor, rate: Any, noise_shape: Any = None, seed: Any = None) -> Any:
    if noise_shape is not None:
        raise UnsupportedError("dropout: a RaggedTensor takes no noise_shape")
    return inputs.with_values(dropout(inputs.values, rate, seed=seed))


register_descriptions(RaggedTensor)
register_family(_UNARY, RaggedTensor, _on_values)
register_family(_BROADCASTING, RaggedTensor, _broadcasting)
register_family([function.__name__ for function in _OVER_ROWS], RaggedTensor, _reduce)
