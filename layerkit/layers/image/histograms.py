"""Histograms of pixels, for the layers that equalise them."""

import math

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor


def levels_of(x: Tensor, bins: int = 256) -> Tensor:
    """The bin of each value from 0 to 255."""
    return ops.clip(ops.cast(x if bins == 256 else x * (bins - 1) / 255, "int32"), 0, bins - 1)


def first_bins(shape: Shape) -> Tensor:
    """For histograms of this shape, whose last axis is the bins: each one's flat start."""
    return ops.reshape(ops.arange(math.prod(shape[:-1])) * shape[-1], shape[:-1])


def histograms(places: Tensor, shape: Shape) -> Tensor:
    """How often each flat place in histograms of this shape occurs."""
    places = ops.ravel(places)
    return ops.reshape(ops.segment_sum(ops.ones_like(places), places, math.prod(shape)), shape)
