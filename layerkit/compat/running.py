"""`layerkit run`: starts a program as `python` would, once the aliases are installed."""

import builtins
import io
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from layerkit.compat.aliases import install
from layerkit.core.tracebacks import shorten_traceback
from layerkit.native import system

# What `python -m` itself calls. `runpy.run_module` would take `__main__` away again at the end,
# while the program's threads and exit handlers may still need it.
_run_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def run_module(name: str, arguments: Sequence[str]) -> int:
    """Does what `python -m name arguments` does, and gives the exit status."""
    _prepare(["-m", *arguments], os.getcwd())
    return _reporting_as_python(_run_as_main, name)


def run_script(script: str, arguments: Sequence[str]) -> int:
    """The same for a file, for a folder or a zip with a `__main__.py`, or with "-" for stdin."""
    argv = [script, *arguments]
    # Python tidies the path on Windows, and elsewhere leaves it as it was typed.
    path = os.path.abspath(script) if system.IS_WINDOWS else os.path.join(os.getcwd(), script)
    if script == "-":
        source, path, folder = sys.stdin.buffer.read(), "<stdin>", ""
    elif pkgutil.get_importer(path) is not None:
        _prepare(argv, path, always=True)
        return _reporting_as_python(_run_as_main, "__main__", False)
    else:
        try:
            with io.open_code(path) as file:
                source, folder = file.read(), os.path.dirname(os.path.realpath(path))
        except OSError as error:
            print(f"layerkit: can't open file {path!r}: {error.strerror}", file=sys.stderr)
            return 2
    names = _prepare(argv, folder)
    names.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    return _reporting_as_python(lambda: exec(compile(source, path, "exec"), names))


def _prepare(argv: list[str], folder: str, always: bool = False) -> dict[str, Any]:
    """Gives the globals of a new `__main__`. Under `python -P`, a script's folder is left out."""
    if not (getattr(sys.flags, "safe_path", False) or sys.flags.isolated):
        sys.path[0] = folder
    elif always:
        sys.path.insert(0, folder)
    install()
    sys.argv[:] = argv
    module = sys.modules["__main__"] = ModuleType("__main__")
    if "__mp_main__" in sys.modules:  # multiprocessing's name for it, in what workers send back
        sys.modules["__mp_main__"] = module
    vars(module)["__builtins__"] = builtins
    if sys.version_info < (3, 14):
        module.__annotations__ = {}
    return vars(module)


def _reporting_as_python(program: Callable[..., object], *arguments: Any) -> int:
    try:
        program(*arguments)
    except SystemExit:
        raise
    except BaseException as error:
        if isinstance(error, Exception):
            shorten_traceback(error)
        trace = error.__traceback__
        while trace is not None and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        # Python chooses the exit status, and ends by the signal after a Ctrl-C.
        sys.excepthook = lambda *_: None
        raise
    return 0
