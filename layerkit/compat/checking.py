"""`layerkit check`: finds the names that programs use and layerkit lacks, without running them."""

import ast
import dataclasses
import json
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from layerkit.compat.namespaces import ROOTS, Namespace
from layerkit.core.errors import MissingDependencyError, MissingFileError
from layerkit.core.exports import Absent

_NOT_THE_USERS = ("site-packages", "node_modules", "__pycache__")
_MAGIC = re.compile(r"^([ \t]*)(?:[\w, ]+=\s*)?[%!][^=\s](?:.*\\\n)*.*", re.MULTILINE)
_CELLS_OF_PYTHON = ("%%time", "%%capture", "%%prun", "%%writefile")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclasses.dataclass
class Report:
    """A line for each file's first use of an absent name, and for each file that was not read."""

    lines: list[str] = dataclasses.field(default_factory=list)
    used: set[str] = dataclasses.field(default_factory=set)
    absent: set[str] = dataclasses.field(default_factory=set)
    files: int = 0


def check(paths: Sequence[str]) -> Report:
    """Reads these scripts and notebooks, and those in these folders."""
    report = Report()
    for file in [file for path in paths for file in _programs(path)]:
        report.files += 1
        uses = _Uses()
        for place, source in _sources(file, report):
            try:
                with warnings.catch_warnings():  # of the program's own style
                    warnings.simplefilter("ignore")
                    uses.read(ast.parse(source), place)
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                report.lines.append(f"{place}: not checked, since Python cannot read it: {error}")
        for name, place in uses.places.items():
            report.used.add(name)
            if (advice := _why_absent(name)) is not None:
                report.absent.add(name)
                shown = re.sub(r"^tensorflow\b", "tf", name)
                report.lines.append(f"{place}: {shown}" + (f": {advice}" if advice else ""))
    return report


def _programs(path: str) -> list[str]:
    if not os.path.exists(path):
        raise MissingFileError(f"there is no file or folder {path!r}")
    if not os.path.isdir(path):
        return [path]
    found = []
    for root, folders, names in os.walk(path):
        folders[:] = sorted(x for x in folders if x[0] != "." and x not in _NOT_THE_USERS)
        found += [os.path.join(root, x) for x in sorted(names) if x.endswith((".py", ".ipynb"))]
    if not found:
        raise MissingFileError(f"found no .py or .ipynb files in {path}")
    return found


def _sources(file: str, report: Report) -> list[tuple[str, bytes | str]]:
    """The file's code, in a notebook cell by cell, with how each part is named in the report."""
    try:
        content = Path(file).read_bytes()
        return list(_cells(file, content)) if file.endswith(".ipynb") else [(file, content)]
    except OSError as error:
        report.lines.append(f"{file}: not checked: {error.strerror}")
    except (ValueError, LookupError, TypeError, RecursionError):
        report.lines.append(f"{file}: not checked, since it is not a notebook of format 4")
    return []


def _cells(file: str, content: bytes) -> Iterator[tuple[str, str]]:
    for number, cell in enumerate(json.loads(content)["cells"], 1):
        text = "".join(cell["source"]) if cell["cell_type"] == "code" else ""
        if not text.startswith("%%") or text.startswith(_CELLS_OF_PYTHON):
            yield f"{file}:cell {number}", _MAGIC.sub(r"\1pass", text)


def _why_absent(name: str) -> str | None:
    """The way out, perhaps empty, if layerkit lacks this dotted name. None if it has it."""
    root, *steps = name.split(".")
    found: Any = Namespace(ROOTS[root][0])
    for step in steps:
        if step.startswith("__"):
            break
        try:
            if isinstance(found, Namespace):
                child = found.child(step)
                if child is None and step not in found:
                    return found.way_out(step)
                found = found.value(step) if child is None else child
            elif not isinstance(found, type):
                break  # an object's attributes are known only once it is made
            elif not hasattr(found, step):
                return ""
            else:
                found = getattr(found, step)
            if isinstance(found, Absent):
                return found.advice
        except MissingDependencyError:
            break
    return None


class _Uses(ast.NodeVisitor):
    """Collects the dotted names that a file reaches through its imports."""

    def __init__(self) -> None:
        self.places: dict[str, str] = {}
        self._bound: dict[str, str] = {}  # the dotted name that each variable stands for
        self._place = ""

    def read(self, tree: ast.AST, place: str) -> None:
        self._place = place
        self.visit(tree)

    def _note(self, name: str, node: Any) -> None:
        self.places.setdefault(name, f"{self._place}:{node.lineno}")

    def _bind(self, variable: str, name: str | None) -> None:
        if name is None:
            self._bound.pop(variable, None)
        else:
            self._bound[variable] = name

    def _name_of(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Attribute):
            above = self._name_of(node.value)
            return above and f"{above}.{node.attr}"
        return self._bound.get(node.id) if isinstance(node, ast.Name) else None

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            whole, root = _as_alias(alias.name), alias.name.partition(".")[0]
            self._bind(alias.asname or root, whole if alias.asname else _as_alias(root))
            if whole is not None:
                self._note(whole, node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            path = f"{node.module}.{alias.name}".removesuffix(".*")
            name = None if node.level else _as_alias(path)
            self._bind(alias.asname or alias.name, name)
            if name is not None:
                self._note(name, alias)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Load) and (name := self._name_of(node)):
            self._note(name, node)
        else:
            self.visit(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        name = self._name_of(node.value)
        for target in node.targets:
            self._bind(target.id, name) if isinstance(target, ast.Name) else self.visit(target)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._bind(node.id, None)

    def visit_arg(self, node: ast.arg) -> None:
        self.generic_visit(node)
        self._bind(node.arg, None)

    def generic_visit(self, node: ast.AST) -> None:
        outer = self._bound
        if isinstance(node, (*_SCOPES, *_COMPREHENSIONS, ast.ClassDef)):
            self._bound = dict(outer)
        if isinstance(node, _COMPREHENSIONS):  # their variables are bound after they are written
            for generator in node.generators:
                self.visit(generator)
        super().generic_visit(node)
        self._bound = outer


def _as_alias(path: str) -> str | None:
    """An import's path from one of `ROOTS`, or None if it is of another package."""
    path = re.sub(r"^layerkit\b", "keras", re.sub(r"^layerkit\.tf\b", "tensorflow", path))
    return path if path.partition(".")[0] in ROOTS else None
