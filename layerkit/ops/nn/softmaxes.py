"""Softmax, log-softmax and sparsemax."""

from typing import Any

from layerkit.core.conversion import as_float
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes
from layerkit.ops.nn.activations import relu
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.cumulative import cumsum
from layerkit.ops.numpy.exponential import exp
from layerkit.ops.numpy.reductions import max, sum
from layerkit.ops.numpy.shapes import moveaxis, swapaxes
from layerkit.ops.numpy.sorting import top_k
from layerkit.ops.numpy.strides import around_axes


def _rule(x: Spec, *others: Spec, first: int, last: int) -> Spec:
    for other in others:
        if not shapes_agree(x.shape, other.shape) or x.dtype != other.dtype:
            raise ShapeError(f"expected a gradient of {other}, got {x}")
    return x


def _softmax_op(name: str, gradient: Any, **params: bool) -> Op:
    """An op over the neighbouring axes from `first` up to `last`."""

    def kernel(y: Spec, *_: Spec, first: int, last: int) -> Kernel:
        return Kernel("softmax", y.dtype, **around_axes(y.shape, first, last), **params)

    return Op(name, attributes=["first", "last"], rule=_rule, kernel=kernel, gradient=gradient)


def _softmax_gradient(step: Step, g: Tensor) -> list[Tensor]:
    y = step.output
    if step.watched:
        return [y * (g - sum(g * y, range(*step.attributes), keepdims=True))]
    return [apply(SOFTMAX_GRADIENT, (g, y), step.attributes)]


def _log_softmax_gradient(step: Step, g: Tensor) -> list[Tensor]:
    if step.watched:
        return [g - exp(step.output) * sum(g, range(*step.attributes), keepdims=True)]
    return [apply(LOG_SOFTMAX_GRADIENT, (g, step.output), step.attributes)]


SOFTMAX = _softmax_op("softmax", _softmax_gradient)


LOG_SOFTMAX = _softmax_op("log_softmax", _log_softmax_gradient, logarithm=True)


SOFTMAX_GRADIENT = _softmax_op("softmax_gradient", None, backward=True)


LOG_SOFTMAX_GRADIENT = _softmax_op("log_softmax_gradient", None, logarithm=True, backward=True)


def _normalised(op: Op, x: Any, axis: Any) -> Tensor:
    x = as_float(x)
    rank = x._spec.ndim
    axes = sorted(as_axes(axis, rank))
    if axes and axes[-1] - axes[0] == len(axes) - 1:
        return apply(op, (x,), (axes[0], axes[-1] + 1))
    back = range(rank - len(axes), rank)
    return moveaxis(apply(op, (moveaxis(x, axes, back),), (back.start, rank)), back, axes)


def softmax(x: Any, axis: Any = -1) -> Tensor:
    """exp(x) / sum(exp(x))

    Args:
        x: A tensor.
        axis: The axis or axes of the sum. None is all.
    """
    return _normalised(SOFTMAX, x, axis)


def log_softmax(x: Any, axis: Any = -1) -> Tensor:
    """x - log(sum(exp(x)))

    Args:
        x: A tensor.
        axis: The axis or axes of the sum. None is all.
    """
    return _normalised(LOG_SOFTMAX, x, axis)


def sparsemax(x: Any, axis: int = -1) -> Tensor:
    """The nearest point to `x` whose values along an axis are probabilities.

    Args:
        x: A tensor.
        axis: The axis along which the result sums to 1.
    """
    x = swapaxes(as_float(x), axis, -1)
    length = x._spec.shape[-1]
    levels = (cumsum(top_k(x, length).values, -1) - 1) / (iota(length) + 1)
    return swapaxes(relu(x - max(levels, -1, keepdims=True)), axis, -1)
