"""What a layer demands of its inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.pickling import Picklable
from layerkit.core.tree import flatten


class InputSpec(Picklable):
    """What a layer demands of its input. A call that does not meet it raises.

    Set one, or a list with one for each input, as the layer's `input_spec`.

    Args:
        dtype: The dtype's name.
        shape: The sizes, batch first, where None fits any.
        ndim: The number of axes, the batch included.
        max_ndim: The most axes.
        min_ndim: The fewest axes.
        axes: The sizes of some axes only, as `{axis: size}`.
        allow_last_axis_squeeze: Whether a last axis of size 1 may be there or not.
        name: The input's name in errors.
        optional: Whether the input may be None.
    """

    def __init__(
        self,
        dtype: str | None = None,
        shape: Sequence[int | None] | None = None,
        ndim: int | None = None,
        max_ndim: int | None = None,
        min_ndim: int | None = None,
        axes: Mapping[int, int | None] | None = None,
        allow_last_axis_squeeze: bool = False,
        name: str | None = None,
        optional: bool = False,
    ) -> None:
        self.dtype, self.shape = dtype, None if shape is None else tuple(shape)
        self.ndim = ndim if shape is None else len(shape)
        self.max_ndim, self.min_ndim, self.axes = max_ndim, min_ndim, dict(axes or {})
        self.allow_last_axis_squeeze = allow_last_axis_squeeze
        self.name, self.optional = name, optional

    def _demand_failed_by(self, shape: tuple[Any, ...]) -> str | None:
        rank = len(shape)
        if self.allow_last_axis_squeeze and self.ndim is not None:
            if rank == self.ndim + 1 and shape[-1] == 1:
                shape, rank = shape[:-1], rank - 1
            elif rank == self.ndim - 1 and self.shape and self.shape[-1] == 1:
                shape, rank = (*shape, 1), rank + 1
        if self.ndim is not None and rank != self.ndim:
            return (
                f"shape {self.shape}"
                if self.shape
                else f"{self.ndim} axes, the first for the batch"
            )
        if self.min_ndim is not None and rank < self.min_ndim:
            return f"at least {self.min_ndim} axes, the first for the batch"
        if self.max_ndim is not None and rank > self.max_ndim:
            return f"at most {self.max_ndim} axes"
        for axis, size in (*enumerate(self.shape or ()), *self.axes.items()):
            if size is not None and not (-rank <= axis < rank and shape[axis] in (size, None)):
                return f"shape {self.shape}" if self.shape else f"size {size} along axis {axis}"
        return None


def check_inputs(input_spec: Any, inputs: Any) -> None:
    specs, values = flatten(input_spec), flatten(inputs)
    if len(specs) != len(values):
        raise ArgumentError(f"expected {len(specs)} input(s), got {len(values)}")
    for index, (spec, value) in enumerate(zip(specs, values)):
        if spec is None or (value is None and spec.optional):
            continue
        which = f"input {spec.name or index!r}" if len(specs) > 1 else "an input"
        if not hasattr(value, "shape"):
            raise DTypeError(f"expected {which} that is a tensor, got {value!r:.80}")
        if spec.dtype is not None and value.dtype != spec.dtype:
            raise DTypeError(f"expected {which} of dtype {spec.dtype}, got {value.dtype}")
        if demand := spec._demand_failed_by(value.shape):
            raise ShapeError(f"expected {which} with {demand}, got shape {value.shape}")
