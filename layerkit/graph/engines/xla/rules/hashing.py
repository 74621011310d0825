"""The ops of the layers that number categories. The hashes are core_c/kernels/categories.c's."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from layerkit.graph.engines.xla.rule import Fault, fault_where, lowers
from layerkit.ops.nn.categories import UNKNOWN_PLACE, Salt

_K0, _K1, _K2 = np.array([0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F], "uint64")
_SIP_START = np.frombuffer(b"somepseudorandomlygeneratedbytes", ">u8").astype("uint64")
_LONGEST_NUMBER = len(str(-(2**63)))

# Gives a string's eight bytes from an offset as a little-endian word, with zeros past its end.
Reader = Callable[[Any], Array]


def _rotate(x: Array, bits: int) -> Array:
    return x >> bits | x << (64 - bits)


def _shift_mix(x: Array) -> Array:
    return x ^ x >> 47


def _mix(u: Array, v: Array, factor: Array) -> Array:
    return _shift_mix((v ^ _shift_mix((u ^ v) * factor)) * factor) * factor


def _farm_up_to_16(word: Reader, length: Array) -> Array:
    factor, a, b = _K2 + length * 2, word(0) + _K2, word(length - 8)
    from_8 = _mix(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    from_4 = _mix(length + ((word(0) & 0xFFFFFFFF) << 3), word(length - 4), factor)
    y, z = (word(0) & 255) + ((word(length // 2) & 255) << 8), length + (word(length - 1) << 2)
    from_1 = _shift_mix(y * _K2 ^ z * _K0) * _K2
    return jnp.select([length >= 8, length >= 4, length >= 1], [from_8, from_4, from_1], _K2)


def _farm_up_to_64(word: Reader, length: Array) -> Array:
    factor, a, b = _K2 + length * 2, word(0) * jnp.where(length <= 32, _K1, _K2), word(8)
    c = word(length - 8) * factor
    y = _rotate(a + b, 43) + _rotate(c, 30) + word(length - 16) * _K2
    z = _mix(y, a + _rotate(b + _K2, 18) + c, factor)
    e, f = word(16) * factor, word(24)
    g, h = (y + word(length - 32)) * factor, (z + word(length - 24)) * factor
    longer = _mix(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, factor)
    return jnp.where(length <= 32, z, longer)


def _farm_block(state: Any, word: Reader, at: Array, factor: Any, weight: int) -> Any:
    def mix_32_bytes(at: Array, a: Array, b: Array) -> tuple[Array, Array]:
        start, last = a + word(at), word(at + 24)
        total = start + word(at + 8) + word(at + 16)
        return total + last, _rotate(b + start + last, 21) + _rotate(total, 44) + start

    x, y, z, v, w = state
    x = _rotate(x + y + v[0] + word(at + 8), 37) * factor ^ w[1] * weight
    y = _rotate(y + v[1] + word(at + 48), 42) * factor + v[0] * weight + word(at + 40)
    z = _rotate(z + w[0], 33) * factor
    v = mix_32_bytes(at, v[1] * factor, x + w[0])
    return z, y, x, v, mix_32_bytes(at + 32, z + w[1], y + word(at + 16))


def _farm_of_long(word: Reader, length: Array) -> Array:
    zero = jnp.uint64(0)
    y = (zero + 81) * _K1 + 113
    start = (zero + 81) * _K2 + word(0), y, _shift_mix(y * _K2 + 113) * _K2, *[(zero, zero)] * 2
    x, y, z, v, w = lax.fori_loop(
        zero,
        (jnp.maximum(length, 1) - 1) // 64,
        lambda block, state: _farm_block(state, word, block * 64, _K1, 1),
        start,
    )
    factor, first = _K1 + ((z & 255) << 1), w[0] + ((length - 1) & 63)
    state = x, y, z, (v[0] + first, v[1]), (2 * first + v[0], w[1])
    x, y, z, v, w = _farm_block(state, word, length - 64, factor, 9)
    u = _mix(v[0], w[0], factor) + _shift_mix(y) * _K0 + z
    return _mix(u, _mix(v[1], w[1], factor) + x, factor)


def _sip_round(_: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
    a, b, c, d = state
    a, c = a + b, c + d
    a, b, d = _rotate(a, 32), _rotate(b, 51) ^ a, _rotate(d, 48) ^ c
    a, c = a + d, c + b
    return a, _rotate(b, 47) ^ c, _rotate(c, 32), _rotate(d, 43) ^ a


def _sip_hash(word: Reader, length: Array, salt: tuple[int, int]) -> Array:
    def absorb(index: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        block = word(index * 8) | jnp.where(index == length // 8, length << 56, 0)
        a, b, c, d = lax.fori_loop(0, 2, _sip_round, (*state[:3], state[3] ^ block))
        return a ^ block, b, c, d

    start = _SIP_START ^ np.array([key % 2**64 for key in salt * 2], "uint64")
    a, b, c, d = lax.fori_loop(jnp.uint64(0), length // 8 + 1, absorb, tuple(jnp.asarray(start)))
    a, b, c, d = lax.fori_loop(0, 4, _sip_round, (a, b, c ^ 255, d))
    return a ^ b ^ c ^ d


def _bin_of(text: Array, begin: Array, end: Array, bins: int, salt: Salt) -> Array:
    """The bin of `text[begin:end]`."""
    length, lanes = (end - begin).astype("uint64"), jnp.arange(8, dtype="uint64")

    def word(offset: Any) -> Array:
        places = begin + (offset + lanes).astype("int64")
        found = jnp.where(places < end, jnp.take(text, places, mode="clip"), 0)
        return jnp.sum(found.astype("uint64") << 8 * lanes)

    if salt is not None:
        return (_sip_hash(word, length, salt) % bins).astype("int64")
    hashed = jnp.where(length <= 16, _farm_up_to_16(word, length), _farm_up_to_64(word, length))
    if len(text) > 64:
        hashed = jnp.where(length <= 64, hashed, _farm_of_long(word, length))
    return (hashed % bins).astype("int64")


@lowers("hash_text")
def _hash_text(text: Array, ends: Array, bins: int, salt: Salt) -> Array:
    stops = jnp.clip(ends.ravel(), 0, text.size)
    begins = jnp.minimum(jnp.pad(stops[:-1], (1, 0)), stops)
    text = jnp.pad(text.ravel(), (0, 1))  # so that there is a byte to clip to
    found = jax.vmap(lambda begin, end: _bin_of(text, begin, end, bins, salt))(begins, stops)
    return found.reshape(ends.shape)


@lowers("hash_integers")
def _hash_integers(x: Array, bins: int, salt: Salt) -> Array:
    powers = np.array([10**power for power in reversed(range(_LONGEST_NUMBER))], "uint64")

    def of_number(number: Array) -> Array:
        size = jnp.abs(number).astype("uint64")
        first = jnp.sum(size < powers[:-1])  # the place of the first digit
        digits = (size // powers % 10 + ord("0")).astype("uint8")
        text = jnp.where(jnp.arange(_LONGEST_NUMBER) < first, ord("-"), digits)
        return _bin_of(text, first - (number < 0), jnp.int64(_LONGEST_NUMBER), bins, salt)

    return jax.vmap(of_number)(x.ravel()).reshape(x.shape)


@lowers("require_found")
def _require_found(places: Array, tokens: Array) -> tuple[Array, Fault]:
    return places, fault_where(places == UNKNOWN_PLACE, tokens, 0)
