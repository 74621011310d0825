"""Into a tensor of any kind: dense, sparse, ragged, or of strings."""

from typing import Any

from layerkit.core.conversion import as_tensor, is_scipy_sparse
from layerkit.core.dtypes import STRING, standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError


def convert_to_tensor(
    x: Any, dtype: Any = None, sparse: bool | None = None, ragged: bool | None = None
) -> Any:
    """A tensor of the values. Arrays keep their dtype; Python numbers become float32 or int32.

    Args:
        x: An array, a tensor, a variable, a number, a string, or nested lists of them.
        dtype: The result's dtype.
        sparse: True keeps a SciPy matrix sparse, and False makes a SparseTensor dense. What is
            dense stays so.
        ragged: True makes a RaggedTensor of a list of rows, and False pads a RaggedTensor.
    """
    dtype = None if dtype is None else standardize_dtype(dtype)
    if sparse and ragged:
        raise ArgumentError("a tensor cannot be both `sparse` and `ragged`")
    if sparse and is_scipy_sparse(x):
        from layerkit.ops.sparse.sparse_tensor import SparseTensor

        return SparseTensor.from_scipy(x, dtype)
    if ragged and isinstance(x, list | tuple):
        from layerkit.ops.sparse.ragged_tensor import RaggedTensor

        return RaggedTensor.from_rows(x, dtype)
    try:
        return as_tensor(x, dtype)
    except DTypeError:
        from layerkit.ops.strings.string_tensor import as_string_tensor, is_textual

        if dtype not in (None, STRING) or not is_textual(x):
            raise
    return as_string_tensor(x)
