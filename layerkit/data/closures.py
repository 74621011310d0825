"""Copies of functions that keep what their free names mean now, as a function traced now would."""

import functools
import types
from collections.abc import Callable
from typing import Any

from layerkit.core.pickling import is_built_in
from layerkit.data.reach import Reach, closure_of, names_in


class _Globals(dict[str, Any]):
    """Some of a module's names as they were. The others are looked up in the module."""

    def __init__(self, module: dict[str, Any]) -> None:
        super().__init__({name: item for name, item in module.items() if name.startswith("__")})
        self.module = module

    def __missing__(self, name: str) -> Any:
        return self.module[name]


def bound_now(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, deaf to later assignments to its globals and its closure's variables.

    The objects that they name are not copied. Names that the function assigns itself stay shared.
    """
    if type(function) is functools.partial:
        return functools.partial(bound_now(function.func), *function.args, **function.keywords)
    if not isinstance(function, types.FunctionType) or is_built_in(function):
        return function
    if not names_in(function.__code__).read:
        return function
    return _copy(function, Reach(function).assigned, {})


def _copy(
    function: types.FunctionType, shared: set[str], copies: dict[Any, types.FunctionType]
) -> types.FunctionType:
    code, module = function.__code__, function.__globals__
    names, closure = names_in(code), closure_of(function)
    kept = {name for name, *_ in names.read} - shared
    cells = dict(zip(code.co_freevars, function.__closure__ or ()))
    cells.update({name: types.CellType() for name in kept & closure.keys()})
    own = module if names.assigns_globals else _Globals(module)
    copy = copies[function] = types.FunctionType(
        code, own, function.__name__, function.__defaults__, tuple(cells.values())
    )
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__

    def now(item: Any) -> Any:
        """The functions beside it, which it calls, may name a loop's variable too."""
        if isinstance(item, types.FunctionType) and item.__globals__ is module and not vars(item):
            return copies.get(item) or _copy(item, shared, copies)
        return item

    for name in kept:
        if name in closure:
            cells[name].cell_contents = now(closure[name])
        elif own is not module and name in module:
            own[name] = now(module[name])
    return copy
