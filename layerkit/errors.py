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
