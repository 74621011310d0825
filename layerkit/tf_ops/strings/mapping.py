"""Applying a Python function to each string of a dense, ragged or symbolic tensor."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING
from layerkit.core.errors import DTypeError, ShapeError, SymbolicError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.ops.sparse.ragged_rows import splits_of
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.ops.strings.string_tensor import as_bytes, wrap_bytes


def tensor_of(items: Sequence[Any], dtype: str, shape: Any = -1) -> Any:
    """A flat list of bytes or of numbers as a tensor."""
    if dtype == STRING:
        return wrap_bytes(np.array(items, object).reshape(shape))
    with np.errstate(over="ignore"):  # a float too large for its dtype is infinite
        return as_tensor(np.array(items, str(dtype)).reshape(shape))


def one_string(value: Any, what: str) -> bytes:
    if (array := as_bytes(value)).ndim:
        raise ShapeError(f"{what} must be a single string, got shape {array.shape}")
    return bytes(array.item())


def is_symbolic_text(x: Any) -> bool:
    if type(x) is SymbolicTensor and x.dtype != STRING:
        raise DTypeError(f"expected text, got {x.dtype}")
    return type(x) is SymbolicTensor


def map_strings(function: Callable[[bytes], Any], x: Any, dtype: str = STRING) -> Any:
    """A tensor of the same shape, of `function` of each string."""
    if isinstance(x, RaggedTensor | SparseTensor):
        return x.with_values(map_strings(function, x.values, dtype))
    if is_symbolic_text(x):
        return SymbolicTensor(x._spec.shape, dtype)
    array = as_bytes(x)
    return tensor_of(list(map(function, array.ravel().tolist())), dtype, array.shape)


def map_to_rows(function: Callable[[bytes], Sequence[Any]], x: Any, dtype: str = STRING) -> Any:
    """Adds a last axis, for the items that `function` gives. It is ragged unless `x` is scalar."""
    if isinstance(x, RaggedTensor):
        return x.with_values(map_to_rows(function, x.values, dtype))
    if is_symbolic_text(x):
        if x.ndim:
            raise SymbolicError(
                "a ragged tensor cannot stand between a model's layers. Split the text in a "
                "Dataset's map, or in a layer that has a compute_output_shape method."
            )
        return SymbolicTensor((None,), dtype)
    array = as_bytes(x)
    return rows_in_shape(list(map(function, array.ravel().tolist())), dtype, array.shape)


def rows_in_shape(rows: Sequence[Sequence[Any]], dtype: str, shape: tuple[int, ...]) -> Any:
    y = tensor_of([item for row in rows for item in row], dtype)
    if shape:
        y = RaggedTensor._of(y, splits_of(tensor_of(list(map(len, rows)), "int64")))
    for axis in range(len(shape) - 1, 0, -1):
        y = RaggedTensor._uniform(y, shape[axis], int(np.prod(shape[:axis])))
    return y


def reduce_rows(function: Callable[[list[Any]], bytes], x: Any) -> Any:
    """Removes the last axis, with a function from a row's items to one string."""
    if isinstance(x, RaggedTensor):
        if x.ndim > 2:
            return x.with_values(reduce_rows(function, x.values))
        return tensor_of(list(map(function, x.to_list())), STRING)
    if not x.ndim:
        raise ShapeError("expected a tensor with at least one axis, got a scalar")
    if type(x) is SymbolicTensor:
        return SymbolicTensor(x._spec.shape[:-1], STRING)
    rows = np.asarray(x).reshape(int(np.prod(x.shape[:-1])), x.shape[-1]).tolist()
    return tensor_of(list(map(function, rows)), STRING, x.shape[:-1])
