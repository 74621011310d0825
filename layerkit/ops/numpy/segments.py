"""Reductions over the rows that share a segment id."""

import math
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import COMPLEX
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_size
from layerkit.ops.numpy.creation import full, zeros
from layerkit.ops.numpy.gather import as_indices
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import max, summable
from layerkit.ops.numpy.scattering import scatter_rows
from layerkit.ops.numpy.shapes import reshape


def _segments(x: Tensor, segment_ids: Any, num_segments: Any, combine: str, neutral: Any) -> Tensor:
    ids = as_indices(segment_ids)
    if ids.ndim != 1 or not x.ndim:
        raise ShapeError(f"expected a segment id for each row of {x.shape}, got shape {ids.shape}")
    count = as_size(max(ids, initial=-1) + 1 if num_segments is None else num_segments)
    shape = (count, *x._spec.shape[1:])
    if count == 0:
        return zeros(shape, x.dtype)
    # A row with a negative id becomes a neutral one of the first segment.
    dropped = ids < 0
    x = where(reshape(dropped, (ids.size,) + (1,) * (x.ndim - 1)), neutral, x)
    return scatter_rows(full(shape, neutral, x.dtype), where(dropped, 0, ids), x, combine)


def _ends(x: Tensor) -> tuple[Any, Any]:
    if x.dtype == COMPLEX:
        raise DTypeError("complex numbers have no order. Take ops.abs of them first.")
    if x._spec.is_float or x.dtype == "bool":
        return (-math.inf, math.inf) if x._spec.is_float else (False, True)
    return np.iinfo(x.dtype).min, np.iinfo(x.dtype).max


def segment_sum(
    data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False
) -> Tensor:
    """For each id, the sum of the rows that have it. Rows with a negative id are left out.

    Args:
        data: Rows, `(rows, ...)`. The result is `(num_segments, ...)`.
        segment_ids: An integer for each row.
        num_segments: By default the largest id plus one, which reads the ids' values.
        sorted: A hint that the ids ascend, which changes nothing.
    """
    return _segments(summable(data), segment_ids, num_segments, "add", 0)


def segment_prod(
    data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False
) -> Tensor:
    """As `segment_sum`, but the product.

    Args:
        data: Rows, `(rows, ...)`. The result is `(num_segments, ...)`.
        segment_ids: An integer for each row.
        num_segments: By default the largest id plus one, which reads the ids' values.
        sorted: A hint that the ids ascend, which changes nothing.
    """
    return _segments(summable(data), segment_ids, num_segments, "multiply", 1)


def segment_max(
    data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False
) -> Tensor:
    """As `segment_sum`, but the largest. An empty segment gives -inf, or the lowest integer.

    Args:
        data: Rows, `(rows, ...)`. The result is `(num_segments, ...)`.
        segment_ids: An integer for each row.
        num_segments: By default the largest id plus one, which reads the ids' values.
        sorted: A hint that the ids ascend, which changes nothing.
    """
    x = as_tensor(data)
    return _segments(x, segment_ids, num_segments, "maximum", _ends(x)[0])


def segment_min(
    data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False
) -> Tensor:
    """As `segment_sum`, but the smallest. An empty segment gives inf, or the highest integer.

    Args:
        data: Rows, `(rows, ...)`. The result is `(num_segments, ...)`.
        segment_ids: An integer for each row.
        num_segments: By default the largest id plus one, which reads the ids' values.
        sorted: A hint that the ids ascend, which changes nothing.
    """
    x = as_tensor(data)
    return _segments(x, segment_ids, num_segments, "minimum", _ends(x)[1])
