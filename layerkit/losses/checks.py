"""Checks on the values that a loss or a metric is given. They hold in compiled steps too."""

import math
from typing import Any

from layerkit.core.context import context
from layerkit.core.conversion import as_float
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor

_ROUNDING = 1e-3
# Noisy labels, as GANs use, and resized images overshoot by less than this. Other classes do not.
_TARGET_NOISE = 0.5


def _rule(values: Spec, **_: Any) -> tuple[()]:
    if not values.is_float:
        raise DTypeError(f"expected floats, got {values}")
    return ()


# `message` has a {} for the first value that is out of range. NaN passes.
REQUIRE_RANGE = Op(
    "require_range",
    attributes=("low", "high", "message"),
    rule=_rule,
    kernel=lambda _, values, low, high, message: Kernel(
        "require_range", values.dtype, size=values.size, low=low, high=high
    ),
    fault=lambda thousandths, _, low, high, message: ArgumentError(
        message.format(f"{thousandths / 1000:g}")
    ),
)


def require_range(values: Tensor, low: float, high: float, message: str) -> None:
    if type(values) is Tensor and not context.symbolic:
        apply(REQUIRE_RANGE, (values,), (low, high, message))


def refuse_if(condition: Tensor, message: str) -> None:
    require_range(as_float(condition), 0.0, 0.0, message)


def require_probabilities(y_pred: Tensor, rescaled: bool = False) -> None:
    """Scores that are `rescaled` to sum to 1 may be of any size, but not negative."""
    require_range(
        y_pred,
        -_ROUNDING,
        math.inf if rescaled else 1 + _ROUNDING,
        "expected probabilities from 0 to 1, but an output is {}. If the outputs are logits, end "
        "the model with a softmax or a sigmoid, or pass from_logits=True where there is one.",
    )


def require_binary_targets(y_true: Tensor) -> None:
    require_range(
        y_true,
        -_TARGET_NOISE,
        1 + _TARGET_NOISE,
        "a binary cross-entropy needs targets from 0 to 1, but one is {}. Number two classes 0 "
        "and 1, scale images to that range, or use a categorical loss for more classes.",
    )
