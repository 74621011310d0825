"""The forms of a batch: x, (x, y) or (x, y, sample_weight)."""

from typing import Any

from layerkit.core.errors import ArgumentError


def unpack_x_y_sample_weight(data: Any) -> tuple[Any, Any, Any]:
    """A batch as (x, y, sample_weight), with None for what it lacks.

    Args:
        data: `x`, `(x,)`, `(x, y)` or `(x, y, sample_weight)`.
    """
    if not isinstance(data, tuple | list):
        return data, None, None
    if not 1 <= len(data) <= 3:
        raise ArgumentError(
            f"a batch must be x, (x,), (x, y) or (x, y, sample_weight), got {len(data)} items. "
            "Group several inputs in a tuple or a dict, as in ((a, b), y)."
        )
    x, y, sample_weight = (*data, None, None)[:3]
    return x, y, sample_weight


def pack_x_y_sample_weight(x: Any, y: Any = None, sample_weight: Any = None) -> Any:
    """A batch in the form that `fit` takes: the inverse of `unpack_x_y_sample_weight`.

    Args:
        x: The inputs.
        y: The targets, or None.
        sample_weight: The weights, or None.
    """
    if sample_weight is not None:
        return x, y, sample_weight
    if y is not None:
        return x, y
    return (x,) if isinstance(x, tuple | list) else x
