"""Padding with a constant, or with values from the edges."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Size, is_known
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, check_choice, is_several
from layerkit.ops.numpy.arithmetic import clip, minimum
from layerkit.ops.numpy.creation import iota, ones
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.shapes import reshape
from layerkit.ops.numpy.slice_records import UNSLICE

PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def fold_places(places: Tensor, length: Size, mode: str) -> Tensor:
    """Brings integer places into [0, length), as `pad` continues an axis in this mode."""
    if mode == "edge" or length == 1:
        return clip(places, 0, length - 1)
    if mode == "wrap":
        return places % length
    period = 2 * length - 2 * (mode == "reflect")
    places = places % period
    return minimum(places, period - (mode == "symmetric") - places)


def _pad_widths(pad_width: Any, rank: int) -> list[tuple[Size, Size]]:
    is_table = getattr(pad_width, "ndim", 0) == 2 and len(pad_width) <= max(rank, 1)
    given = list(pad_width) if is_table else pad_width
    is_nested = isinstance(given, list | tuple) and given and is_several(given[0])
    pairs = [as_sizes(pair, "a width") for pair in (given if is_nested else [given])]
    fits = len(pairs) in (1, rank) and all(len(pair) in (1, 2) for pair in pairs)
    if rank and not (fits and all(w >= 0 for pair in pairs for w in pair if is_known(w))):
        raise ShapeError(
            f"pad: expected (before, after) for each of {rank} axes, none negative; got {pad_width}"
        )
    return [(pair[0], pair[-1]) for pair in (pairs * rank)[:rank]]


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Tensor:
    """Adds values at the ends of each axis.

    Args:
        x: A tensor.
        pad_width: How many: `(before, after)` for each axis, or one pair or number for all.
        mode: "constant", "edge", "wrap", "symmetric", or "reflect", which does not repeat the edge.
        constant_values: One value for the "constant" mode, by default 0.
    """
    x = as_tensor(x)
    check_choice(mode, PAD_MODES, "pad's mode")
    widths = _pad_widths(pad_width, x.ndim)
    shape = tuple(size + before + after for size, (before, after) in zip(x._spec.shape, widths))
    if mode != "constant":
        if constant_values is not None:
            raise ArgumentError(f"pad: constant_values is for the mode 'constant', not {mode!r}")
        for axis, (old, new) in enumerate(zip(x._spec.shape, shape)):
            if old != new:
                x = take(x, fold_places(iota(new, 2 * old) - widths[axis][0], old, mode), axis)
        return x
    block = (tuple(before for before, _ in widths), shape, (1,) * x.ndim)
    padded = apply(UNSLICE, (x,), block)
    if constant_values is None or (type(constant_values) in (int, float) and not constant_values):
        return padded
    if (value := as_tensor(constant_values, x.dtype)).size != 1:
        raise ShapeError(f"pad: constant_values must be one value, got shape {value.shape}")
    return where(apply(UNSLICE, (ones(x._spec.shape, "bool"),), block), padded, reshape(value, ()))
