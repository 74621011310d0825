"""A callback whose class does not derive from layerkit's."""

from collections.abc import Callable
from typing import Any

from layerkit.callbacks.callback import Callback, Mode
from layerkit.core.errors import ArgumentError

_OLD_NAMES = ("on_batch_begin", "on_batch_end")
_HOOKS = [name for name in vars(Callback) if name.startswith("on_") and name not in _OLD_NAMES]


class ForeignCallback(Callback):
    """Passes every hook on to an object that has them all, as other libraries' callbacks do."""

    def __init__(self, wrapped: Any) -> None:
        needed = ("set_model", "set_params", *_HOOKS)
        lacking = [name for name in needed if not callable(getattr(wrapped, name, None))]
        if isinstance(wrapped, type) or lacking:
            fault = "Call the class." if isinstance(wrapped, type) else f"It has no {lacking[0]}."
            raise ArgumentError(
                "expected instances of layerkit.callbacks.Callback, or objects with all of its "
                f"hooks, got {wrapped!r:.80}. {fault}"
            )
        self.wrapped = wrapped

    def set_model(self, model: Any) -> None:
        self.model = model
        self.wrapped.set_model(model)

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params
        self.wrapped.set_params(params)

    def _lk_needs_batches(self, mode: Mode) -> bool:
        return True


def _passed_on(hook: str) -> Callable[..., None]:
    def relay(self: ForeignCallback, *arguments: Any) -> None:
        getattr(self.wrapped, hook)(*arguments)

    return relay


for _hook in _HOOKS:
    setattr(ForeignCallback, _hook, _passed_on(_hook))
