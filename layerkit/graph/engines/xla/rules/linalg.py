"""Factorisations of stacks of float64 matrices."""

import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import RULES, Fault, fault_where, lowers

RULES["lu"] = lax.linalg.lu


@lowers("substitute")
def _substitute(a: Array, b: Array, lower: bool, unit: bool) -> Array:
    return lax.linalg.triangular_solve(a, b, left_side=True, lower=lower, unit_diagonal=unit)


@lowers("cholesky")
def _cholesky(x: Array) -> tuple[Array, Fault]:
    factor, size = lax.linalg.cholesky(x, symmetrize_input=False), x.shape[-1]
    return jnp.tril(factor), lax.cond(
        jnp.all(jnp.diagonal(factor, 0, -2, -1) > 0),
        lambda: fault_where(jnp.bool_(False), jnp.int64(0), size),
        lambda: _first_bad_pivot(x),
    )


def _first_bad_pivot(x: Array) -> Fault:
    """XLA says only that it failed, so elimination is done again to find the row."""

    def eliminate(rest: Array, row: Array) -> tuple[Array, Array]:
        column = rest[..., row]
        pivot = column[..., row]
        return rest - column[..., None] * (column / pivot[..., None])[..., None, :], pivot

    rows = jnp.arange(x.shape[-1])
    pivots = jnp.moveaxis(lax.scan(eliminate, x, rows)[1], 0, -1)
    fault = fault_where(~(pivots > 0), jnp.broadcast_to(rows, pivots.shape), len(rows))
    return fault._replace(failed=jnp.bool_(True))


@lowers("eig")
def _eig(x: Array) -> tuple[Array, ...]:
    """With the kernel's order of the values, and its choice of each vector's phase."""
    values, vectors = jnp.linalg.eig(x)
    order = jnp.argsort(values.real + 1e-6 * values.imag)
    values = jnp.take_along_axis(values, order, -1)
    vectors = jnp.take_along_axis(vectors, order[..., None, :], -1)
    largest = jnp.take_along_axis(vectors, jnp.argmax(abs(vectors), -2, keepdims=True), -2)
    return tuple(
        jnp.stack([z.real, z.imag], -1) for z in (values, vectors * abs(largest) / largest)
    )


@lowers("eigh")
def _eigh(x: Array) -> tuple[Array, Array]:
    values, columns = jnp.linalg.eigh(x)
    return values, columns.mT


@lowers("qr")
def _qr(x: Array, kept: int) -> tuple[Array, Array]:
    q, r = lax.linalg.qr(x, full_matrices=kept > x.shape[-1])
    return q[..., :kept], r[..., :kept, :]


@lowers("svd")
def _svd(x: Array, kept: int) -> tuple[Array, ...]:
    u, values, vh = jnp.linalg.svd(x, full_matrices=kept > x.shape[-1])
    return u[..., :kept], values, vh
