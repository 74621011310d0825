"""What in the data is likely to be behind an error or a loss that is not finite."""

import math
from typing import Any

import numpy as np

from layerkit.core.errors import DTypeError, LayerkitError, ShapeError, add_advice, add_context
from layerkit.core.functions import rules_for
from layerkit.core.tree import flatten
from layerkit.training.data_adapters.feeds import Feed

_MOST_VALUES_SEARCHED = 2**24


def explain(error: LayerkitError, feed: Feed) -> None:
    if isinstance(error, DTypeError) and feed.text_columns:
        add_context(error, f"the columns {feed.text_columns} hold text")
    if isinstance(error, ShapeError) and feed.is_unbatched():
        add_context(error, "with a Dataset on which batch() was not called")
        add_advice(error, "To give the model batches, pass dataset.batch(32).")


def non_finite_loss(logs: dict[str, Any]) -> float | None:
    loss = logs.get("loss")
    return loss if isinstance(loss, float) and not math.isfinite(loss) else None


def likely_cause(data: Any) -> str:
    """`data` is columns in the form of a batch, or None if they are not at hand."""
    if data is None:
        return "Look for NaN or infinite values in the data, or lower the learning rate."
    parts = data if isinstance(data, tuple) else (data,)
    for name, part in zip(("x", "y", "sample_weight"), parts):
        for column in flatten(part):
            if str(getattr(column, "dtype", "")).startswith("float"):
                if (row := _first_bad_row(column)) is not None:
                    return f"{name} holds NaN or infinite values, first in row {row}."
    return "The learning rate is probably too high, or the inputs need scaling."


def _first_bad_row(column: Any) -> int | None:
    if not hasattr(column, "__array__") or rules_for(column) is not None or not column.shape:
        return None
    head = np.asarray(column[: 1 + _MOST_VALUES_SEARCHED // max(math.prod(column.shape[1:]), 1)])
    finite = np.isfinite(head).all(axis=tuple(range(1, head.ndim)))
    return None if finite.all() else int(np.argmin(finite))
