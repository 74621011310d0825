"""Checking, building and calling any cell, a user's own included."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.foreign import refuse_foreign
from layerkit.core.tree import flatten, is_nest, map_nest
from layerkit.layers.base.layer import Layer


def checked_cell(cell: Any) -> Any:
    refuse_foreign(cell, "a cell")
    for name in ("call", "state_size"):
        if getattr(cell, name, None) is None:
            raise ArgumentError(
                f"a cell needs a `call(inputs, states)` method and a `state_size`, but {cell!r} "
                f"has no `{name}`"
            )
    return cell


def build_cell(cell: Any, input_shape: Any) -> None:
    if isinstance(cell, Layer) and not cell.built:
        cell.build(input_shape)


def batch_size_from(batch_size: Any, inputs: Any) -> Any:
    """Keras 2's `get_initial_state` took the inputs, where Keras 3's takes their batch size."""
    given = flatten(inputs if batch_size is None else batch_size)[0]
    return ops.shape(given)[0] if getattr(given, "ndim", 0) > 1 else given


def initial_state_of(cell: Any, batch_size: Any, dtype: str) -> list[Any]:
    if hasattr(cell, "get_initial_state"):
        return as_states(cell.get_initial_state(batch_size=batch_size))
    return map_nest(lambda size: ops.zeros((batch_size, size), dtype), as_states(cell.state_size))


def as_states(states: Any) -> list[Any]:
    return list(states) if isinstance(states, list | tuple) else [states]


def call_cell(cell: Any, inputs: Any, states: list[Any], **kwargs: Any) -> tuple[Any, list[Any]]:
    result = (cell if callable(cell) else cell.call)(inputs, states, **kwargs)
    if not (is_nest(result) and len(result) == 2):
        raise ArgumentError(f"a cell must return (output, new_states), got {result!r:.80}")
    return result[0], as_states(result[1])
