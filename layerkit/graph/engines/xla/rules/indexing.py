"""Gathering, scattering and sorting. XLA would clamp a bad index, so each rule checks its own."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import Fault, earlier_fault, fault_where, lowers

Sizes = tuple[int, ...]


def _checked(indices: Array, length: int, wraps: bool) -> tuple[Array, Fault]:
    """The indices counted from the front, with 0 for any that is out of range."""
    if length > jnp.iinfo(indices.dtype).max:
        indices = indices.astype("int64")
    bad = (indices >= length) | (indices < -length * wraps)
    from_front = jnp.where(indices < 0, indices + length, indices) if wraps else indices
    return jnp.where(bad, 0, from_front), fault_where(bad, indices, length)


def _key(indices: Array, axis: int, along: bool) -> tuple[Any, ...]:
    if not along:
        return (*[slice(None)] * axis, indices)
    others = jnp.indices(indices.shape, indices.dtype, sparse=True)
    return (*others[:axis], indices, *others[axis + 1 :])


@lowers("check_indices")
def _check_indices(indices: Array, axis: int, length: int, wraps: bool) -> tuple[Array, Fault]:
    return _checked(indices.astype("int64"), length, wraps)


@lowers("require")
def _require(failed: Array, message: str) -> tuple[Array, Fault]:
    return _checked(failed.astype("int64"), 1, False)


@lowers("gather")
def _gather(x: Array, indices: Array, axis: int, along: bool, wraps: bool) -> tuple[Array, Fault]:
    indices, fault = _checked(indices, x.shape[axis], wraps)
    take = jnp.take_along_axis if along else jnp.take
    return take(x, indices, axis, mode="clip"), fault


@lowers("scatter_add")
def _scatter_add(
    updates: Array, indices: Array, axis: int, along: bool, wraps: bool, shape: Sizes
) -> tuple[Array, Fault]:
    indices, fault = _checked(indices, shape[axis], wraps)
    return jnp.zeros(shape, updates.dtype).at[_key(indices, axis, along)].add(updates), fault


@lowers("scatter")
def _scatter(
    updates: Array, indices: Array, base: Array, combine: str | None
) -> tuple[Array, Fault]:
    indices, fault = _checked(indices, len(base), wraps=False)
    if combine is None:  # XLA does not say which of a row's updates stays, so find the last
        order = jnp.arange(indices.size).reshape(indices.shape)
        is_last = jnp.full(len(base), -1).at[indices].max(order)[indices] == order
        return base.at[jnp.where(is_last, indices, len(base))].set(updates, mode="drop"), fault
    rows = base.astype("uint8" if base.dtype == "bool" else base.dtype).at[indices]
    method = {"maximum": "max", "minimum": "min"}.get(combine, combine)
    return getattr(rows, method)(updates).astype(base.dtype), fault


@lowers("sparse_product")
def _sparse_product(
    values: Array, rows: Array, columns: Array, x: Array, axis: int, height: int
) -> tuple[Array, Fault]:
    shape = (*x.shape[:axis], height, *x.shape[axis + 1 :])
    taken, in_columns = _gather(x, columns, axis, along=False, wraps=False)
    terms = taken * values.reshape(len(values), *[1] * (x.ndim - axis - 1))
    product, in_rows = _scatter_add(terms, rows, axis, along=False, wraps=False, shape=shape)
    return product, earlier_fault(in_rows, in_columns)


@lowers("first_places")
def _first_places(indices: Array) -> Array:
    ranks = lax.iota("int32", len(indices))
    ordered, places = lax.sort((indices, ranks), num_keys=1, is_stable=True)
    run_starts = lax.cummax(jnp.where(ordered == jnp.roll(ordered, 1), 0, ranks))
    return jnp.zeros_like(places).at[places].set(places[run_starts], unique_indices=True)


@lowers("order")
def _order(x: Array, kept: int, descending: bool) -> Array:
    return jnp.argsort(x, stable=True, descending=descending)[..., :kept].astype("int32")


@lowers("bisect")
def _bisect(ordered: Array, values: Array, right: bool) -> Array:
    search = functools.partial(jnp.searchsorted, side="right" if right else "left")
    for _ in ordered.shape[:-1]:
        search = jax.vmap(search)
    return search(ordered, values).astype("int32")
