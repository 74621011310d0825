"""Reductions, running sums and softmax. Most work on the axes from `first` up to `last`."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import RULES, lowers


def _reduce(
    function: Callable[..., Array], x: Array, first: int, last: int, keepdims: bool
) -> Array:
    return function(x, tuple(range(first, last)), keepdims=keepdims).astype(x.dtype)


def _search(
    function: Callable[..., Array], x: Array, first: int, last: int, keepdims: bool
) -> Array:
    return function(x, first, keepdims=keepdims).astype("int32")


RULES.update(
    sum=functools.partial(_reduce, functools.partial(jnp.sum, promote_integers=False)),
    prod=functools.partial(_reduce, functools.partial(jnp.prod, promote_integers=False)),
    mean=functools.partial(_reduce, jnp.mean),
    max=functools.partial(_reduce, jnp.max),
    min=functools.partial(_reduce, jnp.min),
    argmax=functools.partial(_search, jnp.argmax),
    argmin=functools.partial(_search, jnp.argmin),
    cumsum=lambda x, axis, reverse: lax.cumsum(x, axis, reverse),
    softmax=lambda x, first, last: jax.nn.softmax(x, tuple(range(first, last))),
    log_softmax=lambda x, first, last: jax.nn.log_softmax(x, tuple(range(first, last))),
)


@lowers("softmax_gradient")
def _softmax_gradient(g: Array, y: Array, first: int, last: int) -> Array:
    return y * (g - jnp.sum(g * y, tuple(range(first, last)), keepdims=True))


@lowers("log_softmax_gradient")
def _log_softmax_gradient(g: Array, y: Array, first: int, last: int) -> Array:
    return g - jnp.exp(y) * jnp.sum(g, tuple(range(first, last)), keepdims=True)
