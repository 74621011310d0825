"""A callback made of functions."""

from collections.abc import Callable
from typing import Any

from layerkit.callbacks.callback import Callback
from layerkit.core.errors import ArgumentError


class LambdaCallback(Callback):
    """A callback made of functions, each with the name and the arguments of a hook.

    Args:
        on_epoch_begin: Called with `(epoch, logs)` before each epoch.
        on_epoch_end: Called with `(epoch, logs)` after each epoch.
        on_train_begin: Called with `(logs)` as `fit` starts.
        on_train_end: Called with `(logs)` as `fit` ends.
        on_train_batch_begin: Called with `(batch, logs)` before each training step.
        on_train_batch_end: Called with `(batch, logs)` after each training step.
        **other_hooks: Any of Callback's other hooks, such as `on_test_end`.
    """

    def __init__(
        self,
        on_epoch_begin: Callable[..., Any] | None = None,
        on_epoch_end: Callable[..., Any] | None = None,
        on_train_begin: Callable[..., Any] | None = None,
        on_train_end: Callable[..., Any] | None = None,
        on_train_batch_begin: Callable[..., Any] | None = None,
        on_train_batch_end: Callable[..., Any] | None = None,
        **other_hooks: Callable[..., Any] | None,
    ) -> None:
        hooks = {
            "on_epoch_begin": on_epoch_begin,
            "on_epoch_end": on_epoch_end,
            "on_train_begin": on_train_begin,
            "on_train_end": on_train_end,
            "on_train_batch_begin": on_train_batch_begin,
            "on_train_batch_end": on_train_batch_end,
            **other_hooks,
        }
        known = [name for name in vars(Callback) if name.startswith("on_")]
        for name, function in hooks.items():
            if name.startswith("on_") and name not in known:
                raise ArgumentError(f"there is no hook {name!r}. These exist: {', '.join(known)}")
            if function is None:
                continue
            if not callable(function):
                raise ArgumentError(f"{name} must be a function, got {function!r:.60}")
            setattr(self, name, function)
