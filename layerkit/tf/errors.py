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

# The status codes of gRPC, in the order of their numbers.
_CODES = [
    *("OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND"),
    *("ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION"),
    *("ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS"),
    "UNAUTHENTICATED",
]
globals().update({name: code for code, name in enumerate(_CODES)})
__all__ += _CODES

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


class AbortedError(OpError):
    """An operation clashed with another. Only a program's own code raises it."""

    error_code = 10


class CancelledError(OpError):
    """An operation was cancelled. Only a program's own code raises it."""

    error_code = 1


class DeadlineExceededError(OpError):
    """An operation took too long. Only a program's own code raises it."""

    error_code = 4


class InternalError(OpError):
    """Something that must hold did not. Only a program's own code raises it."""

    error_code = 13


class UnauthenticatedError(OpError):
    """A request had no valid credentials. Only a program's own code raises it."""

    error_code = 16


class UnavailableError(OpError):
    """A service did not answer. Only a program's own code raises it."""

    error_code = 14


class UnknownError(OpError):
    """An error of no other kind. Only a program's own code raises it."""


_export(__name__)
