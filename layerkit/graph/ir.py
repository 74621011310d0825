"""Recorded graphs: nodes in order, over values that are each made once."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, array_over
from layerkit.core.variable import Variable

_LARGEST_KEPT_BYTES = 2**16

# Its input is a Variable. The copy is made only if the value is needed after the next write.
READ = Op(
    "read",
    rule=lambda variable: variable,
    kernel=lambda output, _: Kernel("copy", "any", bytes=output.nbytes, to=1),
)
# A return to Python, between two programs. Its attribute is a `py_function.HostCall`.
HOST = Op("py_function", attributes=["call"], rule=lambda *_, call: call.specs, kernel=None)


class Site(NamedTuple):
    """Where a node came from: the path of its layer, and the user's line."""

    layer: str = ""
    line: str = ""

    def __str__(self) -> str:
        return f"in layer {self.layer!r}, at {self.line}" if self.layer else f"at {self.line}"


class Value:
    """An input of the graph, a constant, or an output of a node."""

    __slots__ = ("spec", "constant")

    def __init__(self, spec: Spec, constant: Tensor | None = None) -> None:
        self.spec, self.constant = spec, constant

    def constant_bytes(self) -> bytes:
        assert self.constant is not None
        return array_over(self.constant._data, self.spec).tobytes()


class Node:
    """One use of an op. `variables` are those that it reads or writes, and precede its inputs."""

    __slots__ = ("op", "variables", "inputs", "attributes", "outputs", "site")

    def __init__(
        self,
        op: Op,
        variables: Sequence[Variable],
        inputs: Sequence[Value],
        attributes: tuple[Any, ...],
        outputs: Sequence[Value],
        site: Site,
    ) -> None:
        self.op, self.attributes, self.site = op, attributes, site
        self.variables, self.inputs, self.outputs = list(variables), list(inputs), list(outputs)

    @property
    def is_view(self) -> bool:
        return self.op.kernel is None and self.op is not HOST

    @property
    def is_pure(self) -> bool:
        return not self.variables and self.op is not HOST

    @property
    def input_specs(self) -> list[Spec]:
        return [variable._spec for variable in self.variables] + [x.spec for x in self.inputs]


class Graph:
    """What a function does for one signature. Printing it gives a line for each node."""

    def __init__(
        self, inputs: Iterable[Value], nodes: Iterable[Node], outputs: Iterable[Value]
    ) -> None:
        self.inputs, self.nodes, self.outputs = list(inputs), list(nodes), list(outputs)

    @property
    def calls_python(self) -> bool:
        return any(node.op is HOST for node in self.nodes)

    def fingerprint(self) -> list[Any]:
        """An entry for each node, and a last for the outputs. Graphs that agree compute alike."""
        numbers = {value: number for number, value in enumerate(self.inputs)}

        def key(value: Value) -> Any:
            if value.constant is None:
                return numbers[value]
            contents = value.constant_bytes()
            if len(contents) > _LARGEST_KEPT_BYTES:  # a fingerprint must not double the memory
                import hashlib  # slow to import, and seldom needed

                contents = hashlib.sha256(contents).digest()
            return value.spec.shape, value.spec.dtype, contents

        entries: list[Any] = []
        for node in self.nodes:
            entries.append(
                (node.op, node.attributes, [*map(id, node.variables), *map(key, node.inputs)])
            )
            numbers.update(
                (value, number) for number, value in enumerate(node.outputs, len(numbers))
            )
        return [*entries, [key(value) for value in self.outputs]]

    def __str__(self) -> str:
        names: dict[Value, str] = {}

        def declare(values: list[Value]) -> str:
            names.update((value, f"%{number}") for number, value in enumerate(values, len(names)))
            return ", ".join(f"{names[value]}: {value.spec}" for value in values)

        def show(value: Value) -> str:
            if value.constant is None:
                return names[value]
            small = value.spec.size <= 4
            values = array_over(value.constant._data, value.spec)
            return np.array2string(values, separator=", ") if small else f"constant {value.spec}"

        lines = [f"graph({declare(self.inputs)}):"]
        for node in self.nodes:
            arguments = [f"@{variable.path}" for variable in node.variables]
            arguments += map(show, node.inputs)
            arguments += [f"{k}={v}" for k, v in node.op.named(node.attributes).items() if v]
            results = f"{declare(node.outputs)} = " if node.outputs else ""
            layer = f"  # {node.site.layer}" if node.site.layer else ""
            lines.append(f"  {results}{node.op.name}({', '.join(arguments)}){layer}")
        return "\n".join([*lines, f"  return {', '.join(map(show, self.outputs))}".rstrip()])

    __repr__ = __str__
