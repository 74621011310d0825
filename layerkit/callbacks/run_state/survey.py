"""Finds the objects that a run can change, names them, and notes what each one holds."""

import argparse
import collections
import contextlib
import enum
import functools
import hashlib
import pathlib
import sys
from collections.abc import Iterable, Iterator
from types import CellType, FunctionType, MethodType, SimpleNamespace
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback
from layerkit.callbacks.run_state.forms import Data, is_data
from layerkit.callbacks.run_state.outer_variables import (
    ABSENT,
    Global,
    contents_of,
    is_library_file,
    is_users_function,
    uses_of,
)
from layerkit.checkpoint.format.plain import SCALARS
from layerkit.core.errors import LayerkitError
from layerkit.core.pickling import PREFIX, is_built_in
from layerkit.core.protocols import is_layer, is_metric, is_optimizer
from layerkit.core.serialization import Configurable
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import CONTAINERS, Trackable, walk
from layerkit.core.variable import Variable
from layerkit.data.py_dataset import PyDataset

CONTENTS = ""  # the key of what a container, an array, a variable or a cell holds
COLLECTIONS = (list, dict, set, collections.deque)
Record = dict[str, Any]  # forms by attribute

_LONGEST_NAME = 200
_SETTINGS_OF_VARIABLES = ("trainable", "regularizer", "constraint")
_NOT_SETTINGS = ("name", "path", "built")


class Survey:
    """The objects under some roots, as they are now. A name is the first path to its object.

    Args:
        earlier: A survey whose objects keep their names in this one.
        saved_variables: The ids of the variables whose values a checkpoint holds anyway.
        copied: Whether arrays and generators are copied, so that they can be put back.
    """

    def __init__(
        self, earlier: "Survey | None", saved_variables: set[int], copied: bool = False
    ) -> None:
        self.objects: dict[str, Any] = {}
        self.records: dict[str, Record] = {}
        self.names: dict[int, str] = {}
        self.in_step: set[str] = set()  # those that the training step can reach
        self._earlier, self._saved_variables, self._copied = earlier, saved_variables, copied
        self._waiting: collections.deque[str] = collections.deque()
        self._from_step = False
        self._entered: set[int] = set()

    def add(self, name: str, root: Any, from_step: bool, enter: bool = False) -> str:
        """Surveys all under one more root. With `enter`, its class may be anyone's."""
        self._from_step = from_step
        if enter:
            self._entered.add(id(root))
        name = self._name(root, name)
        while self._waiting:
            self._visit(self._waiting.popleft())
        return name

    def is_new(self, name: str) -> bool:
        return self._earlier is not None and name not in self._earlier.objects

    def _name(self, item: Any, path: str) -> str:
        if (name := self.names.get(id(item))) is not None:
            return name
        earlier = self._earlier or self
        if (name := earlier.names.get(id(item))) is None:
            name = path if len(path) <= _LONGEST_NAME else _shortened(path)
            while name in self.objects or name in earlier.objects:
                name += "'"
        self._take(name, item)
        return name

    def _take(self, name: str, item: Any) -> None:
        self.names[id(item)], self.objects[name] = name, item
        self._waiting.append(name)
        if self._from_step:
            self.in_step.add(name)

    def _form(self, item: Any, path: str) -> Any:
        if type(item) in SCALARS:
            return item
        if item is ABSENT:
            return ["absent"]
        if type(item) is tuple:
            return ["tuple", *self._forms(item, path)]
        if isinstance(item, pathlib.Path):
            return ["path", str(item)]
        if type(item) is Tensor or isinstance(item, np.generic):
            with contextlib.suppress(LayerkitError):  # or else no checkpoint can hold it
                return Data(item)
        if isinstance(item, enum.Enum):  # any of its kind may take its place
            for member in type(item):
                self._name(member, f"{type(item).__qualname__}.{member.name}")
        if isinstance(item, type):
            path = f"class {item.__qualname__}"
        return ["object", self._name(item, path)]

    def _forms(self, items: Iterable[Any], path: str) -> list[Any]:
        if set(map(type, items := list(items))) <= SCALARS:
            return items
        return [self._form(item, f"{path}/{place}") for place, item in enumerate(items)]

    def _visit(self, name: str) -> None:
        item = self.objects[name]
        if isinstance(item, dict):
            pairs = list(item.items())
            keys = self._forms((key for key, _ in pairs), f"{name}/keys")
            values = [
                self._form(x, f"{name}/{_label(key, at)}") for at, (key, x) in enumerate(pairs)
            ]
            self.records[name] = {CONTENTS: ["pairs", ["tuple", *keys], ["tuple", *values]]}
        elif isinstance(item, COLLECTIONS):
            self.records[name] = {CONTENTS: ["tuple", *self._forms(item, name)]}
        elif is_data(item):
            with contextlib.suppress(LayerkitError):
                self.records[name] = {CONTENTS: Data(item, self._copied)}
        elif isinstance(item, CellType | Global):
            self.records[name] = {CONTENTS: self._form(contents_of(item), f"{name}/value")}
        elif isinstance(item, FunctionType):
            self._visit_function(item, name)
        elif isinstance(item, MethodType):
            self._forms((item.__self__, item.__func__), name)
        elif isinstance(item, functools.partial):
            self._forms((item.func, item.args, item.keywords), name)
        elif (attributes := self._attributes(item, name)) is not None:
            self.records[name] = {key: self._form(x, f"{name}/{key}") for key, x in attributes}
        elif isinstance(item, tuple):
            self._forms(item, name)
        elif callable(item) and "__wrapped__" in getattr(item, "__dict__", ()):
            self._form(item.__wrapped__, f"{name}/wrapped")

    def _attributes(self, item: Any, name: str) -> list[tuple[str, Any]] | None:
        """Those that a run may set, or None for an object whose insides are its own affair."""
        if isinstance(item, Variable):
            own = [] if id(item) in self._saved_variables else [(CONTENTS, item.value)]
            return [*own, *((key, getattr(item, key)) for key in _SETTINGS_OF_VARIABLES)]
        if isinstance(item, type):
            return list(_public(vars(item))) if _is_users_class(item) else None
        if not (id(item) in self._entered or _is_open(item)):
            return None
        if is_layer(item) and self.is_new(name) and not self._from_step:
            return None  # it is made again from its config, as a whole
        for cls in filter(_is_users_class, type(item).__mro__):
            self._form(cls, name)
        if not isinstance(item, Trackable):
            return list(_public(vars(item)))
        edges, held = list(item._lk_edges()), vars(item)
        skipped = _NOT_SETTINGS if is_layer(item) or is_optimizer(item) or is_metric(item) else ()
        attributes = [
            (key, x) for key, x in _public(dict(edges)) if held.get(key, ABSENT) is x
            if key not in skipped
        ]  # fmt: skip
        if is_optimizer(item) or is_metric(item):  # they make their own variables, when built
            attributes = [(key, x) for key, x in attributes if type(x) in SCALARS]
        attributes += [(key, held[key]) for key in PRIVATE_SETTINGS if key in held]
        known = dict(attributes)
        for key, value in edges:
            if key not in known:
                self._name_parts(value, f"{name}/{key}")
        return attributes

    def _name_parts(self, value: Any, path: str) -> None:
        """Goes on through an edge that layerkit keeps itself."""
        nodes = walk([value], lambda node: isinstance(node, CONTAINERS))
        for place, part in enumerate(node for node, _, _ in nodes if isinstance(node, Trackable)):
            self._name(part, f"{path}/{place}")

    def _visit_function(self, function: FunctionType, name: str) -> None:
        self._form(vars(function).get("__wrapped__"), f"{name}/wrapped")
        if not is_users_function(function):
            return
        code, module = function.__code__, function.__globals__
        uses, cells = uses_of(code), zip(code.co_freevars, function.__closure__ or ())

        def matters(variable: str, value: Any) -> bool:
            """What a callback only reports to is the script's. So is a flag that others set."""
            if self._from_step:
                return value is not ABSENT or variable in uses.assigned
            if type(value) in SCALARS or value is ABSENT:
                return uses.acts and variable in uses.assigned
            return uses.acts or not (isinstance(value, COLLECTIONS) or is_data(value))

        for variable, cell in cells:
            if matters(variable, contents_of(cell)):
                self._name(cell, f"{name}/{variable}")
        for variable in uses.globals:
            path = f"{module.get('__name__')}.{variable}"
            if path not in self.objects and matters(variable, module.get(variable, ABSENT)):
                self._take(path, Global(module, variable))
        self._form(function.__defaults__, f"{name}/defaults")


PRIVATE_SETTINGS = ("_lk_trainable", "_learning_rate")


def is_settable(key: str) -> bool:
    return not key.startswith(("__", PREFIX, "_abc_"))


def _public(attributes: Any) -> Iterator[tuple[str, Any]]:
    for key, value in list(attributes.items()):
        if isinstance(value, staticmethod | classmethod | property):
            continue
        if isinstance(key, str) and (is_settable(key) or key == "__call__"):
            yield key, value


def _is_users_class(cls: type) -> bool:
    if is_built_in(cls) or cls.__module__.partition(".")[0] in sys.stdlib_module_names:
        return False
    path = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return cls.__module__ == "__main__" or not (path and is_library_file(path))


def _is_open(item: Any) -> bool:
    """Whether its attributes are settings. A source of data keeps its own place."""
    if isinstance(item, PyDataset | enum.Enum) or not hasattr(item, "__dict__"):
        return False
    if is_metric(item):
        return not is_built_in(type(item))
    if is_layer(item) or is_optimizer(item):
        return True
    kinds = Callback | Configurable | SimpleNamespace | argparse.Namespace
    return isinstance(item, kinds) or _is_users_class(type(item))


def _label(key: Any, place: int) -> Any:
    return key if type(key) in SCALARS else place


def _shortened(path: str) -> str:
    return f"{hashlib.sha256(path.encode(errors='replace')).hexdigest()[:16]}...{path[-60:]}"
