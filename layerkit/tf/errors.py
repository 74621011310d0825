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


def _error_code(error: BaseException) -> int:
    """The code of the nearest class that has one."""
    names = (name.title().replace("_", "") + "Error" for name in _CODES)
    codes = {globals().get(name): code for code, name in enumerate(names)}
    return next((codes[x] for x in type(error).__mro__ if x in codes), _CODES.index("UNKNOWN"))


OpError.error_code = property(_error_code)  # type: ignore[attr-defined]

_export(__name__)
