"""Objects to and from JSON-ready configs in Keras's form, and the registry of their classes.

A name in a config is only ever looked up: among the custom objects in scope, the registered ones
and layerkit's own. Nothing is imported and no code is stored.
"""

import contextlib
import difflib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np

from layerkit.core.errors import ArgumentError, LayerkitError, add_context
from layerkit.core.naming import snake_case
from layerkit.core.tensor_like import TensorLike

T = TypeVar("T")

# By family ("layers", "losses", "optimizers.schedules"), then by name or alias.
BUILT_IN: dict[str, dict[str, Any]] = {}
REGISTERED: dict[str, Any] = {}
_registered_names: dict[Any, str] = {}


class UnknownObjectError(ArgumentError):
    """A config names a class or function that nobody has supplied."""


class _Scope(threading.local):
    objects: Mapping[str, Any] = {}


_scope = _Scope()


@contextlib.contextmanager
def custom_object_scope(custom_objects: Mapping[str, Any] | None) -> Iterator[None]:
    """Lets configs that are read in the block name these classes and functions."""
    outer = _scope.objects
    _scope.objects = {**outer, **(custom_objects or {})}
    try:
        yield
    finally:
        _scope.objects = outer


def register_keras_serializable(
    package: str = "Custom", name: str | None = None
) -> Callable[[T], T]:
    """Decorates a class or function so that saved models find it with no `custom_objects`."""

    def register(item: Any) -> Any:
        _registered_names[item] = f"{package}>{name or item.__name__}"
        REGISTERED[_registered_names[item]] = item
        return item

    return register


def register_built_in(family: str, items: Mapping[str, Any]) -> None:
    """Files functions and aliases. Classes that derive from Configurable file themselves."""
    BUILT_IN.setdefault(family, {}).update(items)


def registered_name(item: Any) -> str:
    return _registered_names.get(item) or getattr(item, "__name__", type(item).__name__)


def is_built_in(item: Any) -> bool:
    return str(getattr(item, "__module__", "")).startswith("layerkit.")


def find_custom(name: str) -> Any:
    """The custom or registered object with this name, or None."""
    short = name.rpartition(">")[2]
    return _scope.objects.get(name) or REGISTERED.get(name) or _scope.objects.get(short)


def find_object(name: str, family: str | None = None) -> Any:
    """The class or function that a name stands for. A class also answers to its snake case."""
    families = [BUILT_IN.get(family, {})] if family else list(BUILT_IN.values())
    found = find_custom(name) or next((items[name] for items in families if name in items), None)
    if found is not None:
        return found
    known = {key: item for items in families for key, item in items.items()}
    for key, item in known.items():
        if family and isinstance(item, type) and name.lower() in (key.lower(), snake_case(key)):
            return item
    near = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
    raise UnknownObjectError(
        f"{name!r} is not among layerkit's {family or 'classes and functions'}."
        + (f" Did you mean {near[0]!r}?" if near else "")
        + f" If it is your own, pass custom_objects={{{name.rpartition('>')[2]!r}: ...}} or"
        " decorate it with @layerkit.saving.register_keras_serializable()."
    )


@functools.cache
def _init_parameters(cls: type) -> list[inspect.Parameter]:
    return list(inspect.signature(cls.__init__).parameters.values())[1:]  # type: ignore[misc]


def _named_parameters(cls: type) -> list[str]:
    return [
        p.name for p in _init_parameters(cls) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


class Configurable:
    """Something that can be rebuilt from its constructor's arguments.

    A built-in class keeps each named argument in an attribute of that name, and so needs no
    `get_config`. A user's class that has none is rebuilt from the arguments it was called with.
    """

    _family: ClassVar[str] = ""  # the module that exports it, below `layerkit`
    _untracked: ClassVar[frozenset[str]] = frozenset({"_init_arguments"})
    _init_arguments: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if is_built_in(cls) and not cls.__name__.startswith("_"):
            register_built_in(cls._family, {cls.__name__: cls})

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        instance = super().__new__(cls)
        if not is_built_in(cls):
            vars(instance)["_init_arguments"] = (args, kwargs)
        return instance

    def _common_config(self) -> dict[str, Any]:
        """What the family's base takes through **kwargs, such as the name."""
        return {}

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, from which `from_config` makes an equal object."""
        cls: Any = type(self)
        config = self._common_config()
        if (
            is_built_in(cls.get_config)
            and not is_built_in(cls.__init__)
            and cls.__init__ is not object.__init__
        ):
            names, (args, kwargs) = _named_parameters(cls), self._init_arguments
            if not any(p.kind is p.VAR_KEYWORD for p in _init_parameters(cls)):
                config = {name: value for name, value in config.items() if name in names}
            return {**serialize({**dict(zip(names, args)), **kwargs}), **config}
        built_in = next(base for base in cls.__mro__ if is_built_in(base))
        names = [name for name in _named_parameters(built_in) if name not in config]
        return {**config, **{name: self._config_value(name) for name in names}}

    def _config_value(self, name: str) -> Any:
        value = getattr(self, name)
        # Keras writes its own activations as bare names.
        is_activation = getattr(value, "function_name", "").startswith("activations.")
        return value.__name__ if is_activation else serialize(value)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        """Makes an object from what `get_config` gave."""
        return cls(**{name: deserialize(value) for name, value in config.items()})


def serialize(value: Any) -> Any:
    """A JSON-ready form of plain data, arrays, functions and objects that have `get_config`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(serialize(item) for item in value)
    if isinstance(value, dict):
        return {key: serialize(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | TensorLike):
        kind = "__numpy__" if isinstance(value, np.ndarray) else "__tensor__"
        dtype = "string" if np.dtype(value.dtype).kind in "OU" else str(value.dtype)
        return {"class_name": kind, "config": {"value": value.tolist(), "dtype": dtype}}
    if isinstance(value, slice):
        ends = {name: serialize(getattr(value, name)) for name in ("start", "stop", "step")}
        return {"class_name": "__slice__", "config": ends}
    if value is Ellipsis:
        return {"class_name": "__ellipsis__", "config": {}}
    if inspect.isfunction(value):
        return _serialize_function(value)
    if hasattr(value, "get_config") and not isinstance(value, type):
        return _serialize_object(value)
    raise ArgumentError(
        f"cannot store {value!r:.80} in a config. Use plain data, a named function or an object "
        "with get_config, or give its owner get_config and from_config methods of its own."
    )


def _serialize_function(function: Any) -> dict[str, Any]:
    family = function.__module__.split(".")[1] if is_built_in(function) else None
    return {
        "module": f"keras.{family}" if family else "builtins",
        "class_name": "function",
        "config": registered_name(function),
        "registered_name": function.__name__ if family else "function",
    }


def _serialize_object(value: Any) -> dict[str, Any]:
    cls = type(value)
    entry = {
        "module": f"keras.{cls._family}" if is_built_in(cls) else None,
        "class_name": cls.__name__,
        "config": serialize(value.get_config()),
        "registered_name": None if is_built_in(cls) else registered_name(cls),
    }
    for stage in ("build", "compile"):
        if hasattr(value, f"get_{stage}_config") and (
            config := getattr(value, f"get_{stage}_config")()
        ):
            entry[f"{stage}_config"] = serialize(config)
    return entry


_LITERALS: dict[str, Callable[[Any], Any]] = {
    "__numpy__": lambda c: np.array(c["value"], str if c["dtype"] == "string" else c["dtype"]),
    "__tensor__": lambda c: np.array(c["value"], c["dtype"]),
    "__tuple__": lambda c: tuple(deserialize(c)),
    "__slice__": lambda c: slice(*(deserialize(c[name]) for name in ("start", "stop", "step"))),
    "__ellipsis__": lambda c: Ellipsis,
}


def _family_of(module: Any) -> str | None:
    """The longest family in a module's path, such as "keras.src.optimizers.schedules.x"."""
    path = f".{module}."
    matches = [family for family in BUILT_IN if f".{family}." in path and "keras" in path]
    return max(matches, key=len, default=None)


def deserialize(entry: Any, family: str | None = None) -> Any:
    """The inverse of `serialize`. `family` says where to look if the entry does not."""
    if isinstance(entry, list | tuple):
        return (list if isinstance(entry, list) else tuple)(deserialize(x, family) for x in entry)
    if not isinstance(entry, dict):
        return entry
    if not (isinstance(entry.get("class_name"), str) and "config" in entry):
        return {key: deserialize(item, family) for key, item in entry.items()}
    name, config = entry["class_name"], entry["config"]
    if name in _LITERALS:
        return _LITERALS[name](config)
    family = _family_of(entry.get("module")) or family
    if name == "function":
        return find_object(str(config), family)
    custom_name = str(entry.get("registered_name") or name)
    cls = find_custom(custom_name) or find_object(
        custom_name if ">" in custom_name else name, family
    )
    if not hasattr(cls, "from_config") or not isinstance(config, dict):
        raise ArgumentError(f"{name} cannot be made from the config {config!r:.200}")
    try:
        instance = cls.from_config(config)
    except TypeError as error:
        if isinstance(error, LayerkitError):
            add_context(error, name)
            raise
        raise ArgumentError(f"{name} cannot be made from its config: {error}") from error
    for stage in ("build", "compile"):
        if entry.get(f"{stage}_config") and hasattr(instance, f"{stage}_from_config"):
            getattr(instance, f"{stage}_from_config")(entry[f"{stage}_config"])
    return instance


def resolve(identifier: Any, family: str) -> Any:
    """What each family's `get` does: a name, config or class becomes an object. None stays."""
    if isinstance(identifier, str):
        identifier = find_object(identifier, family)
    elif isinstance(identifier, dict):
        identifier = deserialize(identifier, family)
    found = identifier() if isinstance(identifier, type) else identifier
    if found is not None and not (callable(found) or hasattr(found, "get_config")):
        raise ArgumentError(f"expected one of the {family}, or a name or config; got {found!r:.80}")
    return found
