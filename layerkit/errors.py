"""The errors that layerkit raises, and the category of its warnings."""

from layerkit.core.errors import (
    ArgumentError,
    CheckpointError,
    DataFileError,
    DTypeError,
    GradientError,
    LayerkitError,
    LayerkitWarning,
    MissingDependencyError,
    NumericsError,
    OutOfMemoryError,
    OutOfRangeError,
    ShapeError,
    StateError,
    SymbolicError,
    UnsupportedError,
)
from layerkit.core.exports import absent_names as _absent_names

__all__ = [
    "ArgumentError",
    "CheckpointError",
    "DTypeError",
    "DataFileError",
    "GradientError",
    "LayerkitError",
    "LayerkitWarning",
    "MissingDependencyError",
    "NumericsError",
    "OutOfMemoryError",
    "OutOfRangeError",
    "ShapeError",
    "StateError",
    "SymbolicError",
    "UnsupportedError",
]
__getattr__ = _absent_names(__name__)
