"""Reductions and running totals. Integers keep their dtype."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_axis
from layerkit.ops.numpy.exponential import root
from layerkit.ops.numpy.slice_records import slice_axis
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.math.elementwise import truncated_quotient
from layerkit.tf_ops.publishing import published


class Reduction(Protocol):
    def __call__(
        self, input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Any: ...


def _reduction(path: str, function: Callable[..., Any], what: str) -> Reduction:
    def call(
        input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Any:
        x = operand(input_tensor)
        y = function(x, axis, bool(keepdims))
        return y if y.dtype is x.dtype or not x.dtype.is_integer else ops.cast(y, x.dtype)

    call.__qualname__ = path
    call.__doc__ = f"{what}, over an axis, several or all. With `keepdims` they stay, with size 1."
    return published(path)(call)


def _mean(x: Any, axis: Any, keepdims: bool) -> Any:
    if not (isinstance(x, Tensor) and x.dtype.is_integer):
        return ops.mean(x, axis, keepdims)
    count = math.prod(x._spec.shape[i] for i in as_axes(axis, x.ndim))
    return truncated_quotient(ops.sum(as_tensor(x, "int64"), axis, keepdims), count)


def _extreme(function: Callable[..., Any], largest: bool) -> Callable[..., Any]:
    def reduce(x: Any, axis: Any, keepdims: bool) -> Any:
        if not isinstance(x, Tensor) or x.size != 0:
            return function(x, axis, keepdims)
        low, high = (x.dtype.min, x.dtype.max) if x.dtype.is_integer else (-math.inf, math.inf)
        return function(x, axis, keepdims, low if largest else high)

    return reduce


def _squared_size(x: Any) -> Any:
    return ops.square(ops.abs(x) if x.dtype == "complex64" else x)


def _variance(x: Any, axis: Any, keepdims: bool) -> Any:
    if x.dtype.is_integer:
        raise ArgumentError(f"a variance needs floats, got {x.dtype}: use tf.cast")
    return ops.mean(_squared_size(x - ops.mean(x, axis, True)), axis, keepdims)


def _euclidean_norm(x: Any, axis: Any, keepdims: bool) -> Any:
    return root(as_float(ops.sum(_squared_size(x), axis, keepdims)))


reduce_sum = _reduction("math.reduce_sum", ops.sum, "The sum")
reduce_prod = _reduction("math.reduce_prod", ops.prod, "The product")
reduce_mean = _reduction("math.reduce_mean", _mean, "The mean, without its fraction for integers")
reduce_max = _reduction("math.reduce_max", _extreme(ops.max, True), "The largest value")
reduce_min = _reduction("math.reduce_min", _extreme(ops.min, False), "The smallest value")
reduce_all = _reduction("math.reduce_all", ops.all, "Whether every value is true")
reduce_any = _reduction("math.reduce_any", ops.any, "Whether any value is true")
reduce_logsumexp = _reduction("math.reduce_logsumexp", ops.logsumexp, "log(sum(exp(x)))")
reduce_variance = _reduction("math.reduce_variance", _variance, "The variance")
reduce_std = _reduction(
    "math.reduce_std", lambda *args: root(_variance(*args)), "The standard deviation"
)
reduce_euclidean_norm = _reduction(
    "math.reduce_euclidean_norm", _euclidean_norm, "sqrt(sum(|x| ** 2))"
)


@published("math.argmax")
def argmax(
    input: Any, axis: Any = None, output_type: Any = "int64", name: str | None = None
) -> Any:
    """The first place of the largest value along `axis`, by default the first axis."""
    places = ops.argmax(operand(input), 0 if axis is None else axis)
    return ops.cast(places, dtype_name(output_type, "int64"))


@published("math.argmin")
def argmin(
    input: Any, axis: Any = None, output_type: Any = "int64", name: str | None = None
) -> Any:
    """The first place of the smallest value along `axis`, by default the first axis."""
    places = ops.argmin(operand(input), 0 if axis is None else axis)
    return ops.cast(places, dtype_name(output_type, "int64"))


@published("math.count_nonzero")
def count_nonzero(
    input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = "int64",
    name: str | None = None,
) -> Any:
    """How many values are not 0, or not empty text, over an axis, several or all."""
    x = operand(input)
    counted = ops.not_equal(x, "") if x.dtype == "string" else ops.cast(x, "bool")
    return ops.cast(ops.sum(counted, axis, bool(keepdims)), dtype_name(dtype, "int64"))


@published("math.zero_fraction")
def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The share of the values that are 0, as float32."""
    return ops.mean(ops.cast(operand(value) == 0, "float32"))


@published("math.l2_normalize")
def l2_normalize(
    x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None
) -> Tensor:
    """x / sqrt(max(sum(x ** 2), epsilon)), over an axis, several or all. `dim` is `axis`."""
    if axis is not None and dim is not None:
        raise ArgumentError("l2_normalize: give `axis` or `dim`, but not both")
    x = operand(x)
    total = ops.sum(_squared_size(x), dim if axis is None else axis, True)
    return x * ops.rsqrt(ops.maximum(total, epsilon))


def _running(
    function: Callable[[Tensor, int], Tensor],
    neutral: float,
    x: Any,
    axis: Any,
    exclusive: bool,
    reverse: bool,
) -> Tensor:
    x = as_tensor(x)
    axis = as_axis(axis, x.ndim)
    x = ops.flip(x, axis) if reverse else x
    if exclusive:
        widths = [(int(i == axis), 0) for i in range(x.ndim)]
        x = slice_axis(ops.pad(x, widths, constant_values=neutral), axis, 0, x._spec.shape[axis])
    y = as_tensor(function(x, axis), x._spec.dtype)
    return ops.flip(y, axis) if reverse else y


def _by_doubling(combine: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor, int], Tensor]:
    def scan(x: Tensor, axis: int) -> Tensor:
        length, reach = x._spec.shape[axis], 1
        while reach < length:
            later, earlier = (slice_axis(x, axis, start, length - reach) for start in (reach, 0))
            x = ops.concatenate([slice_axis(x, axis, 0, reach), combine(later, earlier)], axis)
            reach *= 2
        return x

    return scan


@published("math.cumsum")
def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running sum along `axis`, from its end if `reverse`. `exclusive` omits each value."""
    return _running(ops.cumsum, 0, x, axis, exclusive, reverse)


@published("math.cumprod")
def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """The running product, with the arguments of `cumsum`."""
    return _running(ops.cumprod, 1, x, axis, exclusive, reverse)


@published("math.cumulative_logsumexp")
def cumulative_logsumexp(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """log(cumsum(exp(x))) without overflow, with the arguments of `cumsum`."""
    x = as_float(x)
    return _running(_by_doubling(ops.logaddexp), x.dtype.min, x, axis, exclusive, reverse)


@published("math.is_non_decreasing")
def is_non_decreasing(x: Any, name: str | None = None) -> Tensor:
    """Whether no value is less than the one before it, in row-major order."""
    x = ops.ravel(x)
    return ops.all(x[:-1] <= x[1:])


@published("math.is_strictly_increasing")
def is_strictly_increasing(x: Any, name: str | None = None) -> Tensor:
    """Whether each value is more than the one before it, in row-major order."""
    x = ops.ravel(x)
    return ops.all(x[:-1] < x[1:])
