"""What `tensor.dtype` gives: the dtype's name, with the attributes of TensorFlow's `DType`."""

from typing import Any

import numpy as np

from layerkit.core.errors import DTypeError


class DType(str):
    """A dtype. It is its own name, so it prints, hashes, pickles and goes into JSON as that.

    It also equals the NumPy dtype of that name. There is one object for each name.

    Args:
        name: A name such as "float32", or a NumPy dtype or scalar type.
    """

    __slots__ = ()

    def __new__(cls, name: Any) -> "DType":
        if (found := DTYPES.get(_name_of(name))) is None:
            raise DTypeError(f"expected a dtype, such as float32 or 'int64'; got {name!r:.60}")
        return found

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return _same(self, other if isinstance(other, str) else _name_of(other))

    def __ne__(self, other: object) -> bool:
        return not _same(self, other if isinstance(other, str) else _name_of(other))

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self.name,)

    def __deepcopy__(self, memo: Any = None) -> "DType":
        return self

    __copy__ = __deepcopy__

    @property
    def name(self) -> str:
        """The name as a plain string."""
        return str(self)

    @property
    def as_numpy_dtype(self) -> Any:
        """NumPy's scalar type for it. Text is `np.object_`."""
        if self == "bfloat16":
            raise DTypeError("NumPy has no bfloat16: use float32")
        return np.object_ if self == "string" else np.dtype(self.name).type

    @property
    def base_dtype(self) -> "DType":
        """The dtype itself."""
        return self

    @property
    def real_dtype(self) -> "DType":
        """The dtype of a complex number's parts, or else the dtype itself."""
        return DTYPES[f"float{self.size * 4}"] if self.is_complex else self

    @property
    def size(self) -> int:
        """The bytes of one value. Text has no fixed size, and gives 0."""
        digits = self.lstrip("abcdefghijklmnopqrstuvwxyz")
        return int(digits) // 8 if digits else int(self.is_bool)

    @property
    def is_bool(self) -> bool:
        """Whether it holds truth values."""
        return self == "bool"

    @property
    def is_integer(self) -> bool:
        """Whether it holds whole numbers, with or without a sign."""
        return "int" in self

    @property
    def is_unsigned(self) -> bool:
        """Whether it holds whole numbers without a sign."""
        return self.startswith("uint")

    @property
    def is_floating(self) -> bool:
        """Whether it holds real floats."""
        return "float" in self

    @property
    def is_complex(self) -> bool:
        """Whether it holds complex numbers."""
        return "complex" in self

    @property
    def is_numeric(self) -> bool:
        """Whether it holds numbers, and not truth values or text."""
        return self not in ("bool", "string")

    @property
    def is_numpy_compatible(self) -> bool:
        """Whether NumPy has it."""
        return self != "bfloat16"

    is_quantized = False

    @property
    def min(self) -> Any:
        """The lowest finite value."""
        return -_BFLOAT16_MAX if self == "bfloat16" else self._range().min

    @property
    def max(self) -> Any:
        """The highest finite value."""
        return _BFLOAT16_MAX if self == "bfloat16" else self._range().max

    @property
    def limits(self) -> tuple[Any, Any]:
        """The range of an image's intensities: from 0 to the highest integer, or to 1."""
        return 0, self.max if self.is_integer else 1

    def _range(self) -> Any:
        if not (self.is_integer or self.is_floating):
            raise DTypeError(f"{self} has no lowest or highest value")
        return np.iinfo(self.name) if self.is_integer else np.finfo(self.name)

    def is_compatible_with(self, other: Any) -> bool:
        """Whether `other` is this dtype."""
        return self is DType(other)


_same = str.__eq__
_BFLOAT16_MAX = (2 - 2**-7) * 2.0**127
_OTHER_NAMES: dict[Any, str] = {
    "float": "float32",
    "double": "float64",
    "half": "float16",
    "str": "string",
    float: "float32",
    int: "int64",
    complex: "complex128",
    bool: "bool",
    str: "string",
    bytes: "string",
    object: "string",
}


def _name_of(dtype: Any) -> str:
    """The name of anything that stands for a dtype, and "" for anything else."""
    if isinstance(dtype, str | type) and dtype in _OTHER_NAMES:
        return _OTHER_NAMES[dtype]
    if isinstance(dtype, np.dtype) or (isinstance(dtype, type) and issubclass(dtype, np.generic)):
        try:
            dtype = np.dtype(dtype)
        except TypeError:  # an abstract type, such as np.floating
            return ""
        return "string" if dtype.kind in "OSUT" else dtype.name
    name = dtype if isinstance(dtype, str) else getattr(dtype, "name", "")
    return name if isinstance(name, str) else ""


# Those that no tensor can have are here too, so that a program can name them in a comparison.
DTYPES: dict[str, DType] = {
    name: str.__new__(DType, name)
    for name in (
        *("bool", "string", "bfloat16", "float16", "float32", "float64", "complex64", "complex128"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}
