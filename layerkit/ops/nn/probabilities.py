"""Softmax and its kin, and labels as distributions."""

from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ShapeError, UnsupportedError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.arguments import around_axes, as_axes, as_axis, as_size
from layerkit.ops.nn.activations import relu
from layerkit.ops.numpy.arithmetic import absolute
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.cumulative import cumsum
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import any, max, sum
from layerkit.ops.numpy.shapes import (
    expand_dims,
    moveaxis,
    reshape,
    squeeze,
    stop_gradient,
    swapaxes,
)
from layerkit.ops.numpy.sorting import top_k
from layerkit.ops.numpy.transcendental import exp, log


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
    """exp(x) / sum(exp(x)), over one axis, several, or all for None."""
    return _normalised(SOFTMAX, x, axis)


def log_softmax(x: Any, axis: Any = -1) -> Tensor:
    """x - log(sum(exp(x))), over one axis, several, or all for None."""
    return _normalised(LOG_SOFTMAX, x, axis)


def logsumexp(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """log(sum(exp(x))) without overflow, over the given axes or over all."""
    x = as_float(x)
    top = max(stop_gradient(x), axis, keepdims=True, initial=float("-inf"))
    top = where(absolute(top) < float("inf"), top, 0)
    result = log(sum(exp(x - top), axis, keepdims=True)) + top
    return result if keepdims else squeeze(result, as_axes(axis, x.ndim))


def sparsemax(x: Any, axis: int = -1) -> Tensor:
    """The nearest point to `x` whose values along an axis are probabilities."""
    x = swapaxes(as_float(x), axis, -1)
    length = x._spec.shape[-1]
    levels = (cumsum(top_k(x, length).values, -1) - 1) / (iota(length) + 1)
    return swapaxes(relu(x - max(levels, -1, keepdims=True)), axis, -1)


def one_hot(
    x: Any, num_classes: int, axis: int = -1, dtype: Any = None, sparse: bool = False
) -> Tensor:
    """A new axis with a 1 at each label. A label outside [0, num_classes) gives only zeros."""
    if sparse:
        raise UnsupportedError("one_hot: sparse=True is not supported; use an Embedding")
    x, classes = as_tensor(x), as_size(num_classes, "num_classes")
    axis = as_axis(axis, x.ndim + 1)
    labels = expand_dims(as_tensor(x, "int32") if x._spec.is_float else x, axis)
    matches = labels == reshape(iota(classes), (classes,) + (1,) * (x.ndim - axis))
    return as_tensor(matches, standardize_dtype(dtype))


def multi_hot(
    inputs: Any, num_classes: int, axis: int = -1, dtype: Any = None, sparse: bool = False
) -> Tensor:
    """For a vector of labels, or each row of a batch of them, a 1 at each class that occurs."""
    x = as_tensor(inputs)
    present = any(one_hot(x, num_classes, axis, "bool", sparse), axis=int(x.ndim > 1))
    return as_tensor(present, standardize_dtype(dtype))
