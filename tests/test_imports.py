"""The rules for imports that import-linter, in pyproject.toml, cannot state."""

import ast
from pathlib import Path

import layerkit as lk

ROOT = Path(lk.__file__).parents[1]
TREES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for path in (ROOT / "layerkit").rglob("*.py")
}
INNER = {path: tree for path, tree in TREES.items() if not path.endswith("__init__.py")}

# They import what a public name, a file or an optional feature asks for.
MAY_IMPORT_BY_STRING = {
    "layerkit/compat/aliases.py",
    "layerkit/compat/namespaces.py",
    "layerkit/compat/shims/_layerkit_shim.py",
    "layerkit/core/exports.py",
    "layerkit/core/optional.py",
    "layerkit/loading/built_ins.py",
    "layerkit/loading/pickles/definitions.py",
    "layerkit/native/extension.py",
}


def nodes_of(trees, kind):
    walked = ((path, node) for path, tree in trees.items() for node in ast.walk(tree))
    return [(path, node) for path, node in walked if isinstance(node, kind)]


def files_that_name(name, trees):
    names = {path for path, node in nodes_of(trees, ast.Name) if node.id == name}
    return names | {path for path, node in nodes_of(trees, ast.Attribute) if node.attr == name}


def test_an_init_file_defines_nothing():
    inits = {path: TREES[path] for path in TREES.keys() - INNER}
    assert not [path for path, _ in nodes_of(inits, ast.FunctionDef | ast.ClassDef)]


def test_inner_code_imports_a_name_from_the_file_that_defines_it():
    """An `__init__.py` may re-export from anywhere, so an import through one could hide a cycle."""
    through_a_package = [
        (path, node.module, alias.name)
        for path, node in nodes_of(INNER, ast.ImportFrom)
        if (folder := ROOT.joinpath(*node.module.split("."))).is_dir()
        and node.module.partition(".")[0] == "layerkit"
        and node.module != "layerkit.native"
        for alias in node.names
        if not ((folder / alias.name).is_dir() or (folder / f"{alias.name}.py").is_file())
    ]
    assert not through_a_package


def test_no_import_hides_behind_type_checking_or_a_string():
    assert not files_that_name("TYPE_CHECKING", INNER)
    assert not files_that_name("__import__", TREES)
    assert files_that_name("import_module", TREES) <= MAY_IMPORT_BY_STRING
