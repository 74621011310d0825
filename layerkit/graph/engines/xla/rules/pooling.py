"""Pooling. As in the C core, a window's winner is known by its pixel's offset in the batch."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from layerkit.graph.engines.xla.rule import lowers
from layerkit.ops.nn.windows import Window

Sizes = tuple[int, ...]


def _geometry(window: Window, image: Sizes) -> tuple[Sizes, Sizes, list[tuple[int, int]]]:
    return (1, *window.size, 1), (1, *window.strides, 1), [(0, 0), *window.pads(image), (0, 0)]


def _reduce(x: Array, start: float, combine: Callable[..., Any], window: Window) -> Array:
    geometry = _geometry(window, x.shape[1:-1])
    return lax.reduce_window(x, np.array(start, x.dtype), combine, *geometry)


def _offsets(shape: Sizes) -> tuple[Array, Array]:
    """The offset of each image in the batch, and of each pixel in its image. Both may wrap."""
    batch, *image, channels = shape
    images = (jnp.arange(batch) * math.prod(shape[1:])).astype("int32")
    pixels = lax.iota("int32", math.prod(image)) * channels
    return images.reshape(batch, *[1] * (len(shape) - 1)), pixels.reshape(1, *image, 1)


@lowers("max_pool")
def _max_pool(x: Array, window: Window) -> Array:
    return _reduce(x, -math.inf, lax.max, window)


def _better(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    """The first of equal values wins, and a NaN beats any number."""
    (a, place_a), (b, place_b) = first, second
    keeps = (a > b) | (a != a) | ((a == b) & (place_a < place_b))
    return lax.select(keeps, a, b), lax.select(keeps, place_a, place_b)


@lowers("max_pool_with_winners")
def _max_pool_with_winners(x: Array, window: Window) -> tuple[Array, Array]:
    images, pixels = _offsets(x.shape)
    maxima, winners = lax.reduce_window(
        (x, jnp.broadcast_to(pixels, x.shape)),
        (np.array(-math.inf, x.dtype), np.int32(2**31 - 1)),
        _better,
        *_geometry(window, x.shape[1:-1]),
    )
    return maxima, images + winners


@lowers("max_unpool")
def _max_unpool(g: Array, winners: Array, window: Window, image: Sizes) -> Array:
    """Each pixel looks at the few windows that it lies in, which is quicker than a scatter."""
    images, pixels = _offsets((len(g), *image, g.shape[-1]))
    for axis, stride in enumerate(window.strides, 1):
        g, winners = jnp.repeat(g, stride, axis), jnp.repeat(winners, stride, axis)
    total = None
    for shifts in itertools.product(*map(range, [0] * len(image), window.size, window.strides)):
        fronts = [shift - before for shift, (before, _) in zip(shifts, window.pads(image))]
        ends = [(at, size - at - have, 0) for at, size, have in zip(fronts, image, g.shape[1:])]
        pads = [(0, 0, 0), *ends, (0, 0, 0)]
        wins = lax.pad(winners, np.int32(0), pads) == images + pixels
        term = jnp.where(wins, lax.pad(g, np.zeros((), g.dtype), pads), 0)
        total = term if total is None else total + term
    assert total is not None
    return total


@lowers("pool_winners")
def _pool_winners(x: Array, winners: Array, window: Window) -> Array:
    batch, channels = len(x), x.shape[-1]
    places = ((winners - _offsets(x.shape)[0]) // channels).reshape(batch, -1, channels)
    taken = jnp.take_along_axis(x.reshape(batch, -1, channels), places, 1, mode="clip")
    return taken.reshape(winners.shape)


@lowers("average_pool")
def _average_pool(x: Array, window: Window) -> Array:
    return _reduce(x, 0, lax.add, window) / _taps_inside(window, x.shape[1:-1]).astype(x.dtype)


def _taps_inside(window: Window, image: Sizes) -> Any:
    counts = np.ones(())
    for length, size, stride, pads in zip(image, window.size, window.strides, window.pads(image)):
        starts = np.arange(-pads[0], length + pads[1] - size + 1, stride)
        inside = np.minimum(starts + size, length) - np.maximum(starts, 0)
        counts = np.multiply.outer(counts, inside)
    return counts[..., None]


@lowers("average_unpool")
def _average_unpool(g: Array, window: Window, image: Sizes) -> Array:
    like = jax.ShapeDtypeStruct((len(g), *image, g.shape[-1]), g.dtype)
    spread = jax.linear_transpose(lambda x: _reduce(x, 0, lax.add, window), like)
    return spread(g / math.prod(window.size))[0]
