"""Ops that reshape, cut and join."""

import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import RULES, lowers

Sizes = tuple[int, ...]

RULES.update(
    identity=lambda x: x,
    stop_gradient=lambda x: x,
    reshape=lambda x, shape: x.reshape(shape),
    transpose=lambda x, axes: x.transpose(axes),
    broadcast_to=lambda x, shape: jnp.broadcast_to(x, shape),
    concatenate=lambda *parts, axis: jnp.concatenate(parts, axis),
    iota=lambda size, dtype: lax.iota(dtype, size),
    assign=lambda variable, value: value,
)


def _bounds(starts: Sizes, sizes: Sizes, steps: Sizes) -> tuple[list[int], list[int], list[int]]:
    """A block's lowest places, the ends past its highest, and the axes that it takes backwards."""
    lasts = [start + (size - 1) * step for start, size, step in zip(starts, sizes, steps)]
    lows, highs = list(map(min, starts, lasts)), list(map(max, starts, lasts))
    return lows, [high + 1 for high in highs], [at for at, step in enumerate(steps) if step < 0]


@lowers("slice")
def _slice(x: Array, starts: Sizes, sizes: Sizes, steps: Sizes) -> Array:
    lows, ends, backwards = _bounds(starts, sizes, steps)
    return lax.rev(lax.slice(x, lows, ends, list(map(abs, steps))), backwards)


@lowers("unslice")
def _unslice(x: Array, starts: Sizes, shape: Sizes, steps: Sizes) -> Array:
    if not x.size:
        return jnp.zeros(shape, x.dtype)
    lows, ends, backwards = _bounds(starts, x.shape, steps)
    pads = [
        (low, size - end, abs(step) - 1) for low, end, size, step in zip(lows, ends, shape, steps)
    ]
    return lax.pad(lax.rev(x, backwards), jnp.zeros((), x.dtype), pads)
