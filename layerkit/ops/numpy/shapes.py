"""Ops that change a tensor's shape or the order of its axes."""

import math
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape, agree, public_shape
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import ITEM_BYTES
from layerkit.core.errors import ShapeError
from layerkit.core.operators import op_table
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import as_axes, as_axis, as_sizes, check_shape
from layerkit.ops.numpy.strides import contiguous_strides, merge_axes


def strided_copy(
    dtype: str, shape: Shape, source: list[int], target: list[int] | None = None, **more: int
) -> Kernel:
    """Copies `shape` elements between views with these strides. The target's default to dense."""
    sizes, (source, target) = merge_axes(shape, [source, target or contiguous_strides(shape)])
    return Kernel(
        "copy_strided",
        "any",
        item_bytes=ITEM_BYTES[dtype],
        count=math.prod(shape),
        rank=len(sizes),
        shape=sizes,
        from_strides=source,
        to_strides=target,
        **more,
    )


def _reshape_rule(x: Spec, shape: Shape) -> Spec:
    sizes = list(shape)
    rest = math.prod(size for size in sizes if size != -1)
    if sizes.count(-1) == 1 and rest != 0:
        sizes[sizes.index(-1)] = x.size // rest
    if -1 in sizes or not agree(math.prod(sizes), x.size):
        raise ShapeError(f"cannot reshape {public_shape(x.shape)} to {public_shape(shape)}")
    return Spec(check_shape(tuple(sizes)), x.dtype)


def _transpose_rule(x: Spec, axes: tuple[int, ...]) -> Spec:
    if sorted(axes) != list(range(x.ndim)):
        raise ShapeError(f"axes {axes} are not an order of all {x.ndim} axes of {x}")
    return Spec(tuple(x.shape[axis] for axis in axes), x.dtype)


def _transpose_kernel(output: Spec, x: Spec, axes: tuple[int, ...]) -> Kernel:
    strides = contiguous_strides(x.shape)
    return strided_copy(x.dtype, output.shape, [strides[axis] for axis in axes])


def _broadcast_rule(x: Spec, shape: Shape) -> Spec:
    pairs = zip(reversed(x.shape), reversed(shape))
    if x.ndim > len(shape) or not all(old == 1 or agree(old, new) for old, new in pairs):
        raise ShapeError(f"cannot broadcast {public_shape(x.shape)} to {public_shape(shape)}")
    return Spec(check_shape(shape), x.dtype)


def _broadcast_kernel(output: Spec, x: Spec, shape: Shape) -> Kernel:
    strides = [step * (size != 1) for step, size in zip(contiguous_strides(x.shape), x.shape)]
    return strided_copy(x.dtype, shape, [0] * (len(shape) - x.ndim) + strides)


def _broadcast_gradient(step: Any, upstream: Tensor) -> list[Tensor]:
    return [sum_to(upstream, step.inputs[0]._spec.shape)]


def sum_to(x: Tensor, shape: Shape) -> Tensor:
    """Undoes broadcasting from `shape`, by summing."""
    wide = x._spec.shape
    if wide == shape:
        return x
    extra = len(wide) - len(shape)
    axes = [i for i, size in enumerate(wide) if i < extra or (shape[i - extra] == 1 and size != 1)]
    return reshape(op_table.sum(x, axes), shape)


RESHAPE = Op(
    "reshape",
    attributes=["shape"],
    rule=_reshape_rule,
    kernel=None,
    gradient=lambda step, upstream: [reshape(upstream, step.inputs[0]._spec.shape)],
)
IDENTITY = Op("identity", rule=lambda x: x, kernel=None, gradient=lambda _, upstream: [upstream])
STOP_GRADIENT = Op("stop_gradient", rule=lambda x: x, kernel=None)
TRANSPOSE = Op(
    "transpose",
    attributes=["axes"],
    rule=_transpose_rule,
    kernel=_transpose_kernel,
    gradient=lambda step, upstream: [transpose(upstream, _inverse(step.attributes[0]))],
)
BROADCAST_TO = Op(
    "broadcast_to",
    attributes=["shape"],
    rule=_broadcast_rule,
    kernel=_broadcast_kernel,
    gradient=_broadcast_gradient,
)


def _inverse(axes: tuple[int, ...]) -> list[int]:
    return sorted(range(len(axes)), key=axes.__getitem__)


def with_notes(x: Tensor, **notes: Any) -> Tensor:
    """The same values as a new tensor with more notes, since others may be holding `x`."""
    alias = apply(IDENTITY, (x,))
    alias._notes = {**x._notes, **notes} if x._notes else notes
    return alias


def _spec_of(x: Any) -> Spec:
    return x._spec if isinstance(x, TensorLike) else as_tensor(x)._spec


def shape(x: Any) -> Shape:
    """The sizes of `x`. While a model is built, an unknown one still works in shape arithmetic."""
    return _spec_of(x).shape


def ndim(x: Any) -> int:
    """The number of axes of `x`."""
    return _spec_of(x).ndim


def size(x: Any) -> Any:
    """The number of values in `x`."""
    return _spec_of(x).size


def stop_gradient(variable: Any) -> Tensor:
    """The same values, treated as a constant by every tape.

    Args:
        variable: A tensor or a variable.
    """
    return apply(STOP_GRADIENT, (as_tensor(variable),))


def reshape(x: Any, newshape: Any) -> Tensor:
    """The same values in a new shape, with no copy.

    Args:
        x: A tensor.
        newshape: The sizes. One may be -1, to be worked out.
    """
    if type(x) is not Tensor:
        x = as_tensor(x)
    newshape = as_sizes(newshape)
    return x if newshape == x._spec.shape and not x._notes else apply(RESHAPE, (x,), (newshape,))


def ravel(x: Any) -> Tensor:
    """All values along one axis."""
    x = as_tensor(x)
    return reshape(x, (x.size,))


def expand_dims(x: Any, axis: Any) -> Tensor:
    """Inserts axes of size 1.

    Args:
        x: A tensor.
        axis: The place in the result of the new axis, or of each.
    """
    x = as_tensor(x)
    if type(axis) is int:
        shape, place = x._spec.shape, as_axis(axis, x._spec.ndim + 1)
        return apply(RESHAPE, (x,), ((*shape[:place], 1, *shape[place:]),))
    places = as_sizes(axis, "an axis")
    sizes = list(x._spec.shape)
    for place in sorted(as_axes(places, x.ndim + len(places))):
        sizes.insert(place, 1)
    return reshape(x, sizes)


def squeeze(x: Any, axis: Any = None) -> Tensor:
    """Removes axes of size 1.

    Args:
        x: A tensor.
        axis: The axis or axes to remove; by default, all of size 1.
    """
    x = as_tensor(x)
    sizes = x._spec.shape
    axes = (
        [i for i, size in enumerate(sizes) if size == 1] if axis is None else as_axes(axis, x.ndim)
    )
    if not all(agree(sizes[i], 1) for i in axes):
        raise ShapeError(f"squeeze: axis {axis} of shape {x.shape} must have size 1")
    return reshape(x, [size for i, size in enumerate(sizes) if i not in axes])


def transpose(x: Any, axes: Any = None) -> Tensor:
    """Reorders the axes.

    Args:
        x: A tensor.
        axes: The axis of `x` for each of the result's; by default, they are reversed.
    """
    x = as_tensor(x)
    order = tuple(reversed(range(x.ndim))) if axes is None else as_axes(axes, x.ndim)
    sizes = x._spec.shape
    moved = [axis for axis in order if sizes[axis] != 1]
    if len(order) == x.ndim and moved == sorted(moved):
        return reshape(x, [sizes[axis] for axis in order])
    return apply(TRANSPOSE, (x,), (order,))


def swapaxes(x: Any, axis1: int, axis2: int) -> Tensor:
    """Exchanges two axes.

    Args:
        x: A tensor.
        axis1: One axis.
        axis2: The other.
    """
    x = as_tensor(x)
    order, first, second = list(range(x.ndim)), as_axis(axis1, x.ndim), as_axis(axis2, x.ndim)
    order[first], order[second] = second, first
    return transpose(x, order)


def moveaxis(x: Any, source: Any, destination: Any) -> Tensor:
    """Moves axes to new places, and keeps the rest in order.

    Args:
        x: A tensor.
        source: An axis, or several.
        destination: The place of each in the result.
    """
    x = as_tensor(x)
    sources, places = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    if len(sources) != len(places):
        raise ShapeError(f"moveaxis: {len(sources)} axes cannot go to {len(places)} places")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources)):
        order.insert(place, axis)
    return transpose(x, order)


def broadcast_to(x: Any, shape: Any) -> Tensor:
    """Repeats `x` along new leading axes and along those of size 1.

    Args:
        x: A tensor.
        shape: The result's sizes.
    """
    x, shape = as_tensor(x), as_sizes(shape)
    return x if shape == x._spec.shape else apply(BROADCAST_TO, (x,), (shape,))
