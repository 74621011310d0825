"""Finds the op that first makes a NaN."""

from typing import Any

import numpy as np

from layerkit.core.context import Context, add_observer, context, isolated, remove_observer
from layerkit.core.errors import NumericsError, user_line
from layerkit.core.plan import as_tuple
from layerkit.graph.sites import LayerTracker


def _holds(test: Any, tensors: Any) -> bool:
    with isolated():
        return any(x._spec.is_float and test(x._view()).any() for x in tensors)


class _NanFinder(LayerTracker):
    def observe(
        self, op: Any, inputs: tuple[Any, ...], attributes: tuple[Any, ...], result: Any
    ) -> None:
        layer = self.layer_of(result)
        if context.symbolic or not _holds(
            np.isnan, as_tuple(result) + (inputs if op.writes else ())
        ):
            return
        if not op.writes and _holds(np.isnan, inputs):
            cause = "was given a NaN, which no op made: look at the data and the weights"
        else:
            cause = "made a NaN" + (" from an infinite input" if _holds(np.isinf, inputs) else "")
        stage = "the gradient of " if self._differentiating else ""
        where = f" in {stage}layer {layer!r}" if layer else ""
        error = NumericsError(f"{op.name}{where} {cause} (at {user_line()})")
        vars(error)["layer_path"] = layer  # it has been named
        raise error


_finder = _NanFinder()


def check_numerics(enabled: bool = True) -> None:
    """Makes the first op that gives a NaN raise, with its layer. All code then runs eagerly.

    It holds for this thread and for those started afterwards.

    Args:
        enabled: False turns it off again.
    """
    remove_observer(_finder)
    Context.observers = (_finder,) if enabled else ()
    if enabled:
        add_observer(_finder)
