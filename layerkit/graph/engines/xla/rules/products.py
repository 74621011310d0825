"""Matrix products and attention."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from layerkit.graph.engines.xla.rule import FULL_PRECISION, lowers
from layerkit.graph.engines.xla.rules.elementwise import relu_gradient, with_bias_and_activation

_HIDDEN = -1e30  # finite, so that a query that sees nothing has even weights and no NaN


@lowers("matmul")
def matmul(
    a: Array,
    b: Array,
    bias: Array | None = None,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    activation: str | None = None,
) -> Array:
    a, b = a.mT if transpose_a else a, b.mT if transpose_b else b
    return with_bias_and_activation(jnp.matmul(a, b, precision=FULL_PRECISION), bias, activation)


@lowers("matmul_relu_gradient")
def _matmul_relu_gradient(a: Array, b: Array, gate: Array, **transposes: Any) -> Array:
    return relu_gradient(matmul(a, b, **transposes), gate)


@lowers("attention")
def _attention(
    query: Array,
    key: Array,
    value: Array,
    *rest: Array,
    scale: float,
    causal: bool,
    spreads: bool,
    has_mask: bool,
) -> Array:
    key, value = (jnp.repeat(x, query.shape[2] // x.shape[2], 2) for x in (key, value))
    scores = jnp.einsum("bqhd,bkhd->bhqk", query * scale, key, precision=FULL_PRECISION)
    mask = rest[0] if has_mask else None
    if causal:
        earlier = jnp.tri(query.shape[1], key.shape[1], dtype="bool")
        mask = earlier if mask is None else mask & earlier
    weights = jax.nn.softmax(scores if mask is None else jnp.where(mask, scores, _HIDDEN))
    if mask is not None and not spreads:
        weights = jnp.where(mask, weights, 0)
    for dropout in rest[has_mask:]:
        weights *= dropout
    return jnp.einsum("bhqk,bkhd->bqhd", weights, value, precision=FULL_PRECISION)


@lowers("attention_gradient")
def _attention_gradient(*inputs: Array, **attributes: Any) -> tuple[Array, ...]:
    # XLA merges this forward pass with the one that the graph already has.
    _, pull_back = jax.vjp(lambda *x: _attention(*x, *inputs[3:-1], **attributes), *inputs[:3])
    return pull_back(inputs[-1])
