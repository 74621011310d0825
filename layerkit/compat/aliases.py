"""Makes `import tensorflow` and `import keras` give layerkit."""

import importlib
import importlib.metadata
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from layerkit.compat.namespaces import ROOTS, Namespace, find_namespace
from layerkit.core.absent import AbsentImportError
from layerkit.core.errors import StateError
from layerkit.core.exports import absent_error
from layerkit.ops.strings.string_tensor import use_string_tensors
from layerkit.saving.keras_files.legacy_writing import write_h5_for_keras

# A folder of files named like the packages, through which a new process finds its way here.
SHIMS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "shims")


def install() -> None:
    """Makes `tensorflow`, `keras` and `tf_keras` mean layerkit, from now on.

    It holds whether or not the real packages are installed, and in the Python processes that this
    one starts. `model.save("a.h5")` then writes the layout that Keras reads. Call it before
    anything imports those packages. A second call changes nothing.
    """
    if _FINDER in sys.meta_path:
        return
    if real := [name for name in ROOTS if sys.modules.get(name) is not None]:
        raise StateError(
            f"the real {real[0]} has already been imported, and its objects would be mixed with "
            "layerkit's. Call install() before any import of it, or start the program with "
            "`layerkit run`. In a notebook, restart the kernel and run `%load_ext layerkit` first."
        )
    sys.meta_path.insert(0, _FINDER)
    use_string_tensors()
    write_h5_for_keras()
    if SHIMS not in sys.path:  # multiprocessing hands this on, in place of the environment's
        sys.path.insert(1, SHIMS)
    inherited = os.environ.get("PYTHONPATH", "")
    if SHIMS not in inherited.split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (SHIMS, inherited)))


def load_ipython_extension(ipython: Any) -> None:
    """What `%load_ext layerkit` calls in a notebook. It does what `compat.install` does.

    Args:
        ipython: The shell, in which nothing is changed.
    """
    install()


def _fill(module: ModuleType, namespace: Namespace) -> None:
    """Gives a new module its names, each of which is looked up when it is first used."""
    path = module.__name__

    def find(name: str) -> Any:
        if name == "__all__":
            return namespace.starred_names()
        if name.startswith("__"):
            raise AttributeError(f"module {path!r} has no attribute {name!r}")
        is_value = name in namespace and not isinstance(namespace.value(name), ModuleType)
        if not is_value and namespace.child(name) is not None:
            return importlib.import_module(f"{path}.{name}")
        if name not in namespace:
            raise absent_error(path, name, namespace.lacks(name), sys._getframe(1))
        value = vars(module)[name] = namespace.value(name)
        return value

    source = os.path.join(SHIMS, f"{path.partition('.')[0]}.py")
    vars(module).update(__getattr__=find, __dir__=namespace.names, __file__=source)
    if path in ROOTS or namespace.path in ROOTS:
        vars(module)["__version__"] = ROOTS[path if path in ROOTS else namespace.path][1]


def _is_import_of(path: str, frame: FrameType | None) -> bool:
    """Whether the module is being imported, rather than asked after with `find_spec`."""
    while frame is not None:
        if frame.f_code.co_name == "_find_and_load" and frame.f_locals.get("name") == path:
            return True
        frame = frame.f_back
    return False


class _Distribution(importlib.metadata.Distribution):
    """What `importlib.metadata.version` finds, which add-ons ask before they import."""

    def __init__(self, package: str) -> None:
        self._package = package

    def read_text(self, filename: str) -> str | None:
        name, version = self._package, ROOTS[self._package][1]
        text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: layerkit\n"
        return text if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return Path(SHIMS, path)


class _Finder:
    """The first on `sys.meta_path`, so that the real packages are never reached."""

    def find_spec(self, path: str, *_: Any) -> ModuleSpec | None:
        if path.partition(".")[0] not in ROOTS:
            return None
        if (namespace := find_namespace(path)) is not None:
            return ModuleSpec(path, self, loader_state=namespace, is_package=True)  # type: ignore[arg-type]
        parent, _dot, name = path.rpartition(".")
        if (above := find_namespace(parent)) is None or not _is_import_of(path, sys._getframe(1)):
            return None
        raise AbsentImportError(f"No module named {path!r}: {above.lacks(name)}", name=path)

    def create_module(self, spec: ModuleSpec) -> None:
        """A plain module will do."""

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        _fill(module, module.__spec__.loader_state)

    def find_distributions(self, context: Any) -> Iterator[_Distribution]:
        """Answers for one package by name. A list of what is installed stays true."""
        if (package := str(context.name).lower().replace("-", "_")) in ROOTS:
            yield _Distribution(package)


_FINDER: Any = _Finder()
