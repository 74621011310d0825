"""Python code that runs at every call, whether or not the function round it is compiled."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.context import context
from layerkit.core.dtype_objects import DType
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.functions import rules_for
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.graph import py_function as core
from layerkit.tf_ops.conversion import operand


def py_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[Any] | None = None,
    Tout: Any = None,
    name: str | None = None,
) -> Any:
    """Calls `func(*inp)` with tensors. Gradients flow through it.

    Args:
        func: The function. Without it and `inp`, the result is a decorator.
        inp: A list of its arguments, which become tensors.
        Tout: The dtype of its result, or a list with one for each of its results.
        name: A label.
    """
    if inp is None:
        return _decorated(py_function, func, Tout)
    if not callable(func) or not isinstance(inp, list | tuple):
        raise DTypeError("expected a function, and a list of its arguments")
    is_list = isinstance(Tout, list | tuple)
    specs = list(Tout) if is_list else [] if Tout is None else [Tout]
    dtypes = [DType(x if isinstance(x, type) else getattr(x, "dtype", x)) for x in specs]
    inputs = list(map(operand, inp))

    def run(*arguments: Any) -> list[Any]:
        results = func(*arguments)
        if not dtypes:
            return []
        if not (isinstance(results, list | tuple) and (is_list or len(results) == 1)):
            results = [results]
        if len(results) != len(dtypes):
            raise ArgumentError(f"Tout has {len(dtypes)} dtypes, but got {len(results)} results")
        return [operand(result, dtype.name) for result, dtype in zip(results, dtypes)]

    if context.recorder is None or "string" in dtypes or any(map(rules_for, inputs)):
        _stay_eager("its py_function takes or gives text, or a ragged or sparse tensor")
        results = run(*inputs)
    else:
        results = core.py_function(run, inputs)
        if any(result.ndim for result in results):
            _stay_eager("its py_function gives an array, whose shape may change")
    return results if is_list else next(iter(results), None)


def _stay_eager(reason: str) -> None:
    if context.recorder is not None and not context.recorder.in_host_code:
        context.recorder.refuse(reason)


def _decorated(caller: Callable[..., Any], func: Any, Tout: Any) -> Any:
    if func is None:
        return lambda func: _decorated(caller, func, Tout)

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        def with_names(*given: Any) -> Any:
            return func(*given[: len(args)], **dict(zip(kwargs, given[len(args) :])))

        return caller(with_names, [*args, *kwargs.values()], Tout)

    return call


def numpy_function(
    func: Callable[..., Any] | None = None,
    inp: Sequence[Any] | None = None,
    Tout: Any = None,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Calls `func(*inp)` with NumPy arrays, and with `bytes` for one string. No gradient flows.

    `func`, `inp`, `Tout` and `name` are as in `py_function`. It is called every time, whatever
    `stateful` is.
    """
    if inp is None:
        return _decorated(numpy_function, func, Tout)
    if not callable(func) or not isinstance(inp, list | tuple):
        raise DTypeError("expected a function, and a list of its arguments")
    inputs = [ops.stop_gradient(operand(x)) for x in inp]
    return py_function(lambda *given: func(*[x.numpy() for x in given]), inputs, Tout)


def at_every_call(effect: Callable[..., object], inputs: Sequence[Any]) -> None:
    """Has `effect` see the inputs' values as arrays, unless only shapes are being worked out."""
    if context.symbolic or any(isinstance(x, SymbolicTensor) for x in inputs):
        return

    def run(*tensors: Any) -> None:
        effect(*map(np.asarray, tensors))

    numbers = [x for x in inputs if rules_for(x) is None]
    if len(numbers) == len(inputs):
        core.py_function(run, list(map(ops.stop_gradient, inputs)))
    else:
        _stay_eager("it prints or checks a tensor of text")
        run(*inputs)


def timestamp(name: str | None = None) -> Tensor:
    """The seconds since 1970, as a float64 scalar."""
    return core.py_function(lambda: np.float64(time.time()))
