"""Causal attention over a cache of keys and values, which it extends in place."""

import math
from typing import Any

from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable


def _rule(*inputs: Spec, scale: float, window: int) -> Spec:
    keys, _, query, _, _, starts = inputs
    if not keys.ndim == query.ndim == 4:
        raise ShapeError(f"expected cached keys and a query of rank 4, got {keys} and {query}")
    (batch, key_heads, size, capacity), (_, steps, heads, _) = keys.shape, query.shape
    new = (batch, steps, key_heads, size)
    shapes = [(batch, key_heads, capacity, size), (batch, steps, heads, size), new, new, (batch,)]
    fits = all(shapes_agree(x.shape, shape) for x, shape in zip(inputs[1:], shapes))
    if not (fits and key_heads and heads % key_heads == 0 and steps <= capacity and window >= 0):
        raise ShapeError(f"expected new steps that fit the cache, got {inputs}")
    if starts.dtype != "int32" or any(x.dtype != query.dtype for x in inputs[:-1]):
        raise DTypeError(f"expected floats of one dtype and int32 positions, got {inputs}")
    return query


def _kernel(output: Spec, keys: Spec, *_: Spec, **attributes: Any) -> Kernel:
    sizes = dict(zip(("batch", "steps", "heads", "size"), output.shape))
    sizes.update(key_heads=keys.shape[1], capacity=keys.shape[3])
    return Kernel("cached_attention", output.dtype, **sizes, **attributes)


# It cannot fail, so that a program need not copy the cache in order to roll it back.
CACHED_ATTENTION = Op(
    "cached_attention",
    attributes=["scale", "window"],
    rule=_rule,
    kernel=_kernel,
    writes=True,
    flops=lambda output, keys, *_, **__: int(2 * math.prod(output.shape) * keys.shape[3]),
)


def cached_attention(
    cache: tuple[Variable, Variable],
    query: Tensor,
    key: Tensor,
    value: Tensor,
    starts: Tensor,
    scale: float,
    window: int | None = None,
) -> Tensor:
    """Writes the new keys and values to the cache, and attends to all up to each query's place.

    Args:
        cache: Keys as (batch, key heads, size, capacity), and values with the last two swapped.
        query: (batch, steps, heads, size).
        key: (batch, steps, key heads, size).
        value: Like `key`.
        starts: Each sample's first new position. One past `capacity - steps` counts as that.
        scale: What the scores are multiplied by.
        window: How many positions a query sees, its own included. All by default.
    """
    return apply(CACHED_ATTENTION, (*cache, query, key, value, starts), (scale, window or 0))
