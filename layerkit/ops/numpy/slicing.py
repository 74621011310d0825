"""Ops that take a block out of a tensor, put one into zeros, or join blocks."""

import math
from collections.abc import Sequence
from typing import Any

from layerkit.core.conversion import promote
from layerkit.core.dim import Shape, Size, is_known, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import ITEM_BYTES
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.arguments import as_axis, as_count, check_shape, contiguous_strides
from layerkit.ops.numpy.shapes import expand_dims, ravel, strided_copy


def _check_block(whole: Shape, starts: Shape, sizes: Shape, steps: Shape) -> None:
    fits = len(whole) == len(starts) == len(sizes) == len(steps)
    for length, start, size, step in zip(whole, starts, check_shape(sizes), steps):
        if is_known(length, start, size) and size:
            fits &= step != 0 and 0 <= start < length and 0 <= start + (size - 1) * step < length
    if not fits:
        raise ShapeError(
            f"a block of shape {public_shape(sizes)} at {public_shape(starts)} does not fit in "
            f"shape {public_shape(whole)}"
        )


def _block_view(whole: Shape, starts: Shape, steps: Shape) -> tuple[int, list[int]]:
    strides = contiguous_strides(whole)
    offset = sum(start * stride for start, stride in zip(starts, strides))
    return offset, [step * stride for step, stride in zip(steps, strides)]


def _slice_rule(x: Spec, starts: Shape, sizes: Shape, steps: Shape) -> Spec:
    _check_block(x.shape, starts, sizes, steps)
    return Spec(sizes, x.dtype)


def _slice_kernel(_: Spec, x: Spec, starts: Shape, sizes: Shape, steps: Shape) -> Kernel:
    offset, strides = _block_view(x.shape, starts, steps)
    return strided_copy(x.dtype, sizes, strides, from_offset=offset)


def _slice_gradient(step: Step, upstream: Tensor) -> list[Tensor]:
    starts, _, steps = step.attributes
    return [apply(UNSLICE, (upstream,), (starts, step.inputs[0]._spec.shape, steps))]


def _unslice_rule(x: Spec, starts: Shape, shape: Shape, steps: Shape) -> Spec:
    _check_block(check_shape(shape), starts, x.shape, steps)
    return Spec(shape, x.dtype)


def _unslice_kernel(output: Spec, x: Spec, starts: Shape, shape: Shape, steps: Shape) -> Kernel:
    offset, strides = _block_view(shape, starts, steps)
    source = contiguous_strides(x.shape)
    return strided_copy(
        x.dtype, x.shape, source, strides, to_offset=offset, cleared_bytes=output.nbytes
    )


def _unslice_gradient(step: Step, upstream: Tensor) -> list[Tensor]:
    starts, _, steps = step.attributes
    return [apply(SLICE, (upstream,), (starts, step.inputs[0]._spec.shape, steps))]


def _concatenate_rule(*parts: Spec, axis: int) -> Spec:
    first = parts[0]
    for part in parts:
        rest, wanted = (x.shape[:axis] + x.shape[axis + 1 :] for x in (part, first))
        if part.ndim != first.ndim or not shapes_agree(rest, wanted):
            raise ShapeError(f"shapes may differ only along axis {axis}, got {first} and {part}")
        if part.dtype != first.dtype:
            raise DTypeError(f"expected one dtype, got {first} and {part}")
    sizes = [next(filter(is_known, each), each[0]) for each in zip(*[x.shape for x in parts])]
    sizes[axis] = sum(part.shape[axis] for part in parts)
    return Spec(tuple(sizes), first.dtype)


def _concatenate_kernel(output: Spec, *parts: Spec, axis: int) -> Kernel:
    row_bytes = [math.prod(part.shape[axis:]) * ITEM_BYTES[part.dtype] for part in parts]
    rows = math.prod(output.shape[:axis])
    return Kernel("concatenate", "any", rows=rows, inputs=len(parts), row_bytes=row_bytes)


def _concatenate_gradient(step: Step, upstream: Tensor) -> list[Tensor | None]:
    (axis,), start, gradients = step.attributes, 0, []
    for part, needed in zip(step.inputs, step.needed):
        size = part._spec.shape[axis]
        gradients.append(slice_axis(upstream, axis, start, size) if needed else None)
        start += size
    return gradients


SLICE = Op(
    "slice",
    attributes=["starts", "sizes", "steps"],
    rule=_slice_rule,
    kernel=_slice_kernel,
    gradient=_slice_gradient,
)
# Zeros of `shape`, with the input where a slice with these starts and steps would find it.
UNSLICE = Op(
    "unslice",
    attributes=["starts", "shape", "steps"],
    rule=_unslice_rule,
    kernel=_unslice_kernel,
    gradient=_unslice_gradient,
)
CONCATENATE = Op(
    "concatenate",
    attributes=["axis"],
    rule=_concatenate_rule,
    kernel=_concatenate_kernel,
    gradient=_concatenate_gradient,
)


def slice_axis(x: Tensor, axis: int, start: Size, size: Size, step: int = 1) -> Tensor:
    """`size` places of one axis, which is counted from the front."""
    starts, sizes, steps = [0] * x.ndim, list(x._spec.shape), [1] * x.ndim
    starts[axis], sizes[axis], steps[axis] = start, size, step
    return apply(SLICE, (x,), (tuple(starts), tuple(sizes), tuple(steps)))


def as_parts(name: str, xs: Any) -> list[Tensor]:
    if getattr(xs, "ndim", 0):
        as_count(len(xs), "the number of tensors")
    parts = list(xs) if hasattr(xs, "__iter__") and getattr(xs, "ndim", None) != 0 else []
    if not parts:
        raise ArgumentError(f"{name}: expected a list of at least one tensor, got {xs!r}")
    return promote(*parts)


def concatenate(xs: Sequence[Any], axis: int | None = 0) -> Tensor:
    """Joins tensors along an axis that they have."""
    parts = as_parts("concatenate", xs)
    if axis is None:
        parts, axis = [ravel(part) for part in parts], 0
    return apply(CONCATENATE, tuple(parts), (as_axis(axis, parts[0].ndim),))


def stack(x: Sequence[Any], axis: int = 0) -> Tensor:
    """Joins tensors of one shape along a new axis."""
    parts = as_parts("stack", x)
    for part in parts:
        if not shapes_agree(part._spec.shape, parts[0]._spec.shape):
            raise ShapeError(f"stack: expected one shape, got {parts[0].shape} and {part.shape}")
    return concatenate([expand_dims(part, axis) for part in parts], axis)
