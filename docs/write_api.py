"""Writes api.md from the export lists and docstrings. `make format` runs it; a test checks it."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import layerkit
from layerkit.core.context import Observer

PAGE = Path(__file__).with_name("api.md")
_INTRODUCTION = """# API reference

Every public name, with its arguments and the start of its docstring; `help(name)` has the rest.
What is not listed here is private. A method is listed on the class that introduces it.
"""
_SECOND_NAMES = (layerkit.ops.linalg, layerkit.ops.nn, layerkit.ops.numpy)  # for `ops` itself


def _show(default: Any) -> str:
    text = default.__name__ if callable(default) and hasattr(default, "__name__") else repr(default)
    return re.sub(r"^<.*>$", "...", text)


def _arguments(function: Any, skip_self: bool = False) -> str:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return ""
    words: list[str] = []
    for parameter in parameters[skip_self:]:
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind is parameter.KEYWORD_ONLY and not any(w.startswith("*") for w in words):
            words.append("*")
        default = "" if parameter.default is parameter.empty else f"={_show(parameter.default)}"
        words.append(f"{stars}{parameter.name}{default}")
    return f"({', '.join(words)})"


def _summary(item: Any) -> str:
    return " ".join(inspect.cleandoc(item.__doc__ or "").split("\n\n")[0].split())


def _is_ours(item: Any) -> bool:
    return str(getattr(item, "__module__", "")).startswith("layerkit")


def _members(cls: type, public: set[Any]) -> Iterator[str]:
    """Documented methods and properties, with those of private bases, less inherited ones."""
    listed = [base for base in cls.__mro__[1:] if base in public or not _is_ours(base)]
    listed += [Observer] * issubclass(cls, Observer)  # its hooks are dispatch's alone
    for name in dir(cls):
        if name.startswith("_") or any(hasattr(base, name) for base in listed):
            continue
        member = inspect.getattr_static(cls, name)
        member = getattr(member, "__func__", member)
        if (isinstance(member, property) or hasattr(member, "getter")) and member.__doc__:
            yield f"  - `{name}`: {_summary(member)}"
        elif inspect.isfunction(member) and member.__doc__:
            yield f"  - `{name}{_arguments(member, skip_self=True)}`: {_summary(member)}"


def _modules() -> dict[str, dict[str, Any]]:
    found, waiting, seen = {}, [("layerkit", layerkit)], set(_SECOND_NAMES)
    for path, module in waiting:
        items = {name: getattr(module, name) for name in dir(module)}
        found[path] = {name: x for name, x in items.items() if not isinstance(x, ModuleType)}
        for name, item in items.items():
            if isinstance(item, ModuleType) and item not in seen:
                seen.add(item)
                waiting.append((f"{path}.{name}", item))
    return dict(sorted(found.items()))


def render() -> str:
    modules, lines = _modules(), [_INTRODUCTION]
    classes = {x for items in modules.values() for x in items.values() if isinstance(x, type)}
    described: dict[int, str] = {}
    for path, items in modules.items():
        lines += [f"## {path}", ""] * bool(items)
        aliases = []
        for name, item in sorted(
            items.items(), key=lambda pair: getattr(pair[1], "__name__", "") != pair[0]
        ):
            if not callable(item):
                lines.append(f"- `{name}`")
            elif id(item) in described:
                aliases.append(f"`{name}` is `{described[id(item)].removeprefix(path + '.')}`")
            else:
                described[id(item)] = f"{path}.{name}"
                is_class = isinstance(item, type)
                if is_class:
                    arguments = _arguments(item.__init__, True) if _is_ours(item.__init__) else ""
                else:
                    arguments = _arguments(item)
                lines.append(f"- `{name}{arguments}`: {_summary(item)}".rstrip(": "))
                lines += _members(item, classes) if is_class else []
        lines += ["", f"Other names: {'; '.join(aliases)}."] * bool(aliases) + [""] * bool(items)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render())
