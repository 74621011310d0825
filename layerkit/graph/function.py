"""`layerkit.function`: records a function's calls, and replays what is shown to be repeatable."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, overload

from layerkit.core.context import context
from layerkit.core.errors import ArgumentError, StateError
from layerkit.core.pickling import pickled_as
from layerkit.core.tensor import Tensor
from layerkit.core.tracebacks import shorten_traceback
from layerkit.graph import options, signature
from layerkit.graph.compiler import Compiler, Policy
from layerkit.graph.input_signature import InputSignature
from layerkit.graph.ir import Graph

_POLICY = Policy(most_signatures=64, recorded_at_once=16)


class Function:
    """What `layerkit.function` gives.

    Attributes:
        python_function: The function as it was written.
        input_signature: What was given to `function`, or None.
    """

    def __init__(self, body: Callable[..., Any], input_signature: Any = None) -> None:
        functools.update_wrapper(self, body, updated=())
        self.python_function, self.input_signature = body, input_signature
        self._specs = None if input_signature is None else InputSignature(body, input_signature)
        self._compiler = Compiler(getattr(body, "__name__", type(body).__name__), _POLICY)
        self._of_instances: dict[int, Function] = {}
        self._bound_arguments = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_as(type(self), self.python_function, self.input_signature)

    @property
    def trace_count(self) -> int:
        """How many graphs it has begun: one for each signature, and one after each change."""
        return self._compiler.graphs_begun

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        # Kept here rather than on the instance, which then pickles and is freed as it was.
        own = self._of_instances.get(id(instance))
        if own is None:
            own = type(self)(self.python_function, self.input_signature)
            self._of_instances[id(instance)], own._bound_arguments = own, 1
            weakref.finalize(instance, self._of_instances.pop, id(instance), None)
        return BoundFunction(own, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            if self._specs is not None:
                args, kwargs = self._specs.conform(args, kwargs, self._bound_arguments)
            if options.must_run_inline():
                return self.python_function(*args, **kwargs)
            tensors: list[Tensor] = []
            try:
                key = _key_of(args, kwargs, tensors)
            except signature.NotATensorError:
                self._compiler.runs_eagerly("an argument is text, sparse or ragged")
                return self.python_function(*args, **kwargs)
            return self._compiler.call(_call, (self.python_function, args, kwargs), key, tensors)
        except Exception as error:
            shorten_traceback(error)
            raise

    def graph(self, *args: Any, **kwargs: Any) -> Graph:
        """The optimised graph for such arguments, to print. Recording one calls the function."""
        if self._specs is not None:
            args, kwargs = self._specs.conform(args, kwargs, self._bound_arguments)
        tensors: list[Tensor] = []
        try:
            key = _key_of(args, kwargs, tensors)
        except signature.NotATensorError:
            name = self._compiler.name
            raise StateError(f"{name} has no graph for text, sparse or ragged data") from None
        return self._compiler.graph(_call, (self.python_function, args, kwargs), key, tensors)

    def explain(self) -> str:
        """A line for each signature so far: that it is compiled, or which line keeps it eager."""
        return self._compiler.explain()


def _call(body: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return body(*args, **kwargs)


def _key_of(args: tuple[Any, ...], kwargs: dict[str, Any], tensors: list[Tensor]) -> Any:
    """Inside a layer, the layers that the function calls inherit that one's `training`."""
    frame = context.frame
    return signature.split((args, kwargs), tensors), frame and (bool(frame[2]), frame[2] is None)


class BoundFunction:
    """A Function as a method of one object."""

    def __init__(self, function: Function, instance: Any) -> None:
        self.function, self.instance = function, instance

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(self.instance, *args, **kwargs)

    def graph(self, *args: Any, **kwargs: Any) -> Graph:
        return self.function.graph(self.instance, *args, **kwargs)

    def explain(self) -> str:
        return self.function.explain()

    @property
    def trace_count(self) -> int:
        return self.function.trace_count

    @property
    def python_function(self) -> Callable[..., Any]:
        return functools.partial(self.function.python_function, self.instance)


@overload
def function(fn: Callable[..., Any], input_signature: Any = ..., **hints: Any) -> Function: ...
@overload
def function(
    fn: None = ..., input_signature: Any = ..., **hints: Any
) -> Callable[[Callable[..., Any]], Function]: ...
def function(  # type: ignore[misc]
    fn: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Any:
    """Decorates a function or method so that it runs as one program, in C or on a device.

    The results and the state are always those that the Python would give. The first calls for each
    signature (the tensors' shapes and dtypes, and all other arguments) run it and record its ops.
    Later calls replay them if it is shown to be repeatable, and run it otherwise; `explain()` on
    the result says which. Only printing, logging and warnings are left out of a replay.

    Args:
        fn: The function. Without it, the result is a decorator.
        input_signature: A `TensorSpec`, or a nest of them, for each of the first arguments. These
            are converted to its dtype, and must have its shape, in which None allows any size.
        jit_compile: TensorFlow's hint about speed, which changes nothing.
        reduce_retracing: Another such hint.

    Example:
        ```python
        import layerkit as keras

        @keras.function
        def norm(x):
            return keras.ops.sqrt(keras.ops.sum(x * x))

        for _ in range(5):
            assert float(norm(keras.tensor([3.0, 4.0]))) == 5.0
        print(norm.explain())
        ```
    """
    if fn is None:
        return functools.partial(function, input_signature=input_signature)
    if not callable(fn):
        raise ArgumentError(f"function takes something to call, got {fn!r}")
    return Function(fn, input_signature)
