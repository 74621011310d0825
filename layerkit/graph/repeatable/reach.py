"""Follows code to all the Python state that it can reach.

Code reaches its globals, closure and defaults; from any object, the attributes that it names; and
from any container, the items. Names are not tied to objects, so more is followed than is used.
"""

import collections
import functools
import sys
from collections.abc import Callable, Iterator
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any, NamedTuple

import numpy as np

from layerkit.core.serialization import Configurable
from layerkit.core.trackable import MODEL_KINDS, Kind, Trackable
from layerkit.graph.repeatable import lists
from layerkit.graph.repeatable.bytecode import Reference, uses_of
from layerkit.graph.repeatable.guard import MISSING, attribute_label
from layerkit.graph.repeatable.lists import is_own, module_of

_CONTAINERS = (tuple, frozenset, list, set, dict, collections.deque)
_NESTS = (tuple, list, dict)
_C_METHODS = (MethodDescriptorType, WrapperDescriptorType, ClassMethodDescriptorType)
_PARTS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    property: ("fget", "fset", "fdel"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    functools.partial: ("func", "args", "keywords"),
    slice: ("start", "stop", "step"),
}
_LAYOUT = ("shape", "ndim", "size", "dtype")
_BOOKKEEPING = ("_lk_cache", "_lk_changed_at", "_lk_restore", "_device_copy")
_READ_WHOLE = (Kind.LOSS, Kind.METRIC, Kind.OPTIMIZER)
_IS_HEAP_TYPE = 1 << 9
BYTES_PER_ITEM = 128  # comparing this much of an array takes as long as one item of a list


class Route(NamedTuple):
    """How a value was reached.

    Attributes:
        label: The variable or attribute that holds it.
        line: Where the user's code names that, if it does.
        is_internal: Whether it is part of layerkit's private records, which are looked through for
            what users put there, but are not watched themselves.
    """

    label: str
    line: str = ""
    is_internal: bool = False

    def __str__(self) -> str:
        return f"{self.label} at {self.line}" if self.line else self.label


class Reach:
    """The search itself. Subclasses say which code counts, and what to do with what is found.

    Attributes:
        names: The attributes that users' code names, each with a line that does.
        variables: The global and closure variables that it names.
        stored: The attributes and variables that it assigns.
        examined: The ids of that code.
    """

    def __init__(self, own_names: set[str], allowance: int) -> None:
        self.own_names, self.allowance = own_names, allowance
        self.names: dict[str, str] = {}
        self.variables: set[str] = set()
        self.stored: set[str] = set()
        self.examined: set[int] = set()
        self.reflects = ""  # the line of a computed `getattr`, if there is one
        self.in_use: set[int] = set()  # the ids of layerkit's objects that have said that they are
        self._seen: dict[Any, Any] = {}
        self._waiting: list[tuple[Any, Route]] = []
        self._unnamed: dict[str, list[Any]] = collections.defaultdict(list)
        self._loose_modules: list[Route] = []
        self._slots: dict[type, list[Any]] = {}

    def has_run(self, code: CodeType, module: str) -> bool:
        raise NotImplementedError

    def has_run_methods_of(self, cls: type) -> bool:
        """For one of layerkit's classes."""
        return True

    def found_unknown(self, reason: str) -> None:
        """For something that may not do the same again."""

    def found_value(self, read: Callable[[], Any], route: Route) -> None:
        """For a variable or an item that may be bound to something else."""

    def found_attribute(self, holder: Any, name: str, route: Route) -> None: ...

    def found_object(self, holder: Any, is_own_object: bool, is_whole: bool) -> None:
        """For one that may gain attributes. With `is_whole`, layerkit's code may read any."""

    def found_mutable(self, value: Any, route: Route) -> None:
        """For a list, dict, set, deque or array."""

    def follow(self, root: Any, route: Route) -> None:
        self._add(root, route)
        while self._waiting and self.allowance >= 0:
            self._visit(*self._waiting.pop())
            if self.reflects and self._loose_modules:
                module = self._loose_modules[0].label
                self.found_unknown(f"a computed attribute at {self.reflects} may be of {module}")

    def close(self) -> None:
        """Ends the cycle through `_unnamed`, which would keep all that was seen alive."""
        self._unnamed.clear()

    def _add(self, value: Any, route: Route) -> None:
        if type(value) not in lists.SCALARS and value is not MISSING:
            is_alike = issubclass(type(value), Trackable)  # by whatever route
            key = id(value) if is_alike else (id(value), route.is_internal, not route.line)
            if key not in self._seen:
                self._seen[key] = value
                self._waiting.append((value, route))

    def _spend(self, items: int, route: Route) -> bool:
        self.allowance -= items
        if self.allowance < 0:
            self.found_unknown(f"{route} is too large to check for changes at each call")
        return self.allowance >= 0

    def _visit(self, value: Any, route: Route) -> None:
        cls = type(value)
        if issubclass(cls, Trackable):
            self._visit_object(value, route)
        elif issubclass(cls, lists.IMMUTABLE) or cls is object:
            pass
        elif cls in _CONTAINERS:
            self._visit_container(value, route)
        elif any(value is function for function in lists.REFLECTIVE):
            self._reflect(route.line or route.label)
        elif lists.is_pure(value) or lists.only_prints(value):
            pass
        elif cls is FunctionType:
            self._visit_function(value, route)
        elif cls in _PARTS:
            for part in [getattr(value, name) for name in _PARTS[cls]]:
                if not (type(part) is dict and not part and is_own(module_of(value.func))):
                    self._add(part, route._replace(is_internal=False))
        elif cls is np.ndarray:
            self._visit_array(value, route)
        elif issubclass(cls, type):
            self._visit_class(value, route)
        elif issubclass(cls, ModuleType):
            self._visit_module(value, route)
        elif cls in _C_METHODS or cls in (BuiltinFunctionType, MethodWrapperType):
            self._visit_c_function(value, route)
        elif not (issubclass(cls, lists.PLUMBING) and not route.line):
            self._visit_object(value, route)

    def _visit_c_function(self, function: Any, route: Route) -> None:
        owner = function.__objclass__ if type(function) in _C_METHODS else function.__self__
        if owner is None or isinstance(owner, ModuleType) or function.__name__ == "tofile":
            self.found_unknown(f"it uses {route}, which is not known to repeat itself")
        else:
            self._add(owner, route)

    def _visit_container(self, container: Any, route: Route) -> None:
        base = next(base for base in _CONTAINERS if isinstance(container, base))
        # layerkit copies the lists and dicts that it keeps of a user's, but no other container.
        route = route._replace(is_internal=route.is_internal and type(container) in _NESTS)
        if not route.is_internal:
            if not self._spend(base.__len__(container), route):
                return
            if base not in (tuple, frozenset):
                self.found_mutable(container, route)
        items = [*base.__iter__(container), *(dict.values(container) if base is dict else ())]
        if isinstance(container, collections.defaultdict):
            items.append(container.default_factory)
        if not lists.SCALARS.issuperset(map(type, items)):
            for item in items:
                self._add(item, route)

    def _visit_array(self, array: Any, route: Route) -> None:
        if self._spend(array.nbytes // BYTES_PER_ITEM, route):
            self.found_mutable(array, route)
            if array.dtype.hasobject:
                self._add(tuple(array.ravel().tolist()), route)

    def _visit_function(self, function: FunctionType, route: Route) -> None:
        code, module = function.__code__, module_of(function)
        cells = dict(zip(code.co_freevars, function.__closure__ or ()))
        if is_own(module):  # perhaps a wrapper of the user's function
            for cell in cells.values():
                self._add(_contents_of(cell), Route(route.label, "", True))
        elif module.partition(".")[0] == "numpy":
            self.found_unknown(f"it uses {route}, which is not known to repeat itself")
        else:
            self.found_object(function, False, False)
            for name, item in list(vars(function).items()):
                self._once_named(name, self._take, function, name, item)
            if self.has_run(code, module):
                self._examine(function, cells)

    def _examine(self, function: FunctionType, cells: dict[str, Any]) -> None:
        first = function.__code__
        where = f"{first.co_filename}:{first.co_firstlineno}"
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            if (value := getattr(function, name)) is not None:
                route = Route(f"a default of `{function.__name__}`", where)
                self.found_attribute(function, name, route)
                self._add(value, route)
        for code in _nested(first):
            if not self.has_run(code, module_of(function)):
                continue
            self.examined.add(id(code))
            uses = uses_of(code)
            self.stored |= uses.stored
            for name, line in uses.attributes.items():
                self._name(name, f"{code.co_filename}:{line}")
            for reference in uses.references:
                self._resolve(reference, function, cells, f"{code.co_filename}:{reference.line}")

    def _resolve(
        self, reference: Reference, function: FunctionType, cells: dict[str, Any], line: str
    ) -> None:
        path, namespace = reference.name, function.__globals__
        self.variables.add(path)
        if reference.scope == "import":
            for name in _imported(path, namespace):
                self._add(sys.modules.get(name), Route(f"`{name}`", line))
            return
        if reference.scope == "global":
            read = functools.partial(namespace.get, path, MISSING)
        elif path in cells:
            read = functools.partial(_contents_of, cells[path])
        else:
            return  # a local variable that inner functions share
        self.found_value(read, Route(f"`{path}`", line))
        if (value := read()) is MISSING:
            value = getattr(function, "__builtins__", {}).get(path)
        # A module is followed only as far as the code goes, so `np.pi` does not bring `np.random`.
        for name in reference.attributes:
            if type(value) is np.ndarray and name in _LAYOUT:
                self.found_attribute(value, name, Route(f"`{path}.{name}`", line))
                return
            if not isinstance(value, ModuleType):
                break
            if name not in vars(value) and not _is_known(value):
                break  # the module's own `__getattr__` gives it, or a branch that is not taken
            module, path, value = value, f"{path}.{name}", getattr(value, name, None)
            if not (_is_known(module) and callable(value)):
                read = functools.partial(vars(module).get, name, MISSING)
                self.found_value(read, Route(f"`{path}`", line))
        self._add(value, Route(f"`{path}`", line))

    def _name(self, name: str, line: str) -> None:
        if name in lists.UNSAFE_ATTRIBUTES:
            self.found_unknown(f"it uses `{name}` at {line}, which is not known to repeat itself")
        if name in ("__dict__", "__getattribute__"):
            self._reflect(line)
        if name not in self.names:
            self.names[name] = line
            for take, arguments in self._unnamed.pop(name, ()):
                take(*arguments)

    def _reflect(self, line: str) -> None:
        self.reflects = self.reflects or line
        while self._unnamed:
            for take, arguments in self._unnamed.popitem()[1]:
                take(*arguments)

    def _once_named(self, name: str, take: Callable[..., None], *arguments: Any) -> None:
        if name.startswith("_lk_") or (name.startswith("__") and name not in self.names):
            return
        if self.reflects or name in self.names:
            take(*arguments)
        else:
            self._unnamed[name].append((take, arguments))

    def _line(self, name: str) -> str:
        return self.names.get(name, self.reflects)

    def _visit_module(self, module: ModuleType, route: Route) -> None:
        """One that the code holds as a value, and so may take any named attribute of."""
        if is_own(module.__name__) or lists.is_unwatched_module(module.__name__):
            return
        self._loose_modules.append(route)
        namespace = vars(module)

        def take(name: str) -> None:
            route = Route(f"`{module.__name__}.{name}`", self._line(name))
            self.found_value(functools.partial(namespace.get, name, MISSING), route)
            self._add(namespace.get(name), route)

        for name in list(namespace):
            self._once_named(name, take, name)
        if not _is_known(module):
            self._add(namespace.get("__getattr__"), route)

    def _visit_class(self, cls: type, route: Route) -> None:
        self._add(type(cls), route)
        for base in cls.__mro__:
            if base in lists.TRANSPARENT or lists.is_pure(base) or is_own(module_of(base)):
                continue
            if base is not cls:
                self._add(base, route)
            elif issubclass(cls, lists.IMMUTABLE):
                pass
            elif _is_written_in_c(cls):
                self.found_unknown(f"it uses {route}, which is not known to repeat itself")
            else:
                self._visit_members(cls)

    def _visit_members(self, cls: type) -> None:
        members: MappingProxyType[str, Any] = vars(cls)

        def take(name: str, is_watched: bool = True) -> None:
            route = Route(attribute_label(cls.__name__, name), self._line(name))
            if is_watched:
                self.found_value(functools.partial(members.get, name, MISSING), route)
            self._add(members.get(name), route)

        self.found_value(members.__len__, Route(f"the class `{cls.__name__}`"))
        for name, value in list(members.items()):
            if isinstance(value, lists.ACCESSORS) or name.startswith("_lk_"):
                continue
            has_run = type(value) is FunctionType and self.has_run(value.__code__, module_of(value))
            if has_run or (name in self.own_names and not name.startswith("__")):
                take(name)
            else:
                self._once_named(name, take, name)
                if name.startswith("__") and (callable(value) or type(value) in _PARTS):
                    take(name, is_watched=False)  # Python calls these by itself

    def _visit_object(self, value: Any, route: Route) -> None:
        cls = type(value)
        is_built_in = is_own(module_of(cls))
        if not is_built_in:
            if any(_is_written_in_c(base) for base in cls.__mro__ if not _is_plain_base(base)):
                reason = f"it uses {route}, a {cls.__name__}, which is not known to repeat itself"
                self.found_unknown(reason)
                return
            self._add(cls, route._replace(is_internal=False))
        if issubclass(cls, _CONTAINERS):
            self._visit_container(value, route)
        attributes = self._attributes_of(value)
        if is_built_in and "__wrapped__" in attributes:
            self._add(value.__wrapped__, route)  # of a `function`, which runs inline
            return
        is_own_object = is_built_in or any(is_own(module_of(base)) for base in cls.__mro__)
        is_whole = is_internal = False
        if isinstance(value, Trackable):
            # layerkit's classes read their own options by computed names.
            is_plain = is_built_in and value._lk_kind not in MODEL_KINDS
            is_whole = id(value) in self.in_use and (is_plain or value._lk_kind in _READ_WHOLE)
            if is_built_in:  # `found_object` is enough for these
                attributes = {
                    name: x
                    for name, x in attributes.items()
                    if type(x) not in lists.SCALARS or name in value._lk_untracked
                }
        elif is_built_in and not route.line:
            is_public = issubclass(cls, Configurable)  # as an initializer, which no step uses
            is_internal = not self.has_run_methods_of(cls) if is_public else route.is_internal
        if not is_internal:
            self.found_object(value, is_own_object, is_whole)
        for name, item in attributes.items():
            if name in _BOOKKEEPING:
                continue
            is_option = is_whole and not name.startswith("_lk_")
            if is_option or (is_own_object and name in self.own_names):
                self._take(value, name, item, "", is_internal)
            self._once_named(name, self._take, value, name, item)

    def _take(
        self, holder: Any, name: str, value: Any, line: str | None = None, is_internal: bool = False
    ) -> None:
        if line is None:
            is_private = name.startswith("_") and is_own(module_of(type(holder)))
            line = "" if is_private else self._line(name)  # that name is the user's by chance
        is_internal |= isinstance(holder, Trackable) and name in holder._lk_untracked
        title = holder.__name__ if type(holder) is FunctionType else type(holder).__name__
        route = Route(attribute_label(title, name), line, is_internal and not line)
        if not route.is_internal:
            self.found_attribute(holder, name, route)
        self._add(value, route)

    def _attributes_of(self, holder: Any) -> dict[str, Any]:
        """Those in its dict and in its slots, read without running any of its code."""
        cls = type(holder)
        if (slots := self._slots.get(cls)) is None:
            members = [x for b in cls.__mro__ if "__slots__" in vars(b) for x in vars(b).values()]
            slots = self._slots[cls] = [x for x in members if type(x) is MemberDescriptorType]
        found = dict(object.__getattribute__(holder, "__dict__")) if cls.__dictoffset__ else {}
        for slot in slots:
            found[slot.__name__] = slot_value(slot, holder)
        return found


def slot_value(slot: Any, holder: Any) -> Any:
    try:
        return slot.__get__(holder)
    except AttributeError:
        return MISSING


def _contents_of(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imported(name: str, namespace: dict[str, Any]) -> list[str]:
    """The modules that an import statement may bind, whether it is absolute or relative."""
    packages = str(namespace.get("__package__") or "").split(".")
    bases = [".".join(packages[:end]) for end in range(1, len(packages) + 1)]
    return [name, name.partition(".")[0], *(f"{base}.{name}".rstrip(".") for base in bases)]


def _is_known(module: ModuleType) -> bool:
    return is_own(module.__name__) or module.__name__.partition(".")[0] == "numpy"


def _is_plain_base(cls: type) -> bool:
    return cls in lists.TRANSPARENT or module_of(cls) == "typing"


def _is_written_in_c(cls: type) -> bool:
    if not cls.__flags__ & _IS_HEAP_TYPE:
        return True
    return any(
        (type(member) in _C_METHODS and member.__objclass__ is cls)
        or (type(member) is BuiltinFunctionType and member.__self__ is cls)
        for member in vars(cls).values()
    )
