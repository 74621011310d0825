"""A layer is built under a lock, and a build that fails leaves it as it was."""

import contextlib
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from layerkit.core.trackable import mark_changed, walk
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.native import system

_FIELDS = ("added_weights", "build_shapes")


class _Before:
    """A layer as it was, with the contents of the lists and dicts that it holds."""

    def __init__(self, layer: BaseLayer) -> None:
        self.layer, self._attributes = layer, dict(vars(layer))
        self.was_waiting = layer._lk_restore is not None
        self._fields = [getattr(layer._lk_layer, name) for name in _FIELDS]
        nodes = walk(self._attributes, lambda node: isinstance(node, list | tuple | dict))
        self._contents = [
            (node, dict(node) if isinstance(node, dict) else list(node))
            for node, parent, _ in nodes
            if parent is not None and isinstance(node, list | dict)
        ]

    def put_back(self) -> None:
        for container, items in self._contents:
            container.clear()
            _refill(container, items)
        for name, value in zip(_FIELDS, self._fields):
            setattr(self.layer._lk_layer, name, value)
        attributes = vars(self.layer)
        attributes.update(self._attributes)
        for name in attributes.keys() - self._attributes.keys():
            del attributes[name]
        attributes.pop("_lk_cache", None)
        mark_changed(self.layer)


def _refill(container: Any, items: Any) -> None:
    if isinstance(container, dict):
        for key, item in items.items():
            container[key] = item
    else:
        container.extend(items)


class _Builds(threading.local):
    def __init__(self) -> None:
        self.open: set[int] = set()  # the ids of the layers that this thread is building
        self.done: list[_Before] = []  # those that were built within them


_builds = _Builds()
_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_table_lock = threading.Lock()


def _forget_locks() -> None:
    """The threads that held them are not in a forked child."""
    global _locks, _table_lock
    _locks, _table_lock = weakref.WeakValueDictionary(), threading.Lock()


system.at_fork(after_in_child=_forget_locks)


def lock_of(layer: BaseLayer) -> contextlib.AbstractContextManager[Any]:
    """It lasts while any thread has it. It is not on the layer, which must be copyable."""
    with _table_lock:
        lock: contextlib.AbstractContextManager[Any]
        lock = _locks.setdefault(id(layer), threading.RLock())
    return lock


def is_being_built(layer: BaseLayer) -> bool:
    return id(layer) in _builds.open


@contextlib.contextmanager
def transaction(layer: BaseLayer) -> Iterator[None]:
    """If the block fails, undoes it for the layer and for the sublayers that it built.

    A sublayer that has taken saved weights keeps them, since the file may be gone.
    """
    before, done, first = _Before(layer), _builds.done, len(_builds.done)
    try:
        _builds.open.add(id(layer))
        yield
        if not before.was_waiting:
            done.append(before)
    except BaseException:
        while len(done) > first:
            done.pop().put_back()
        before.put_back()
        raise
    finally:
        _builds.open.discard(id(layer))
        if before.was_waiting:
            del done[first:]
        if not _builds.open:
            done.clear()
