"""Uniform and normal values, integers and dropout's masks, as the C core draws them."""

import math

import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import lowers
from layerkit.graph.engines.xla.rules.philox import WORDS, block_words, joined, retry

Sizes = tuple[int, ...]


def _blocks_for(shape: Sizes, per_block: int = WORDS) -> Array:
    return jnp.arange(-(-math.prod(shape) // per_block), dtype="uint64")


def _cut_to(values: Array, shape: Sizes) -> Array:
    return values.ravel()[: math.prod(shape)].reshape(shape)


def _uniform_blocks(key: Array, blocks: Array, dtype: str) -> Array:
    if dtype == "float32":
        return (block_words(key, blocks) >> 8).astype(dtype) * 2.0**-24
    doubled = jnp.stack([2 * blocks, 2 * blocks + 1], -1).ravel()
    words = block_words(key, doubled).reshape(len(blocks), WORDS, 2)
    high, low = (words[..., 1] >> 5).astype(dtype), (words[..., 0] >> 6).astype(dtype)
    return high * 2.0**-27 + low * 2.0**-53


def _normal_blocks(key: Array, blocks: Array, dtype: str) -> Array:
    first, second = jnp.split(_uniform_blocks(key, blocks, dtype), 2, -1)
    radius, angle = jnp.sqrt(-2 * jnp.log(1 - first)), second * (2 * math.pi)
    return jnp.concatenate([radius * jnp.cos(angle), radius * jnp.sin(angle)], -1)


@lowers("next_key")
def _next_key(state: Array) -> tuple[Array, Array]:
    return state + jnp.arange(2), state


@lowers("random_uniform")
def _random_uniform(key: Array, shape: Sizes, dtype: str) -> Array:
    return _cut_to(_uniform_blocks(key, _blocks_for(shape), dtype), shape)


@lowers("dropout_mask")
def _dropout_mask(key: Array, rate: Array, shape: Sizes, dtype: str) -> Array:
    return jnp.where(_random_uniform(key, shape, dtype) < rate, 0, 1 / (1 - rate))


@lowers("random_normal")
def _random_normal(key: Array, shape: Sizes, dtype: str) -> Array:
    return _cut_to(_normal_blocks(key, _blocks_for(shape), dtype), shape)


@lowers("random_truncated_normal")
def _random_truncated_normal(key: Array, shape: Sizes, dtype: str) -> Array:
    blocks = _blocks_for(shape)

    def is_far(x: Array) -> Array:
        return jnp.abs(x) >= 2

    def redraw(state: tuple[Array, Array]) -> tuple[Array, Array]:
        """A block's nth value that is too far out takes its nth spare one that is not."""
        x, attempt = state
        spare = _normal_blocks(key, retry(blocks, attempt), dtype)
        near_first = lax.sort((is_far(spare), spare), num_keys=1, is_stable=True)[1]
        ranks = jnp.cumsum(is_far(x), -1, "int32") - 1
        taken = jnp.take_along_axis(near_first, ranks, -1, mode="clip")
        return jnp.where(is_far(x), taken, x), attempt + 1

    start = _normal_blocks(key, blocks, dtype), jnp.uint64(1)
    return _cut_to(lax.while_loop(lambda state: jnp.any(is_far(state[0])), redraw, start)[0], shape)


@lowers("random_bits")
def _random_bits(key: Array, shape: Sizes, dtype: str) -> Array:
    words = block_words(key, _blocks_for(shape, WORDS // 2)).reshape(-1, 2)
    return _cut_to(joined(words[:, 0], words[:, 1]).astype(dtype), shape)
