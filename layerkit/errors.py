"""The errors that layerkit raises, and the category of its warnings."""

from layerkit.core.errors import (
    ArgumentError as ArgumentError,
    CheckpointError as CheckpointError,
    DataFileError as DataFileError,
    DeviceError as DeviceError,
    DTypeError as DTypeError,
    GradientError as GradientError,
    LayerkitError as LayerkitError,
    LayerkitWarning as LayerkitWarning,
    MissingDependencyError as MissingDependencyError,
    NumericsError as NumericsError,
    OutOfMemoryError as OutOfMemoryError,
    OutOfRangeError as OutOfRangeError,
    ShapeError as ShapeError,
    SharingError as SharingError,
    StateError as StateError,
    SymbolicError as SymbolicError,
    UnsupportedError as UnsupportedError,
)
from layerkit.core.exports import export as _export

_export(__name__)
