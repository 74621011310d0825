"""The warnings for logits that are taken for probabilities, and the reverse."""

import threading
from typing import Protocol

from layerkit import ops
from layerkit.core.context import context, isolated
from layerkit.core.errors import warn
from layerkit.core.tensor import Tensor

_SLACK = 1e-3


class WarnsOnce(Protocol):
    """A loss or a metric."""

    name: str
    _lk_has_warned: bool


class _Current(threading.local):
    owner: WarnsOnce | None = None  # the one whose function is running


current = _Current()


def has_warned(owner: WarnsOnce | None) -> bool:
    return owner is not None and owner._lk_has_warned


def _outside_unit_range(values: Tensor) -> str | None:
    with isolated():  # a recording must not see that values were read
        low, high = float(ops.min(values)), float(ops.max(values))
    return f"{low:.3g} to {high:.3g}" if low < -_SLACK or high > 1 + _SLACK else None


def check_from_logits(y_pred: Tensor, from_logits: bool, owner: WarnsOnce | None = None) -> None:
    """Warns if the outputs are plainly not what `from_logits` says that they are."""
    activated = y_pred._notes is not None and "logits" in y_pred._notes
    if activated != bool(from_logits):
        return
    owner = current.owner if owner is None else owner
    if has_warned(owner) or context.symbolic or type(y_pred) is not Tensor:
        return
    name = "this loss" if owner is None else owner.name
    if from_logits:
        warn(
            f"{name} has from_logits=True, but the outputs have been through a softmax or a "
            "sigmoid. Remove that activation, or pass from_logits=False."
        )
    elif y_pred.size and (span := _outside_unit_range(y_pred)):
        warn(
            f"{name} expects probabilities, but the outputs run from {span}. If they are logits, "
            "pass from_logits=True, or end the model with a softmax or a sigmoid."
        )
    else:
        return
    if owner is not None:
        owner._lk_has_warned = True
