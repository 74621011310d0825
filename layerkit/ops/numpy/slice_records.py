"""The primitives that take a block out of a tensor, and put one into zeros."""

from layerkit.core.dim import Shape, Size, is_known, public_shape
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import check_shape
from layerkit.ops.numpy.shapes import strided_copy
from layerkit.ops.numpy.strides import contiguous_strides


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


def slice_axis(x: Tensor, axis: int, start: Size, size: Size, step: int = 1) -> Tensor:
    """`size` places of one axis, which is counted from the front."""
    starts, sizes, steps = [0] * x.ndim, list(x._spec.shape), [1] * x.ndim
    starts[axis], sizes[axis], steps[axis] = start, size, step
    return apply(SLICE, (x,), (tuple(starts), tuple(sizes), tuple(steps)))
