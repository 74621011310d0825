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


class AggregationMethod:
    """Hints on the order in which to add up gradients. A tape always takes the same one."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """Gives `f` itself, with the same gradients. Its intermediate values are kept."""
    return f


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f`, with the gradient of the identity."""

    @custom_gradient
    @functools.wraps(f)
    def passing(*args: Any, **kwargs: Any) -> Any:
        def backward(*gradients: Any, variables: Any = None) -> Any:
            return gradients if variables is None else (gradients, [None] * len(variables))

        return f(*args, **kwargs), backward

    return passing


_export(__name__)
