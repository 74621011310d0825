"""Running sums and products, and differences."""

from typing import Any

from layerkit.core.context import context
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import is_known
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import COMPLEX, standardize_dtype
from layerkit.core.errors import ArgumentError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_count, as_int
from layerkit.ops.numpy.joining import concatenate
from layerkit.ops.numpy.reductions import summable
from layerkit.ops.numpy.shapes import ravel
from layerkit.ops.numpy.slice_records import slice_axis
from layerkit.ops.numpy.strides import around_axes


def _cumsum_kernel(_: Spec, x: Spec, axis: int, reverse: bool) -> Kernel:
    shape, dtype = ((*x.shape, 2), "float32") if x.dtype == COMPLEX else (x.shape, x.dtype)
    return Kernel("cumsum", dtype, reverse=reverse, **around_axes(shape, axis, axis + 1))


CUMSUM: Op = Op(
    "cumsum",
    attributes=["axis", "reverse"],
    rule=lambda x, axis, reverse: x,
    kernel=_cumsum_kernel,
    gradient=lambda step, g: [apply(CUMSUM, (g,), (step.attributes[0], not step.attributes[1]))],
)


def _along(x: Any, axis: int | None, dtype: Any) -> tuple[Tensor, int]:
    x = summable(x, dtype)
    return (ravel(x), 0) if axis is None else (x, as_axis(axis, x.ndim))


def _in_dtype(x: Tensor, dtype: Any) -> Tensor:
    return as_tensor(x, None if dtype is None else standardize_dtype(dtype))


def cumsum(x: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
    """The running sum.

    Args:
        x: A tensor.
        axis: The axis to run along; by default, the flattened tensor.
        dtype: That of the result.
    """
    x, axis = _along(x, axis, dtype)
    return _in_dtype(apply(CUMSUM, (x,), (axis, False)), dtype)


def cumprod(x: Any, axis: int | None = None, dtype: Any = None) -> Tensor:
    """The running product.

    Args:
        x: A tensor.
        axis: The axis to run along; by default, the flattened tensor.
        dtype: That of the result.
    """
    x, axis = _along(x, axis, dtype)
    length, reach = x._spec.shape[axis], 1
    if not is_known(length) and not context.observers:  # no exporter: only the shape is wanted
        return cumsum(x, axis, dtype)
    while reach < length:  # by doubling, whose gradient needs no division by a zero
        rest = length - reach
        products = slice_axis(x, axis, reach, rest) * slice_axis(x, axis, 0, rest)
        x, reach = concatenate([slice_axis(x, axis, 0, reach), products], axis), 2 * reach
    return _in_dtype(x, dtype)


def diff(a: Any, n: int = 1, axis: int = -1) -> Tensor:
    """Each value less the one before it.

    Args:
        a: A tensor.
        n: How many times to take differences. Each makes the axis one shorter.
        axis: The axis to run along.
    """
    x = as_tensor(a)
    axis = as_axis(axis, x.ndim)
    if as_int(n, "n") < 0:
        raise ArgumentError(f"diff: n cannot be negative, got {n}")
    if is_known(length := x._spec.shape[axis]) and (n >= length or x.size == 0):
        return slice_axis(x, axis, 0, max(length - n, 0))
    for _ in range(as_count(n, "n")):
        rest = x._spec.shape[axis] - 1
        later, earlier = slice_axis(x, axis, 1, rest), slice_axis(x, axis, 0, rest)
        x = later != earlier if x.dtype == "bool" else later - earlier
    return x
