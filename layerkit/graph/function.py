"""`layerkit.function`: records a function's first call for each signature, and replays it."""

import collections
import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any

from layerkit.core.context import depends_on
from layerkit.core.errors import ArgumentError, StateError
from layerkit.core.pickling import pickled_as
from layerkit.core.tensor import Tensor
from layerkit.graph import options, signature
from layerkit.graph.compiler import Compiler, Policy
from layerkit.graph.ir import Graph

_POLICY = Policy(most_signatures=64, is_cautious=False)
# This many recordings within the last so many calls earn a warning.
_RECORDINGS, _CALLS = 6, 10


class Function:
    """What `layerkit.function` gives."""

    def __init__(self, body: Callable[..., Any]) -> None:
        functools.update_wrapper(self, body, updated=())
        self._body = body
        self._compiler = Compiler(getattr(body, "__name__", type(body).__name__), _POLICY)
        self._calls, self._last_key = 0, None
        self._recorded_at: collections.deque[int] = collections.deque(maxlen=_RECORDINGS)
        self._of_instances: dict[int, Function] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_as(Function, self._body)

    @property
    def trace_count(self) -> int:
        """How many times the Python body has been recorded."""
        return self._compiler.recordings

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
        compiler, tensors = self._compiler, list[Tensor]()
        try:
            hash(key := signature.split((args, kwargs), tensors))
        except (signature.NotATensorError, TypeError):
            compiler.runs_eagerly("an argument is text, sparse, ragged or unhashable")
            return self._body(*args, **kwargs)
        self._calls += 1
        recordings = compiler.recordings
        result = compiler.call(self._run_body, (args, kwargs), key, tensors)
        if compiler.recordings != recordings:
            self._note_recording(key)
        return result

    def graph(self, *args: Any, **kwargs: Any) -> Graph:
        """The optimised graph for such arguments, to print. Recording one calls the function."""
        compiler, tensors = self._compiler, list[Tensor]()
        try:
            key = signature.split((args, kwargs), tensors)
        except signature.NotATensorError:
            raise StateError(
                f"{compiler.name} has no graph for text, sparse or ragged data"
            ) from None
        return compiler.graph(self._run_body, (args, kwargs), key, tensors)

    def _run_body(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        depends_on(getattr(self._body, "__self__", None))
        return self._body(*args, **kwargs)

    def _note_recording(self, key: Any) -> None:
        compiler = self._compiler
        self._recorded_at.append(self._calls)
        if len(self._recorded_at) == _RECORDINGS and self._calls - self._recorded_at[0] < _CALLS:
            compiler.warn_once(
                "again",
                f"{compiler.name} keeps being recorded again, which is slow, because "
                f"{compiler.change or self._changed_argument(key)} keeps changing. Pass numbers as "
                "tensors, keep state in Variables, and pad batches to a few shapes.",
            )
        self._last_key, compiler.change = key, None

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


def function(fn: Callable[..., Any]) -> Function:
    """Decorates a function or method so that it runs as one program, in C or on a device.

    The first call for each signature (the tensors' shapes and dtypes, and all other arguments'
    values) runs the Python body and records its ops. Later calls replay them, so Python side
    effects happen only once. Arrays count as tensors.
    """
    if not callable(fn):
        raise ArgumentError(f"function takes something to call, got {fn!r}")
    return Function(fn)
