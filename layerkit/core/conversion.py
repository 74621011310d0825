"""Turns what users pass into tensors, with Keras's rules for mixing dtypes."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.dim import Dim
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import (
    COMPLEX,
    FLOATS,
    INEXACT,
    NUMPY_DTYPES,
    dtype_for_array,
    floatx,
    promote_types,
)
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.functions import TYPE_RULES, redirect_to_rules, rules_for
from layerkit.core.operators import op_table
from layerkit.core.registry import OPS
from layerkit.core.tensor import Tensor, TensorLike, from_array
from layerkit.core.tree import flatten

_NUMBERS = (bool, int, float)  # np.float64 is a float, and so np.sqrt(2) keeps float32 as it is
_LOW_INT32, _HIGH_INT32 = -(2**31), 2**31 - 1


def as_tensor(value: Any, dtype: str | None = None) -> Tensor:
    """Arrays keep their dtype. Python floats become floatx, and ints int32 if they fit."""
    if type(value) is Tensor:
        tensor = value
    elif isinstance(value, TensorLike):
        tensor = value._as_tensor()
    elif isinstance(value, Dim):
        tensor = apply(OPS["size"], (), (value,))
    elif TYPE_RULES and rules_for(value) is not None:
        raise redirect_to_rules(value)
    elif isinstance(value, list | tuple) and _holds_tensors(value):
        tensor = op_table.bare_stack(value)
    else:
        array = as_array(value)
        natural = dtype_for_array(array.dtype)
        if isinstance(value, (*_NUMBERS, list, tuple, range)) and _is_plain(value):
            if dtype is not None and array.dtype.kind in "iu":
                _check_fits(array, dtype)
            natural = _default_dtype(array)
        if array.dtype.kind == "u" and array.itemsize == 8 and dtype not in (*FLOATS, "bool"):
            _check_fits(array, "int64")
        if dtype is None or dtype in FLOATS or natural not in FLOATS:
            return from_array(array, dtype or natural)
        tensor = from_array(array, "float64")  # the core's cast is defined for NaN and overflow
    if dtype is None or tensor._spec.dtype == dtype:
        return tensor
    return apply(OPS["cast"], (tensor,), (dtype,))


def as_array(value: Any) -> NDArray[Any]:
    if value is None:
        raise DTypeError("expected a tensor, an array or a number, got None")
    if hasattr(value, "tocoo"):
        raise DTypeError(
            "wrap a SciPy sparse matrix with SparseTensor.from_scipy, or make it dense"
        )
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ShapeError(
            "cannot make a tensor from rows of unequal length. Bring them to one size, as "
            f"utils.pad_sequences does. NumPy says: {error}"
        ) from None
    if array.dtype != object:
        return array
    for item in array.flat:
        if not isinstance(item, (*_NUMBERS, np.number, np.bool_)):
            got = f"{type(item).__name__} {item!r:.60}"
            if item is None:
                got = "None. Fill or drop missing values first."
            raise DTypeError(f"a tensor holds numbers, but got {got}")
    try:
        return array.astype("float64")
    except OverflowError:
        raise ArgumentError("a whole number is too large for any dtype") from None


def _first_leaf(value: Any) -> Any:
    for _ in range(64):  # a list may hold itself
        if not (isinstance(value, list | tuple) and value):
            break
        value = value[0]
    return value


def _is_plain(value: Any) -> bool:
    return not isinstance(_first_leaf(value), np.ndarray | np.generic)


def _holds_tensors(value: Sequence[Any]) -> bool:
    try:
        kinds = set(map(type, flatten(value)))
    except RecursionError:
        raise ShapeError("cannot make a tensor from a list that is nested without end") from None
    return any(issubclass(kind, TensorLike | Dim) for kind in kinds)


def _default_dtype(array: NDArray[Any]) -> str:
    if array.dtype.kind in "iu":
        fits = array.min(initial=0) >= _LOW_INT32 and array.max(initial=0) <= _HIGH_INT32
        return "int32" if fits else "int64"
    return {"b": "bool", "c": COMPLEX}.get(array.dtype.kind) or floatx()


def _check_fits(array: NDArray[Any], dtype: str) -> None:
    if dtype in NUMPY_DTYPES and NUMPY_DTYPES[dtype].kind in "iu" and array.size:
        limits = np.iinfo(dtype)
        for end in (int(array.min()), int(array.max())):
            if not limits.min <= end <= limits.max:
                raise ArgumentError(f"{end} does not fit in {dtype}; use a wider dtype, or floats")


@functools.lru_cache(maxsize=1024)
def _cached_scalar(value: Any, dtype: str) -> Tensor:
    return as_tensor(value, dtype)


def scalar(value: Any, dtype: str) -> Tensor:
    """A Python number as an op's operand. These are shared, so never hand one to the user."""
    if not value and math.copysign(1, value) < 0:  # the cache would take -0.0 for 0.0
        return as_tensor(value, dtype)
    return _cached_scalar(value, dtype)


def _dtype_with(dtype: str | None, number: Any) -> str:
    """A Python number takes the dtype of the tensors beside it, if that is of its kind."""
    if isinstance(number, float):
        return dtype if dtype in INEXACT else floatx()
    if dtype in ("int8", "int16") and not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
        return _default_dtype(np.asarray(number))  # as for labels of int8 beside 255
    if dtype is not None and (dtype != "bool" or isinstance(number, bool)):
        return dtype
    return "bool" if isinstance(number, bool) else _default_dtype(np.asarray(number))


def _is_complex(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray | np.generic)
    return value.dtype.kind == "c" if is_array else isinstance(_first_leaf(value), complex)


def promote(*values: Any, floating: bool = False) -> list[Tensor]:
    """The values as tensors of one dtype, which with `floating` is a float.

    Numbers, lists and arrays of floats follow a float tensor beside them, so a NumPy constant does
    not turn a float32 model into a float64 one.
    """
    if len(values) == 2:  # the common pairs, at a fraction of the cost
        first, second = values
        if type(first) is not Tensor and isinstance(first, TensorLike):
            first = first._as_tensor()
        if type(second) is not Tensor and isinstance(second, TensorLike):
            second = second._as_tensor()
        values = first, second
        if type(first) is Tensor and first._spec.is_float:
            if type(second) in _NUMBERS:
                return [first, scalar(second, first._spec.dtype)]
            if type(second) is Tensor and second._spec.dtype == first._spec.dtype:
                return [first, second]
        elif type(first) in _NUMBERS and type(second) is Tensor and second._spec.is_float:
            return [scalar(first, second._spec.dtype), second]
    items = [x._as_tensor() if isinstance(x, TensorLike) else x for x in values]
    dtype: str | None = None
    for x in items:
        if isinstance(x, Tensor):
            if x._spec.dtype not in NUMPY_DTYPES:
                raise DTypeError("expected numbers, got text")
            dtype = promote_types(dtype or "bool", x._spec.dtype)
    leading = dtype if dtype in FLOATS else None
    for index, x in enumerate(items):
        if not isinstance(x, (Tensor, *_NUMBERS)):
            items[index] = as_tensor(x, None if _is_complex(x) else leading)
            dtype = promote_types(dtype or "bool", items[index]._spec.dtype)
    for x in items:
        if not isinstance(x, Tensor):
            dtype = _dtype_with(dtype, x)
    if dtype is None or (floating and dtype not in INEXACT):
        dtype = floatx()
    return [as_tensor(x, dtype) if isinstance(x, Tensor) else scalar(x, dtype) for x in items]


def as_float(value: Any) -> Tensor:
    """The value as a tensor of floats: its own dtype if that is one, or else floatx."""
    tensor = value if type(value) is Tensor else as_tensor(value)
    return tensor if tensor._spec.is_float else as_tensor(tensor, floatx())


def is_array_like(value: Any) -> bool:
    """Whether it is a tensor, or any library's array, table or matrix."""
    return hasattr(value, "__array__") or hasattr(value, "shape") or hasattr(value, "__dlpack__")


def is_scipy_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")  # which spares the import of SciPy
