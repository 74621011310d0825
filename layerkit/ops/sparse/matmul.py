"""A sparse matrix times one axis of a dense tensor. Sparse inputs and resampling both use it."""

from typing import Any

from layerkit.core.dim import Size, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import ITEM_BYTES
from layerkit.core.errors import DTypeError, OutOfRangeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import check_shape
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.strides import around_axes


def _rule(values: Spec, rows: Spec, columns: Spec, x: Spec, axis: int, height: Size) -> Spec:
    if values.dtype != x.dtype or {rows.dtype, columns.dtype} not in ({"int32"}, {"int64"}):
        raise DTypeError(f"cannot multiply {x} by {values} at the places {rows} and {columns}")
    alike = values.ndim == 1 and all(shapes_agree(values.shape, y.shape) for y in (rows, columns))
    if not alike or not 0 <= axis < x.ndim:
        raise ShapeError(f"cannot multiply axis {axis} of {x} by {values} at {rows} and {columns}")
    return Spec(check_shape((*x.shape[:axis], height, *x.shape[axis + 1 :])), x.dtype)


def _kernel(_: Spec, values: Spec, rows: Spec, __: Spec, x: Spec, axis: int, height: int) -> Kernel:
    sizes = {"rows": height, "entries": values.size, **around_axes(x.shape, axis, axis + 1)}
    return Kernel("sparse_product", x.dtype, index_bytes=ITEM_BYTES[rows.dtype], **sizes)


def _gradient(step: Step, g: Tensor) -> list[Any]:
    (values, rows, columns, x), (axis, _) = step.inputs, step.attributes
    gradients: list[Any] = [None] * 4
    if step.needed[0]:
        others = [each for each in range(x.ndim) if each != axis]
        gradients[0] = sum(take(g, rows, axis) * take(x, columns, axis), others)
    if step.needed[3]:
        gradients[3] = sparse_product(values, columns, rows, g, axis, x._spec.shape[axis])
    return gradients


def _fault(index: int, length: int, **_: Any) -> OutOfRangeError:
    return OutOfRangeError(f"an entry's index is {index}, but it must be in [0, {length})")


SPARSE_PRODUCT = Op(
    "sparse_product",
    attributes=["axis", "height"],
    rule=_rule,
    kernel=_kernel,
    gradient=_gradient,
    fault=_fault,
)


def sparse_product(
    values: Tensor, rows: Tensor, columns: Tensor, x: Tensor, axis: int, height: Size
) -> Tensor:
    """Along an axis, y[rows[i]] += values[i] * x[columns[i]] for each i, where y has `height`."""
    return apply(SPARSE_PRODUCT, (values, rows, columns, x), (axis, height))
