"""The distributions that are sampled by rejection, draw for draw as in core_c/kernels/sampling.c.

Neighbouring elements share a stream of uniform numbers, and take from it in turn. So the streams
run side by side, and each sampler gives how many numbers its stream has `used` after it.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import lowers
from layerkit.graph.engines.xla.rules.philox import COUNTERS, joined, retry, words_of

_GROUP = 16  # elements that share a stream
Stream = Callable[[Array], Array]


def _uniform(key: Array, group: Array, place: Array) -> Array:
    """A stream's number at a place, in (0, 1)."""
    block, pair = retry(group, place // (2 * COUNTERS)), place % (2 * COUNTERS)
    a, b, c, d = words_of(key, block * COUNTERS + pair.astype("uint64") % COUNTERS)
    bits = jnp.where(pair < COUNTERS, joined(a, b), joined(c, d))
    return ((bits >> 12).astype("float64") + 0.5) * 2.0**-52


def _sample(variate: Callable[..., tuple[Array, Array]], key: Array, *parameters: Array) -> Array:
    shape, count = parameters[0].shape, parameters[0].size
    groups = [jnp.pad(x.ravel(), (0, -count % _GROUP)).reshape(-1, _GROUP) for x in parameters]

    def of_group(group: Array, *given: Array) -> Array:
        def of_element(used: Array, own: tuple[Array, ...]) -> tuple[Array, Array]:
            return variate(lambda place: _uniform(key, group, place), used, *own)

        return lax.scan(of_element, jnp.int64(0), given)[1]

    values = jax.vmap(of_group)(jnp.arange(len(groups[0]), dtype="uint64"), *groups)
    return values.ravel()[:count].reshape(shape)


def _until_accepted(attempt: Callable[..., Any], wanted: Array, used: Array) -> tuple[Array, Array]:
    """Repeats `accepted, used, value = attempt(used, value)` from a value of 0, if it is wanted."""
    start = ~wanted, used, jnp.float64(0)
    return lax.while_loop(lambda state: ~state[0], lambda state: attempt(*state[1:]), start)[1:]


def _log_gamma(stream: Stream, used: Array, alpha: Array) -> tuple[Array, Array]:
    is_valid = (alpha > 0) & jnp.isfinite(alpha)
    boost = jnp.where(alpha < 1, jnp.log(stream(used)) / alpha, 0)
    d = alpha + (alpha < 1) - 1 / 3

    def attempt(used: Array, _: Array) -> tuple[Array, Array, Array]:
        radius, turn, level = jax.vmap(stream)(used + jnp.arange(3))
        x = jnp.sqrt(-2 * jnp.log(radius)) * jnp.cos(2 * math.pi * turn)
        v = (1 + x / jnp.sqrt(9 * d)) ** 3
        accepted = (v > 0) & (jnp.log(level) < 0.5 * x * x + d * (1 - v + jnp.log(v)))
        return accepted, used + 2 + (v > 0), jnp.log(d * v) + boost

    used, value = _until_accepted(attempt, is_valid, used + (is_valid & (alpha < 1)))
    return used, jnp.where(is_valid, value, jnp.log(alpha))


def _stirling_error(k: Array) -> Array:
    n = k + 1
    series = (1 / 12 - (1 / 360 - 1 / 1260 / (n * n)) / (n * n)) / n
    exact = lax.lgamma(n) - (k + 0.5) * jnp.log(n) + n - 0.5 * math.log(2 * math.pi)
    return jnp.where(k > 9, series, exact)


def _many_successes(stream: Stream, n: Array, p: Array) -> Callable[..., Any]:
    spread, odds, mode = jnp.sqrt(n * p * (1 - p)), p / (1 - p), jnp.floor((n + 1) * p)
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p

    def attempt(used: Array, _: Array) -> tuple[Array, Array, Array]:
        u, v = stream(used) - 0.5, stream(used + 1)
        edge = 0.5 - jnp.abs(u)
        k = jnp.floor((2 * a / edge + b) * u + n * p + 0.5)
        bound = (
            (mode + 0.5) * jnp.log((mode + 1) / (odds * (n - mode + 1)))
            + (n + 1) * jnp.log((n - mode + 1) / (n - k + 1))
            + (k + 0.5) * jnp.log(odds * (n - k + 1) / (k + 1))
            + (_stirling_error(mode) + _stirling_error(n - mode))
            - (_stirling_error(k) + _stirling_error(n - k))
        )
        is_central = (edge >= 0.07) & (v <= 0.92 - 4.2 / b)
        is_under = jnp.log(v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b)) <= bound
        return (k >= 0) & (k <= n) & (is_central | is_under), used + 2, k

    return attempt


def _binomial(stream: Stream, used: Array, n: Array, p: Array) -> tuple[Array, Array]:
    is_valid = (n >= 0) & (n < 2.0**53) & (p >= 0) & (p <= 1)
    n, rarer = jnp.floor(n), jnp.minimum(p, 1 - p)
    are_few = n * rarer < 10

    def wait(used: Array, trials: Array) -> tuple[Array, Array, Array]:
        trials += jnp.ceil(jnp.log(stream(used)) / jnp.log1p(-rarer))
        return ~(trials <= n), used + 1, trials

    # Few successes are counted as the waits that fit in n trials, which is all but the last.
    waited, _ = _until_accepted(wait, is_valid & are_few & (rarer > 0), used)
    few = jnp.maximum(waited - used - 1, 0)
    used, many = _until_accepted(_many_successes(stream, n, rarer), is_valid & ~are_few, waited)
    k = jnp.where(are_few, few, many)
    return used, jnp.where(is_valid, jnp.where(p > 0.5, n - k, k), math.nan)


@lowers("random_log_gamma")
def _random_log_gamma(key: Array, alpha: Array, **_: Any) -> Array:
    return _sample(_log_gamma, key, alpha)


@lowers("random_binomial")
def _random_binomial(key: Array, counts: Array, probabilities: Array, **_: Any) -> Array:
    return _sample(_binomial, key, counts, probabilities)
