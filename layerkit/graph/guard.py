"""Notices when the objects that a recording used are not what they were."""

import weakref
from collections.abc import Iterable
from typing import Any

from layerkit.core.trackable import Clock, Contents, Trackable, walk

_SIMPLE = (bool, int, float, str)
_MISSING = object()


def _attributes(owner: Trackable) -> dict[str, Any]:
    return {name: value for name, value in vars(owner).items() if name not in owner._lk_untracked}


def _same(old: Any, new: Any) -> bool:
    if type(old) is tuple and type(new) is tuple:
        return len(old) == len(new) and all(map(_same, old, new))
    return old is new or (type(old) is type(new) and type(old) in _SIMPLE and old == new)


class Guard:
    """The attributes of some Trackables at one moment. One that is changed back still passes."""

    def __init__(self, owners: Iterable[Trackable]) -> None:
        self._time = Clock.now
        self._snapshots = []
        containers: list[Any] = []
        for owner in owners:
            self._snapshots.append((weakref.ref(owner), _attributes(owner)))
            containers += (
                node for node, _, _ in walk(owner, lambda x: not isinstance(x, Trackable))
            )
        self._contents = Contents(containers)

    def change(self) -> str | None:
        """Words for something that differs, or None if nothing does."""
        now = Clock.now
        if now != self._time:
            for reference, before in self._snapshots:
                owner = reference()
                if owner is None or owner._lk_changed_at <= self._time:
                    continue
                after = _attributes(owner)
                for name in before.keys() | after.keys():
                    if not _same(before.get(name, _MISSING), after.get(name, _MISSING)):
                        return f"the attribute `{name}` of a {type(owner).__name__}"
            self._time = now
        return None if self._contents.unchanged() else "a list or dict that a layer holds"
