"""Batches of the rows of NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.context import isolated
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import NUMPY_DTYPES
from layerkit.core.errors import ArgumentError
from layerkit.core.spec import intern_spec
from layerkit.core.tensor import from_array, wrap
from layerkit.native import ffi
from layerkit.ops.numpy.gather import GATHER

_DTYPE_NAMES = {dtype: name for name, dtype in NUMPY_DTYPES.items()}


def readable_dtype(array: NDArray[Any]) -> str | None:
    """The array's dtype, if the core can read it as it lies."""
    flags = array.flags
    return _DTYPE_NAMES.get(array.dtype) if flags.c_contiguous and flags.aligned else None


def rows_at(order: NDArray[Any] | None, first: int, count: int) -> Any:
    return slice(first, first + count) if order is None else order[first : first + count]


def take_rows(array: Any, rows: Any) -> Any:
    """Some rows of an array. Plain numbers go straight into a tensor, which saves a copy."""
    dtype = readable_dtype(array) if isinstance(array, np.ndarray) else None
    if dtype is None or dtype == "bool":
        return None if array is None else array[rows]
    if type(rows) is slice:
        return from_array(array[rows], dtype)
    with isolated():  # these two borrow the arrays' memory, so nothing may keep them
        whole = wrap(ffi.from_buffer(array), intern_spec(array.shape, dtype))
        order = ffi.from_buffer(np.ascontiguousarray(rows, np.int64))
        return apply(
            GATHER, (whole, wrap(order, intern_spec(rows.shape, "int64"))), (0, False, True)
        )


def count_rows(arrays: list[NDArray[Any]], order: NDArray[Any] | None, first: int, end: int) -> int:
    """The number of rows in the arrays, after checking that `first:end` lies within the data."""
    rows = min(map(len, arrays))
    if not 0 <= first < end <= (rows if order is None else len(order)):
        raise ArgumentError(f"rows {first} to {end} were asked for, which the data does not have")
    return rows
