"""Ragged tensors. They plug into the ops through `register_rule`, as a user's type would."""

import itertools
import math
import reprlib
from collections.abc import Iterable, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_size, is_several, whole_number
from layerkit.ops.numpy.shapes import with_notes
from layerkit.ops.sparse.composite import as_values, filler
from layerkit.ops.sparse.ragged_rows import RaggedRows, as_rows, splits_of
from layerkit.ops.sparse.ragged_rules import register_ragged_rules
from layerkit.ops.sparse.sparse_tensor import SparseTensor


class RaggedTensor(RaggedRows):
    """Rows of different lengths, with the shape (rows, None, ...).

    Its methods are TensorFlow's. Their `name` has no use, and rows are checked whatever `validate`
    says.

    Args:
        values: All rows end to end: numbers, text, or a RaggedTensor for a further ragged axis.
            Gradients flow to these.
        row_splits: Where each row starts among the values, and then where the last one ends.
    """

    def __init__(self, values: Any, row_splits: Any) -> None:
        self.values = values if isinstance(values, RaggedRows) else as_values(values)
        splits = as_partition(row_splits, "row_splits")
        if (
            not (self.values.ndim and splits.size)
            or splits[0] != 0
            or splits[-1] != len(self.values)
            or ops.any(ops.diff(splits) < 0)
        ):
            raise ShapeError(
                f"row_splits must rise from 0 to the number of values; got {splits} for values of "
                f"shape {self.values.shape}"
            )
        self.row_splits = splits

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: Any, name: Any = None, validate: bool = True
    ) -> "RaggedTensor":
        """From values and the bounds between rows, as the constructor takes them.

        Args:
            values: All the rows, end to end.
            row_splits: Where each row starts, and then the number of values.
            name: A label, which changes nothing.
            validate: Changes nothing: the rows are always checked.
        """
        return cls(values, row_splits)

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: Any, name: Any = None, validate: bool = True
    ) -> "RaggedTensor":
        """From values and the rows' lengths.

        Args:
            values: All the rows, end to end.
            row_lengths: A vector of integers that sum to the number of values.
            name: A label, which changes nothing.
            validate: Changes nothing: the rows are always checked.
        """
        return cls(values, splits_of(as_partition(row_lengths, "row_lengths")))

    @classmethod
    def from_row_starts(
        cls, values: Any, row_starts: Any, name: Any = None, validate: bool = True
    ) -> "RaggedTensor":
        """From values and the rows' starts.

        Args:
            values: All the rows, end to end.
            row_starts: For each row, the place of its first value.
            name: A label, which changes nothing.
            validate: Changes nothing: the rows are always checked.
        """
        starts = as_partition(row_starts, "row_starts")
        return cls(values, ops.pad(starts, (0, 1), constant_values=len(values)))

    @classmethod
    def from_row_limits(
        cls, values: Any, row_limits: Any, name: Any = None, validate: bool = True
    ) -> "RaggedTensor":
        """From values and the rows' ends.

        Args:
            values: All the rows, end to end.
            row_limits: For each row, the place after its last value.
            name: A label, which changes nothing.
            validate: Changes nothing: the rows are always checked.
        """
        return cls(values, ops.pad(as_partition(row_limits, "row_limits"), (1, 0)))

    @classmethod
    def from_value_rowids(
        cls,
        values: Any,
        value_rowids: Any,
        nrows: Any = None,
        name: Any = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        """From values and the row of each.

        Args:
            values: All the rows, end to end.
            value_rowids: A vector of row numbers, which never falls.
            nrows: The number of rows, which can add empty ones at the end.
            name: A label, which changes nothing.
            validate: Changes nothing: the rows are always checked.
        """
        return cls(values, splits_of_ids(value_rowids, nrows))

    @classmethod
    def from_uniform_row_length(
        cls,
        values: Any,
        uniform_row_length: Any,
        nrows: Any = None,
        validate: bool = True,
        name: Any = None,
    ) -> "RaggedTensor":
        """From values, cut into rows of one length.

        Args:
            values: All the rows, end to end.
            uniform_row_length: That length.
            nrows: The number of rows, which is needed only if the length is 0.
            validate: Changes nothing: the rows are always checked.
            name: A label, which changes nothing.
        """
        length = whole_number("uniform_row_length", uniform_row_length, 0)
        count = len(values) // (length or 1) if nrows is None else whole_number("nrows", nrows, 0)
        ragged = cls(values, ops.arange(count + 1, dtype="int64") * length)
        ragged.uniform_row_length = length
        return ragged

    @classmethod
    def from_nested_row_splits(
        cls, flat_values: Any, nested_row_splits: Any, name: Any = None, validate: bool = True
    ) -> Any:
        """From values and the row splits of several ragged axes.

        Args:
            flat_values: The innermost values, end to end.
            nested_row_splits: A vector for each ragged axis, outermost first.
            name: A label, which changes nothing.
            validate: Changes nothing: the rows are always checked.
        """
        for splits in reversed(nested_row_splits):
            flat_values = cls(flat_values, splits)
        return flat_values

    @classmethod
    def from_nested_row_lengths(
        cls, flat_values: Any, nested_row_lengths: Any, name: Any = None, validate: bool = True
    ) -> Any:
        """From values and the row lengths of several ragged axes.

        Args:
            flat_values: The innermost values, end to end.
            nested_row_lengths: A vector for each ragged axis, outermost first.
            name: A label, which changes nothing.
            validate: Changes nothing: the rows are always checked.
        """
        for lengths in reversed(nested_row_lengths):
            flat_values = cls.from_row_lengths(flat_values, lengths)
        return flat_values

    @classmethod
    def from_nested_value_rowids(
        cls,
        flat_values: Any,
        nested_value_rowids: Any,
        nested_nrows: Any = None,
        name: Any = None,
        validate: bool = True,
    ) -> Any:
        """From values and the row ids of several ragged axes.

        Args:
            flat_values: The innermost values, end to end.
            nested_value_rowids: A vector for each ragged axis, outermost first.
            nested_nrows: The number of rows of each, which can add empty ones.
            name: A label, which changes nothing.
            validate: Changes nothing: the rows are always checked.
        """
        counts = [None] * len(nested_value_rowids) if nested_nrows is None else nested_nrows
        if len(counts) != len(nested_value_rowids):
            raise ShapeError("nested_nrows needs a number for each of nested_value_rowids")
        splits = list(map(splits_of_ids, nested_value_rowids, counts))
        return cls.from_nested_row_splits(flat_values, splits)

    @classmethod
    def from_rows(cls, rows: Iterable[Any], dtype: Any = None) -> "RaggedTensor":
        """From a list of rows.

        Args:
            rows: Lists, arrays or tensors, of any lengths.
            dtype: That of the values; by default, their own.
        """
        rows = list(rows)
        if not all(isinstance(row, Sized) and not isinstance(row, str | bytes) for row in rows):
            raise ArgumentError("expected a list of rows, each a list, an array or a tensor")
        if all(isinstance(row, list | tuple) for row in rows):
            values = as_values([value for row in rows for value in row], dtype)
        else:
            parts = [as_values(row, dtype) for row in [row for row in rows if len(row)] or rows]
            values = ops.concatenate(parts)
        return cls.from_row_lengths(values, list(map(len, rows)))

    @classmethod
    def from_tensor(
        cls,
        tensor: Any,
        lengths: Any = None,
        padding: Any = None,
        ragged_rank: int = 1,
        name: Any = None,
        row_splits_dtype: Any = "int64",
    ) -> "RaggedTensor":
        """From a dense tensor, whose rows are cut short.

        Args:
            tensor: A tensor of two axes or more.
            lengths: The length of each row along axis `ragged_rank`, or a list with those of
                several axes.
            padding: A value that is cut from the rows' ends, in place of `lengths`.
            ragged_rank: How many axes become ragged.
            name: A label, which changes nothing.
            row_splits_dtype: "int32" or "int64".
        """
        if lengths is not None and padding is not None:
            raise ArgumentError("give lengths or padding, not both")
        x = as_rows(cls, tensor)
        is_nested = isinstance(lengths, list | tuple) and any(map(is_several, lengths))
        if is_nested:
            x = _cut(x, as_tensor(lengths[0], "int64"))
            x = x.with_values(cls.from_tensor(x.values, lengths[1:])) if lengths[1:] else x
        elif whole_number("ragged_rank", ragged_rank) > 1:
            x = x.with_values(cls.from_tensor(x.values, lengths, padding, ragged_rank - 1))
        elif lengths is not None:
            x = _cut(x, as_tensor(lengths, "int64"))
        elif padding is not None:
            kept = ops.any(x.values != padding, list(range(1, x.values.ndim)))
            ends = ops.segment_max(ops.where(kept, x._columns() + 1, 0), x._rows, len(x))
            x = _cut(x, ends)
        return x.with_row_splits_dtype(row_splits_dtype)

    @classmethod
    def from_sparse(
        cls, st_input: SparseTensor, name: Any = None, row_splits_dtype: Any = "int64"
    ) -> "RaggedTensor":
        """From a sparse matrix.

        Args:
            st_input: A SparseTensor in which each row's entries are in order from column 0.
            name: A label, which changes nothing.
            row_splits_dtype: "int32" or "int64".
        """
        if not isinstance(st_input, SparseTensor) or st_input.ndim != 2:
            raise ShapeError(f"expected a SparseTensor of rank 2, got {st_input!r:.80}")
        rows, columns = st_input._places
        x = cls.from_value_rowids(st_input.values, rows, len(st_input))
        if ops.any(x._columns() != columns):
            raise ArgumentError("a row of the SparseTensor has a gap, so it is not a ragged row")
        return x.with_row_splits_dtype(row_splits_dtype)

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        """The row splits of each ragged axis, outermost first."""
        return tuple(level.row_splits for level in self._levels())

    def nested_row_lengths(self, name: Any = None) -> tuple[Tensor, ...]:
        """The row lengths of each ragged axis, outermost first.

        Args:
            name: A label, which changes nothing.
        """
        return tuple(map(ops.diff, self.nested_row_splits))

    def nested_value_rowids(self, name: Any = None) -> tuple[Tensor, ...]:
        """The row ids of each ragged axis, outermost first.

        Args:
            name: A label, which changes nothing.
        """
        return tuple(level.value_rowids() for level in self._levels())

    def value_rowids(self, name: Any = None) -> Tensor:
        """The row of each of `values`.

        Args:
            name: A label, which changes nothing.
        """
        return as_tensor(self._rows, self.row_splits.dtype)

    def nrows(self, out_type: Any = None, name: Any = None) -> Tensor:
        """The number of rows.

        Args:
            out_type: The result's dtype; by default, that of the row splits.
            name: A label, which changes nothing.
        """
        return ops.convert_to_tensor(len(self), out_type or self.row_splits.dtype)

    def row_starts(self, name: Any = None) -> Tensor:
        """Where each row starts among the values.

        Args:
            name: A label, which changes nothing.
        """
        return self.row_splits[:-1]

    def row_limits(self, name: Any = None) -> Tensor:
        """Where each row ends among the values.

        Args:
            name: A label, which changes nothing.
        """
        return self.row_splits[1:]

    def row_lengths(self, axis: int = 1, name: Any = None) -> Any:
        """The length of each row, in the shape of the axes before its own.

        Args:
            axis: The axis whose lengths are wanted.
            name: A label, which changes nothing.
        """
        if (axis := as_axis(axis, self.ndim)) < 2:
            return ops.diff(self.row_splits) if axis else self.nrows()
        if isinstance(self.values, RaggedTensor):
            return self.with_values(self.values.row_lengths(axis - 1))
        shape = self.values.shape
        return self.with_values(ops.full(shape[: axis - 1], shape[axis - 1], self.row_splits.dtype))

    def bounding_shape(self, axis: Any = None, name: Any = None, out_type: Any = None) -> Tensor:
        """The shape of the smallest dense tensor that holds every row.

        Args:
            axis: An axis whose size alone is wanted.
            name: A label, which changes nothing.
            out_type: The result's dtype; by default, that of the row splits.
        """
        sizes = [len(self), *map(_longest, self._levels()), *self.flat_values.shape[1:]]
        shape = ops.convert_to_tensor(sizes, out_type or self.row_splits.dtype)
        return shape if axis is None else shape[axis]

    def with_row_splits_dtype(self, dtype: Any) -> "RaggedTensor":
        """The same rows, with splits of another dtype.

        Args:
            dtype: "int32" or "int64".
        """
        if (dtype := standardize_dtype(dtype)) not in ("int32", "int64"):
            raise DTypeError(f"row splits are int32 or int64, got {dtype}")
        values = self.values
        values = values.with_row_splits_dtype(dtype) if isinstance(values, RaggedTensor) else values
        return self._of(values, as_tensor(self.row_splits, dtype), self.uniform_row_length)

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """Joins a run of axes into one.

        Args:
            outer_axis: The first of them.
            inner_axis: The last, which is included.
        """
        outer, inner = as_axis(outer_axis, self.ndim), as_axis(inner_axis, self.ndim)
        if outer > inner:
            raise ArgumentError(f"outer_axis {outer_axis} comes after inner_axis {inner_axis}")
        return _merged(self, outer, inner)

    def to_tensor(self, default_value: Any = None, name: Any = None, shape: Any = None) -> Any:
        """A dense tensor, in which the short rows are padded.

        Args:
            default_value: What they are padded with; by default, 0 or "".
            name: A label, which changes nothing.
            shape: The sizes to pad or cut to. None is that of the longest row.
        """
        sizes = [None] * self.ndim if shape is None else list(shape)
        if len(sizes) != self.ndim:
            raise ShapeError(f"expected a shape of rank {self.ndim}, got {shape}")
        sizes = [None if size is None or int(size) == -1 else int(size) for size in sizes]
        return _dense(self, filler(self.flat_values, default_value), sizes)

    def to_padded(self, padding_value: Any = 0, length: int | None = None) -> Tensor:
        """A dense tensor of rows that are padded or cut at their ends. It carries their mask.

        Args:
            padding_value: What they are padded with.
            length: The rows' new length; by default, that of the longest.
        """
        length = None if length is None else as_size(length)
        dense = self.to_tensor(padding_value, shape=[None, length] + [None] * (self.ndim - 2))
        return with_notes(dense, mask=ops.arange(dense.shape[1]) < self.row_lengths()[:, None])

    def to_sparse(self, name: Any = None) -> SparseTensor:
        """A SparseTensor with an entry for each value.

        Args:
            name: A label, which changes nothing.
        """
        x, places = self, [ops.arange(len(self), dtype="int64")]
        while True:
            places = [*(each[x._rows] for each in places), x._columns()]
            if x.values.ndim == 1:
                return SparseTensor(ops.stack(places, 1), x.values, self.bounding_shape())
            x = as_rows(type(self), x.values)

    def to_list(self) -> list[Any]:
        """The rows as nested lists."""
        is_nested = isinstance(self.values, RaggedTensor)
        values = self.values.to_list() if is_nested else self.values.tolist()
        return [values[start:end] for start, end in itertools.pairwise(self.row_splits.tolist())]

    def numpy(self) -> NDArray[Any]:
        """An array of the rows: of dtype object, unless they all have one length."""
        values, splits = self.values.numpy(), self.row_splits.tolist()
        if len(lengths := set(np.diff(splits).tolist())) <= 1:
            return values.reshape(len(self), max(lengths, default=0), *values.shape[1:])
        rows = (values[start:end] for start, end in itertools.pairwise(splits))
        return np.fromiter(rows, object, len(self))

    def __repr__(self) -> str:
        return (
            f"RaggedTensor({reprlib.repr(self.to_list())}, shape={self.shape}, dtype={self.dtype})"
        )


def as_partition(value: Any, what: str) -> Tensor:
    """A vector of int64, or of int32 if that is what the array or tensor has."""
    vector = as_tensor(value)
    if vector.size and (vector._spec.is_float or vector.dtype == "bool"):
        raise DTypeError(f"{what} must be integers, got {vector.dtype}")
    if vector.ndim != 1:
        raise ShapeError(f"{what} must be a vector, got shape {vector.shape}")
    is_narrow = vector.dtype == "int32" and hasattr(value, "dtype")
    return vector if is_narrow else as_tensor(vector, "int64")


def splits_of_ids(row_ids: Any, count: Any = None) -> Tensor:
    ids = as_partition(row_ids, "row ids")
    least = int(ops.max(ids, initial=-1)) + 1
    count = least if count is None else whole_number("the number of rows", count, least)
    if ops.any(ops.diff(ops.pad(ids, (1, 0))) < 0):
        raise ArgumentError(f"row ids must not fall, nor be negative; got {ids}")
    return as_tensor(ops.searchsorted(ids, ops.arange(count + 1, dtype=ids.dtype)), ids.dtype)


def _cut(x: RaggedTensor, lengths: Tensor) -> RaggedTensor:
    if lengths.shape != (len(x),):
        raise ShapeError(f"expected a length for each of {len(x)} rows, got shape {lengths.shape}")
    lengths = ops.minimum(ops.maximum(lengths, 0), x.row_lengths())
    return x._of(x.values[x._columns() < lengths[x._rows]], splits_of(lengths))


def _longest(x: RaggedRows) -> int:
    return x.uniform_row_length or int(ops.max(ops.diff(x.row_splits), initial=0))


def _merged(x: Any, outer: int, inner: int) -> Any:
    if outer == inner:
        return x
    if not isinstance(x, RaggedTensor):
        merged = math.prod(x.shape[outer : inner + 1])
        return ops.reshape(x, (*x.shape[:outer], merged, *x.shape[inner + 1 :]))
    if outer == 0:
        return _merged(x.values, 0, inner - 1)
    if outer > 1:
        return x.with_values(_merged(x.values, outer - 1, inner - 1))
    rows = as_rows(type(x), x.values)
    return _merged(x._of(rows.values, rows.row_splits[x.row_splits]), 1, inner - 1)


def _dense(x: Any, default: Any, sizes: Sequence[int | None]) -> Any:
    if not isinstance(x, RaggedTensor):
        if all(size in (None, own) for size, own in zip(sizes, x.shape)):
            return x
        x = as_rows(RaggedTensor, x)
    count = len(x) if sizes[0] is None else sizes[0]
    values = _dense(x.values, default, [None, *sizes[2:]])
    table = ops.concatenate([values, ops.broadcast_to(default, (1, *values.shape[1:]))])
    splits = x.row_splits[ops.minimum(ops.arange(count + 1), len(x))]
    places = splits[:-1, None] + ops.arange(_longest(x) if sizes[1] is None else sizes[1])
    return table[ops.where(places < splits[1:, None], places, len(values))]


register_ragged_rules(RaggedTensor)
