"""Eager code inside a graph."""

import collections
import contextlib
import types
from collections.abc import Callable, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.context import context
from layerkit.core.conversion import as_tensor
from layerkit.core.custom_gradient import attach_gradient
from layerkit.core.errors import ArgumentError, GradientError, ShapeError, UnsupportedError
from layerkit.core.registry import Step
from layerkit.core.spec import Spec
from layerkit.core.tape import GradientTape, is_taping
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest, pack_like
from layerkit.core.variable import Variable
from layerkit.graph.ir import HOST
from layerkit.graph.repeatable.lists import is_own, module_of
from layerkit.graph.signature import Slot, alias, template_of

_EDITABLE = (list, dict, set, collections.deque, types.SimpleNamespace)

# What one run of a graph keeps for its later host calls: the tape of each forward one.
Memory = dict[int, Any]


class HostCall:
    """Python code as a node. `run(memory, tensors)` gives tensors with these `specs`."""

    specs: tuple[Spec, ...] = ()

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def run(self, memory: Memory, tensors: Sequence[Tensor]) -> list[Tensor]:
        raise NotImplementedError

    def replay(self, memory: Memory, tensors: Sequence[Tensor]) -> list[Tensor]:
        outputs = self.run(memory, tensors)
        if [(y.shape, y.dtype) for y in outputs] != [(y.shape, y.dtype) for y in self.specs]:
            raise ShapeError(
                f"py_function: {self} gave {list(self.specs)} when it was recorded, but now gives "
                f"{[y._spec for y in outputs]}. In a graph its shapes and dtypes cannot change."
            )
        return outputs

    def record(self, memory: Memory, tensors: Sequence[Tensor]) -> list[Tensor]:
        """Runs unseen by tapes, while the recorder only watches for tensors that sneak in."""
        recorder, observers = context.recorder, context.observers
        context.observers = tuple(x for x in observers if not isinstance(x, GradientTape))
        recorder.in_host_code = True
        try:
            outputs = [alias(y) for y in self.run(memory, [alias(x) for x in tensors])]
        finally:
            context.observers, recorder.in_host_code = observers, False
        self.specs = tuple(y._spec for y in outputs)
        recorder.observe(HOST, tuple(tensors), (self,), tuple(outputs))
        return outputs

    def _code(self) -> Any:
        # Each recording makes its lambdas anew, so they are known by their code.
        function = getattr(self.function, "func", self.function)
        return type(self), getattr(function, "__code__", type(function)), *_captured(function)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HostCall) and self._code() == other._code()

    def __hash__(self) -> int:
        return hash(self._code())

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)


def _captured(function: Any) -> list[int]:
    """The ids of its closure's lists and dicts. A replay must not use one that each call makes."""
    with contextlib.suppress(ValueError):  # a cell that is still empty
        values = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
        return [
            id(x) for x in values if isinstance(x, _EDITABLE) and not is_own(module_of(function))
        ]
    return [id(function)]


class _Forward(HostCall):
    def __init__(self, function: Callable[..., Any], inputs: list[Any], taped: bool) -> None:
        super().__init__(function)
        self.template, self.taped = template_of(inputs), taped
        self.variables = [
            x for x in flatten(inputs) if isinstance(x, Variable) and x._spec.is_float
        ]
        self.results: Any = None
        self.recorded = False

    def _call(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        remaining = iter(tensors)
        inputs = map_nest(lambda x: next(remaining) if type(x) is Slot else x, self.template)
        results = _as_results(self.function(*inputs))
        self.results = self.results if self.recorded else template_of(results)
        return [y for y in flatten(results) if y is not None]

    def run(self, memory: Memory, tensors: Sequence[Tensor]) -> list[Tensor]:
        if not self.taped:
            return self._call(tensors)
        tensors = [alias(x) for x in tensors]  # apart, even if one tensor was passed twice
        with GradientTape(persistent=True) as tape:
            tape.watch([x for x in tensors if x._spec.is_float] + self.variables)
            outputs = self._call(tensors)
        used = tape.watched_variables()
        if not self.recorded:
            self.variables = list(used)
        elif new := [v.path for v in set(used) - set(self.variables)]:
            raise GradientError(
                f"py_function: {self} now reads the variables {new}, which it did not read when it "
                "was recorded. Pass every variable that it may use among its inputs."
            )
        memory[id(self)] = (tape, tensors, outputs)
        return outputs


class _Backward(HostCall):
    def __init__(self, forward: _Forward, needed: list[bool]) -> None:
        super().__init__(forward.function)
        self.forward, self.needed = forward, needed

    def run(self, memory: Memory, tensors: Sequence[Tensor]) -> list[Tensor]:
        tape, inputs, outputs = memory[id(self.forward)]
        sources = [
            x for x, needed in zip([*inputs, *self.forward.variables], self.needed) if needed
        ]
        pairs = [(y, upstream) for y, upstream in zip(outputs, tensors) if y._spec.is_float]
        targets, weights = [y for y, _ in pairs], [upstream for _, upstream in pairs]
        return [as_tensor(g) for g in tape.gradient(targets, sources, weights, "zero")]

    def __repr__(self) -> str:
        return f"gradient of {self.forward}"


def _as_results(results: Any) -> Any:
    return map_nest(lambda y: None if y is None else as_tensor(y), results)


def _as_argument(leaf: Any) -> Any:
    is_data = hasattr(leaf, "__array__") and not isinstance(leaf, Variable)
    return as_tensor(leaf) if is_data else leaf


def _refuse_second_derivative(step: Step, upstream: Any) -> Any:
    raise UnsupportedError(
        "a py_function has no second derivative inside a graph. Run this code eagerly, or "
        "compute the first derivative inside the py_function."
    )


def py_function(
    fn: Callable[..., Any],
    inputs: Sequence[Any] = (),
    Tout: Any = None,
    name: str | None = None,
) -> Any:
    """Calls `fn(*inputs)` eagerly, each time that the graph round it runs.

    `fn` may read values and branch on them. Gradients flow to its inputs and variables.

    Args:
        fn: Returns None or a nest of tensors, arrays and numbers. In a graph their shapes and
            dtypes must stay the same.
        inputs: A list of its arguments. Arrays among them become tensors.
        Tout: A dtype to which the result is cast, or a list with one for each result.
        name: Not used.
    """
    if not callable(fn) or not isinstance(inputs, list | tuple):
        raise ArgumentError("py_function takes a function and a list of its arguments")
    results = _call(fn, map_nest(_as_argument, list(inputs)))
    if Tout is None:
        return results
    dtypes, leaves = flatten(Tout), [y for y in flatten(results) if y is not None]
    if len(dtypes) != len(leaves):
        raise ArgumentError(
            f"Tout has {len(dtypes)} dtypes, but the function gave {len(leaves)} results"
        )
    cast = [ops.cast(y, dtype) for y, dtype in zip(leaves, dtypes)]
    return cast if isinstance(Tout, list | tuple) else cast[0]


def _call(fn: Callable[..., Any], inputs: list[Any]) -> Any:
    if context.recorder is None or context.recorder.in_host_code:
        return _as_results(fn(*inputs))

    memory: Memory = {}
    tensors = [x for x in flatten(inputs) if type(x) is Tensor]
    forward = _Forward(fn, inputs, is_taping())
    outputs = forward.record(memory, tensors)
    forward.recorded = True

    def gradient(step: Step, upstream: list[Tensor]) -> list[Tensor | None]:
        found = _Backward(forward, list(step.needed)).record(memory, upstream)
        attach_gradient([*step.inputs, *upstream], found, _refuse_second_derivative)
        remaining = iter(found)
        return [next(remaining) if needed else None for needed in step.needed]

    if forward.taped:
        attach_gradient([*tensors, *[v._as_tensor() for v in forward.variables]], outputs, gradient)
    remaining = iter(outputs)
    return pack_like(forward.results, [y and next(remaining) for y in flatten(forward.results)])
