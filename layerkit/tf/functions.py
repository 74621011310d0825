"""`tf.function`: `layerkit.function`, which takes and gives tensors as TensorFlow's does."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.context import isolated
from layerkit.core.errors import DTypeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import TensorLike
from layerkit.core.tensor_spec import TensorSpec
from layerkit.core.tree import flatten, map_nest
from layerkit.core.validation import refuse
from layerkit.core.variable import Variable
from layerkit.graph import function as core
from layerkit.graph.input_signature import InputSignature
from layerkit.ops.strings.string_tensor import StringTensor
from layerkit.tf.tensors import as_tensors
from layerkit.tf_ops.conversion import convert_to_tensor, operand

_ARRAYS = (np.ndarray, np.generic)


def _with_tensors(argument: Any) -> Any:
    """A list or dict with no array in it stays the same object, so that edits to it show."""
    if not any(isinstance(leaf, _ARRAYS) for leaf in flatten(argument)):
        return argument
    return map_nest(lambda leaf: operand(leaf) if isinstance(leaf, _ARRAYS) else leaf, argument)


class Function(core.Function):
    """What `tf.function` gives."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        first = self._bound_arguments
        specs = dict(enumerate(self.input_signature or (), first))
        given = [
            _as_declared(specs[at], x) if at in specs else _with_tensors(x) if at >= first else x
            for at, x in enumerate(args)
        ]
        named = {name: _with_tensors(value) for name, value in kwargs.items()}
        return as_tensors(super().__call__(*given, **named))

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        bound = super().__get__(instance, owner)
        return bound if instance is None else BoundFunction(bound.function, instance)

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> "ConcreteFunction":
        """The function for one signature, given as tensors, specs and plain values."""
        return ConcreteFunction(self, self.python_function, self.input_signature, args, kwargs)

    def experimental_get_tracing_count(self) -> int:
        """The same as `trace_count`."""
        return self.trace_count


def _as_declared(spec: Any, value: Any) -> Any:
    """`layerkit.function` converts the numbers, and leaves text as it is."""
    is_text = isinstance(spec, TensorSpec) and spec.dtype == "string"
    return convert_to_tensor(value, "string") if is_text else value


class BoundFunction(core.BoundFunction):
    """A Function as a method of one object."""

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> "ConcreteFunction":
        """The method for one signature, given as tensors, specs and plain values."""
        specs = self.function.input_signature
        return ConcreteFunction(self, self.python_function, specs, args, kwargs)

    def experimental_get_tracing_count(self) -> int:
        """The same as `trace_count`."""
        return self.trace_count


class ConcreteFunction:
    """A function whose tensors must fit their specs, and whose other arguments are fixed."""

    def __init__(
        self, function: Any, body: Any, declared: Any, args: Any, kwargs: dict[str, Any]
    ) -> None:
        self._function, self._body, self._parameters = function, body, inspect.signature(body)
        bound = self._parameters.bind(*(args if args or kwargs else declared or ()), **kwargs)
        self._fixed = {name: map_nest(_spec_of, value) for name, value in bound.arguments.items()}
        bound.arguments.update(self._fixed)
        self.structured_input_signature = bound.args, bound.kwargs

    @functools.cached_property
    def structured_outputs(self) -> Any:
        """The results, as tensors that have only shapes and dtypes."""
        args, kwargs = map_nest(_stand_in, self.structured_input_signature)
        with isolated(symbolic=True):
            return as_tensors(self._body(*args, **kwargs))

    @property
    def inputs(self) -> list[Any]:
        """The arguments that are tensors, with only shapes and dtypes."""
        leaves = flatten(self.structured_input_signature)
        return [_stand_in(leaf) for leaf in leaves if isinstance(leaf, TensorSpec)]

    @property
    def outputs(self) -> list[Any]:
        """The leaves of `structured_outputs`."""
        return flatten(self.structured_outputs)

    @property
    def output_shapes(self) -> Any:
        """The results' shapes."""
        return map_nest(lambda y: None if y is None else y.shape, self.structured_outputs)

    @property
    def output_dtypes(self) -> Any:
        """The results' dtypes."""
        return map_nest(lambda y: None if y is None else y.dtype, self.structured_outputs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        bound = self._parameters.bind_partial(*args, **kwargs)
        for name, fixed in self._fixed.items():
            if name in bound.arguments:
                bound.arguments[name] = map_nest(_conformed, fixed, bound.arguments[name])
            elif any(isinstance(leaf, TensorSpec) for leaf in flatten(fixed)):
                raise DTypeError(f"the concrete function needs its argument {name!r}")
            else:
                bound.arguments[name] = fixed
        return self._function(*bound.args, **bound.kwargs)

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self._fixed.items())
        return f"<ConcreteFunction ({listed})>"


def _spec_of(leaf: Any) -> Any:
    is_data = isinstance(leaf, (TensorLike, StringTensor, *_ARRAYS))
    return (
        TensorSpec.from_tensor(operand(leaf))
        if is_data and not isinstance(leaf, Variable)
        else leaf
    )


def _stand_in(leaf: Any) -> Any:
    if not isinstance(leaf, TensorSpec):
        return leaf
    return SymbolicTensor(tuple(leaf.shape), leaf.dtype, leaf.name)


def _conformed(fixed: Any, value: Any) -> Any:
    if isinstance(fixed, TensorSpec):
        given = (_as_declared(fixed, value),)
        return InputSignature(_spec_of, [fixed]).conform(given, {}, 0)[0][0]
    if value is not fixed and (isinstance(value, TensorLike) or value != fixed):
        raise DTypeError(f"the concrete function was made for {fixed!r:.60}, got {value!r:.60}")
    return value


def function(
    func: Callable[..., Any] | None = None,
    input_signature: Any = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
    experimental_implements: str | None = None,
    experimental_autograph_options: Any = None,
    experimental_attributes: Any = None,
    experimental_relax_shapes: bool | None = None,
    experimental_compile: bool | None = None,
    experimental_follow_type_hints: bool | None = None,
) -> Any:
    """Decorates a function so that it runs as one program wherever that gives the same results.

    Arrays among the arguments become tensors, as do numbers and strings among the results. Code
    that branches on a tensor's value runs as the Python that it is.

    Args:
        func: The function. Without it, the result is a decorator.
        input_signature: A `TensorSpec`, or a nest of them, for each of the first arguments.
        experimental_follow_type_hints: Must be off.

    The other arguments are hints to TensorFlow's compiler, and change nothing.
    """
    refuse("experimental_follow_type_hints", experimental_follow_type_hints, "use input_signature")
    if func is None:
        return functools.partial(function, input_signature=input_signature)
    if not callable(func):
        raise DTypeError(f"tf.function takes something to call, got {func!r:.60}")
    return Function(func, input_signature)
