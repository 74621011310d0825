"""The C core's random words: Philox4x32-10, in the order of core_c/kernels/support/philox.h."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

COUNTERS = 16  # in a block
WORDS = 4 * COUNTERS


def _halves(x: Array) -> tuple[Array, Array]:
    return x.astype("uint32"), (x >> 32).astype("uint32")


def _widening_product(words: Array, factor: int) -> tuple[Array, Array]:
    return _halves(words.astype("uint64") * np.uint64(factor))


def words_of(key: Array, counters: Array) -> tuple[Array, Array, Array, Array]:
    """The four uint32 words of each uint64 counter."""
    seed, draw = key.astype("uint64")
    (a, b), (c, d), (low_key, high_key) = _halves(counters), _halves(draw), _halves(seed)
    for _ in range(10):
        p_low, p_high = _widening_product(a, 0xD2511F53)
        q_low, q_high = _widening_product(c, 0xCD9E8D57)
        a, b, c, d = q_high ^ b ^ low_key, q_low, p_high ^ d ^ high_key, p_low
        low_key, high_key = low_key + np.uint32(0x9E3779B9), high_key + np.uint32(0xBB67AE85)
    return a, b, c, d


def block_words(key: Array, blocks: Array) -> Array:
    """The words of each of a vector of blocks, as [blocks, WORDS]."""
    counters = blocks[:, None] * COUNTERS + jnp.arange(COUNTERS, dtype="uint64")
    # Without the barrier, XLA would do the ten rounds again inside each user of a word.
    a, b, c, d = lax.optimization_barrier(words_of(key, counters))
    pairs = jnp.stack([jnp.stack([a, b], -1), jnp.stack([c, d], -1)], 1)
    return pairs.reshape(len(blocks), WORDS)


def joined(low: Array, high: Array) -> Array:
    return low.astype("uint64") | high.astype("uint64") << 32


def retry(blocks: Array, attempt: Array) -> Array:
    """The blocks from which a sampler that rejects takes further words."""
    return blocks + (attempt.astype("uint64") << 44)
