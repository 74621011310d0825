"""Means and variances, and normalising by them."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, whole_number
from layerkit.ops.numpy.creation import iota
from layerkit.tf_ops.publishing import published


@published("nn.moments")
def moments(
    x: Any, axes: Any, shift: Any = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance over `axes`. They do not depend on `shift`."""
    x = as_float(x)
    axes, mean = as_axes(axes, x.ndim), ops.mean(x, axes, True)
    variance = ops.mean(ops.square(x - mean), axes, keepdims)
    return mean if keepdims else ops.squeeze(mean, axes), variance


@published("nn.weighted_moments")
def weighted_moments(
    x: Any, axes: Any, frequency_weights: Any, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """`moments` in which each value counts as often as its weight says."""
    x = as_float(x)
    axes, weights = as_axes(axes, x.ndim), as_tensor(frequency_weights, x.dtype)
    total = ops.sum(ops.broadcast_to(weights, x._spec.shape), axes, True)
    mean = ops.divide_no_nan(ops.sum(weights * x, axes, True), total)
    variance = ops.divide_no_nan(ops.sum(weights * ops.square(x - mean), axes, True), total)
    return (mean, variance) if keepdims else (ops.squeeze(mean, axes), ops.squeeze(variance, axes))


@published("nn.sufficient_statistics")
def sufficient_statistics(
    x: Any, axes: Any, shift: Any = None, keepdims: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """Over `axes`: the count, the sums of x - shift and of its square, and `shift`."""
    x = as_float(x)
    count = as_tensor(math.prod(x._spec.shape[axis] for axis in as_axes(axes, x.ndim)), x.dtype)
    shift = None if shift is None else as_tensor(shift, x.dtype)
    x = x if shift is None else x - shift
    return count, ops.sum(x, axes, keepdims), ops.sum(ops.square(x), axes, keepdims), shift


@published("nn.normalize_moments")
def normalize_moments(
    counts: Any, mean_ss: Any, variance_ss: Any, shift: Any, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the variance, from what `sufficient_statistics` gave."""
    offset = ops.divide(mean_ss, counts)
    variance = ops.divide(variance_ss, counts) - ops.square(offset)
    return offset if shift is None else offset + shift, variance


@published("nn.batch_normalization")
def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    offset: Any,
    scale: Any,
    variance_epsilon: Any,
    name: str | None = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + variance_epsilon) * scale + offset. The last two may be None."""
    x, mean, variance = promote(x, mean, variance, floating=True)
    factor = ops.rsqrt(variance + variance_epsilon)
    y = (x - mean) * (factor if scale is None else factor * scale)
    return y if offset is None else y + offset


@published("nn.batch_norm_with_global_normalization")
def batch_norm_with_global_normalization(
    input: Any,
    mean: Any,
    variance: Any,
    beta: Any,
    gamma: Any,
    variance_epsilon: Any,
    scale_after_normalization: bool,
    name: str | None = None,
) -> Tensor:
    """`batch_normalization`, which uses `gamma` only with `scale_after_normalization`."""
    scale = gamma if scale_after_normalization else None
    return batch_normalization(input, mean, variance, beta, scale, variance_epsilon)


@published("nn.local_response_normalization")
def local_response_normalization(
    input: Any,
    depth_radius: int = 5,
    bias: Any = 1,
    alpha: Any = 1,
    beta: Any = 0.5,
    name: str | None = None,
) -> Tensor:
    """x / (bias + alpha * s) ** beta, where s sums x ** 2 over channels within `depth_radius`."""
    x, radius = as_float(input), whole_number("depth_radius", depth_radius, least=0)
    if x.ndim != 4:
        raise ShapeError(f"expected (batch, height, width, channels), got shape {x.shape}")
    channels = iota(x._spec.shape[-1])
    near = as_tensor(ops.abs(channels[:, None] - channels) <= radius, x.dtype)
    return x * (bias + alpha * (ops.square(x) @ near)) ** -beta
