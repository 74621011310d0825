"""Objects to and from JSON-ready configs in Keras's form, and the registry of their classes.

A name in a config is only ever looked up: among the custom objects in scope, the registered ones
and layerkit's own. Nothing is imported and no code is stored.
"""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np

from layerkit.core.dtype_objects import DType
from layerkit.core.errors import (
    ArgumentError,
    DTypeError,
    LayerkitError,
    UnsupportedError,
    add_context,
)
from layerkit.core.foreign import own_identifier
from layerkit.core.functions import published_name
from layerkit.core.loader import loader
from layerkit.core.naming import snake_case
from layerkit.core.pickling import Picklable, is_built_in
from layerkit.core.tensor import TensorLike
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.trackable import LAYER_KINDS, Trackable, kind_of, walk

T = TypeVar("T")

_ANY_BYTES = "surrogateescape"  # keeps bytes that are not UTF-8

REGISTERED: dict[str, Any] = {}
_registered_names: dict[Any, str] = {}


class UnknownObjectError(ArgumentError):
    """A config names a class or function that nobody has supplied."""


class _Scope(threading.local):
    objects: Mapping[str, Any] = {}
    # Objects' numbers by their ids while writing, and objects by their numbers while reading.
    shared: dict[Any, Any] | None = None
    reading = False
    has_values = False  # whether the weights of what is being read are about to be loaded
    left_out: dict[str, str] | None = None
    owner: tuple[str, list[Any]] = ("", [])  # the layer being stored, and its lambdas so far
    layers: tuple[Any, ...] = ()  # those whose configs are being stored, outermost first


_scope = _Scope()


@contextlib.contextmanager
def custom_object_scope(custom_objects: Mapping[str, Any] | None) -> Iterator[None]:
    """Lets configs that are read in the block name these classes and functions.

    Args:
        custom_objects: Your own classes and functions, by name.
    """
    outer = _scope.objects
    _scope.objects = {**outer, **(custom_objects or {})}
    try:
        yield
    finally:
        _scope.objects = outer


@contextlib.contextmanager
def sharing_scope() -> Iterator[None]:
    """In the outermost such block, a layer that is stored twice is rebuilt once."""
    outer = _scope.shared
    _scope.shared = {} if outer is None else outer
    try:
        yield
    finally:
        _scope.shared = outer


@contextlib.contextmanager
def leaving_out() -> Iterator[dict[str, str]]:
    """Lets a layer that has no config be stored as its name, for `custom_objects` to supply.

    Gives a dict that collects each such name, and each lambda's, with what it stands for.
    """
    outer, left_out = _scope.left_out, dict[str, str]()
    _scope.left_out = left_out
    try:
        yield left_out
    finally:
        _scope.left_out = outer


@contextlib.contextmanager
def values_follow() -> Iterator[None]:
    """Lets a tied weight that cannot be found be made anew, for the loader to tie and fill."""
    outer, _scope.has_values = _scope.has_values, True
    try:
        yield
    finally:
        _scope.has_values = outer


class _Supplied(dict[str, Any]):
    """The entry for what no config describes. Until it is written as JSON it keeps the thing."""

    def __init__(self, name: str, what: str, thing: Any) -> None:
        super().__init__(class_name="__supplied__", config={"name": name, "what": what})
        self.thing = thing
        if _scope.left_out is not None:
            _scope.left_out[name] = what


def register_keras_serializable(
    package: str = "Custom", name: str | None = None
) -> Callable[[T], T]:
    """Decorates a class or function so that saved models find it with no `custom_objects`.

    Args:
        package: A prefix that keeps your names apart from others'. Configs say "package>name".
        name: By default, that of the class or function.
    """

    def register(item: Any) -> Any:
        if isinstance(item, type) and not hasattr(item, "get_config"):
            raise ArgumentError(f"{item.__name__} needs a get_config method to be saved")
        _registered_names[item] = f"{package}>{name or item.__name__}"
        REGISTERED[_registered_names[item]] = item
        return item

    return register


def registered_name(item: Any) -> str:
    return _registered_names.get(item) or getattr(item, "__name__", type(item).__name__)


def custom_objects_in(root: Trackable) -> dict[str, Any]:
    """The user's classes and functions that an object holds, so that none needs registering."""
    found = {}
    for node, _, _ in walk(root):
        for item in (node, *getattr(node, "__dict__", {}).values()):
            code = item if inspect.isfunction(item) else type(item)
            if (code is item or _has_config(code)) and not is_built_in(code):
                found[registered_name(code)] = code
    return found


def _has_config(cls: object) -> bool:
    """As in Keras, a user's class needs no base class for it."""
    return hasattr(cls, "get_config") or hasattr(cls, "from_config")


def find_custom(name: str) -> Any:
    """The custom or registered object with this name, or None."""
    short = name.rpartition(">")[2]
    places = ((_scope.objects, name), (REGISTERED, name), (_scope.objects, short))
    return next((items[key] for items, key in places if key in items), None)


def find_object(name: str, family: str | None = None) -> Any:
    """The class or function that a name stands for. A class also answers to its snake case."""
    families, built_ins = [family] if family else loader().FAMILIES, loader().built_ins
    own = (items[name] for items in map(built_ins, families) if name in items)
    found = find_custom(name) or next(own, None)
    if found is not None:
        return found
    # As for "adam", this spares the import of the rest of the family.
    if family and isinstance(found := built_ins(family).get(name.capitalize()), type):
        return found
    known = {key: item for items in map(built_ins, families) for key, item in items.items()}
    for key, item in known.items():
        if family and isinstance(item, type) and name.lower() in (key.lower(), snake_case(key)):
            return item
    import difflib

    spellings = {key.lower(): key for key in known}
    near = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.8)
    raise UnknownObjectError(
        f"{name!r} is not among layerkit's {family or 'classes and functions'}."
        + (f" Did you mean {spellings[near[0]]!r}?" if near else "")
        + f" If it is your own, pass custom_objects={{{name.rpartition('>')[2]!r}: ...}} or"
        " decorate it with @layerkit.saving.register_keras_serializable()."
    )


@functools.cache
def _init_parameters(cls: type) -> list[inspect.Parameter]:
    return list(inspect.signature(cls.__init__).parameters.values())[1:]  # type: ignore[misc]


def named_parameters(cls: type) -> list[str]:
    return [
        p.name for p in _init_parameters(cls) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]


class Configurable(Picklable):
    """Something that can be rebuilt from its constructor's arguments.

    A built-in class keeps each named argument in an attribute of that name, and so needs no
    `get_config`. A user's class that has none is rebuilt from the arguments it was called with.
    """

    _lk_family: ClassVar[str] = ""  # the module that exports it, below `layerkit`
    _lk_untracked: ClassVar[frozenset[str]] = frozenset({"_lk_init_arguments"})
    # Keys of its config that Keras would refuse. A file has them beside the config, not in it.
    _lk_own_config: ClassVar[tuple[str, ...]] = ()
    _lk_init_arguments: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        instance = super().__new__(cls)
        if not is_built_in(cls):
            vars(instance)["_lk_init_arguments"] = (args, kwargs)
        return instance

    def _lk_common_config(self) -> dict[str, Any]:
        """What the family's base takes through **kwargs, such as the name."""
        return {}

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, from which `from_config` makes an equal object."""
        cls: Any = type(self)
        config = self._lk_common_config()
        if (
            is_built_in(cls.get_config)
            and not is_built_in(cls.__init__)
            and cls.__init__ is not object.__init__
        ):
            names, (args, kwargs) = named_parameters(cls), self._lk_init_arguments
            if not any(p.kind is p.VAR_KEYWORD for p in _init_parameters(cls)):
                config = {name: value for name, value in config.items() if name in names}
            return {**serialize({**dict(zip(names, args)), **kwargs}), **config}
        built_in = next(base for base in cls.__mro__ if is_built_in(base))
        names = [name for name in named_parameters(built_in) if name not in config]
        return {**config, **{name: self._lk_config_value(name) for name in names}}

    def _lk_config_value(self, name: str) -> Any:
        value = getattr(self, name)
        # Keras writes its own activations as bare names, and looks for no others under those.
        path = published_name(value)
        is_bare = path.startswith("activations.") and not path.startswith("activations.legacy_")
        return value.__name__ if is_bare else serialize(value)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        """Makes a new object from a config.

        Args:
            config: What `get_config` gave.
        """
        return cls(**{name: deserialize(value) for name, value in config.items()})


def serialize(value: Any) -> Any:
    """A JSON-ready form of plain data, arrays, functions and objects that have `get_config`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, complex | np.complexfloating):  # JSON has no such number
        return serialize(np.asarray(value))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, DType):
        return value.name
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(serialize(item) for item in value)
    if isinstance(value, _Supplied):
        return value
    if isinstance(value, dict):
        return {key: serialize(item) for key, item in value.items()}
    if isinstance(value, TensorLike) and isinstance(value, Trackable) and _scope.layers:
        if any(value is weight for weight in _scope.layers[-1].weights):
            return _serialize_weight(value)
    if isinstance(value, np.ndarray | TensorLike):
        kind = "__numpy__" if isinstance(value, np.ndarray) else "__tensor__"
        dtype = "string" if np.dtype(value.dtype).kind in "OU" else str(value.dtype)
        items = np.asarray(value).astype(str) if dtype.startswith("complex") else value
        return {"class_name": kind, "config": {"value": items.tolist(), "dtype": dtype}}
    if isinstance(value, slice):
        ends = {name: serialize(getattr(value, name)) for name in ("start", "stop", "step")}
        return {"class_name": "__slice__", "config": ends}
    if isinstance(value, bytes):
        return {"class_name": "__bytes__", "config": {"value": value.decode(errors=_ANY_BYTES)}}
    if value is Ellipsis:
        return {"class_name": "__ellipsis__", "config": {}}
    if inspect.isfunction(value):
        nameless = value.__name__ == "<lambda>" and value not in _registered_names
        return _serialize_lambda(value) if nameless else _serialize_function(value)
    if isinstance(value, functools.partial) or inspect.ismethod(value):
        return _serialize_lambda(value)
    if hasattr(value, "get_config") and not isinstance(value, type):
        is_layer = kind_of(value) in LAYER_KINDS
        with sharing_scope():
            return _serialize_layer(value) if is_layer else _serialize_object(value)
    raise UnsupportedError(
        f"cannot store {value!r:.80} in a config. Use plain data, a named function or an object "
        "with get_config, or give its owner get_config and from_config methods of its own."
    )


def _serialize_weight(weight: Any) -> dict[str, Any]:
    """A variable that a layer was handed. A file has its values elsewhere."""
    config = {"shape": list(weight.shape), "dtype": weight.dtype, "trainable": weight.trainable}
    for number, layer in (_scope.shared or {}).values() if not _scope.reading else ():
        if not any(layer is unfinished for unfinished in _scope.layers):
            for place, own in enumerate(layer.weights):
                if own is weight:
                    config["tied_to"] = [number, type(layer).__name__, layer.name, place]
                    return {"class_name": "__variable__", "config": config}
    if _scope.left_out is None:
        config["value"] = weight.tolist()
    return {"class_name": "__variable__", "config": config}


def _weight_from(config: dict[str, Any]) -> Any:
    shape = tuple(config["shape"])
    if "tied_to" in config:
        *key, place = config["tied_to"]
        layer, _ = (_scope.shared or {}).get(tuple(key), (None, None))
        weights = [] if layer is None else layer.weights
        if place < len(weights) and weights[place].shape == shape:
            return weights[place]
        if not _scope.has_values:
            raise ArgumentError(
                f"a weight in this config is tied to one of the layer {key[-1]!r}, which is not "
                "there. Make the model from its whole config."
            )
    options = {"dtype": config["dtype"], "trainable": bool(config["trainable"])}
    return loader().make_variable(config.get("value", "zeros"), shape=shape, **options)


def _serialize_function(function: Any) -> dict[str, Any]:
    family = function.__module__.split(".")[1] if is_built_in(function) else None
    return {
        "module": f"keras.{family}" if family else "builtins",
        "class_name": "function",
        "config": registered_name(function),
        "registered_name": function.__name__ if family else "function",
    }


def _serialize_lambda(function: Any) -> dict[str, Any]:
    """A lambda goes by its layer's name; a layer's second by "name_2", and so on."""
    name, earlier = _scope.owner
    if name and function not in earlier:
        earlier.append(function)
    if name and (position := earlier.index(function)):
        name = f"{name}_{position + 1}"
    return _Supplied(name or "lambda", "a lambda", function)


def _serialize_layer(layer: Any) -> dict[str, Any]:
    shared, outer = _scope.shared, _scope.owner
    assert shared is not None
    # Numbered at first sight, since by the second the first entry may have been copied.
    number, _ = shared.setdefault(("id", id(layer)), (len(shared) + 1, layer))
    _scope.owner = (layer.name, [])
    try:
        entry = _serialize_object(layer)
    except (ArgumentError, NotImplementedError) as error:
        if _scope.left_out is None:
            raise
        what = f"a {type(layer).__name__} that cannot be rebuilt ({error})"
        entry = dict(_Supplied(layer.name, what, layer))
    finally:
        _scope.owner = outer
    # A constructor that copies a layer while a model is being rebuilt must get a new one.
    return entry if _scope.reading else {**entry, "shared_object_id": number}


def _serialize_object(value: Any) -> dict[str, Any]:
    cls, outer = type(value), _scope.layers
    _scope.layers = (*outer, value) if kind_of(value) in LAYER_KINDS else ()
    try:
        config = serialize(value.get_config())
    finally:
        _scope.layers = outer
    entry = {
        "module": f"keras.{cls._lk_family}".rstrip(".") if is_built_in(cls) else None,
        "class_name": cls.__name__,
        "config": config,
        "registered_name": None if is_built_in(cls) else registered_name(cls),
    }
    if own := [key for key in getattr(cls, "_lk_own_config", ()) if key in entry["config"]]:
        entry["layerkit_config"] = {key: entry["config"].pop(key) for key in own}
    for stage in ("build", "compile"):
        if hasattr(value, f"get_{stage}_config") and (
            config := getattr(value, f"get_{stage}_config")()
        ):
            entry[f"{stage}_config"] = serialize(config)
    return entry


def _array_from(config: dict[str, Any]) -> Any:
    if config["dtype"] == "string":
        return np.array(config["value"], str)
    dtype = np.dtype(str(config["dtype"]))
    if dtype.kind not in "biufc":  # others can ask for any number of bytes per item
        raise ArgumentError(f"an array in a config holds numbers or text, not {dtype}")
    return np.array(config["value"], dtype)


def _find_supplied(name: str, what: str) -> Any:
    if (found := find_custom(name)) is None:
        raise UnknownObjectError(
            f"{name!r} was saved without its code, being {what}. Pass it in "
            f"custom_objects={{{name!r}: ...}}."
        )
    return found


_LITERALS: dict[str, Callable[[Any], Any]] = {
    "__numpy__": _array_from,
    "__tensor__": _array_from,
    "__variable__": _weight_from,
    "__tuple__": lambda c: tuple(deserialize(c)),
    "__slice__": lambda c: slice(*(deserialize(c[name]) for name in ("start", "stop", "step"))),
    "__bytes__": lambda c: str(c["value"]).encode(errors=_ANY_BYTES),
    "__ellipsis__": lambda c: Ellipsis,
    "__supplied__": lambda c: _find_supplied(str(c["name"]), c["what"]),
}


def _family_of(module: Any) -> str | None:
    """The longest family in a module's path, such as "keras.src.optimizers.schedules.x"."""
    path = f".{module}."
    matches = [family for family in loader().FAMILIES if f".{family}." in path and "keras" in path]
    return max(matches, key=len, default=None)


def deserialize(entry: Any, family: str | None = None) -> Any:
    """The inverse of `serialize`. `family` says where to look if the entry does not."""
    if isinstance(entry, list | tuple):
        return (list if isinstance(entry, list) else tuple)(deserialize(x, family) for x in entry)
    if not isinstance(entry, dict):
        return entry
    if isinstance(entry, _Supplied):
        return entry.thing
    if not (isinstance(entry.get("class_name"), str) and "config" in entry):
        return {key: deserialize(item, family) for key, item in entry.items()}
    reading, _scope.reading = _scope.reading, True
    try:
        with sharing_scope():
            return _deserialize_once(entry, family)
    finally:
        _scope.reading = reading


def _deserialize_once(entry: dict[str, Any], family: str | None) -> Any:
    shared, number, config = _scope.shared, entry.get("shared_object_id"), entry["config"]
    if shared is None or not isinstance(number, int | str):
        return _deserialize_object(entry, family)
    # With the name, so that configs that were stored apart and then joined stay apart.
    key = (number, entry["class_name"], isinstance(config, dict) and str(config.get("name")))
    if key not in shared:
        shared[key] = _deserialize_object(entry, family), config
    elif shared[key][1] is config:  # not a second use of the layer, but a request for a copy
        return _deserialize_object(entry, family)
    return shared[key][0]


def _find_function(name: str, family: str | None) -> Any:
    """Keras 3.6 and earlier stored a registered function's name without its package."""
    try:
        return find_object(name, family)
    except UnknownObjectError:
        alike = {item for key, item in REGISTERED.items() if key.partition(">")[2] == name}
        if len(alike) != 1:
            raise
        return alike.pop()


def _deserialize_object(entry: dict[str, Any], family: str | None) -> Any:
    name, config = entry["class_name"], entry["config"]
    if name in _LITERALS:
        try:
            return _LITERALS[name](config)
        except LayerkitError:
            raise
        except (LookupError, OverflowError, TypeError, ValueError) as error:
            raise ArgumentError(f"a {name} cannot be made from {config!r:.200}") from error
    family = _family_of(entry.get("module")) or family
    if name == "function":
        if not isinstance(config, str):
            raise DTypeError(f"a function's config is its name, got {config!r:.60}")
        return _find_function(config, family)
    custom_name = str(entry.get("registered_name") or name)
    cls = find_custom(custom_name) or find_object(
        custom_name if ">" in custom_name else name, family
    )
    if not hasattr(cls, "from_config") or not isinstance(config, dict):
        raise DTypeError(f"{name} cannot be made from the config {config!r:.200}")
    try:
        own = entry.get("layerkit_config")
        instance = cls.from_config({**config, **own} if own else config)
    except TypeError as error:
        if isinstance(error, LayerkitError):
            add_context(error, name)
            raise
        raise ArgumentError(f"{name} cannot be made from its config: {error}") from error
    for stage in ("build", "compile"):
        if entry.get(f"{stage}_config") and hasattr(instance, f"{stage}_from_config"):
            getattr(instance, f"{stage}_from_config")(entry[f"{stage}_config"])
    return instance


@with_short_traceback
def resolve(identifier: Any, family: str) -> Any:
    """What each family's `get` does: a name, config or class becomes an object. None stays."""
    identifier = own_identifier(identifier, family)
    if isinstance(identifier, str):
        identifier = find_object(identifier, family)
    elif isinstance(identifier, dict):
        identifier = deserialize(identifier, family)
    found = identifier() if isinstance(identifier, type) else identifier
    if found is not None and not (callable(found) or hasattr(found, "get_config")):
        raise ArgumentError(f"expected one of the {family}, or a name or config; got {found!r:.80}")
    return found
