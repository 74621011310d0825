"""`layerkit.function`: records a function's first call for each signature, and replays it."""

import collections
import functools
import inspect
import threading
import weakref
from collections.abc import Callable
from typing import Any

from layerkit.core.context import depends_on
from layerkit.core.errors import ArgumentError, StateError, warn
from layerkit.core.pickling import pickled_as
from layerkit.core.tensor import Tensor
from layerkit.graph import options, signature
from layerkit.graph.executable import Executable
from layerkit.graph.ir import Graph
from layerkit.graph.recorder import Recording

_MOST_SIGNATURES = 64
# This many recordings within the last so many calls earn a warning.
_RECORDINGS, _CALLS = 6, 10


class _Entry:
    """A recording, compiled when it is first replayed: a signature may never come again."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.executable: Executable | None = None
        self._lock = threading.Lock()

    def compile(self) -> Executable:
        with self._lock:
            if self.executable is None:
                assert self.recording.graph is not None
                self.executable = Executable(self.recording.graph)
            return self.executable


class Function:
    """What `layerkit.function` gives.

    Attributes:
        trace_count: How many times the Python body has been recorded.
    """

    def __init__(self, body: Callable[..., Any]) -> None:
        functools.update_wrapper(self, body, updated=())
        self._body = body
        self._name = getattr(body, "__name__", type(body).__name__)
        self.trace_count = 0
        self._entries: dict[Any, _Entry] = {}
        self._calls, self._last_key = 0, None
        self._recorded_at: collections.deque[int] = collections.deque(maxlen=_RECORDINGS)
        self._warned: set[str] = set()
        self._of_instances: dict[int, Function] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_as(Function, self._body)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        # Kept here rather than on the instance, which then pickles and is freed as it was.
        own = self._of_instances.get(id(instance))
        if own is None:
            own = self._of_instances[id(instance)] = Function(self._body)
            weakref.finalize(instance, self._of_instances.pop, id(instance), None)
        return _Method(own, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if options.must_run_inline():
            return self._body(*args, **kwargs)
        tensors: list[Tensor] = []
        try:
            key = signature.split((args, kwargs), tensors)
            entry = self._entries.get(key)
        except (signature.NotATensorError, TypeError):  # text, sparse or unhashable arguments
            return self._body(*args, **kwargs)
        self._calls += 1
        if entry is not None and entry.recording.graph is None:
            args, kwargs = signature.refill((args, kwargs), map(signature.alias, tensors))
            return self._body(*args, **kwargs)
        change = entry and entry.recording.guard.change()
        if entry is None or change:
            return self._record(key, args, kwargs, tensors, change).take_result()
        outputs = (entry.executable or entry.compile())(tensors)
        return signature.refill(entry.recording.template, iter(outputs))

    def graph(self, *args: Any, **kwargs: Any) -> Graph:
        """The optimised graph for such arguments, to print. Recording one calls the function."""
        tensors: list[Tensor] = []
        try:
            key = signature.split((args, kwargs), tensors)
        except signature.NotATensorError:
            raise StateError(f"{self._name} has no graph for text, sparse or ragged data") from None
        if key not in self._entries or self._entries[key].recording.guard.change():
            self._record(key, args, kwargs, tensors, None).take_result()
        entry = self._entries[key]
        if entry.recording.graph is None:
            raise StateError(f"{self._name} has no graph, because {entry.recording.refusal}")
        return entry.compile().graph

    def _record(
        self,
        key: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        tensors: list[Tensor],
        change: Any,
    ) -> Recording:
        def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            depends_on(getattr(self._body, "__self__", None))
            return self._body(*args, **kwargs)

        recording = Recording(call, (args, kwargs), tensors)
        self.trace_count += 1
        if len(self._entries) >= _MOST_SIGNATURES:
            self._entries.pop(next(iter(self._entries)), None)
        self._entries[key] = _Entry(recording)
        self._recorded_at.append(self._calls)
        if recording.refusal:
            self._warn_once("eager", eager_notice(self._name, recording.refusal))
        elif len(self._recorded_at) == _RECORDINGS and self._calls - self._recorded_at[0] < _CALLS:
            self._warn_once(
                "again",
                f"{self._name} keeps being recorded again, which is slow, because "
                f"{change or self._changed_argument(key)} keeps changing. Pass numbers as tensors, "
                "keep state in Variables, and pad batches to a few shapes.",
            )
        self._last_key = key
        return recording

    def _changed_argument(self, key: Any) -> str:
        def by_name(key: Any) -> dict[Any, Any]:
            _, (_, *positional), (_, *named) = key
            return {**dict(enumerate(positional)), **dict(named)}

        new, old = by_name(key), by_name(self._last_key or key)
        name = next((name for name in new if new[name] != old.get(name)), "")
        parameters = list(inspect.signature(self._body).parameters)
        if isinstance(name, int) and parameters:
            name = parameters[min(name, len(parameters) - 1)]
        return f"the argument `{name}`" if name != "" else "the number of arguments"

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(message)


class _Method:
    def __init__(self, function: Function, instance: Any) -> None:
        self._function, self._instance = function, instance

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(self._instance, *args, **kwargs)

    def graph(self, *args: Any, **kwargs: Any) -> Graph:
        return self._function.graph(self._instance, *args, **kwargs)

    @property
    def trace_count(self) -> int:
        return self._function.trace_count


def eager_notice(name: str, refusal: str) -> str:
    return (
        f"{name} runs eagerly, which is slower, because {refusal}. To compile it, choose with "
        "ops.where, or move that code into layerkit.py_function."
    )


def function(fn: Callable[..., Any]) -> Function:
    """Decorates a function or method so that it runs as one C program.

    The first call for each signature (the tensors' shapes and dtypes, and all other arguments'
    values) runs the Python body and records its ops. Later calls replay them, so Python side
    effects happen only once. Arrays count as tensors.
    """
    if not callable(fn):
        raise ArgumentError(f"function takes something to call, got {fn!r}")
    return Function(fn)
