"""Logits that are taken for probabilities, and the reverse."""

import threading
from typing import Protocol

from layerkit.core.context import context
from layerkit.core.errors import warn
from layerkit.core.pickling import is_built_in
from layerkit.core.tensor import Tensor
from layerkit.losses.checks import require_probabilities


class WarnsOnce(Protocol):
    """A loss or a metric."""

    name: str
    _lk_has_warned: bool


class _Current(threading.local):
    owner: WarnsOnce | None = None  # the outermost whose function is running


current = _Current()


def has_warned(owner: WarnsOnce | None) -> bool:
    return owner is not None and owner._lk_has_warned


def in_users_function() -> bool:
    """Whether a loss or a metric of the user's own is running."""
    owner = current.owner
    return owner is not None and not (
        is_built_in(type(owner)) and is_built_in(getattr(owner, "fn", owner))
    )


def is_activated(y_pred: Tensor) -> bool:
    """Whether the outputs come straight from a softmax or a sigmoid."""
    return y_pred._notes is not None and "logits" in y_pred._notes


def check_from_logits(
    y_pred: Tensor, from_logits: bool, owner: WarnsOnce | None = None, rescaled: bool = False
) -> None:
    """Refuses logits in place of probabilities. The reverse is harmless, and gets advice."""
    if is_activated(y_pred) != bool(from_logits):
        return
    if not from_logits:
        require_probabilities(y_pred, rescaled)
        return
    owner = current.owner if owner is None else owner
    if has_warned(owner) or context.symbolic or type(y_pred) is not Tensor:
        return
    warn(
        f"{'this loss' if owner is None else owner.name} has from_logits=True, but the outputs "
        "have been through a softmax or a sigmoid. Remove that activation, or pass "
        "from_logits=False."
    )
    if owner is not None:
        owner._lk_has_warned = True
