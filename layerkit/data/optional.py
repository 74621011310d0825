"""An element that may be absent."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.tree import map_nest
from layerkit.data.elements import as_element
from layerkit.data.signature import spec_of


class Optional:
    """What `get_next_as_optional` gives. `element_spec` describes the value, present or not."""

    def __init__(self, element_spec: Any, *value: Any) -> None:
        self.element_spec, self._value = element_spec, value

    @classmethod
    def empty(cls, element_spec: Any) -> "Optional":
        """One with no value."""
        return cls(element_spec)

    @classmethod
    def from_value(cls, value: Any) -> "Optional":
        """One with this value."""
        return cls(map_nest(spec_of, element := as_element(value)), element)

    def has_value(self, name: str | None = None) -> Tensor:
        """Whether there is a value, as a scalar tensor."""
        return as_tensor(bool(self._value))

    def get_value(self, name: str | None = None) -> Any:
        """The value, if there is one."""
        if not self._value:
            raise ArgumentError("this Optional has no value: ask has_value first")
        return self._value[0]
