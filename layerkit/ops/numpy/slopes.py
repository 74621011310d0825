"""Gradient rules under which a value that nothing used has a gradient of 0.

`where`, an index or a weight of 0 sends back 0 for the values that it leaves out. The slope there
is often infinite or NaN, which is why they were left out, and a plain product would be NaN too.
"""

from collections.abc import Callable

from layerkit.core.dispatch import apply
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.elementwise import Elementwise
from layerkit.ops.numpy.logic import where

WEIGH = Elementwise(
    "weigh", lambda g, y, x, weight: weigh(weight, g), lambda g, y, x, weight: weigh(x, g)
)
# Only NaN is replaced, so that a second derivative stays right where `upstream` happens to be 0.
DROP_UNUSED = Elementwise(
    "drop_unused",
    lambda g, y, gradient, upstream: where((gradient != gradient) & (upstream == 0), 0, g),
    None,
)


def weigh(x: Tensor, weight: Tensor) -> Tensor:
    """x * weight, which is 0 where the weight is 0 even if x is not finite."""
    return apply(WEIGH, (x, weight)) if x._spec.is_float else x * weight


def where_used(partial: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The same rule for a gradient that is not a plain product of a slope and `upstream`."""

    def guarded(upstream: Tensor, *values: Tensor) -> Tensor:
        gradient = partial(upstream, *values)
        return apply(DROP_UNUSED, (gradient, upstream)) if gradient._spec.is_float else gradient

    return guarded
