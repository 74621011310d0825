"""Gives live objects the values that forms describe, and makes the objects that are lacking."""

import collections
import contextlib
import json
import pathlib
from collections.abc import Mapping
from types import CellType, FunctionType
from typing import Any

from layerkit.callbacks.run_state.forms import EMPTY, FACTORIES, Data, is_data, names_in
from layerkit.callbacks.run_state.outer_variables import ABSENT, Global
from layerkit.callbacks.run_state.survey import (
    COLLECTIONS,
    CONTENTS,
    PRIVATE_SETTINGS,
    Record,
    is_settable,
)
from layerkit.checkpoint.edges import is_unbuilt
from layerkit.checkpoint.format import plain
from layerkit.core.serialization import custom_object_scope, deserialize, registered_name
from layerkit.core.trackable import Trackable, mark_changed
from layerkit.core.variable import Variable


class Assigning:
    """Carries records over to live objects.

    Args:
        objects: The live objects by name.
        records: The forms to assign, by their holder's name and attribute.
        recipes: By name, the class of each object that the run made, and how to make it again.
    """

    def __init__(
        self,
        objects: Mapping[str, Any],
        records: Mapping[str, Record],
        recipes: Mapping[str, list[Any]],
    ) -> None:
        self.objects, self._records = dict(objects), records
        self._custom = {
            registered_name(item): item
            for item in objects.values()
            if isinstance(item, type | FunctionType)
        }
        partial = set()  # those that are of no use unless all that they hold can be had
        for name, (kind, recipe) in recipes.items():
            if type(self.objects.get(name)).__name__ != kind or (recipe or [""])[0] == "data":
                self.objects.pop(name, None)
                with contextlib.suppress(Exception):  # then it is lacking, as one with no recipe is
                    self.objects[name] = self._make(name, *recipe)
                    partial |= {name} if recipe[0] != "config" else set()
        self._drop_incomplete(partial)

    def _make(self, name: str, how: str, *arguments: Any) -> Any:
        match how:
            case "empty":
                return EMPTY[arguments[0]]()
            case "deque":
                return collections.deque(maxlen=arguments[0])
            case "defaultdict":
                return collections.defaultdict(FACTORIES[arguments[0]])
            case "data":
                return self.value_of(self._records[name][CONTENTS])
            case "variable":
                return Variable(arguments[0])
            case "instance":
                return object.__new__(self.objects[arguments[0]])
        with custom_object_scope(self._custom):
            return deserialize(json.loads(arguments[0]))

    def _drop_incomplete(self, partial: set[str]) -> None:
        holders = collections.defaultdict(list)
        for name in partial:
            for form in self._records.get(name, {}).values():
                for held in names_in(form):
                    holders[held].append(name)
        lacking = [name for name in holders if name not in self.objects]
        while lacking:
            for name in holders.pop(lacking.pop(), ()):
                self.objects.pop(name, None)
                lacking.append(name)

    def can_give(self, form: Any) -> bool:
        return all(name in self.objects for name in names_in(form))

    def value_of(self, form: Any) -> Any:
        if isinstance(form, Data):
            return form.value
        if not isinstance(form, list):
            return form
        match form[0]:
            case "object":
                return self.objects[form[1]]
            case "data":
                return form[1]
            case "path":
                return pathlib.Path(form[1])
            case "absent":
                return ABSENT
        return tuple(map(self.value_of, form[1:]))

    def run(self) -> list[tuple[str, str]]:
        """Gives the holder and the attribute of each value that could not be had."""
        left = []
        for name, record in self._records.items():
            if name not in self.objects:
                continue
            holder = self.objects[name]
            lacking = {
                key
                for key, form in record.items()
                if not self.can_give(form) or (is_unbuilt(holder) and _makes_parts(form, self))
            }
            left += [(name, key) for key in record if key in lacking]
            for key, form in record.items():
                # A flag may say that what is lacking, such as an open file, is there.
                is_doubtful = lacking and form is True and key not in PRIVATE_SETTINGS
                if key not in lacking and not is_doubtful:
                    assign(holder, key, self.value_of(form))
        return left


def _makes_parts(form: Any, assigning: Assigning) -> bool:
    """Whether the form has variables or layers, which an unbuilt layer must make itself."""
    return any(isinstance(assigning.objects[name], Trackable) for name in names_in(form))


def assign(holder: Any, key: str, value: Any) -> None:
    """Sets an attribute, or with the key CONTENTS all that the holder holds."""
    if key == CONTENTS:
        _fill(holder, value)
    elif not (is_settable(key) or key in PRIVATE_SETTINGS):
        return
    elif isinstance(holder, type):
        delattr(holder, key) if value is ABSENT else setattr(holder, key, value)
    elif value is ABSENT:
        vars(holder).pop(key, None)
    else:
        vars(holder)[key] = value
    if isinstance(holder, Trackable):
        mark_changed(holder)


def _fill(holder: Any, value: Any) -> None:
    if value is ABSENT:
        return
    if isinstance(holder, Variable):
        holder.assign(value)
    elif isinstance(holder, CellType):
        holder.cell_contents = value
    elif isinstance(holder, Global):
        holder.namespace[holder.name] = value
    elif isinstance(holder, dict):
        holder.clear()
        for key, item in zip(*value):
            holder[key] = item
    elif isinstance(holder, COLLECTIONS):
        holder.clear()
        holder.update(value) if isinstance(holder, set | dict) else holder.extend(value)
    elif is_data(holder) and holder is not value:
        plain.refill(holder, value, {})
