"""Gradients, and decorators that change how they are found."""

import enum
import functools
from collections.abc import Callable
from typing import Any

from layerkit.core.custom_gradient import custom_gradient
from layerkit.core.exports import export as _export
from layerkit.core.tape import GradientTape

__all__ = ["GradientTape"]


class UnconnectedGradients(str, enum.Enum):
    """What a tape gives for a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """Gives `f` itself, with the same gradients. Its intermediate values are kept."""
    return f


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f`, with the gradient of the identity."""

    @custom_gradient
    @functools.wraps(f)
    def passing(*args: Any, **kwargs: Any) -> Any:
        def backward(*upstream: Any, variables: Any = None) -> Any:
            return upstream if variables is None else (upstream, [None] * len(variables))

        return f(*args, **kwargs), backward

    return passing


_export(__name__)
