"""A check on values that does not read them, so that a compiled step can make it."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.ops.numpy.reductions import all

# Takes an int32 scalar, and fails unless it is 0: the only index into an axis of size 1.
REQUIRE = Op(
    "require",
    attributes=["message"],
    rule=lambda failed, message: Spec((), "int64"),
    kernel=lambda *_, message: Kernel("check_indices", "any", count=1, index_bytes=4, length=1),
    fault=lambda *_, message: ArgumentError(message),
)


def require(condition: Any, message: str) -> None:
    """Raises ArgumentError, in compiled code too, unless the condition holds everywhere."""
    apply(REQUIRE, (as_tensor(~all(condition), "int32"),), (message,))
