"""Resizing images, and reading them at fractional places."""

import jax.numpy as jnp
from jax import Array

from layerkit.graph.engines.xla.rule import lowers


@lowers("resample")
def _resample(x: Array, *tables: Array, channels: int, threaded: bool) -> Array:
    y = x[..., :channels].astype(tables[1].dtype)
    for axis, (places, weights) in enumerate((tables[:2], tables[2:]), 1):
        taken = jnp.take(y, places, axis, mode="clip")
        y = (taken * weights.reshape(*weights.shape, *[1] * (3 - axis))).sum(axis + 1)
    return y


def _taps(place: Array, length: int, order: int, mode: str) -> list[tuple[Array, Array, Array]]:
    """For each row or column that is read: its index, its weight, and whether it is inside."""
    below = jnp.floor(place) if order else jnp.sign(place) * jnp.floor(jnp.abs(place) + 0.5)
    weights = [1 - (place - below), place - below] if order else [jnp.ones_like(place)]
    taps = []
    for step, weight in enumerate(weights):
        at = below + step
        inside = ((at >= 0) & (at < length)) | (mode != "constant")
        if mode in ("wrap", "mirror", "reflect") and length > 1:
            period = length if mode == "wrap" else 2 * length - 2 * (mode == "mirror")
            at = at % period
            at = at if mode == "wrap" else jnp.minimum(at, period - (mode == "reflect") - at)
        taps.append((jnp.clip(at.astype("int32"), 0, length - 1), weight, inside))
    return taps


@lowers("sample_pixels")
def _sample_pixels(
    x: Array, rows: Array, columns: Array, fill: Array, order: int, fill_mode: str
) -> Array:
    images = jnp.arange(len(x))[:, None, None]
    terms = [
        (down * across)[..., None]
        * jnp.where((in_rows & in_columns)[..., None], x[images, row, column], fill)
        for row, down, in_rows in _taps(rows, x.shape[1], order, fill_mode)
        for column, across, in_columns in _taps(columns, x.shape[2], order, fill_mode)
    ]
    return sum(terms[1:], terms[0])
