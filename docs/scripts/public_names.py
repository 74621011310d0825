"""Finds layerkit's public names, as `dir` gives them. The reference and its tests share this."""

import inspect
from types import ModuleType

import layerkit
import layerkit.tf
from layerkit.core.context import Observer


def is_ours(item):
    return str(getattr(item, "__module__", "")).startswith("layerkit.")


def public_modules():
    """For each public module's name, what it offers besides other modules."""
    found, modules = {}, [layerkit, layerkit.tf]
    for module in modules:
        found[module.__name__] = items = {}
        for name in dir(module):
            if not isinstance(item := getattr(module, name), ModuleType):
                items[name] = item
            elif item not in modules and item.__name__.startswith("layerkit."):
                modules.append(item)
    return found


def public_objects():
    """Each public class and function, with the best of its names."""
    names = {}
    for module, items in public_modules().items():
        for name, item in items.items():
            if is_ours(item) and (inspect.isclass(item) or inspect.isroutine(item)):
                names.setdefault(item, []).append((module, name))
    return {item: ".".join(min(pairs, key=_preference(item))) for item, pairs in names.items()}


def _preference(item):
    def key(pair):
        module, name = pair
        is_for_old_programs = f"{module}.".startswith(("layerkit.tf.", "layerkit.backend."))
        defines_it = f"{item.__module__}.".startswith(f"{module}.") and module != "layerkit"
        return is_for_old_programs, name != item.__name__, not defines_it, module.count(".")

    return key


def public_members(cls, public):
    """The methods and properties that a class introduces, with those of its private bases."""
    described = [base for base in cls.__mro__[1:] if base in public or not is_ours(base)]
    described += [Observer] * issubclass(cls, Observer)  # its hooks are dispatch's alone
    for name in dir(cls):
        if not name.startswith("_") and not any(hasattr(base, name) for base in described):
            member = inspect.getattr_static(cls, name)
            member = getattr(member, "fget", None) or getattr(member, "__func__", member)
            if inspect.isfunction(member) and is_ours(member):
                yield member, name
