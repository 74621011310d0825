"""The form in which objects are pickled and copied. docs/checkpoint-format.md specifies it.

A pickle names no module but `layerkit.saving`. It holds an object's own attributes, which for a
built-in class are its config and its weights, and beside them layerkit's state under fixed keys.
Each object is pickled by itself, so what two of them share is still shared afterwards.
"""

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from layerkit.core.errors import CheckpointError
from layerkit.core.loader import loader

T = TypeVar("T")

VERSION = 1
PREFIX = "_lk_"  # every name that layerkit keeps on an object that users may subclass starts so
STATE_KEY = "layerkit.state"  # which no attribute can be called


def is_built_in(item: object) -> bool:
    """Whether this class or function is layerkit's own."""
    return str(getattr(item, "__module__", "")).startswith("layerkit.")


def unpickle_object(version: int, kind: str | type, *arguments: Any) -> Any:
    """What a pickle calls to make one of layerkit's objects. Programs use `pickle.load` instead.

    Args:
        version: The version of the form that the pickle is in.
        kind: A class of the user's own, or the name of a built-in one, such as "layers.Dense".
        *arguments: What to call it with. With none, the object is left for `__setstate__` to fill.
    """
    if version > VERSION:
        raise CheckpointError(
            f"this pickle is in version {version} of layerkit's form, but this layerkit reads "
            f"only up to version {VERSION}. Upgrade layerkit."
        )
    found: Any = loader().find_definition(*kind.split(".")) if isinstance(kind, str) else kind
    return found(*arguments) if arguments else found.__new__(found)


unpickle_object.__module__ = "layerkit.saving"


def pickled_as(maker: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    """A result for `__reduce__`: the object is `maker(*arguments)`, wherever `maker` may move."""
    if not is_built_in(maker):
        return unpickle_object, (VERSION, maker, *arguments)
    name = f"{maker.__module__.split('.')[1]}.{maker.__name__.lstrip('_')}"
    return unpickle_object, (VERSION, name, *arguments)


def note_moved_names(module: str, *names: str) -> None:
    """For a module that has lost names which old pickles give. Only an unpickler finds them."""

    def find(name: str) -> Any:
        if name in names and loader().is_unpickler(sys._getframe(1)):
            return loader().moved_definition(module, name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    vars(sys.modules[module])["__getattr__"] = find


class Picklable:
    """An object that is pickled and copied in the saved form."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__setstate__" in vars(cls):
            cls.__setstate__ = _after_loading(cls.__setstate__)  # type: ignore[method-assign, assignment]

    def _lk_save(self) -> dict[str, Any]:
        """layerkit's state on this object. The keys are part of the format."""
        return {name.removeprefix(PREFIX): item for name, item in _reserved(vars(self)).items()}

    def _lk_load(self, state: dict[str, Any]) -> None:
        """Takes back what `_lk_save` gave. A subclass first removes the keys that it added."""
        vars(self).update({PREFIX + key: item for key, item in state.items()})

    def __getstate__(self) -> Any:
        return saved_form(vars(self), self._lk_save())

    def __setstate__(self, state: Any) -> None:
        vars(self).update(_load(self, state))

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.__getstate__()
        if isinstance(state, dict) and STATE_KEY not in state:  # from a subclass's own method
            state = saved_form(state, self._lk_save() if _reserved(state) else {})
        return (*pickled_as(type(self)), state)


def flatten_record(state: dict[str, Any], key: str, fields: Iterable[str]) -> dict[str, Any]:
    """For `_lk_save`: the state with these fields in place of the record under `key`."""
    record = state.pop(key)
    return state | {name: getattr(record, name) for name in fields}


def fill_record(record: T, state: dict[str, Any], fields: Iterable[str]) -> T:
    """For `_lk_load`: moves those of the fields that the state has into the record."""
    for name in state.keys() & fields:
        setattr(record, name, state.pop(name))
    return record


class _Attributes(dict[str, Any]):
    """What is left of a saved form once layerkit's state is loaded."""


def _reserved(attributes: dict[Any, Any]) -> dict[str, Any]:
    return {name: item for name, item in attributes.items() if str(name).startswith(PREFIX)}


def saved_form(attributes: dict[Any, Any], state: dict[str, Any]) -> dict[str, Any]:
    own = {name: item for name, item in attributes.items() if not str(name).startswith(PREFIX)}
    return {**own, STATE_KEY: (VERSION, state)}


def _load(owner: Picklable, form: Any) -> dict[str, Any]:
    """Loads layerkit's state, and gives the object's own attributes."""
    if not (isinstance(form, dict) and STATE_KEY in form):
        if isinstance(form, _Attributes) or (isinstance(form, dict) and _reserved(form)):
            return form  # handed on by a subclass
        form = loader().upgrade(owner, form)
    attributes = _Attributes(form)
    _, state = attributes.pop(STATE_KEY)
    if state:
        owner._lk_load(dict(state))
    return attributes


def _after_loading(set_state: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    """Lets a subclass's own `__setstate__` see the object's attributes, and nothing else."""

    @functools.wraps(set_state)
    def wrapper(self: Picklable, state: Any) -> None:
        state = _load(self, state) if isinstance(state, dict) else state
        loaded = _reserved(vars(self))
        set_state(self, state)
        vars(self).update(loaded | _reserved(vars(self)))  # in case it replaced `__dict__`

    return wrapper
