"""Attention over a cache of keys and values."""

import jax
import jax.numpy as jnp
from jax import Array

from layerkit.graph.engines.xla.rule import FULL_PRECISION, lowers


@lowers("cached_attention")
def _cached_attention(
    keys: Array,
    values: Array,
    query: Array,
    key: Array,
    value: Array,
    starts: Array,
    *,
    scale: float,
    window: int,
) -> tuple[Array, Array, Array]:
    (batch, steps, heads, size), (_, key_heads, _, capacity) = query.shape, keys.shape
    positions = jnp.clip(starts, 0, capacity - steps)[:, None] + jnp.arange(steps)
    samples = jnp.arange(batch)[:, None]
    keys = keys.at[samples, :, :, positions].set(key)
    values = values.at[samples, :, positions].set(value)
    grouped = query.reshape(batch, steps, key_heads, heads // key_heads, size)
    scores = jnp.einsum("bqhgd,bhdk->bqhgk", grouped, keys, precision=FULL_PRECISION) * scale
    ages = positions[:, :, None, None, None] - jnp.arange(capacity)
    weights = jax.nn.softmax(scores, where=(ages >= 0) & (ages < (window or capacity)))
    mixed = jnp.einsum("bqhgk,bhkd->bqhgd", weights, values, precision=FULL_PRECISION)
    return keys, values, mixed.reshape(query.shape)
