"""Several callbacks behind the hooks of one."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from layerkit.callbacks.callback import Callback, Logs, Mode
from layerkit.callbacks.foreign_callback import ForeignCallback
from layerkit.callbacks.history import History
from layerkit.callbacks.progbar_logger import ProgbarLogger
from layerkit.core.tree import flatten

C = TypeVar("C", bound=Callback)


def _relayed(hook: str, numbered: bool = False) -> Callable[..., None]:
    """A method that passes a hook on. All callbacks get the same logs, and may add to them."""

    def relay(self: "CallbackList", logs: Logs = None) -> None:
        logs = {} if logs is None else logs
        for callback in self.callbacks:
            getattr(callback, hook)(logs)

    def relay_numbered(self: "CallbackList", number: int, logs: Logs = None) -> None:
        logs = {} if logs is None else logs
        for callback in self.callbacks:
            getattr(callback, hook)(number, logs)

    method = relay_numbered if numbered else relay
    method.__name__, method.__doc__ = hook, getattr(Callback, hook).__doc__
    return method


class CallbackList(Callback):
    """Calls each of its callbacks in turn. A training loop of your own can use one too.

    Args:
        callbacks: A callback, or a list of them. Any object with all of Callback's hooks will do.
        add_history: Whether to add a History if there is none.
        add_progbar: Whether to add a ProgbarLogger if there is none.
        model: Passed to each callback's `set_model`.
        **params: Passed to each callback's `set_params`, as a dict.
    """

    _lk_untracked = frozenset({"_lk_history", "_lk_bar"})

    def __init__(
        self,
        callbacks: Any = None,
        add_history: bool = False,
        add_progbar: bool = False,
        model: Any = None,
        **params: Any,
    ) -> None:
        self.callbacks: list[Callback] = []
        for callback in [] if callbacks is None else flatten(callbacks):
            if not isinstance(callback, Callback):
                callback = ForeignCallback(callback)
            self.callbacks += callback.callbacks if type(callback) is CallbackList else [callback]
        self._lk_history = (find_or_add if add_history else find_callback)(self, History)
        self._lk_bar = (find_or_add if add_progbar else find_callback)(self, ProgbarLogger)
        if model is not None:
            self.set_model(model)
        if params:
            self.set_params(params)

    def append(self, callback: Callback) -> None:
        """Adds a callback at the end.

        Args:
            callback: The callback. Its `set_model` and `set_params` are not called here.
        """
        is_ours = isinstance(callback, Callback)
        self.callbacks.append(callback if is_ours else ForeignCallback(callback))

    def set_model(self, model: Any) -> None:
        self.model = model
        if self._lk_history is not None:
            model.history = self._lk_history
        for callback in self.callbacks:
            callback.set_model(model)

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params
        for callback in self.callbacks:
            callback.set_params(params)

    on_train_begin = _relayed("on_train_begin")
    on_train_end = _relayed("on_train_end")
    on_test_begin = _relayed("on_test_begin")
    on_test_end = _relayed("on_test_end")
    on_predict_begin = _relayed("on_predict_begin")
    on_predict_end = _relayed("on_predict_end")
    on_epoch_begin = _relayed("on_epoch_begin", numbered=True)
    on_epoch_end = _relayed("on_epoch_end", numbered=True)
    on_train_batch_begin = on_batch_begin = _relayed("on_train_batch_begin", numbered=True)
    on_train_batch_end = on_batch_end = _relayed("on_train_batch_end", numbered=True)
    on_test_batch_begin = _relayed("on_test_batch_begin", numbered=True)
    on_test_batch_end = _relayed("on_test_batch_end", numbered=True)
    on_predict_batch_begin = _relayed("on_predict_batch_begin", numbered=True)
    on_predict_batch_end = _relayed("on_predict_batch_end", numbered=True)

    def _lk_needs_batches(self, mode: Mode) -> bool:
        return any(callback._lk_needs_batches(mode) for callback in self.callbacks)

    def _lk_resume(self) -> None:
        for callback in sorted(self.callbacks, key=lambda callback: not callback._lk_comes_last):
            callback._lk_resume()

    @contextlib.contextmanager
    def _lk_repeating_hook(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for callback in self.callbacks:
                stack.enter_context(callback._lk_repeating_hook())
            yield

    def _lk_after_batch(self) -> None:
        for callback in self.callbacks:
            callback._lk_after_batch()

    def _lk_after_epoch(self) -> None:
        for callback in sorted(self.callbacks, key=lambda callback: callback._lk_comes_last):
            callback._lk_after_epoch()

    def _lk_after_last_epoch(self) -> None:
        for callback in self.callbacks:
            callback._lk_after_last_epoch()

    def _lk_broken_off(self) -> None:
        for callback in self.callbacks:
            callback._lk_broken_off()


def find_callback(hooks: CallbackList, kind: type[C]) -> C | None:
    return next((callback for callback in hooks.callbacks if isinstance(callback, kind)), None)


def find_or_add(hooks: CallbackList, kind: type[C]) -> C:
    if (found := find_callback(hooks, kind)) is None:
        hooks.callbacks.append(found := kind())
    return found
