"""The one way from a model to `tf.distribute`, which is built on top of models."""

from collections.abc import Callable
from typing import Any

_find: Callable[[], Any] | None = None


def provide_strategy(find: Callable[[], Any]) -> None:
    """`layerkit.tf` calls it as it is imported."""
    global _find
    _find = find


def current_strategy() -> Any:
    return None if _find is None else _find()
