"""The ops that belong to `fit`. The permutation is that of core_c/kernels/training.c."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from layerkit.graph.engines.xla.rule import Fault, fault_where, lowers

_GOLDEN, _FIRST, _SECOND = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], "uint64"
)


@lowers("require_finite")
def _require_finite(loss: Array, is_gradient: bool) -> tuple[tuple[()], Fault]:
    return (), fault_where(~jnp.isfinite(loss), jnp.where(loss == loss, jnp.sign(loss), 0), 0)


@lowers("require_range")
def _require_range(values: Array, low: float, high: float, message: str) -> tuple[tuple[()], Fault]:
    thousandths = jnp.round(jnp.clip(1000 * values.astype("float64"), -1e18, 1e18))
    return (), fault_where((values < low) | (values > high), thousandths, 0)


def _scramble(x: Array) -> Array:
    x = (x ^ x >> 30) * _FIRST
    x = (x ^ x >> 27) * _SECOND
    return x ^ x >> 31


@lowers("shuffled_rows")
def _shuffled_rows(key: Array, rows: int, count: int) -> tuple[Array, Fault]:
    seed, number, first = key.astype("uint64")
    bits = max(8, (rows - 1).bit_length())
    widths = bits // 2, bits - bits // 2
    round_keys = _scramble(_scramble(_scramble(seed) + number) + jnp.arange(6, dtype="uint64"))

    def encipher(x: Array) -> Array:
        halves = [x >> widths[1], x & (2 ** widths[1] - 1)]
        for turn, round_key in enumerate(round_keys):
            mixed = (halves[1 - turn % 2] + round_key) * _GOLDEN
            halves[turn % 2] ^= (mixed ^ mixed >> 32) * _FIRST >> (64 - widths[turn % 2])
        return halves[0] << widths[1] | halves[1]

    is_past = first > rows - count
    order = lax.while_loop(
        lambda x: jnp.any(x >= rows),
        lambda x: jnp.where(x >= rows, encipher(x), x),
        encipher(jnp.where(is_past, 0, first) + jnp.arange(count, dtype="uint64")),
    )
    return order.astype("int64"), fault_where(is_past, key[2], rows)
