"""What a user's function can reach: found from the names in its code, without running it."""

import collections
import dis
import functools
import gc
import itertools
import random
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from layerkit.core.tensor import TensorLike
from layerkit.core.trackable import FOLLOWED, Trackable, edges_of, walk
from layerkit.core.variable import Variable
from layerkit.data.stage import Stage
from layerkit.ops.random.seed_generator import SeedGenerator, global_generator

_LEAVES = (str, bytes, int, float, type(None), np.ndarray, np.generic, TensorLike)
_CALLED_UNNAMED = ("__call__", "__getitem__", "__iter__", "__next__", "__len__", "__wrapped__")
_KNOWN_PACKAGES = frozenset({"layerkit", "numpy", *sys.stdlib_module_names})
_MOST_ITEMS = 256  # of one container. A longer one is data, and its items are alike.
_MOST_OBJECTS = 20_000


class Names(NamedTuple):
    """What some code, with the functions that it defines, refers to."""

    read: tuple[tuple[str, ...], ...]  # a global or a closure's variable, and attributes of it
    attributes: tuple[str, ...]
    assigned: frozenset[str]  # globals and closures' variables
    assigns_globals: bool
    imports: bool


@functools.lru_cache(maxsize=1024)
def names_in(code: types.CodeType) -> Names:
    chains: list[list[str]] = []
    attributes, assigned, operations = [], set(), set()
    codes = [code]
    for each in codes:
        codes += [item for item in each.co_consts if isinstance(item, types.CodeType)]
        chain: list[str] = []
        for step in dis.get_instructions(each):
            operations.add(step.opname)
            is_shared = "GLOBAL" in step.opname or (
                "DEREF" in step.opname and step.argval in code.co_freevars
            )
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"):
                attributes.append(step.argval)
                chain.append(step.argval)
            elif is_shared and step.opname.startswith("LOAD"):
                chains.append(chain := [step.argval])
            elif step.opname != "EXTENDED_ARG":
                chain = []
                if is_shared:
                    assigned.add(step.argval)
    return Names(
        tuple(dict.fromkeys(map(tuple, chains))),
        tuple(dict.fromkeys(attributes)),
        frozenset(assigned),
        not operations.isdisjoint({"STORE_GLOBAL", "DELETE_GLOBAL"}),
        "IMPORT_NAME" in operations,
    )


def closure_of(function: types.FunctionType) -> dict[str, Any]:
    """The variables of its closure that have a value."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    return {name: cell.cell_contents for name, cell in cells if gc.get_referents(cell)}


def _package_of(item: Any) -> str:
    name = item.__name__ if isinstance(item, types.ModuleType) else item.__module__
    return str(name).partition(".")[0]


def _is_installed(package: str) -> bool:
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    return "site-packages" in path or "dist-packages" in path


class Reach:
    """The sources of random numbers that calling some functions, or resuming a generator, may use.

    Attributes:
        generators: Those of NumPy, Python, PyTorch and layerkit, and Datasets' shuffles, in an
            order that the program decides. NumPy's and Python's global ones are not among them.
        draws_globally: Whether the code names a function of `random` or `numpy.random`.
        has_libraries: Whether it calls other packages, whose code is not read.
        has_variables: Whether it names a Variable that is no layer's.
        assigned: The globals and closures' variables that it assigns to.
    """

    def __init__(self, *roots: Any) -> None:
        self.generators: list[Any] = []
        self.draws_globally = self.has_libraries = self.has_variables = False
        self.assigned: set[str] = set()
        self._names = dict.fromkeys(_CALLED_UNNAMED)
        self._holders: list[tuple[Any, set[str]]] = []
        self._own = {getattr(root, "__module__", None) for root in roots}
        seen: dict[int, Any] = {}
        waiting = collections.deque(roots)
        while waiting and len(seen) < _MOST_OBJECTS:
            item = waiting.popleft()
            if isinstance(item, Variable):
                self.has_variables = True
            elif not isinstance(item, _LEAVES) and id(item) not in seen:
                seen[id(item)] = item
                waiting.extend(self._inside(item))
            if not waiting:  # code that was read later may name more of the objects' attributes
                waiting.extend(self._named_attributes())
        self.has_libraries |= bool(waiting)
        self._holders.clear()

    def _inside(self, item: Any) -> Iterable[Any]:
        if self._notes_generator(item):
            return ()
        if isinstance(item, list | tuple | dict | collections.deque):
            items = dict.values(item) if isinstance(item, dict) else item
            return list(itertools.islice(items, _MOST_ITEMS))
        if isinstance(item, types.MethodType):
            return item.__self__, item.__func__
        if isinstance(item, types.BuiltinMethodType):
            return () if isinstance(item.__self__, types.ModuleType) else (item.__self__,)
        if isinstance(item, functools.partial):
            return item.func, item.args, item.keywords
        if isinstance(item, property | staticmethod | classmethod):
            return (item.fget if isinstance(item, property) else item.__func__,)
        if isinstance(item, types.FunctionType):
            return self._inside_function(item)
        if isinstance(item, types.GeneratorType):
            frame = item.gi_frame
            if frame is None:
                return ()
            own = frame.f_locals
            return [*self._named_by(item.gi_code, own, frame.f_globals), *own.values()]
        if isinstance(item, types.ModuleType):
            if self._is_read(item):
                self._holders.append((item, set()))
            return ()
        return self._inside_object(item)

    def _notes_generator(self, item: Any) -> bool:
        shared = (random, np.random, random.random.__self__, np.random.mtrand._rand)  # type: ignore[attr-defined]
        if any(item is each for each in shared):
            self.draws_globally = True
            return True
        kinds = (np.random.Generator, np.random.RandomState, random.Random, SeedGenerator)
        is_generator = isinstance(item, kinds) or is_torch_generator(item)
        if is_generator and item is not global_generator:
            self.generators += [] if isinstance(item, random.SystemRandom) else [item]
        return is_generator

    def _is_read(self, item: Any) -> bool:
        """Whether a function, a class or a module is the user's own, whose code is followed."""
        package = _package_of(item)
        if package in _KNOWN_PACKAGES:
            return False
        if package == "torch" and "torch" in sys.modules:
            default = sys.modules["torch"].default_generator
            self.generators += [] if any(x is default for x in self.generators) else [default]
        is_own = getattr(item, "__module__", "") in self._own or not _is_installed(package)
        self.has_libraries |= not is_own
        return is_own

    def _inside_function(self, function: types.FunctionType) -> Iterable[Any]:
        closure = closure_of(function)
        if not self._is_read(function):  # it may be a wrapper around the user's
            return [*closure.values(), vars(function).get("__wrapped__")]
        named = self._named_by(function.__code__, closure, function.__globals__)
        return [*named, function.__defaults__, function.__kwdefaults__]

    def _named_by(self, code: types.CodeType, closure: Any, module: Any) -> Iterator[Any]:
        names = names_in(code)
        self._names.update(dict.fromkeys(names.attributes))
        self.assigned |= names.assigned
        self.has_libraries |= names.imports
        self.draws_globally |= names.imports and "random" in code.co_names
        for name, *attributes in names.read:
            try:
                item = closure[name] if name in closure else module[name]
            except KeyError:  # a built-in, or yet to be defined
                continue
            while attributes and isinstance(item, types.ModuleType):
                self._is_read(item)
                is_lazy = item is np and attributes[0] == "random"
                item = np.random if is_lazy else vars(item).get(attributes[0])
                del attributes[0]
            yield item

    def _inside_object(self, item: Any) -> Iterable[Any]:
        if isinstance(item, Stage):
            self.generators += [item] * item.is_shuffle
            return [*item.sources, *item.functions()]
        kind = item if isinstance(item, type) else type(item)
        if kind.__module__ in ("builtins", "itertools") and isinstance(item, Iterator):
            return gc.get_referents(item)  # `map`, `zip`, `chain` and the like
        is_read = [self._is_read(base) for base in kind.__mro__]
        self._holders.append((item, set()))
        if isinstance(item, Trackable):
            return self._inside_trackable(item)
        if not is_read[0] and item is not kind and _package_of(kind) not in _KNOWN_PACKAGES:
            return list(_attributes_of(item).values())
        return ()

    def _inside_trackable(self, root: Trackable) -> Iterator[Any]:
        self._names.update(call=None)
        if not isinstance(root, Iterator):  # a Dataset's iterator has its seeds already
            yield vars(root).get("_stage")
        for node, _, _ in walk(root, lambda node: not isinstance(node, Trackable)):
            if node is root or not isinstance(node, Trackable):
                values = (value for _, value in itertools.islice(edges_of(node), _MOST_ITEMS))
                yield from (x for x in values if not isinstance(x, (*FOLLOWED, Variable)))
            elif not isinstance(node, Variable):
                yield node

    def _named_attributes(self) -> Iterator[Any]:
        for holder, done in self._holders:
            kind = holder if isinstance(holder, type) else type(holder)
            tables = [vars(base) for base in kind.__mro__ if self._is_read(base)]
            if not isinstance(holder, Trackable):
                tables.append(_attributes_of(holder))
            names = [name for name in self._names if name not in done]
            done.update(names)
            yield from (table[name] for table in tables for name in names if name in table)


def _attributes_of(item: Any) -> Any:
    """Its `__dict__`, found without running any code of its own."""
    try:
        return object.__getattribute__(item, "__dict__")
    except AttributeError:
        return {}


def is_torch_generator(item: Any) -> bool:
    return type(item).__name__ == "Generator" and type(item).__module__.startswith("torch")
