"""A snapshot of the Python state that a recording depends on."""

import functools
import itertools
import weakref
from collections.abc import Callable, Container, Mapping
from typing import Any

from numpy.typing import NDArray

from layerkit.core.trackable import Clock, Contents, Reachable, Trackable, remembered
from layerkit.graph.repeatable.lists import SCALARS

MISSING = object()
Held = Callable[[], Any]  # gives a value of the snapshot


def _same(old: Any, new: Any) -> bool:
    """Numbers and strings by value, and the rest by identity."""
    if old is new:
        return True
    if (kind := type(old)) is not type(new):
        return False
    if kind is tuple:
        return len(old) == len(new) and all(map(_same, old, new))
    is_number = kind in SCALARS or (kind.__module__ == "numpy" and kind.__hash__ is not None)
    return is_number and bool(old == new) and (bool(old) or repr(old) == repr(new))  # -0.0


def _items(container: Any) -> tuple[Any, ...]:
    return (*container, *dict.values(container)) if isinstance(container, dict) else (*container,)


def _content(array: NDArray[Any]) -> tuple[Any, ...]:
    return array.shape, array.dtype, array.tobytes()


def _tracked(owner: Trackable, names: Container[str] | None) -> dict[str, Any]:
    untracked = owner._lk_untracked
    return {
        name: value
        for name, value in vars(owner).items()
        if name not in untracked and (names is None or name in names or name.startswith("_lk_"))
    }


class _Answers:
    """What was worked out from a walk over an object, such as its trainable weights."""

    def __init__(self, root: Held) -> None:
        self.root = root
        self.by_question: dict[Callable[[Any], Any], Any] = {}
        self._walk: Reachable | None = None

    def hold(self) -> bool:
        root = self.root()
        if self._walk is None or not self._walk.holds_for(root):
            for question, answer in self.by_question.items():
                pair = answer, remembered(root, question)
                if not _same(*[tuple(x) if type(x) is list else x for x in pair]):
                    return False
            self._walk = root._lk_cache
        return True


class Guard:
    """Says when something that it watches is not what it was. What is changed back still passes.

    It holds objects weakly where it can, so that no model lives longer for having been compiled.
    """

    def __init__(self) -> None:
        self._time = Clock.now
        self._dead: list[Any] = []
        self._values: list[tuple[Held, Held, str]] = []
        self._owners: list[tuple[Held, dict[str, Any], Container[str] | None]] = []
        self._containers: list[tuple[Any, tuple[Any, ...], str]] = []
        self._contents: Contents | None = None
        self._arrays: list[tuple[NDArray[Any], tuple[Any, ...], str]] = []
        self._answers: dict[int, _Answers] = {}

    def hold(self, value: Any) -> Held:
        if type(value).__weakrefoffset__:
            return weakref.ref(value, self._dead.append)
        return itertools.repeat(value).__next__

    def watch(self, read: Held, label: str) -> None:
        self._values.append((read, self.hold(read()), label))

    def watch_item(self, mapping: Mapping[str, Any], key: str, label: str) -> None:
        self.watch(functools.partial(mapping.get, key, MISSING), label)

    def watch_owner(self, owner: Trackable, names: Container[str] | None) -> None:
        """Watches these attributes or all, present or not, for free until one is set."""
        held = {
            name: self.hold(value) if type(value).__weakrefoffset__ else (value,)
            for name, value in _tracked(owner, names).items()
        }
        self._owners.append((self.hold(owner), held, names))

    def watch_container(self, container: Any, label: str) -> None:
        self._containers.append((container, _items(container), label))

    def watch_array(self, array: NDArray[Any], label: str) -> None:
        self._arrays.append((array, _content(array), label))

    def watch_answer(self, root: Trackable, question: Callable[[Any], Any]) -> None:
        answers = self._answers.setdefault(id(root), _Answers(self.hold(root)))
        answers.by_question[question] = remembered(root, question)

    def change(self) -> str | None:
        """Words for something that differs, or None if nothing does."""
        for read, held, label in self._values:
            if (value := read()) is not held() and not _same(held(), value):
                return label
        if self._time != Clock.now and (attribute := self._changed_attribute()):
            return attribute
        if self._dead:
            return "an object that it uses"
        if self._containers and not (self._contents and self._contents.unchanged()):
            for container, items, label in self._containers:
                if not _same(items, _items(container)):
                    return label
            self._contents = Contents(container for container, _, _ in self._containers)
        for array, content, label in self._arrays:
            if _content(array) != content:
                return label
        for answers in self._answers.values():
            if not answers.hold():
                return f"the set of weights, layers or metrics of a {type(answers.root()).__name__}"
        return None

    def _changed_attribute(self) -> str | None:
        now = Clock.now
        for reference, held, names in self._owners:
            if (owner := reference()) is None or owner._lk_changed_at <= self._time:
                continue
            after = _tracked(owner, names)
            before = {name: x[0] if type(x) is tuple else x() for name, x in held.items()}
            for name in {**before, **after}:
                if not _same(before.get(name, MISSING), after.get(name, MISSING)):
                    return attribute_label(type(owner).__name__, name)
        self._time = now
        return None


def attribute_label(holder: str, name: str) -> str:
    return f"`{holder}.{name.removeprefix('_lk_')}`"
