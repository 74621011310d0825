"""A description of a tensor, for signatures and for a dataset's elements."""

from typing import Any

from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import floatx
from layerkit.core.pickling import pickled_as
from layerkit.core.tensor_shape import TensorShape


class TensorSpec:
    """A shape and a dtype.

    Args:
        shape: The sizes, with None for any size; or None for any shape.
        dtype: By default floatx.
        name: A label.
    """

    def __init__(self, shape: Any, dtype: Any = None, name: str | None = None) -> None:
        self.shape, self.dtype, self.name = TensorShape(shape), DType(dtype or floatx()), name

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> "TensorSpec":
        """The spec of a tensor.

        Args:
            tensor: Anything with a `shape` and a `dtype`.
            name: The spec's label.
        """
        return cls(tensor.shape, tensor.dtype, name)

    @classmethod
    def from_spec(cls, spec: "TensorSpec", name: str | None = None) -> "TensorSpec":
        """A copy of a spec.

        Args:
            spec: The original.
            name: A new label; by default, the original's.
        """
        return cls(spec.shape, spec.dtype, name or spec.name)

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        """Whether one tensor could fit both this spec and another.

        Args:
            spec_or_tensor: The other spec, or a tensor.
        """
        other = spec_or_tensor
        return self.dtype == other.dtype and self.shape.is_compatible_with(other.shape)

    def is_subtype_of(self, other: "TensorSpec") -> bool:
        """Whether every tensor that fits this spec also fits another.

        Args:
            other: The other spec.
        """
        return self.dtype == other.dtype and self.shape.is_subtype_of(other.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_as(type(self), self.shape, self.dtype, self.name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        TensorSpec.__init__(self, **state)

    def __repr__(self) -> str:
        name = f", name={self.name!r}" if self.name else ""
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}{name})"
