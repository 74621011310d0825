"""Turns a graph into a pure function that jax can trace."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array

from layerkit.core.spec import Spec
from layerkit.core.tensor import array_over
from layerkit.core.variable import Variable
from layerkit.graph.engines.engine import LoweringError
from layerkit.graph.engines.xla.loops import Call, Loop, roll_loops
from layerkit.graph.engines.xla.rule import RULES
from layerkit.graph.engines.xla.rules import (  # noqa: F401  (the rules register themselves)
    convolution,
    elementwise,
    fourier,
    generation,
    hashing,
    image,
    indexing,
    labels,
    linalg,
    metrics,
    normalization,
    optimizers,
    pooling,
    products,
    random,
    recurrence,
    reductions,
    sampling,
    shapes,
    training,
)
from layerkit.graph.engines.xla.values import Values
from layerkit.graph.ir import READ, Graph, Node, Value

# A status is (the number from 1 of the node that failed or 0, its value, its limit, steps done).
STATUS = Spec((4,), "int64")
_LARGEST_LITERAL_BYTES = 2**12  # a larger constant is an argument, which spares the compiler


class PureGraph:
    """A graph as calls that only map values to values.

    Each write makes a new value of its variable, and each op that can fail makes a new status.

    Attributes:
        written, read: The variables that it changes, and those that it only reads.
        constants: Those that are arguments.
    """

    def __init__(self, graph: Graph) -> None:
        self._inputs, self._status = graph.inputs, Value(STATUS)
        self._first: dict[Variable, Value] = {}
        self._last: dict[Variable, Value] = {}
        self._last_status = self._status
        self._reads: dict[Value, Value] = {}
        calls = [call for at, node in enumerate(graph.nodes, 1) if (call := self._add(node, at))]
        self._outputs = [self._reads.get(value, value) for value in graph.outputs]
        self.written = [v for v, value in self._last.items() if value is not self._first[v]]
        self.read = [v for v, value in self._last.items() if value is self._first[v]]
        used = dict.fromkeys([*(x for call in calls for x in call.inputs), *self._outputs])
        self._literals = [x for x in used if x.constant is not None and _is_small(x)]
        self.constants = [x for x in used if x.constant is not None and not _is_small(x)]
        results = {*self._outputs, *self._last.values(), self._last_status}
        self._steps = roll_loops(calls, set(self._first.values()), results)

    def _add(self, node: Node, number: int) -> Call | None:
        for variable in node.variables:
            if variable not in self._first:
                self._first[variable] = self._last[variable] = Value(variable._spec)
        inputs = [self._last[variable] for variable in node.variables]
        if node.op is READ:
            self._reads[node.outputs[0]] = inputs[0]
            return None
        inputs += [self._reads.get(x, x) for x in node.inputs]
        outputs = [Value(variable._spec) for variable in node.variables]
        self._last.update(zip(node.variables, outputs))
        outputs += node.outputs
        if node.op.fault is not None:
            inputs.append(self._last_status)
            outputs.append(Value(STATUS))
            self._last_status = outputs[-1]
        return Call(node, inputs, outputs, lambda *arrays: _lower(node, number, outputs, arrays))

    def __call__(
        self,
        written: Sequence[Array],
        others: Sequence[Array],
        inputs: Sequence[Array],
        status: Array,
    ) -> tuple[list[Array], list[Array], Array]:
        """Gives the written variables, the outputs and the status.

        `others` are the variables that are only read, and then the constants. If this step fails,
        or `status` says that one before it did, the variables come back as they were.
        """
        values = Values()
        values[self._status] = status
        values.update(zip(self._inputs, inputs))
        values.update(zip([self._first[variable] for variable in self.written], written))
        values.update(zip([*(self._first[v] for v in self.read), *self.constants], others))
        values.update((x, jnp.asarray(constant_array(x))) for x in self._literals)
        has_loops = any(isinstance(step, Loop) for step in self._steps)
        for step in self._steps:
            step.run(values) if isinstance(step, Loop) else step.run(values, has_loops)
        new, status = [values[self._last[v]] for v in self.written], values[self._last_status]
        succeeded = status[0] == 0
        if self._last_status is not self._status:
            new = [jnp.where(succeeded, *pair) for pair in zip(new, written)]
        counted = status + (succeeded & (jnp.arange(4) == 3))
        return new, [values[y] for y in self._outputs], counted


def _is_small(constant: Value) -> bool:
    return constant.spec.nbytes <= _LARGEST_LITERAL_BYTES


def constant_array(value: Value) -> Any:
    assert value.constant is not None
    return array_over(value.constant._data, value.spec)


def _lower(node: Node, number: int, outputs: list[Value], arrays: Sequence[Array]) -> list[Array]:
    op, specs = node.op, [value.spec for value in outputs]
    statuses = list(arrays[-1:]) if op.fault else []
    if node.outputs and not node.variables and not any(y.spec.size for y in node.outputs):
        return [jnp.zeros(y.spec.shape, y.spec.dtype) for y in node.outputs] + statuses
    if op.name not in RULES:
        raise LoweringError(f"the op {op.name} {node.site} has no rule for XLA")
    try:
        results = RULES[op.name](
            *arrays[: len(arrays) - len(statuses)], **op.named(node.attributes)
        )
    except (NotImplementedError, TypeError, ValueError) as error:
        raise LoweringError(f"jax refused the op {op.name} {node.site} ({error})") from error
    if statuses:
        results, fault = results
        own = jnp.stack([jnp.int64(number), fault.value, fault.limit, statuses[0][3]])
        statuses = [jnp.where(fault.failed & (statuses[0][0] == 0), own, statuses[0])]
    found = [*(results if isinstance(results, list | tuple) else [results]), *statuses]
    assert [(y.shape, y.dtype) for y in found] == [(s.shape, s.dtype) for s in specs], op.name
    return found
