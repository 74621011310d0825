"""Summaries of a tensor's values."""

from collections.abc import Callable
from typing import Any, Protocol

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes
from layerkit.ops.numpy.arithmetic import clip, maximum, square
from layerkit.ops.numpy.contraction import inner, outer
from layerkit.ops.numpy.creation import ones_like
from layerkit.ops.numpy.cumulative import diff
from layerkit.ops.numpy.exponential import log10, root, sqrt
from layerkit.ops.numpy.matrices import diagonal
from layerkit.ops.numpy.reductions import max, mean, min, sum
from layerkit.ops.numpy.shapes import moveaxis, reshape, squeeze


class Ranks(Protocol):
    def sum(self, x: Tensor, purpose: str) -> Tensor: ...


class Job:
    """How ops find the processes of a data-parallel job. `layerkit.distribution` fills it in."""

    active: Callable[[], Ranks | None] = staticmethod(lambda: None)


def moments(
    x: Any, axes: Any, keepdims: bool = False, synchronized: bool = False
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over the given axes.

    Args:
        x: A tensor.
        axes: The axis or axes to reduce.
        keepdims: Whether the reduced axes stay, with size 1.
        synchronized: Whether the first axis, if it is reduced, goes on through the batches of all
            data-parallel processes.
    """
    x = as_float(x)
    ranks = Job.active() if synchronized and 0 in as_axes(axes, x.ndim) else None

    def average(values: Tensor, keepdims: bool) -> Tensor:
        if ranks is None:
            return mean(values, axes, keepdims)
        count = ranks.sum(sum(ones_like(values), axes, keepdims), "the count of moments")
        return ranks.sum(sum(values, axes, keepdims), "moments") / count

    centre = average(x, True)
    variance = average(square(x - centre), keepdims)
    return centre if keepdims else squeeze(centre, as_axes(axes, x.ndim)), variance


def var(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The mean squared distance from the mean.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return moments(x, axis, keepdims)[1]


def std(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The square root of `var`. Where that is 0, so is the gradient.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return root(var(x, axis, keepdims))


def average(x: Any, axis: Any = None, weights: Any = None) -> Tensor:
    """sum(x * weights) / sum(weights)

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        weights: A tensor of the shape of `x`, or a vector along the one axis. By default, ones.
    """
    if weights is None:
        return mean(x, axis)
    x, weights = promote(x, weights, floating=True)
    if not shapes_agree(weights._spec.shape, x._spec.shape):
        axes = as_axes(axis, x.ndim)
        if len(axes) != 1 or not shapes_agree(weights._spec.shape, (x._spec.shape[axes[0]],)):
            raise ShapeError(
                f"average: weights {weights.shape} do not fit axis {axis} of {x.shape}"
            )
        weights = reshape(weights, [weights.size if i in axes else 1 for i in range(x.ndim)])
    return sum(x * weights, axis) / sum(weights, axis)


def ptp(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The largest value less the smallest.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return max(x, axis, keepdims) - min(x, axis, keepdims)


def cov(x: Any) -> Tensor:
    """The unbiased covariance of each pair of rows, or the variance of a vector."""
    x = as_float(x)
    if x.ndim not in (1, 2):
        raise ShapeError(f"expected a row of observations for each variable, got shape {x.shape}")
    centred = x - mean(x, -1, keepdims=True)
    return squeeze(inner(centred, centred)) / maximum(x._spec.shape[-1] - 1, 0)


def corrcoef(x: Any) -> Tensor:
    """Pearson's correlation of each pair of rows."""
    covariance = cov(x)
    if not covariance.ndim:
        return covariance / covariance
    deviations = sqrt(diagonal(covariance))
    return clip(covariance / outer(deviations, deviations), -1, 1)


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Tensor:
    """The integral by the trapezoidal rule.

    Args:
        y: The function's values.
        x: The points at which they were taken: a vector, or a tensor like `y`.
        dx: The points' spacing, if there is no `x`.
        axis: The axis to integrate along.
    """
    y = moveaxis(as_float(y), axis, -1)
    if x is not None:
        x = as_tensor(x, y.dtype)
        dx = diff(moveaxis(x, axis, -1) if x.ndim > 1 else x)
    return sum((y[..., 1:] + y[..., :-1]) * dx, -1) / 2


def psnr(x1: Any, x2: Any, max_val: Any) -> Tensor:
    """The peak signal-to-noise ratio in decibels: 10 * log10(max_val^2 / mean((x1 - x2)^2)).

    Args:
        x1: A tensor.
        x2: Another of the same shape.
        max_val: The greatest possible value, such as 1 or 255.
    """
    a, b, peak = promote(x1, x2, max_val, floating=True)
    if not shapes_agree(a._spec.shape, b._spec.shape):
        raise ShapeError(f"psnr: expected one shape, got {a.shape} and {b.shape}")
    return 20 * log10(peak) - 10 * log10(mean(square(a - b)))
