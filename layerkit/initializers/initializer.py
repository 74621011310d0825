"""The base of initializers."""

from typing import Any

from layerkit.core.errors import UnsupportedError
from layerkit.core.pickling import note_moved_names
from layerkit.core.serialization import Configurable
from layerkit.core.tensor import Tensor


class Initializer(Configurable):
    """Makes a variable's first value. Subclasses define `__call__(shape, dtype=None)`."""

    _lk_family = "initializers"

    def __init__(self) -> None:
        pass

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        raise UnsupportedError(f"{type(self).__name__} must define __call__(shape, dtype=None)")

    def clone(self) -> "Initializer":
        """A new initializer with the same config."""
        return self.from_config(self.get_config())


note_moved_names(__name__, "Constant", "Identity", "Ones", "Zeros")
