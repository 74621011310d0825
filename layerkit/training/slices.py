"""Predicts a large batch a slice at a time, if the model says that this changes no result."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.tree import flatten, map_nest
from layerkit.graph.devices import current_engine
from layerkit.graph.engines.native import NATIVE
from layerkit.graph.steps import CompiledStep
from layerkit.training.steps import BaseTrainer, is_overridden

_LEAST_VALUES = 2**18  # in a batch that is worth asking about


def slice_rows(model: BaseTrainer, arrays: Any, rows: int) -> int:
    """How many rows to run at once, of a batch of `rows` from a nest of arrays."""
    leaves = flatten(arrays)
    if not leaves or any(not isinstance(x, np.ndarray) or not x.ndim for x in leaves):
        return rows
    is_large = rows * sum(x[:1].size for x in leaves) >= _LEAST_VALUES
    if not is_large or current_engine() is not NATIVE or is_overridden(model.predict_step):
        return rows
    return model._lk_slice_rows(arrays, rows)


def predict_in_slices(
    model: BaseTrainer,
    step: CompiledStep,
    arrays: Any,
    rows: range,
    order: NDArray[np.int64] | None = None,
) -> Any:
    """The outputs as arrays. The range's step is the size of a slice."""
    results = [
        step.run_rows(model, arrays, order, first, min(rows.step, rows.stop - first), 1, 0.0, True)[
            1
        ]
        for first in rows
    ]
    return map_nest(lambda *pieces: np.concatenate(pieces), *results)
