"""Putting strings together."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, OutOfRangeError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import as_axes, as_sizes, whole_number
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.ops.sparse.ragged_rules import reduce_axis
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.strings.string_tensor import as_bytes, as_string_tensor
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import (
    is_symbolic_text,
    one_string,
    reduce_rows,
    rows_in_shape,
    tensor_of,
)


def _text(x: Any) -> Any:
    return x if isinstance(x, RaggedTensor) or is_symbolic_text(x) else as_string_tensor(x)


@published("strings.join")
def join(inputs: Sequence[Any], separator: Any = "", name: str | None = None) -> Any:
    """The strings at each place of several tensors, which broadcast, with `separator` between."""
    parts, between = list(map(_text, inputs)), one_string(separator, "separator")
    if not parts:
        raise ArgumentError("join needs at least one tensor")
    if SymbolicTensor in map(type, parts):
        shapes = (x._spec.shape if type(x) is SymbolicTensor else x.shape for x in parts)
        return SymbolicTensor(functools.reduce(broadcast_shapes, shapes), STRING)
    return functools.reduce(lambda joined, part: joined + between + part, parts)


def _join_axis(between: bytes, x: Any, axis: int) -> Any:
    if type(x) is SymbolicTensor:
        return SymbolicTensor(x._spec.shape[:axis] + x._spec.shape[axis + 1 :], STRING)
    return reduce_rows(between.join, np.moveaxis(as_bytes(x), axis, -1))


@published("strings.reduce_join")
def reduce_join(
    inputs: Any,
    axis: Any = None,
    keepdims: bool = False,
    separator: Any = "",
    name: str | None = None,
) -> Any:
    """The strings along `axis` joined. Several axes are joined in turn; by default, last first."""
    x, between = _text(inputs), one_string(separator, "separator")
    is_ragged = isinstance(x, RaggedTensor)
    axes = as_axes(axis, x.ndim)
    axes = tuple(sorted(axes, reverse=True)) if axis is None or is_ragged else axes
    dense = functools.partial(_join_axis, between)
    segments = functools.partial(unsorted_segment_join, separator=between)
    for turn, each in enumerate(axes):
        x = reduce_axis(dense, segments, x, each - sum(done < each for done in axes[:turn]))
    return functools.reduce(ops.expand_dims, sorted(axes), x) if keepdims else x


@published("strings.unsorted_segment_join")
def unsorted_segment_join(
    inputs: Any, segment_ids: Any, num_segments: Any, separator: Any = "", name: str | None = None
) -> Any:
    """For each id below `num_segments`, the strings that have it, joined in their order."""
    x, ids = as_bytes(inputs), np.asarray(ops.cast(segment_ids, "int64"))
    count, between = (
        whole_number("num_segments", num_segments, 0),
        one_string(separator, "separator"),
    )
    if x.shape[: ids.ndim] != ids.shape:
        raise ShapeError(f"segment_ids of shape {ids.shape} do not begin the shape {x.shape}")
    if ids.size and not 0 <= ids.min() <= ids.max() < count:
        raise OutOfRangeError(
            f"segment ids must be in [0, {count}), got {ids.min()} to {ids.max()}"
        )
    inner = x.shape[ids.ndim :]
    width = int(np.prod(inner))
    groups: list[list[bytes]] = [[] for _ in range(count * width)]
    places = ids.reshape(-1, 1) * width + np.arange(width)
    for place, item in zip(places.ravel().tolist(), x.ravel().tolist()):
        groups[place].append(item)
    return tensor_of(list(map(between.join, groups)), STRING, (count, *inner))


@published("strings.ngrams")
def ngrams(
    data: Any,
    ngram_width: Any,
    separator: Any = " ",
    pad_values: Any = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """Each run of neighbours along the last axis, joined.

    Args:
        ngram_width: The length of the runs, or a list of lengths.
        pad_values: A string, or a pair, to put before and after each row.
        padding_width: How many of those; by default, one fewer than the width.
        preserve_short_sequences: Whether a row too short for any run gives one, of all that it has.
    """
    x, between = _text(data), one_string(separator, "separator")
    widths = [whole_number("ngram_width", width) for width in as_sizes(ngram_width)]
    if padding_width is not None and pad_values is None:
        raise ArgumentError("padding_width needs pad_values")
    if not x.ndim:
        raise ShapeError("ngrams: expected a sequence of strings, got a scalar")
    ends = [b"", b""] if pad_values is None else np.broadcast_to(as_bytes(pad_values), 2).tolist()
    most = max(widths) if padding_width is None else whole_number("padding_width", padding_width)
    most *= pad_values is not None

    def grams(row: list[bytes]) -> list[bytes]:
        found = []
        for width in widths:
            margin = min(most, width - 1)
            padded = [ends[0]] * margin + row + [ends[1]] * margin
            found += [between.join(padded[i : i + width]) for i in range(len(padded) - width + 1)]
        if preserve_short_sequences and row and not found:
            found = [between.join([ends[0]] * most + row + [ends[1]] * most)]
        return found

    def of(x: Any) -> Any:
        if isinstance(x, RaggedTensor):
            if x.ndim > 2:
                return x.with_values(of(x.values))
            return rows_in_shape(list(map(grams, x.to_list())), STRING, (len(x),))
        if type(x) is SymbolicTensor:
            count = None if x.shape[-1] is None else len(grams([b""] * x.shape[-1]))
            return SymbolicTensor((*x._spec.shape[:-1], count), STRING)
        rows = as_bytes(x).reshape(int(np.prod(x.shape[:-1])), x.shape[-1]).tolist()
        shape = (*x.shape[:-1], len(grams([b""] * x.shape[-1])))
        return tensor_of([gram for row in rows for gram in grams(row)], STRING, shape)

    return of(x)
