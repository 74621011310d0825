"""Errors and warnings. Each error also derives from the built-in that a Keras user would catch."""

import os
import sys
import warnings
from types import FrameType

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class LayerkitError(Exception):
    """The base of every error that layerkit raises."""

    error_code = 2  # TensorFlow's number for the kind of error, as in `tf.errors.UNKNOWN`

    @property
    def message(self) -> str:
        """The text, which in TensorFlow's constructors is the last argument."""
        return str(self.args[-1]) if self.args else ""


class ArgumentError(LayerkitError, ValueError):
    """An argument has a value that cannot be used."""

    error_code = 3


class ShapeError(ArgumentError):
    """A shape or an axis does not fit."""


class DTypeError(ArgumentError, TypeError):
    """A value has the wrong type or dtype."""


class OutOfRangeError(ArgumentError, IndexError):
    """An index or a label is outside its range."""

    error_code = 11


class UnsupportedError(ArgumentError, NotImplementedError):
    """The request makes sense, but layerkit does not do it."""

    error_code = 12


class StateError(LayerkitError, RuntimeError, ValueError):
    """The object is not ready for this call, or is past it."""

    error_code = 9


class GradientError(LayerkitError, RuntimeError, ValueError):
    """A gradient cannot be computed or applied."""


class NumericsError(LayerkitError, RuntimeError, FloatingPointError):
    """A value that had to be finite was not."""


class SymbolicError(LayerkitError, TypeError, ValueError):
    """A value was asked of something that has only a shape."""


class OutOfMemoryError(LayerkitError, MemoryError):
    """A buffer could not be allocated."""

    error_code = 8


class SharingError(LayerkitError, BufferError):
    """Memory cannot be shared with another library."""


class DeviceError(LayerkitError, RuntimeError, ValueError):
    """A device that was asked for is not there."""


class CheckpointError(LayerkitError, ValueError, OSError):
    """A file is damaged, is not what it should be, or does not match what it is loaded into."""


class DataFileError(LayerkitError, ValueError, OSError):
    """A file of data cannot be read, or cannot be had."""

    error_code = 15


class MissingFileError(DataFileError, FileNotFoundError):
    """A file or a folder is not there."""

    error_code = 5


class MissingDependencyError(LayerkitError, ImportError):
    """An optional package is not installed."""


class LayerkitWarning(UserWarning):
    """The category of every warning that layerkit gives."""


def add_context(error: BaseException, context: str) -> None:
    """Says where an error happened: in the message if it is ours, and in a note if not."""
    if isinstance(error, LayerkitError) and len(error.args) == 1:
        error.args = (f"{context}: {error.args[0]}",)
    elif sys.version_info >= (3, 11):
        error.add_note(context)


def add_advice(error: LayerkitError, advice: str) -> None:
    """Ends the message with a way out that the code which raised it could not know."""
    error.args = (*error.args[:-1], f"{error.message.rstrip('.')}. {advice}")


def user_frame() -> tuple[FrameType, int]:
    """The nearest frame outside layerkit, and how many levels above the caller it is."""
    frame, levels = sys._getframe(1), 0
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE_FOLDER):
        frame, levels = frame.f_back, levels + 1
    return frame, levels


def user_line() -> str:
    frame, _ = user_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def warn(message: str) -> None:
    """Warns at the user's own line."""
    warnings.warn(message, LayerkitWarning, stacklevel=user_frame()[1] + 1)
