"""What a backup keeps of a user's own source of batches."""

from typing import Any

import numpy as np

_SCALARS = (bool, int, float, np.number, np.bool_)


def _is_order(value: Any) -> bool:
    """Whether it holds each of the numbers below its length once."""
    if type(value) is list and value and type(value[0]) is int:
        value = np.array(value) if set(map(type, value)) == {int} else None
    if type(value) is not np.ndarray or value.ndim != 1 or value.dtype.kind != "i":
        return False
    if len(value) < 2 or value.min() != 0 or value.max() != len(value) - 1:
        return False
    return bool(np.bincount(value).all())


class SourceState:
    """The source's own `get_checkpoint_state`, if it has one.

    Otherwise it is the attributes that say where the source is: orders of rows, and numbers that
    have changed since `fit` began. Its data and its settings stay as the program gives them.
    """

    def __init__(self, source: Any) -> None:
        self._source = source
        self.is_whole = all(hasattr(source, f"{verb}_checkpoint_state") for verb in ("get", "set"))
        self._first = {name: x for name, x in self._attributes().items() if isinstance(x, _SCALARS)}

    def _attributes(self) -> dict[str, Any]:
        return getattr(self._source, "__dict__", {})

    def get(self) -> Any:
        if self.is_whole:
            return self._source.get_checkpoint_state()
        state = {}
        for name, value in self._attributes().items():
            if isinstance(value, _SCALARS) and value != self._first.get(name):
                state[name] = value
            elif _is_order(value):
                state[name] = value.copy()
        return state

    def set(self, state: Any) -> None:
        if self.is_whole:
            self._source.set_checkpoint_state(state)
            return
        attributes = self._attributes()
        for name, saved in state.items():
            live = attributes.get(name)
            if isinstance(saved, _SCALARS):
                attributes[name] = saved
            elif live is None or (_is_order(live) and len(live) == len(saved)):
                attributes[name] = saved.copy()
