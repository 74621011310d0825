"""Ops that join tensors along an axis."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from layerkit.core.conversion import promote
from layerkit.core.dim import is_known, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import ITEM_BYTES
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_count
from layerkit.ops.numpy.shapes import expand_dims, ravel, reshape
from layerkit.ops.numpy.slice_records import slice_axis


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


CONCATENATE = Op(
    "concatenate",
    attributes=["axis"],
    rule=_concatenate_rule,
    kernel=_concatenate_kernel,
    gradient=_concatenate_gradient,
)


def as_parts(name: str, xs: Any) -> list[Tensor]:
    if type(xs) is list and {*map(type, xs)} == {Tensor} and len({x._spec.dtype for x in xs}) == 1:
        return xs
    if getattr(xs, "ndim", 0):
        as_count(len(xs), "the number of tensors")
    parts = list(xs) if isinstance(xs, Iterable) and getattr(xs, "ndim", None) != 0 else []
    if not parts:
        raise ArgumentError(f"{name}: expected a list of at least one tensor, got {xs!r}")
    return promote(*parts)


def concatenate(xs: Sequence[Any], axis: int | None = 0) -> Tensor:
    """Joins tensors along an axis that they have.

    Args:
        xs: A list of tensors whose other sizes agree.
        axis: The axis to join along. With None they are flattened.
    """
    parts = as_parts("concatenate", xs)
    if axis is None:
        parts, axis = [ravel(part) for part in parts], 0
    return apply(CONCATENATE, tuple(parts), (as_axis(axis, parts[0].ndim),))


def stack(x: Sequence[Any], axis: int = 0) -> Tensor:
    """Joins tensors of one shape along a new axis.

    Args:
        x: A list of tensors.
        axis: The new axis's place in the result.
    """
    parts = as_parts("stack", x)
    for part in parts:
        if not shapes_agree(part._spec.shape, parts[0]._spec.shape):
            raise ShapeError(f"stack: expected one shape, got {parts[0].shape} and {part.shape}")
    return concatenate([expand_dims(part, axis) for part in parts], axis)


def append(x1: Any, x2: Any, axis: int | None = None) -> Tensor:
    """x2 after x1.

    Args:
        x1: A tensor.
        x2: Another, whose other sizes agree.
        axis: The axis to join along; by default, both are flattened.
    """
    return concatenate([x1, x2], axis)


def _with_rank(x: Tensor, rank: int) -> Tensor:
    return reshape(x, (1,) * (rank - x.ndim) + x._spec.shape)


def vstack(xs: Sequence[Any]) -> Tensor:
    """Joins along the first axis. Vectors become rows.

    Args:
        xs: A list of tensors whose other sizes agree.
    """
    return concatenate([_with_rank(x, 2) for x in as_parts("vstack", xs)])


def hstack(xs: Sequence[Any]) -> Tensor:
    """Joins along the second axis, or vectors end to end.

    Args:
        xs: A list of tensors whose other sizes agree.
    """
    parts = [_with_rank(x, 1) for x in as_parts("hstack", xs)]
    return concatenate(parts, int(parts[0].ndim > 1))


def dstack(xs: Sequence[Any]) -> Tensor:
    """Joins along the third axis, which vectors and matrices are given.

    Args:
        xs: A list of tensors whose other sizes agree.
    """
    parts = as_parts("dstack", xs)
    return concatenate([x if x.ndim > 2 else expand_dims(_with_rank(x, 2), 2) for x in parts], 2)


def column_stack(xs: Sequence[Any]) -> Tensor:
    """Joins along the second axis. Vectors become columns.

    Args:
        xs: A list of tensors whose other sizes agree.
    """
    parts = as_parts("column_stack", xs)
    return concatenate([x if x.ndim > 1 else reshape(x, (x.size, 1)) for x in parts], 1)
