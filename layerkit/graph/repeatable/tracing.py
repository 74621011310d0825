"""Notes which Python code runs during a recording."""

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from layerkit.core.errors import user_line
from layerkit.graph.repeatable.lists import is_own, is_repeatable_module, is_unwatched_module


class Trace:
    """The code that has run on this thread, less what a replay may leave out or runs by itself.

    Attributes:
        own: layerkit's code, with its globals, by id.
        other: All other code, likewise.
        refusal: Names a call of a part of layerkit that has effects which no graph holds.
    """

    def __init__(self, is_in_host_code: Callable[[], bool]) -> None:
        self.own: dict[int, tuple[CodeType, dict[str, Any]]] = {}
        self.other: dict[int, tuple[CodeType, dict[str, Any]]] = {}
        self.refusal: str | None = None
        self._is_in_host_code = is_in_host_code
        self._skipped: tuple[FrameType, tuple[str, ...]] | None = None  # and the events that end it

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        profiler: Any = sys.getprofile()
        sys.setprofile(self._note)
        try:
            yield
        finally:
            self._skipped = None
            if profiler is None or callable(profiler):
                sys.setprofile(profiler)
            else:  # before Python 3.12, cProfile installs itself from C
                sys.setprofile(None)
                getattr(profiler, "enable", int)()

    def _note(self, frame: FrameType, event: str, argument: Any) -> None:
        if self._skipped is not None:
            if frame is self._skipped[0] and event in self._skipped[1]:
                self._skipped = None
        elif event == "call":
            if (key := id(frame.f_code)) not in self.own and key not in self.other:
                self._note_new(frame)
        elif argument is print and event == "c_call":  # a stream's `write` may be Python code
            self._skipped = frame, ("c_return", "c_exception")

    def _note_new(self, frame: FrameType) -> None:
        code, namespace = frame.f_code, frame.f_globals
        module = str(namespace.get("__name__"))
        if self._is_in_host_code() or is_unwatched_module(module) or _is_finalizer(code, module):
            self._skipped = frame, ("return",)
        elif not is_own(module):
            self.other[id(code)] = code, namespace
        else:
            self.own[id(code)] = code, namespace
            if self.refusal is None and not is_repeatable_module(module):
                self.refusal = f"it runs {module}.{code.co_name} at {user_line()}"


def _is_finalizer(code: CodeType, module: str) -> bool:
    """Whether the garbage collector is the caller, which may happen in the middle of anything."""
    if code.co_name == "__del__" or (module, code.co_name) == ("weakref", "__call__"):
        return True
    return any(getattr(callback, "__code__", None) is code for callback in gc.callbacks)
