"""The public names: what Python, an editor and a type checker see of them."""

import ast
import functools
import importlib
import inspect
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import jedi
import pytest

import layerkit
from layerkit.core.absent import KERAS_NAMES

PACKAGE = Path(layerkit.__file__).parent
PAGE = Path(__file__).parent.parent / "docs" / "keras.md"
PARTS_OF_OPS = [layerkit.ops.linalg, layerkit.ops.nn, layerkit.ops.numpy]


def public_modules():
    found = [layerkit]
    for module in found:
        members = [getattr(module, name) for name in dir(module)]
        found += [item for item in members if isinstance(item, ModuleType) and item not in found]
    return found


def declared_names(module):
    """A part of `ops` offers all of it, and declares the functions that it defines."""
    if module not in PARTS_OF_OPS:
        return dir(module)
    defined_in = {name: inspect.unwrap(getattr(module, name)).__module__ for name in dir(module)}
    return [name for name, where in defined_in.items() if where.startswith(f"{module.__name__}.")]


def run_python(*arguments, folder=None):
    path = {"PYTHONPATH": str(PACKAGE.parent)}
    options = {"cwd": folder, "env": os.environ | path, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, *arguments], **options)
    assert not done.stderr
    return done.stdout


each_module = pytest.mark.parametrize("module", public_modules(), ids=lambda x: x.__name__)


@each_module
def test_an_editor_completes_every_name(module):
    source = f"import layerkit\n{module.__name__}."
    project = jedi.Project(PACKAGE.parent)
    script = jedi.Script(source, project=project, environment=jedi.InterpreterEnvironment())
    offered = {completion.name for completion in script.complete()}
    assert set(declared_names(module)) <= offered


def test_mypy_knows_every_name_and_catches_misspelt_ones(tmp_path):
    modules = public_modules()
    right = [f"{module.__name__}.{name}" for module in modules for name in declared_names(module)]
    wrong = [f"{module.__name__}.Nonesuch" for module in modules]
    wrong += ["layerkit.Sequential().fti", "layerkit.layers.Dense(units=[])"]
    lines = ["import layerkit", *right, *wrong]
    (tmp_path / "user.py").write_text("\n".join(lines))
    options = ["--no-implicit-reexport", "--follow-imports=silent"]
    report = run_python("-m", "mypy", *options, "user.py", folder=tmp_path)
    flagged = re.findall(r"^user\.py:(\d+): error", report, re.MULTILINE)
    assert [lines[int(number) - 1] for number in flagged] == wrong


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("__init__.py")), ids=lambda x: x.parent.name)
def test_a_package_defines_nothing_and_names_what_it_imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        assert not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda)
        assert not (isinstance(node, ast.alias) and node.name == "*")


@each_module
def test_no_file_hides_a_public_name(module):
    for file in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if file.name in dir(module):
            assert isinstance(getattr(module, file.name), ModuleType)
            assert getattr(module, file.name) in public_modules()


def test_the_parts_of_ops_offer_all_of_it():
    for part in PARTS_OF_OPS:
        assert part.__all__ == layerkit.ops.__all__
        assert all(getattr(part, name) is getattr(layerkit.ops, name) for name in part.__all__)


def test_a_star_import_takes_late_names_and_spares_numpy():
    names = {}
    exec("import numpy\nfrom layerkit.ops import *\nfrom layerkit.utils import *", names)
    assert names["numpy"].__name__ == "numpy"
    assert names["relu"] is layerkit.ops.relu
    assert names["Sequence"] is layerkit.data.PyDataset


def test_the_import_leaves_the_rest_for_later():
    loaded = run_python("-c", "import sys, layerkit.utils; print(*sys.modules)").split()
    packages = {name.split(".")[1] for name in loaded if name.startswith("layerkit.")}
    assert packages == {"core", "loading", "native", "ops", "utils"}


def test_a_late_name_that_needs_an_extra_says_how_to_install_it():
    program = """if True:
        import sys, layerkit
        sys.modules["sklearn"] = None
        try:
            layerkit.wrappers.SKLearnClassifier
        except layerkit.errors.MissingDependencyError as error:
            print(error)
    """
    assert "SKLearnClassifier needs scikit-learn" in run_python("-c", program)


@each_module
def test_an_absent_name_points_to_the_page(module):
    with pytest.raises(AttributeError, match=r"'Nonesuch'.*docs/keras\.md"):
        module.Nonesuch  # noqa: B018


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(AttributeError, match="Did you mean 'Sequential'"):
        layerkit.Sequentail  # noqa: B018


@pytest.mark.parametrize("paths", KERAS_NAMES, ids=lambda paths: paths.split()[0])
def test_an_absent_name_gives_the_reason_that_the_page_has(paths):
    importlib.import_module("layerkit.export")  # private, and an attribute once it is imported
    assert KERAS_NAMES[paths] in PAGE.read_text("utf-8")
    for path in paths.split():
        with pytest.raises(AttributeError, match=re.escape(KERAS_NAMES[paths])):
            functools.reduce(getattr, path.split("."), layerkit)
