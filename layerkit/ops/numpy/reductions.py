"""Ops that reduce along axes."""

import builtins
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import COMPLEX, standardize_dtype
from layerkit.core.errors import ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, from_array
from layerkit.core.validation import as_axes, as_axis
from layerkit.ops.numpy.arithmetic import DIVIDE, divide, maximum, minimum
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.shapes import BROADCAST_TO, broadcast_to, ravel, reshape
from layerkit.ops.numpy.strides import around_axes

_WIDER_FOR_SUMS = {"bool": "int32", "uint8": "int64", "int8": "int32", "int16": "int32"}
_FEW_VALUES = 1024  # such as a batch's losses, whose gradient is worth an op less


def _rule(x: Spec, first: int, last: int, keepdims: bool) -> Spec:
    return Spec(x.shape[:first] + (1,) * ((last - first) * keepdims) + x.shape[last:], x.dtype)


def _extreme_rule(x: Spec, first: int, last: int, keepdims: bool) -> Spec:
    if 0 in x.shape[first:last]:
        raise ShapeError(f"an empty axis has no largest or smallest value, got {x}")
    return _rule(x, first, last, keepdims)


def _place_rule(x: Spec, first: int, last: int, keepdims: bool) -> Spec:
    if isinstance(x.shape[first], int) and x.shape[first] >= 2**31:
        raise ShapeError(f"places along axis {first} of {x} do not fit in int32")
    return Spec(_extreme_rule(x, first, last, keepdims).shape, "int32")


def _reduction(
    name: str,
    kernel: str,
    partial: Callable[[Step, Tensor], Tensor] | None,
    rule: Callable[..., Spec] = _rule,
    params: Callable[[int], dict[str, Any]] = lambda length: {"divisor": 1},
) -> Op:
    """An op over the neighbouring axes from `first` up to `last`."""

    def describe(_: Spec, x: Spec, first: int, last: int, keepdims: bool) -> Kernel:
        sizes = around_axes(x.shape, first, last)
        if x.dtype == COMPLEX and kernel == "reduce_sum":  # the two parts sum apart
            sizes["inner"] *= 2
            return Kernel(kernel, "float32", **sizes, **params(sizes["length"]))
        return Kernel(kernel, x.dtype, **sizes, **params(sizes["length"]))

    return Op(
        name,
        attributes=["first", "last", "keepdims"],
        rule=rule,
        kernel=describe,
        gradient=(lambda step, upstream: [partial(step, _kept(step, upstream))])
        if partial
        else None,
    )


def _kept(step: Step, reduced: Tensor) -> Tensor:
    """`reduced` in a shape that broadcasts against the step's input."""
    first, last, _ = step.attributes
    return (
        reshape(reduced, _rule(step.inputs[0]._spec, first, last, True).shape) if first else reduced
    )


def _sum_partial(step: Step, upstream: Tensor) -> Tensor:
    shape = step.inputs[0]._spec.shape
    return upstream if upstream._spec.shape == shape else apply(BROADCAST_TO, (upstream,), (shape,))


@functools.lru_cache(maxsize=64)
def _counts(spec: Spec, count: int) -> Tensor:
    return from_array(np.full(spec.shape, count), spec.dtype)


def _mean_partial(step: Step, upstream: Tensor) -> Tensor:
    first, last, _ = step.attributes
    spec = step.inputs[0]._spec
    count = math.prod(spec.shape[first:last])
    if spec.is_float and type(spec.size) is int and spec.size <= _FEW_VALUES:
        return apply(DIVIDE, (upstream, _counts(spec, count)))  # which broadcasts too
    return _sum_partial(step, divide(upstream, count))


def _extreme_partial(step: Step, upstream: Tensor) -> Tensor:
    """Ties share the gradient."""
    chosen = as_tensor(step.inputs[0] == _kept(step, step.output), upstream.dtype)
    return chosen * (upstream / apply(SUM, (chosen,), (*step.attributes[:2], True)))


def _prod_partial(step: Step, upstream: Tensor) -> Tensor:
    """The product of the others, found without dividing by a zero."""
    (x,), over = step.inputs, (*step.attributes[:2], True)
    is_zero = x == 0
    nonzero = where(is_zero, 1, x)
    zeros = as_tensor(is_zero, x.dtype)
    other_zeros = apply(SUM, (zeros,), over) - zeros
    # With one other zero the result is zero, but must still depend on it for the second derivative.
    lone_zero = apply(SUM, (where(is_zero, x, 0),), over) - where(is_zero, x, 0)
    factor = where(other_zeros == 0, 1, where(other_zeros == 1, lone_zero, 0))
    return upstream * factor * apply(PROD, (nonzero,), over) / nonzero


SUM = _reduction("sum", "reduce_sum", _sum_partial)
MEAN = _reduction("mean", "reduce_sum", _mean_partial, params=lambda length: {"divisor": length})
PROD = _reduction("prod", "reduce_prod", _prod_partial)
MAX = _reduction("max", "reduce_max", _extreme_partial, _extreme_rule)
MIN = _reduction("min", "reduce_min", _extreme_partial, _extreme_rule)
ARGMAX = _reduction("argmax", "arg_extreme", None, _place_rule, lambda _: {"smallest": 0})
ARGMIN = _reduction("argmin", "arg_extreme", None, _place_rule, lambda _: {"smallest": 1})


def _reduce(op: Op, x: Tensor, axis: Any, keepdims: bool) -> Tensor:
    """Applies the op to each run of neighbouring axes, from the back."""
    if axis is None:
        return apply(op, (x,), (0, x._spec.ndim, bool(keepdims))) if x._spec.ndim else x
    axes = sorted(as_axes(axis, x._spec.ndim))
    while axes:
        last = first = axes.pop()
        while axes and axes[-1] == first - 1:
            first = axes.pop()
        x = apply(op, (x,), (first, last + 1, bool(keepdims)))
    return x


def summable(x: Any, dtype: Any = None) -> Tensor:
    if type(x) is not Tensor or dtype is not None:
        x = as_tensor(x, None if dtype is None else standardize_dtype(dtype))
    return x if x._spec.is_float else as_tensor(x, _WIDER_FOR_SUMS.get(x.dtype))


def _is_empty(x: Tensor, axis: Any) -> bool:
    return builtins.any(x._spec.shape[i] == 0 for i in as_axes(axis, x.ndim))


def sum(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The sum of the values. Narrow dtypes sum as int32, but uint8 as int64.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _reduce(SUM, summable(x), axis, keepdims)


def prod(x: Any, axis: Any = None, keepdims: bool = False, dtype: Any = None) -> Tensor:
    """The product of the values.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
        dtype: What they are cast to first.
    """
    return _reduce(PROD, summable(x, dtype), axis, keepdims)


def mean(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The mean of the values, as floats.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    x = x if type(x) is Tensor else as_tensor(x)
    return _reduce(MEAN, x if x._spec.has_gradient else as_float(x), axis, keepdims)


def _extreme(op: Op, pairwise: Any, x: Any, axis: Any, keepdims: bool, initial: Any) -> Tensor:
    x = as_tensor(x)
    if initial is None:
        return _reduce(op, x, axis, keepdims)
    if _is_empty(x, axis):
        return broadcast_to(
            as_tensor(initial, x.dtype), _reduce(SUM, x, axis, keepdims)._spec.shape
        )
    return pairwise(_reduce(op, x, axis, keepdims), as_tensor(initial, x.dtype))


def max(x: Any, axis: Any = None, keepdims: bool = False, initial: Any = None) -> Tensor:
    """The largest value.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
        initial: A least result, which an empty axis needs.
    """
    return _extreme(MAX, maximum, x, axis, keepdims, initial)


def min(x: Any, axis: Any = None, keepdims: bool = False, initial: Any = None) -> Tensor:
    """The smallest value.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
        initial: A greatest result, which an empty axis needs.
    """
    return _extreme(MIN, minimum, x, axis, keepdims, initial)


def any(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """Whether any value is non-zero.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    x = as_tensor(x, "bool")
    return max(x, axis, keepdims, initial=False if _is_empty(x, axis) else None)


def all(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """Whether every value is non-zero.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _reduce(PROD, as_tensor(x, "bool"), axis, keepdims)


def _place(op: Op, x: Any, axis: int | None, keepdims: bool) -> Tensor:
    x = as_tensor(x)
    if axis is None:
        return reshape(_place(op, ravel(x), 0, False), (1,) * x.ndim if keepdims else ())
    axis = as_axis(axis, x._spec.ndim)
    return apply(op, (x,), (axis, axis + 1, bool(keepdims)))


def argmax(x: Any, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The first place of the largest value, as int32.

    Args:
        x: A tensor.
        axis: The axis to search along; by default, the flattened tensor.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _place(ARGMAX, x, axis, keepdims)


def argmin(x: Any, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The first place of the smallest value, as int32.

    Args:
        x: A tensor.
        axis: The axis to search along; by default, the flattened tensor.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    return _place(ARGMIN, x, axis, keepdims)


amax, amin = max, min
