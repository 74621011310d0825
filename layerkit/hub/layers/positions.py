"""Positions that act within attention: rotary ones, and biases by distance."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.dim import Size
from layerkit.core.errors import UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.ops.nn.attention import query_minus_key

Rotation = tuple[Tensor, Tensor]

_FARTHEST = 128  # from this distance on, all keys on one side share a bucket


def rotary_frequencies(
    size: int, wavelength: float, scaling: Mapping[str, Any] | None
) -> tuple[NDArray[Any], float]:
    """The angle by which each pair of features turns from one position to the next, and a gain.

    To reach longer texts, `scaling` slows all pairs, or only those that turn slowly.
    """
    frequencies = wavelength ** -(np.arange(0, size, 2) / size)
    if scaling is None:
        return frequencies, 1.0
    kind, factor, gain = scaling["type"], scaling["factor"], 1.0
    if kind == "linear":
        slowed = np.ones(len(frequencies))
    elif kind == "llama3":
        turns = frequencies * scaling["original_length"] / (2 * math.pi)
        slowed = np.interp(turns, (scaling["slow_turns"], scaling["fast_turns"]), (1, 0))
    elif kind == "yarn":
        turns = np.array([scaling["fast_turns"], scaling["slow_turns"]])
        # The pairs that make so many turns over the original length.
        fast, slow = (
            size / 2 * np.emath.logn(wavelength, scaling["original_length"] / turns / math.tau)
        )
        ends = max(math.floor(fast), 0), min(math.ceil(slow), size - 1)
        slowed = np.interp(np.arange(len(frequencies)), (ends[0], ends[1] + 1e-9), (0, 1))
        gain = scaling["gain"]
    else:
        raise UnsupportedError(f"rope_scaling is 'linear', 'llama3' or 'yarn', got {kind!r}")
    return frequencies * (1 - slowed + slowed / factor), gain


def rotation_at(positions: Tensor, frequencies: Tensor, gain: float) -> Rotation:
    """What `rotate` needs for tokens at these positions."""
    angles = ops.expand_dims(ops.cast(positions, frequencies.dtype), (-3, -2, -1)) * frequencies
    sines = ops.sin(angles) * gain
    return ops.cos(angles) * gain, ops.concatenate([-sines, sines], -2)


def rotate(x: Tensor, rotation: Rotation) -> Tensor:
    """Turns (..., heads, size), where a feature's partner is in the other half of its head."""
    shape = ops.shape(x)
    halves = ops.reshape(x, (*shape[:-1], 2, shape[-1] // 2))
    return ops.reshape(halves * rotation[0] + ops.flip(halves, -2) * rotation[1], shape)


def bucket_table(buckets: int) -> Tensor:
    """Each distance's bucket: its own if it is short, and then ever wider ones, for either side."""
    offsets, exact = np.arange(-_FARTHEST, _FARTHEST + 1), buckets // 4
    distances = np.abs(offsets)
    octaves = np.log2(np.maximum(distances / exact, 1)) / math.log2(_FARTHEST / exact)
    wide = np.minimum(exact + (octaves * (buckets // 2 - exact)).astype(int), buckets // 2 - 1)
    table = np.where(distances < exact, distances, wide) + buckets // 2 * (offsets < 0)
    return ops.convert_to_tensor(table, "int32")


def distance_buckets(table: Tensor, length: Size) -> Tensor:
    """The bucket of each query and key, as (length, length)."""
    offsets = ops.clip(query_minus_key(length, length), -_FARTHEST, _FARTHEST)
    return ops.take(table, offsets + _FARTHEST, 0)
