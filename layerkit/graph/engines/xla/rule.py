"""What a lowering rule is, and the table of them.

A rule is its op in jax: `rule(*arrays, **attributes)` gives an array, or a sequence of them. An op
that writes variables is given their values first, and gives their new values first. An op that can
fail gives `(results, fault)`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
from jax import Array, lax

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)

# By the op's name.
RULES: dict[str, Rule] = {}

# XLA's default would round a product's operands to 10 bits on a GPU, and to 7 on a TPU.
FULL_PRECISION = lax.Precision.HIGHEST


def lowers(name: str) -> Callable[[R], R]:
    def register(rule: R) -> R:
        RULES[name] = rule
        return rule

    return register


class Fault(NamedTuple):
    """What the C kernel would report: scalars that say if it failed, on what, and the limit."""

    failed: Array
    value: Array
    limit: Array


def fault_where(bad: Array, values: Array, limit: int) -> Fault:
    """The fault for the first of `values` that is `bad`."""
    if not bad.size:
        return Fault(jnp.bool_(False), jnp.int64(0), jnp.int64(limit))
    first = jnp.min(jnp.where(bad.ravel(), jnp.arange(bad.size), bad.size))
    value = jnp.take(values.ravel(), first, mode="clip")
    return Fault(first < bad.size, value.astype("int64"), jnp.int64(limit))


def earlier_fault(first: Fault, second: Fault) -> Fault:
    return Fault(*[jnp.where(first.failed, a, b) for a, b in zip(first, second)])
