"""Decides whether a recording may be replayed, and makes the guard that says for how long."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType, MemberDescriptorType
from typing import Any

import numpy as np

from layerkit.core.trackable import Trackable
from layerkit.graph.ir import HOST, Graph
from layerkit.graph.repeatable import lists
from layerkit.graph.repeatable.bytecode import assigned_globals, strings_of
from layerkit.graph.repeatable.guard import MISSING, Guard, attribute_label
from layerkit.graph.repeatable.reach import BYTES_PER_ITEM, Reach, Route, slot_value
from layerkit.graph.repeatable.tracing import Trace

# A guard may check this many items, and more for a larger graph, before eager code is the faster.
_LEAST_ALLOWANCE, _ITEMS_PER_NODE = 20_000, 128
_DEFINITIONS = (type, FunctionType)


class NotRepeatableError(Exception):
    """Its message ends the sentence "... runs eagerly, because"."""


class Admission(Reach):
    """Admits only the code that ran, and watches all that it reaches."""

    def __init__(self, trace: Trace, graph: Graph) -> None:
        own = [code for code, _ in trace.own.values()]
        names = {name for code in own for name in (*code.co_names, *strings_of(code))}
        values = {x for node in graph.nodes for x in (*node.inputs, *node.outputs)}
        size = sum(value.spec.nbytes for value in values) * 2 // BYTES_PER_ITEM
        super().__init__(names, _LEAST_ALLOWANCE + _ITEMS_PER_NODE * len(graph.nodes) + size)
        self.guard, self._trace, self._graph = Guard(), trace, graph
        self._objects: list[tuple[Any, bool, bool]] = []
        self._has_run: dict[type, bool] = {}
        self._watched: set[Any] = set()
        self._mutables: dict[int, Route] = {}

    def admit(self, roots: Iterable[Any], in_use: list[Any], questions: Iterable[Any]) -> Guard:
        """Raises NotRepeatableError, or gives the guard.

        Args:
            roots: The function and its arguments.
            in_use: The layers, optimizers and other objects that said that they took part.
            questions: (object, question) for each use of `trackable.remembered`.
        """
        if self._trace.refusal:
            raise NotRepeatableError(self._trace.refusal)
        self.in_use.update(map(id, in_use))
        for root in [*in_use, *roots]:
            self.follow(root, Route(f"the {type(root).__name__} that it is given"))
        self._watch_settings()
        for key, (code, namespace) in self._trace.other.items():
            if key not in self.examined and not lists.is_library(str(namespace.get("__name__"))):
                where = f"{code.co_filename}:{code.co_firstlineno}"
                raise NotRepeatableError(f"it cannot be traced how `{code.co_name}` at {where} ran")
        self._check_host_code()
        self._watch_objects()
        for root, question in questions:
            self.guard.watch_answer(root, question)
        return self.guard

    def has_run(self, code: CodeType, module: str) -> bool:
        return id(code) in self._trace.other

    def has_run_methods_of(self, cls: type) -> bool:
        if cls not in self._has_run:
            members = [x for base in cls.__mro__ for x in vars(base).values()]
            functions = [x.fget if type(x) is property else x for x in members]
            codes = {id(x.__code__) for x in functions if type(x) is FunctionType}
            self._has_run[cls] = not codes.isdisjoint(self._trace.own)
        return self._has_run[cls]

    def found_unknown(self, reason: str) -> None:
        raise NotRepeatableError(reason)

    def _is_new(self, key: Any) -> bool:
        is_new = key not in self._watched
        self._watched.add(key)
        return is_new

    def found_value(self, read: Callable[[], Any], route: Route) -> None:
        if isinstance(read, functools.partial):  # the same place is often named several times
            source = getattr(read.func, "__self__", read.func)
            if not self._is_new((id(source), *map(id, read.args))):
                return
        self.guard.watch(read, str(route))

    def found_attribute(self, holder: Any, name: str, route: Route) -> None:
        if isinstance(holder, Trackable) and not route.line and name in vars(holder):
            return  # its `__setattr__` tells, which costs nothing
        if self._is_new((id(holder), name)):
            self.guard.watch(_reader(self.guard.hold(holder), name), str(route))

    def found_object(self, holder: Any, is_own_object: bool, is_whole: bool) -> None:
        if type(holder).__dictoffset__ and self._is_new(id(holder)):
            self._objects.append((holder, is_own_object, is_whole))

    def found_mutable(self, value: Any, route: Route) -> None:
        if id(value) not in self._mutables:
            watch = (
                self.guard.watch_array if type(value) is np.ndarray else self.guard.watch_container
            )
            watch(value, str(route))
        if route.line or id(value) not in self._mutables:
            self._mutables[id(value)] = route

    def _watch_settings(self) -> None:
        for code, namespace in self._trace.own.values():
            for name in _settings_of(namespace["__name__"]).intersection(code.co_names):
                read = functools.partial(namespace.get, name, MISSING)
                self.found_value(read, Route(f"layerkit's `{name.lstrip('_')}`"))

    def _watch_objects(self) -> None:
        """Only now are all names known, and so which missing attributes have to stay missing."""
        all_names = self.own_names.union(self.names)
        for holder, is_own_object, is_whole in self._objects:
            names = all_names if is_own_object else self.names.keys()
            if isinstance(holder, Trackable):
                self.guard.watch_owner(holder, None if is_whole or self.reflects else names)
                # What the user's code names is read too, since `vars` goes round `__setattr__`.
                for name in self.names.keys() & vars(holder).keys():
                    if type(vars(holder)[name]) in lists.SCALARS and not name.startswith("_"):
                        label = attribute_label(type(holder).__name__, name)
                        self.found_attribute(holder, name, Route(label, self.names[name]))
                names = self.names.keys() & holder._lk_untracked
            elif self.reflects:
                count = functools.partial(_count_attributes, self.guard.hold(holder))
                self.guard.watch(count, f"the attributes of a {type(holder).__name__}")
                continue
            elif type(holder) is FunctionType or lists.is_own(lists.module_of(type(holder))):
                names = self.names.keys()  # layerkit's classes set all of their own at the start
            if absent := names - vars(holder).keys():
                self._watch_absence(holder, absent)

    def _watch_absence(self, holder: Any, names: Any) -> None:
        held, label = self.guard.hold(holder), f"the attributes of a {type(holder).__name__}"
        self.guard.watch(lambda: names.isdisjoint(_dict_of(held)), label)

    def _check_host_code(self) -> None:
        """A `py_function` runs in mid-replay, too late to record again what it makes stale."""
        for node in self._graph.nodes:
            if node.op is not HOST:
                continue
            host = _HostReach(set(), _LEAST_ALLOWANCE)
            host.follow(node.attributes[0].function, Route("a py_function"))
            host.close()
            shared = [f"`{name}`" for name in host.stored & (self.names.keys() | self.variables)]
            shared += [
                route.label
                for key in host.mutables
                if (route := self._mutables.get(key)) and route.line
            ]
            if shared:
                raise NotRepeatableError(
                    f"the py_function {node.site} may change {min(shared)}, which the rest uses"
                )


class _HostReach(Reach):
    """What a `py_function` may change in any of its branches, as far as the user's code shows."""

    def __init__(self, own_names: set[str], allowance: int) -> None:
        super().__init__(own_names, allowance)
        self.mutables: list[int] = []

    def has_run(self, code: CodeType, module: str) -> bool:
        return not lists.is_library(module) and "-packages" not in code.co_filename

    def found_mutable(self, value: Any, route: Route) -> None:
        self.mutables.append(id(value))


@functools.cache
def _settings_of(module: str) -> frozenset[str]:
    """The globals that a module of layerkit's assigns from its functions."""
    defined = (x for x in vars(sys.modules[module]).values() if isinstance(x, _DEFINITIONS))
    members = [x for x in defined if x.__module__ == module]
    members += [x for cls in members if isinstance(cls, type) for x in vars(cls).values()]
    functions = [inspect.unwrap(x) if x.__dict__ else x for x in members if type(x) is FunctionType]
    return frozenset().union(*[assigned_globals(function.__code__) for function in functions])


def _dict_of(held: Callable[[], Any]) -> Any:
    return getattr(held(), "__dict__", {})


def _count_attributes(held: Callable[[], Any]) -> int:
    return len(_dict_of(held))


def _reader(held: Callable[[], Any], name: str) -> Callable[[], Any]:
    descriptor = getattr(type(held()), name, None)
    if type(descriptor) is MemberDescriptorType:
        return lambda: MISSING if (holder := held()) is None else slot_value(descriptor, holder)
    if isinstance(descriptor, lists.ACCESSORS):
        return lambda: getattr(held(), name, MISSING)
    return lambda: _dict_of(held).get(name, MISSING)
