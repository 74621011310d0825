"""Batch and layer normalization."""

import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import lowers


def _leading(x: Array) -> tuple[int, ...]:
    return tuple(range(x.ndim - 1))


@lowers("batch_norm_inference")
def _batch_norm_inference(
    x: Array, gamma: Array, beta: Array, mean: Array, variance: Array, epsilon: float
) -> Array:
    return (x - mean) * (gamma * lax.rsqrt(variance + epsilon)) + beta


@lowers("batch_norm")
def _batch_norm(x: Array, gamma: Array, beta: Array, epsilon: float) -> tuple[Array, ...]:
    rows = max(x.size // x.shape[-1], 1)
    mean = jnp.sum(x, _leading(x)) / rows
    variance = jnp.sum(jnp.square(x - mean), _leading(x)) / rows
    return _batch_norm_inference(x, gamma, beta, mean, variance, epsilon), mean, variance


@lowers("batch_norm_gradient")
def _batch_norm_gradient(
    g: Array, x: Array, gamma: Array, mean: Array, variance: Array, epsilon: float
) -> tuple[Array, ...]:
    rows, scale = max(x.size // x.shape[-1], 1), lax.rsqrt(variance + epsilon)
    normal = (x - mean) * scale
    by_gamma, by_beta = jnp.sum(g * normal, _leading(x)), jnp.sum(g, _leading(x))
    return gamma * scale * (g - by_beta / rows - normal * (by_gamma / rows)), by_gamma, by_beta


@lowers("blend_moments")
def _blend_moments(*moments: Array, momentum: float) -> list[Array]:
    return [old * momentum + new * (1 - momentum) for old, new in zip(moments[:2], moments[2:])]


def _row_mean(x: Array) -> Array:
    return jnp.mean(x, -1, keepdims=True)


@lowers("layer_norm")
def _layer_norm(
    x: Array, gamma: Array, beta: Array, epsilon: float, centres: bool
) -> tuple[Array, Array]:
    mean = _row_mean(x) if centres and x.size else jnp.zeros((*x.shape[:-1], 1), x.dtype)
    scale = lax.rsqrt(_row_mean(jnp.square(x - mean)) + epsilon)
    return (x - mean) * scale * gamma + beta, jnp.concatenate([mean, scale], -1)


@lowers("layer_norm_gradient")
def _layer_norm_gradient(
    g: Array, x: Array, gamma: Array, statistics: Array, centres: bool
) -> tuple[Array, ...]:
    mean, scale = jnp.split(statistics, 2, -1)
    normal, weighted = (x - mean) * scale, g * gamma
    centred = weighted - _row_mean(weighted) if centres else weighted
    by_x = scale * (centred - normal * _row_mean(weighted * normal))
    return by_x, jnp.sum(g * normal, _leading(x)), jnp.sum(g, _leading(x))
