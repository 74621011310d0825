"""What a run has changed since it began, for a backup to keep and a resumed run to take over.

Only changes are kept, so a setting that the script gives anew at a restart takes effect.
"""

import collections
import contextlib
import functools
import json
import random
import weakref
from collections.abc import Iterator, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from layerkit.callbacks.callback import Callback
from layerkit.callbacks.foreign_callback import ForeignCallback
from layerkit.callbacks.learning_rate_scheduler import LearningRateScheduler
from layerkit.callbacks.run_state import forms
from layerkit.callbacks.run_state.assigning import Assigning, assign
from layerkit.callbacks.run_state.survey import COLLECTIONS, Record, Survey
from layerkit.checkpoint.edges import is_unbuilt
from layerkit.checkpoint.format.plain import SCALARS
from layerkit.checkpoint.restore import assign_all
from layerkit.core.errors import warn
from layerkit.core.pickling import is_built_in
from layerkit.core.protocols import is_layer, is_optimizer
from layerkit.core.trackable import find_all, walk
from layerkit.core.variable import Variable
from layerkit.layers.base.building import attempt
from layerkit.ops.random.seed_generator import global_generator

# By model, the first values of the settings that a broken-off run of this process had changed.
_first_values: weakref.WeakKeyDictionary[Any, dict[str, Record]] = weakref.WeakKeyDictionary()


class RunChanges:
    """Watches a model and its callbacks from the start of a run."""

    def __init__(self, model: Any, callbacks: Sequence[Callback]) -> None:
        self._model, self._callbacks = model, _by_name(callbacks)
        self._start: Survey | None = None
        self._start = self.start = self._survey()
        self._unbuilt = {name for name, item in self.start.objects.items() if is_unbuilt(item)}
        self._taken_over: set[tuple[str, str]] = set()
        self._resumed_callbacks: list[str] = []

    def _survey(self, callbacks: Sequence[str] | None = None, copied: bool = False) -> Survey:
        model = self._model
        saved = find_all([model, *self._callbacks.values()], Variable)
        survey = Survey(self._start, set(map(id, saved)), copied)
        survey.add("model", model, from_step=True)
        survey.add("compile", model._lk_compiled.arguments, from_step=True)
        for name in self._callbacks if callbacks is None else callbacks:
            callback = self._callbacks[name]
            if isinstance(callback, LearningRateScheduler):
                survey.add(f"{name}/schedule", callback.schedule, from_step=True)
            own = callback.wrapped if isinstance(callback, ForeignCallback) else callback
            survey.add(name, own, from_step=False, enter=True)
        return survey

    def describe(self) -> dict[str, Any]:
        """The changes so far, as plain data."""
        now = self._survey()
        records = _differences(self.start, now, self._taken_over)
        new = filter(now.is_new, now.objects)
        return {
            "callbacks": list(self._callbacks),
            "records": {
                name: {key: forms.for_file(form) for key, form in record.items()}
                for name, record in records.items()
            },
            "recipes": {x: [type(now.objects[x]).__name__, _recipe(now, x)] for x in new},
            "builds": {
                name: [forms.config_text(item.get_build_config()), item._lk_layer.first_dtypes]
                for name, item in _built_layers(now)
                if name in self._unbuilt or now.is_new(name)
            },
            "optimizers": {
                name: [now.names.get(id(variable)) for variable in item._trainable_variables]
                for name, item in now.objects.items()
                if is_optimizer(item) and hasattr(item, "_trainable_variables")
            },
            "compile": now.names[id(self._model._lk_compiled.arguments)],
        }

    def take_over(self, saved: dict[str, Any]) -> None:
        """Makes the changes that `describe` gave. Variables are for the checkpoint to restore."""
        self._rewind()
        live = self._build(saved["builds"])
        objects = {**self.start.objects, **live.objects}
        assigning = Assigning(objects, saved["records"], saved["recipes"])
        for name, variables in saved["optimizers"].items():
            _build_optimizer(assigning.objects, name, variables)
        left = assigning.run()
        if saved["compile"] != "compile":
            if (arguments := assigning.objects.get(saved["compile"])) is None:
                left.append(("model", "loss"))
            else:
                _compile_again(self._model, arguments)
        self._taken_over = {(x, key) for x, record in saved["records"].items() for key in record}
        self._resumed_callbacks = [x for x in self._callbacks if x in saved["callbacks"]]
        lost = [
            f"{name}/{key}".rstrip("/")
            for name, key in dict.fromkeys(left)
            if name in self.start.in_step and _is_code(self.start, name, key)
        ]
        if lost:
            warn(
                f"the run had replaced {', '.join(lost)} with code that a backup cannot hold, so "
                "it resumes with what the script gave. Use a function or a class that is defined "
                "outside the callback's hook."
            )

    def _build(self, builds: dict[str, Any]) -> Survey:
        """Builds the layers that the run had built, so that callbacks find them as they were."""
        waiting = dict(builds)
        while True:
            live = self._survey()
            if not (found := [name for name in waiting if name in live.objects]):
                return live
            for name in found:
                layer, (config, dtypes) = live.objects[name], waiting.pop(name)
                if is_unbuilt(layer) and config and (shapes := json.loads(config)):
                    layer._lk_layer.first_dtypes = tuple(dtypes)
                    attempt(functools.partial(layer.build_from_config, shapes))

    def broken_off(self) -> None:
        """Notes what a second `fit` of these very objects must undo before it resumes."""
        first = self.start.records
        _first_values[self._model] = {
            name: {key: first[name][key] for key in record if _is_scalar(first[name], key)}
            for name, record in _differences(self.start, self._survey()).items()
            if name in first
        }

    def _rewind(self) -> None:
        for name, record in _first_values.pop(self._model, {}).items():
            for key in record.keys() & self.start.records.get(name, ()):
                assign(self.start.objects[name], key, record[key])
                self.start.records[name][key] = record[key]

    @contextlib.contextmanager
    def undone_on_error(self) -> Iterator[None]:
        before = self._survey(copied=True)
        try:
            yield
        except BaseException:
            _put_back(before, Survey(before, set()), before.records)
            raise

    @contextlib.contextmanager
    def undone(self) -> Iterator[None]:
        """For a hook whose effects the backup already has. What it opens or adds stays."""
        before, variables = self._survey(self._resumed_callbacks, True), self._variables()
        values = [(variable, variable.value) for variable in variables]
        numpy, python = np.random.get_state(), random.getstate()
        compiled, shuffling = self._model._lk_compiled, self._model._lk_shuffling
        yield
        start, self._start = self._start, before
        try:
            after = self._survey(self._resumed_callbacks)
        finally:
            self._start = start
        _put_back(before, after, before.records)
        self._model._lk_compiled, self._model._lk_shuffling = compiled, shuffling
        assign_all(values)
        np.random.set_state(numpy)
        random.setstate(python)

    def _variables(self) -> list[Variable]:
        roots = [self._model, global_generator, *map(self._callbacks.get, self._resumed_callbacks)]
        nodes = [node for node, _, _ in walk(roots)]
        variables = [node for node in nodes if isinstance(node, Variable)]
        slots = [slot for node in nodes if is_optimizer(node) for slot in node.variables]
        return list(dict.fromkeys([*variables, *slots, *self._model.metrics_variables]))


def _by_name(callbacks: Sequence[Callback]) -> dict[str, Callback]:
    """By class and by the functions that each was given, since a restart may bring others."""
    named, counts = {}, collections.Counter[str]()
    for callback in callbacks:
        own = callback.wrapped if isinstance(callback, ForeignCallback) else callback
        functions = [
            f"{key}({' '.join(item.__code__.co_freevars)})"
            for key, item in getattr(own, "__dict__", {}).items()
            if isinstance(item, FunctionType) and key.startswith("on_")
        ]
        kind = " ".join([type(own).__name__, *functions])
        named[f"{kind} {counts[kind]}"] = callback
        counts[kind] += 1
    return named


def _differences(
    start: Survey, now: Survey, always: set[tuple[str, str]] | frozenset[Any] = frozenset()
) -> dict[str, Record]:
    found = {}
    for name, record in now.records.items():
        first = start.records.get(name, {})
        changed = {
            key: form
            for key, form in record.items()
            if key not in first or [first[key]] != [form] or (name, key) in always
        }
        changed.update({key: ["absent"] for key in first if key and key not in record})
        if changed:
            found[name] = changed
    return found


def _put_back(before: Survey, after: Survey, records: dict[str, Record]) -> None:
    """Leaves alone an attribute that now holds something with no recipe, such as an open file."""

    def is_fresh(form: Any) -> bool:
        names = (name for name in forms.names_in(form) if after.is_new(name))
        return any(_recipe(after, name) is None for name in names)

    changed: dict[str, Record] = {}
    for name, record in records.items():
        now = after.records.get(name, {})
        for key, form in record.items():
            if key not in now or ([form] != [now[key]] and not is_fresh(now[key])):
                changed.setdefault(name, {})[key] = form
    Assigning(before.objects, changed, {}).run()


def _recipe(survey: Survey, name: str) -> list[Any] | None:
    """How to make an object again. The model makes its own layers and variables."""
    item, in_step = survey.objects[name], name in survey.in_step
    if isinstance(item, COLLECTIONS):
        return forms.container_recipe(item)
    if forms.is_data(item):
        return ["data"]
    if isinstance(item, Variable):
        is_own = not in_step or item.path == item.name  # made outside any layer
        return ["variable", item.numpy()] if is_own else None
    if is_layer(item) and in_step:
        return None
    if hasattr(type(item), "get_config") or (isinstance(item, FunctionType) and is_built_in(item)):
        if (config := forms.config_text(item)) is not None:
            return ["config", config]
    if name in survey.records and id(type(item)) in survey.names and not is_layer(item):
        return ["instance", survey.names[id(type(item))]]
    return None


def _built_layers(survey: Survey) -> Iterator[tuple[str, Any]]:
    return ((name, x) for name, x in survey.objects.items() if is_layer(x) and x.built)


def _build_optimizer(objects: dict[str, Any], name: str, names: list[str]) -> None:
    """For all that it had trained, so that it keeps the slots of what has been frozen since."""
    optimizer: Any = objects.get(name)
    variables = [objects.get(each) for each in names]
    if variables and all(isinstance(variable, Variable) for variable in variables):
        if optimizer is not None and not optimizer.built:
            optimizer.build(variables)


def _compile_again(model: Any, arguments: dict[str, Any]) -> None:
    base: Any = next(
        cls for cls in type(model).__mro__ if is_built_in(cls) and "compile" in vars(cls)
    )
    options = {name: getattr(model, name) for name in ("run_eagerly", "steps_per_execution")}
    base.compile(model, model.optimizer, auto_scale_loss=False, **arguments, **options)


def _is_scalar(record: Record, key: str) -> bool:
    return key in record and type(record[key]) in SCALARS


def _is_code(survey: Survey, name: str, key: str) -> bool:
    form = survey.records.get(name, {}).get(key)
    return key == "loss" or any(callable(survey.objects[x]) for x in forms.names_in(form))
