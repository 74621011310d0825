"""What a layer demands of its inputs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.pickling import Picklable
from layerkit.core.tree import flatten

_TO_MOVE_CHANNELS = "The channels go last: pass np.moveaxis(x, 1, -1)."
_TO_CHANGE_SIZE = (
    "The layer was built for that size, by the model's Input or by its first call. Give it data "
    "of that size, or make a new one for this data."
)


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

    def _demand_failed_by(self, shape: tuple[Any, ...]) -> tuple[str, str] | None:
        """What the input must have, and how to come by it."""
        rank = len(shape)
        if self.allow_last_axis_squeeze and self.ndim is not None:
            if rank == self.ndim + 1 and shape[-1] == 1:
                shape, rank = shape[:-1], rank - 1
            elif rank == self.ndim - 1 and self.shape and self.shape[-1] == 1:
                shape, rank = (*shape, 1), rank + 1
        exact = self.shape and f"shape {self.shape}"
        if self.ndim is not None and rank != self.ndim:
            demand = exact or f"{self.ndim} axes, the first for the batch"
            return demand, _to_change_rank(rank, self.ndim)
        if self.min_ndim is not None and rank < self.min_ndim:
            demand = f"at least {self.min_ndim} axes, the first for the batch"
            return demand, _to_change_rank(rank, self.min_ndim)
        if self.max_ndim is not None and rank > self.max_ndim:
            return f"at most {self.max_ndim} axes", _to_change_rank(rank, self.max_ndim)
        for axis, size in (*enumerate(self.shape or ()), *self.axes.items()):
            if size is not None and not (-rank <= axis < rank and shape[axis] in (size, None)):
                is_transposed = rank > 3 and axis in (-1, rank - 1) and shape[1] == size
                advice = _TO_MOVE_CHANNELS if is_transposed else _TO_CHANGE_SIZE
                return exact or f"size {size} along axis {axis}", advice
        return None


def _to_change_rank(rank: int, wanted: int) -> str:
    if rank > wanted:
        return "An Input's shape leaves out the batch. To merge axes, put a Reshape before it."
    if wanted == 3 and rank == 2:
        return (
            "A sequence is (batch, steps, features). Give a recurrent layer before this one "
            "return_sequences=True, put an Embedding after token ids, or add an axis with "
            "x[..., None]."
        )
    if wanted - rank > 1:
        return "Give the data those axes, or put a Reshape before this layer."
    last = "channel" if wanted > 3 else "feature"
    return f"For one {last}, add a last axis with x[..., None]; for one example, pass x[None]."


def advice_on_data(given: tuple[Any, ...], wanted: tuple[Any, ...]) -> str:
    """The way out when a batch of shape `given` meets an Input of shape `wanted`."""
    example, new_input = wanted[1:], f"start the model with Input(shape={given[1:]})"
    if len(given) == len(example) and all(b in (a, None) for a, b in zip(given, example)):
        one = "The first axis is the batch: for one example, pass x[None]."
        return one + f" If this is a batch, {new_input}." * (len(given) > 1)
    if given[1:] == example[:-1] and len(example) > 1:
        return (
            f"Give the data a last axis of size {example[-1]}, or start the model with "
            f"Input(shape={(*given[1:], 1)})."
        )
    if len(given) > 3 and (*given[2:], given[1]) == example:
        return _TO_MOVE_CHANNELS
    if None not in (*given[1:], *example) and math.prod(given[1:]) == math.prod(example):
        return f"Pass x.reshape{(-1, *example)}, or {new_input} and a Reshape."
    return f"Give it data of that shape, or {new_input}."


def check_inputs(input_spec: Any, inputs: Any) -> None:
    specs, values = flatten(input_spec), flatten(inputs)
    if len(specs) != len(values):
        raise ArgumentError(f"expected {len(specs)} input(s), got {len(values)}")
    for index, (spec, value) in enumerate(zip(specs, values)):
        if spec is None or (value is None and spec.optional):
            continue
        which = f"input {spec.name or index!r}" if len(specs) > 1 else "an input"
        if not hasattr(value, "shape"):
            advice = ". Call that layer on its own input first, as in layer(x)." * callable(value)
            raise DTypeError(f"expected {which} that is a tensor, got {value!r:.80}{advice}")
        if spec.dtype is not None and value.dtype != spec.dtype:
            raise DTypeError(f"expected {which} of dtype {spec.dtype}, got {value.dtype}")
        if failed := spec._demand_failed_by(value.shape):
            demand, advice = failed
            raise ShapeError(f"expected {which} with {demand}, got shape {value.shape}. {advice}")
