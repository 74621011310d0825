"""Dtypes, which are strings as in Keras, and the rules for mixing them."""

from typing import Any

import numpy as np

from layerkit.core.errors import DTypeError

# In the order of promotion: of two dtypes, the later one holds the result, but for uint8 with int8.
ITEM_BYTES = {"bool": 1, "uint8": 1, "int8": 1, "int16": 2, "int32": 4, "int64": 8}
ITEM_BYTES |= {"float32": 4, "float64": 8, "complex64": 8}
FLOATS = ("float32", "float64")
INTEGERS = ("uint8", "int8", "int16", "int32", "int64")
COMPLEX = "complex64"
INEXACT = (*FLOATS, COMPLEX)
STRING = "string"  # for symbolic inputs only: text stays in NumPy

NUMPY_DTYPES: dict[str, np.dtype[Any]] = {name: np.dtype(name) for name in ITEM_BYTES}
_RANKS = {name: rank for rank, name in enumerate(ITEM_BYTES)}
_NAMES: dict[Any, str] = {
    **{name: name for name in ITEM_BYTES},
    **{dtype: name for name, dtype in NUMPY_DTYPES.items()},
    **{dtype.type: name for name, dtype in NUMPY_DTYPES.items()},
    bool: "bool",
    int: "int32",
    "int": "int32",
    str: STRING,
    STRING: STRING,
}
_floatx = "float32"
_widens_halves = False


def floatx() -> str:
    """The dtype of floats for which none is given."""
    return _floatx


def set_floatx(value: str) -> None:
    """Sets the default float dtype, for whatever is made from now on.

    Args:
        value: "float32" or "float64".
    """
    global _floatx
    if value not in FLOATS:
        raise DTypeError(f"floatx must be 'float32' or 'float64', got {value!r}")
    _floatx = _NAMES[value]


def widen_halves(enabled: bool) -> None:
    """Whether "float16" and "bfloat16" mean float32, as they do under a policy that names them."""
    global _widens_halves
    _widens_halves = enabled


def name_of_half(dtype: Any) -> str | None:
    """Gives "float16" or "bfloat16" for any form of one of those, and otherwise None."""
    name = getattr(dtype, "__name__" if isinstance(dtype, type) else "name", dtype)
    return name if isinstance(name, str) and name in ("float16", "bfloat16") else None


def standardize_dtype(dtype: Any) -> str:
    """The name of a dtype, such as "float32". It raises for one that layerkit lacks.

    Args:
        dtype: A name, a NumPy dtype or a Python type. None is floatx.
    """
    if dtype is None or dtype is float or (isinstance(dtype, str) and dtype == "float"):
        return _floatx
    try:
        return _NAMES[dtype]
    except (KeyError, TypeError):
        name = getattr(dtype, "name", None)
        if isinstance(name, str) and name in _NAMES:
            return _NAMES[name]
        if _widens_halves and name_of_half(dtype):
            return "float32"
        raise DTypeError(f"dtype must be one of {', '.join(ITEM_BYTES)}; got {dtype!r}") from None


def dtype_for_array(dtype: np.dtype[Any]) -> str:
    """The narrowest of our dtypes that holds the values of a NumPy dtype."""
    if (name := _NAMES.get(dtype)) is not None:
        return name
    if not dtype.isnative:
        return dtype_for_array(dtype.newbyteorder("="))
    if dtype.kind == "V" and dtype.names is None and np.can_cast(dtype, "float32"):
        return "int32" if "int" in dtype.name else "float32"  # bfloat16 and its like
    if dtype.kind == "f":
        return "float32" if dtype.itemsize <= 4 else "float64"
    if dtype.kind in "iu":
        return "int32" if dtype.itemsize + (dtype.kind == "u") <= 4 else "int64"
    if dtype.kind == "c":
        return COMPLEX
    kind = "text" if dtype.kind in "SUT" else f"values of dtype {dtype}"
    raise DTypeError(f"a tensor holds numbers or booleans, but got {kind}")


def promote_types(first: str, second: str) -> str:
    wider = first if _RANKS[first] >= _RANKS[second] else second
    return "int16" if wider == "int8" and "uint8" in (first, second) else wider


def complex_to_real(dtype: str) -> DTypeError:
    return DTypeError(
        f"expected {dtype}, got complex numbers. Take ops.real, ops.imag or ops.abs of them first."
    )


def is_float_dtype(dtype: Any) -> bool:
    """Whether this is float32 or float64.

    Args:
        dtype: A name, a NumPy dtype or a Python type. None is floatx.
    """
    return standardize_dtype(dtype) in FLOATS


def is_int_dtype(dtype: Any) -> bool:
    """Whether this is an integer dtype.

    Args:
        dtype: A name, a NumPy dtype or a Python type. None is floatx.
    """
    return "int" in standardize_dtype(dtype)
