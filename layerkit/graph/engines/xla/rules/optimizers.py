"""Optimizers' update rules. Each gives the change to take from a weight, and its new slots."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from layerkit.graph.engines.xla.rule import lowers

Change = tuple[Array, list[Array]]


class _Terms(NamedTuple):
    """`first` and `second` are decay rates. `variant` is Nesterov, or centred for RMSprop."""

    rate: Array
    first: float
    second: float
    epsilon: float
    variant: bool


def _average(old: Array, new: Array, decay: float) -> Array:
    return old * decay + new * (1 - decay)


def _sgd(t: _Terms, g: Array, slots: list[Array]) -> Change:
    if not slots:
        return g * t.rate, []
    velocity = slots[0] * t.first - g * t.rate
    return g * t.rate - velocity * t.first if t.variant else -velocity, [velocity]


def _rmsprop(t: _Terms, g: Array, slots: list[Array]) -> Change:
    variance = square = _average(slots[0], g * g, t.second)
    means = [_average(slots[-1], g, t.second)] if t.variant else []
    if t.variant:
        variance = jnp.maximum(square - means[0] * means[0], 0)
    step = t.rate * g / jnp.sqrt(variance + t.epsilon)
    if len(slots) - t.variant == 1:
        return step, [square, *means]
    velocity = slots[1] * t.first + step
    return velocity, [square, velocity, *means]


def _adam(t: _Terms, g: Array, slots: list[Array]) -> Change:
    mean = slots[0] + (g - slots[0]) * (1 - t.first)
    square = slots[1] + (g * g - slots[1]) * (1 - t.second)
    new = [mean, square, *[jnp.maximum(largest, square) for largest in slots[2:]]]
    return mean * t.rate / (jnp.sqrt(new[-1]) + t.epsilon), new


def _adamax(t: _Terms, g: Array, slots: list[Array]) -> Change:
    mean = slots[0] + (g - slots[0]) * (1 - t.first)
    norm = jnp.maximum(slots[1] * t.second, jnp.abs(g))
    return mean * t.rate / (norm + t.epsilon), [mean, norm]


def _adagrad(t: _Terms, g: Array, slots: list[Array]) -> Change:
    total = slots[0] + g * g
    return t.rate * g / jnp.sqrt(total + t.epsilon), [total]


def _adadelta(t: _Terms, g: Array, slots: list[Array]) -> Change:
    square = _average(slots[0], g * g, t.first)
    step = jnp.sqrt(slots[1] + t.epsilon) * g / jnp.sqrt(square + t.epsilon)
    return step * t.rate, [square, _average(slots[1], step * step, t.first)]


def _lion(t: _Terms, g: Array, slots: list[Array]) -> Change:
    return t.rate * jnp.sign(_average(slots[0], g, t.first)), [_average(slots[0], g, t.second)]


_CHANGES = {
    "sgd": _sgd,
    "rmsprop": _rmsprop,
    "adam": _adam,
    "adamax": _adamax,
    "adagrad": _adagrad,
    "adadelta": _adadelta,
    "lion": _lion,
}


def _corrected_rate(rule: Any, rate: Array, step: Array) -> Array:
    if rule.name == "adam":
        rate *= jnp.sqrt(1 - rule.second ** step.astype("float64"))
    if rule.name in ("adam", "adamax"):
        rate /= 1 - rule.first ** step.astype("float64")
    return rate


def _dense(rows: Array, ids: Array, like: Array) -> Array:
    """Zeros, with `rows` at their ids. Those are distinct, and any out of range is skipped."""
    spare = len(like) + jnp.arange(ids.size)  # past the end, and distinct too
    places = jnp.where((ids.ravel() < 0) | (ids.ravel() >= len(like)), spare, ids.ravel())
    return jnp.zeros_like(like).at[places].set(rows, mode="drop", unique_indices=True)


@lowers("optimizer_update")
def _optimizer_update(
    calls: Array, *inputs: Array, setting: Any, by_rows: tuple[int, ...]
) -> list[Array]:
    rule, width = setting.rule, 1 + setting.slots
    rate, *gradients = inputs[len(setting.decays) * width :]
    count, rate, remaining = calls.reshape(()) + 1, rate.reshape(()), iter(gradients)
    corrected = _corrected_rate(rule, rate, count // setting.period).astype(inputs[0].dtype)
    terms = _Terms(corrected, rule.first, rule.second, rule.epsilon, bool(rule.variant))
    results = [calls + setting.advances]
    for index, decays in enumerate(setting.decays):
        weight, *slots = old = inputs[index * width : (index + 1) * width]
        g = next(remaining)
        g = _dense(g, next(remaining), weight) if index in by_rows else g
        if decays and setting.weight_decay:
            weight -= weight * (rate * setting.weight_decay).astype(weight.dtype)
        change, slots = _CHANGES[rule.name](terms, g, slots)
        if index in by_rows and rule.name == "adagrad":  # an unseen row may be 0 / 0
            change = jnp.where(g == 0, 0, change)
        new = [weight - change, *slots]
        if setting.period > 1:
            new = [jnp.where(count % setting.period == 0, *pair) for pair in zip(new, old)]
        results += new
    return results
