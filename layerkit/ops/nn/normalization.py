"""Batch, layer and RMS normalization."""

import functools
import math
from typing import Any

from layerkit.core.context import isolated
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import Size, is_known, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.settings import epsilon as default_epsilon
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_axis
from layerkit.ops.numpy.creation import full
from layerkit.ops.numpy.exponential import rsqrt
from layerkit.ops.numpy.reductions import mean as mean_of, sum as sum_of
from layerkit.ops.numpy.shapes import broadcast_to, moveaxis, reshape


def _check(x: Spec, vectors: tuple[Spec, ...], alike: tuple[Spec, ...] = ()) -> Spec:
    """That `vectors` fit the last axis of `x` and `alike` its shape. Gives a vector's spec."""
    if not x.ndim:
        raise ShapeError("expected at least one axis, got a scalar")
    for specs, shape in ((vectors, x.shape[-1:]), (alike, x.shape)):
        for spec in specs:
            if not shapes_agree(spec.shape, shape):
                raise ShapeError(f"expected shape {public_shape(shape)} beside {x}, got {spec}")
            if spec.dtype != x.dtype:
                raise DTypeError(f"expected one dtype, got {x} and {spec}")
    return Spec(x.shape[-1:], x.dtype)


def batch_norm_rule(x: Spec, gamma: Spec, beta: Spec, *residual: Spec, **_: Any) -> Any:
    vector = _check(x, (gamma, beta), residual)
    return x, vector, vector


def batch_norm_inference_rule(x: Spec, *others: Spec, **_: Any) -> Spec:
    _check(x, others[:4], others[4:])
    return x


def batch_norm_kernel(name: str, x: Spec, **params: Any) -> Kernel:
    return Kernel(name, x.dtype, rows=math.prod(x.shape[:-1]), channels=x.shape[-1], **params)


def _batch_gradient_rule(g: Spec, x: Spec, *vectors: Spec, epsilon: float) -> Any:
    vector = _check(x, vectors, (g,))
    return x, vector, vector


def _leading(x: Tensor) -> tuple[int, ...]:
    return tuple(range(x._spec.ndim - 1))


def _batch_norm_gradient(step: Step, upstream: list[Any]) -> list[Any]:
    (x, gamma, _), (_, mean, variance), (g, by_mean, by_variance) = (
        step.inputs,
        step.output,
        upstream,
    )
    gradients: list[Any] = [0, None, None]
    if g is not None and not step.watched:
        gradients[:] = apply(BATCH_NORM_GRADIENT, (g, x, gamma, mean, variance), step.attributes)
    elif g is not None:
        *gradients, through_mean, through_variance = _with_statistics(
            g, x, gamma, mean, variance, *step.attributes
        )
        by_mean = through_mean if by_mean is None else by_mean + through_mean
        by_variance = through_variance if by_variance is None else by_variance + through_variance
    rows = max(math.prod(x._spec.shape[:-1]), 1)
    if by_mean is not None:
        gradients[0] = gradients[0] + broadcast_to(by_mean / rows, x._spec.shape)
    if by_variance is not None:
        gradients[0] = gradients[0] + (x - mean) * (by_variance * (2 / rows))
    return gradients


def _with_statistics(
    g: Tensor, x: Tensor, gamma: Tensor, mean: Tensor, variance: Tensor, epsilon: float
) -> list[Any]:
    """The gradients of x, gamma, beta, the mean and the variance, taken as independent."""
    scale = rsqrt(variance + epsilon)
    by_gamma, by_beta = sum_of(g * (x - mean), _leading(x)) * scale, sum_of(g, _leading(x))
    slope = gamma * scale
    return [g * slope, by_gamma, by_beta, -by_beta * slope, -0.5 * by_gamma * slope * scale]


def _inference_gradient(step: Step, g: Tensor) -> list[Any]:
    (x, gamma, _, mean, variance), (epsilon,) = step.inputs, step.attributes
    if any(step.needed[1:]):
        return _with_statistics(g, x, gamma, mean, variance, epsilon)
    return [g * (gamma * rsqrt(variance + epsilon))]


# Inputs: x, gamma, beta. Normalizes over all axes but the last, and gives y, the mean and variance.
BATCH_NORM = Op(
    "batch_norm",
    attributes=["epsilon"],
    rule=batch_norm_rule,
    kernel=lambda _, x, *__, **params: batch_norm_kernel("batch_norm", x, **params),
    gradient=_batch_norm_gradient,
    flops=lambda _, x, *__, **___: 7 * x.size,
)
# Inputs: x, gamma, beta, the mean, the variance.
BATCH_NORM_INFERENCE = Op(
    "batch_norm_inference",
    attributes=["epsilon"],
    rule=batch_norm_inference_rule,
    kernel=lambda _, x, *__, **params: batch_norm_kernel("batch_norm_inference", x, **params),
    gradient=_inference_gradient,
    flops=lambda _, x, *__, **___: 3 * x.size,
)
# Inputs: y's gradient, x, gamma, the mean, the variance. Gives the gradients of x, gamma and beta.
BATCH_NORM_GRADIENT = Op(
    "batch_norm_gradient",
    attributes=["epsilon"],
    rule=_batch_gradient_rule,
    kernel=lambda _, x, *__, **params: batch_norm_kernel("batch_norm_gradient", x, **params),
    flops=lambda _, x, *__, **___: 9 * x.size,
)


def _blend_rule(average: Spec, *others: Spec, momentum: float) -> tuple[()]:
    _check(average, (average, *others))
    return ()


# Inputs: the variables of a moving mean and variance, then a batch's, towards which they move.
BLEND_MOMENTS = Op(
    "blend_moments",
    attributes=["momentum"],
    rule=_blend_rule,
    kernel=lambda _, x, *__, momentum: Kernel(
        "blend_moments", x.dtype, channels=x.size, momentum=momentum
    ),
    writes=True,
)


def layer_norm_rule(x: Spec, gamma: Spec, beta: Spec, *residual: Spec, **_: Any) -> Any:
    _check(x, (gamma, beta), residual)
    return x, Spec((*x.shape[:-1], 2), x.dtype), *residual


def layer_norm_kernel(name: str, x: Spec, **params: Any) -> Kernel:
    return Kernel(name, x.dtype, rows=math.prod(x.shape[:-1]), length=x.shape[-1], **params)


def _layer_gradient_rule(g: Spec, x: Spec, gamma: Spec, statistics: Spec, centres: bool) -> Any:
    vector = _check(x, (gamma,), (g,))
    _check(Spec((*x.shape[:-1], 2), x.dtype), (), (statistics,))
    return x, vector, vector


def _layer_norm_gradient(step: Step, upstream: list[Any]) -> Any:
    (x, gamma, _), (epsilon, centres), g = step.inputs, step.attributes, upstream[0]
    if not step.watched:
        return apply(LAYER_NORM_GRADIENT, (g, x, gamma, step.output[1]), (centres,))

    def centred(values: Tensor) -> Tensor:
        return values - mean_of(values, -1, True) if centres else values

    x, weighted = centred(x), g * gamma
    scale = rsqrt(mean_of(x * x, -1, True) + epsilon)
    normal = x * scale
    by_x = scale * (centred(weighted) - normal * mean_of(weighted * normal, -1, True))
    return [by_x, sum_of(g * normal, _leading(x)), sum_of(g, _leading(x))]


# Inputs: x, gamma, beta. Normalizes the last axis, about its mean if `centres` and else about zero.
# Gives y, and statistics that serve only the gradient.
LAYER_NORM = Op(
    "layer_norm",
    attributes=["epsilon", "centres"],
    rule=layer_norm_rule,
    kernel=lambda _, x, *__, **params: layer_norm_kernel("layer_norm", x, **params),
    gradient=_layer_norm_gradient,
    flops=lambda _, x, *__, **___: 8 * x.size,
)
# Inputs: y's gradient, x, gamma, the statistics. Gives the gradients of x, gamma and beta.
LAYER_NORM_GRADIENT = Op(
    "layer_norm_gradient",
    attributes=["centres"],
    rule=_layer_gradient_rule,
    kernel=lambda _, x, *__, **params: layer_norm_kernel("layer_norm_gradient", x, **params),
    flops=lambda _, x, *__, **___: 15 * x.size,
)


@functools.lru_cache(maxsize=64)
def _constant(size: int, value: int, dtype: str) -> Tensor:
    with isolated():
        return full(size, value, dtype)


def vector_or(weight: Any, default: int, size: Size, dtype: str) -> Tensor:
    """A weight as a tensor, or for None a vector of `default`s."""
    if weight is not None:
        return as_tensor(weight, dtype)
    if is_known(size):
        return _constant(size, default, dtype)
    return broadcast_to(_constant(1, default, dtype), (size,))


def normalize_axes(
    x: Tensor, gamma: Any, beta: Any, axes: tuple[int, ...], epsilon: float, centres: bool
) -> Tensor:
    """Layer or RMS normalization over ascending `axes`, whose shape the weights broadcast to."""
    shape, dtype = x._spec.shape, x._spec.dtype
    sizes = tuple([shape[axis] for axis in axes])
    size, last = math.prod(sizes), tuple(range(len(shape) - len(axes), len(shape)))

    def flat(weight: Any, default: int) -> Tensor:
        vector = vector_or(weight, default, size, dtype)
        if weight is None or (len(axes) == 1 and vector._spec.shape == sizes):
            return vector
        whole = vector._spec.size == size
        return reshape(vector if whole else broadcast_to(vector, sizes), (size,))

    weights = flat(gamma, 1), flat(beta, 0)
    if axes == (len(shape) - 1,):
        return apply(LAYER_NORM, (x, *weights), (epsilon, centres))[0]
    x = moveaxis(x, axes, last)
    rows = reshape(x, (*x._spec.shape[: len(shape) - len(axes)], size))
    y = apply(LAYER_NORM, (rows, *weights), (epsilon, centres))[0]
    return moveaxis(reshape(y, x._spec.shape), last, axes)


def scale_by_deviation(x: Tensor, gamma: Any, axes: tuple[int, ...], epsilon: float) -> Tensor:
    """Keras's deprecated `rms_scaling`, which divides by the deviation but does not centre."""
    centred = x - mean_of(x, axes, True)
    y = x * rsqrt(mean_of(centred * centred, axes, True) + epsilon)
    shape = [size if axis in axes else 1 for axis, size in enumerate(x._spec.shape)]
    return y if gamma is None else y * reshape(as_tensor(gamma, x.dtype), shape)


def _axes_and_epsilon(x: Tensor, axis: Any, epsilon: Any) -> tuple[tuple[int, ...], float]:
    axes = tuple(sorted(as_axes(axis, x.ndim)))
    return axes, default_epsilon() if epsilon is None else float(epsilon)


def layer_normalization(
    x: Any,
    gamma: Any = None,
    beta: Any = None,
    axis: Any = -1,
    epsilon: float | None = None,
    *,
    rms_scaling: bool = False,
) -> Tensor:
    """gamma * (x - mean) / sqrt(variance + epsilon) + beta

    Args:
        x: A tensor.
        gamma: A tensor with the sizes of `axis`, or None for 1.
        beta: Another, or None for 0.
        axis: The axis or axes of the mean.
        epsilon: What keeps the division finite; by default, `config.epsilon()`.
        rms_scaling: Whether to give `gamma * x / sqrt(variance + epsilon)` instead.
    """
    x = as_float(x)
    if rms_scaling:
        return scale_by_deviation(x, gamma, *_axes_and_epsilon(x, axis, epsilon))
    return normalize_axes(x, gamma, beta, *_axes_and_epsilon(x, axis, epsilon), centres=True)


def rms_normalization(
    x: Any, scale: Any = None, axis: Any = -1, epsilon: float | None = None
) -> Tensor:
    """scale * x / sqrt(mean(x^2) + epsilon), with the mean taken over `axis`.

    Args:
        x: A tensor.
        scale: A tensor with the sizes of `axis`, or None for 1.
        axis: The axis or axes of the mean.
        epsilon: What keeps the division finite; by default, `config.epsilon()`.
    """
    x = as_float(x)
    if not x.ndim:
        return reshape(rms_normalization(reshape(x, (1,)), scale, axis, epsilon), ())
    return normalize_axes(x, scale, None, *_axes_and_epsilon(x, axis, epsilon), centres=False)


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    axis: int,
    offset: Any = None,
    scale: Any = None,
    epsilon: float = 0.001,
) -> Tensor:
    """scale * (x - mean) / sqrt(variance + epsilon) + offset, for vectors that run along `axis`.

    Args:
        x: A tensor.
        mean: A vector with a value for each place along `axis`.
        variance: Another.
        axis: The axis of channels.
        offset: Another such vector, or None for 0.
        scale: Another, or None for 1.
        epsilon: What keeps the division finite.
    """
    x = as_float(x)
    axis = as_axis(axis, x.ndim)
    size, dtype = x._spec.shape[axis], x.dtype
    vectors = [vector_or(scale, 1, size, dtype), vector_or(offset, 0, size, dtype)]
    vectors += [as_tensor(mean, dtype), as_tensor(variance, dtype)]
    vectors = [v if v.ndim == 1 else reshape(v, (v._spec.size,)) for v in vectors]
    y = apply(BATCH_NORM_INFERENCE, (moveaxis(x, axis, -1), *vectors), (float(epsilon),))
    return moveaxis(y, -1, axis)
