"""Summaries of a tensor's values."""

from typing import Any

from layerkit.core.conversion import as_float
from layerkit.core.errors import UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.ops.arguments import as_axes
from layerkit.ops.arithmetic import square
from layerkit.ops.norms import root
from layerkit.ops.reductions import mean
from layerkit.ops.shaping import squeeze

__all__ = ["moments", "std", "var"]


def moments(
    x: Any, axes: Any, keepdims: bool = False, synchronized: bool = False
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over the given axes."""
    if synchronized:
        raise UnsupportedError("moments: synchronized=True is not supported")
    x = as_float(x)
    centre = mean(x, axes, keepdims=True)
    variance = mean(square(x - centre), axes, keepdims)
    return centre if keepdims else squeeze(centre, as_axes(axes, x.ndim)), variance


def var(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The mean squared distance from the mean, over the given axes or over all."""
    return moments(x, axis, keepdims)[1]


def std(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The square root of `var`. Where that is 0, so is the gradient."""
    return root(var(x, axis, keepdims))
