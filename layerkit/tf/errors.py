"""TensorFlow's names for errors. Each is the class that layerkit raises in those cases."""

from layerkit.core import errors as _own
from layerkit.core.exports import export as _export

__all__ = [
    *("AbortedError", "AlreadyExistsError", "CancelledError", "DataLossError"),
    *("DeadlineExceededError", "FailedPreconditionError", "InternalError", "InvalidArgumentError"),
    *("NotFoundError", "OpError", "OperatorNotAllowedInGraphError", "OutOfRangeError"),
    *("PermissionDeniedError", "ResourceExhaustedError", "UnauthenticatedError"),
    *("UnavailableError", "UnimplementedError", "UnknownError"),
]

OpError = _own.LayerkitError
AlreadyExistsError = FileExistsError
DataLossError = _own.DataFileError
FailedPreconditionError = _own.StateError
InvalidArgumentError = _own.ArgumentError
NotFoundError = _own.MissingFileError
OperatorNotAllowedInGraphError = _own.SymbolicError
OutOfRangeError = _own.OutOfRangeError
PermissionDeniedError = PermissionError
ResourceExhaustedError = _own.OutOfMemoryError
UnimplementedError = _own.UnsupportedError

# Programs read `error.message`. TensorFlow's constructors take (node_def, op, message).
OpError.message = property(lambda error: str(error.args[-1]) if error.args else "")  # type: ignore[attr-defined]


class AbortedError(OpError):
    """An operation clashed with another. Only a program's own code raises it."""


class CancelledError(OpError):
    """An operation was cancelled. Only a program's own code raises it."""


class DeadlineExceededError(OpError):
    """An operation took too long. Only a program's own code raises it."""


class InternalError(OpError):
    """Something that must hold did not. Only a program's own code raises it."""


class UnauthenticatedError(OpError):
    """A request had no valid credentials. Only a program's own code raises it."""


class UnavailableError(OpError):
    """A service did not answer. Only a program's own code raises it."""


class UnknownError(OpError):
    """An error of no other kind. Only a program's own code raises it."""


_export(__name__)
