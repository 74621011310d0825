"""An ONNX graph in the making, as plain records."""

import collections
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layerkit.core.context import layer_path
from layerkit.core.dim import Dim, Shape, Size, is_known
from layerkit.core.errors import UnsupportedError, add_context
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten
from layerkit.export.onnx.patterns import simplified
from layerkit.export.onnx.tracing import Call, Effects, Traced, trace

# ONNX's numbers for our dtypes.
ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int32": 6, "int64": 7, "bool": 9, "float64": 11}
ELEMENT_TYPES |= {"int8": 3, "int16": 5}

Order = tuple[int, ...]  # of a transpose: for each axis of its result, the one that it was

# By op: `rule(graph, *inputs, **attributes)` adds nodes, and gives the name of each output.
RULES: dict[str, Callable[..., Any]] = {}


def rule(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def composed(name: str, function: Callable[..., Any]) -> None:
    """Translates an op by way of `function(*inputs, **attributes)`, which uses simpler ops."""
    RULES[name] = lambda graph, *inputs, **attributes: graph.translate(
        lambda: function(*inputs, **attributes)
    )


def permuted(values: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    return tuple(values[axis] for axis in order)


def inverse(order: Sequence[int]) -> Order:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


class Node(NamedTuple):
    kind: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Body(NamedTuple):
    """A graph or a subgraph. Its inputs and outputs are (name, symbolic tensor)."""

    inputs: list[tuple[str, Any]]
    nodes: list[Node]
    outputs: list[tuple[str, Any]]


class Graph:
    """Operands of its methods may be names, tensors, arrays, None for absent, or lists of sizes."""

    def __init__(self) -> None:
        self.nodes = self._root = list[Node]()
        self.constants: dict[str, NDArray[Any]] = {}
        self.effects = Effects()
        self.makers: dict[int, Call] = {}
        self.before_windows: set[int] = set()  # the ids of tensors best kept channels-first
        self._names: dict[int, tuple[str, Any]] = {}  # with each tensor, so that its id stays its
        self._constant_names: dict[Any, str] = {}
        self._sizes: dict[Any, Any] = {}  # a vector of one for each Dim, or the axis to ask for it
        self._transposes: dict[str, tuple[str, Order]] = {}
        self._reshapes: dict[str, tuple[str, Shape | None]] = {}  # each source, and its shape
        self._stand_ins: set[int] = set()
        self._made: dict[Any, str] = {}  # the output of each node that another may share
        self._taken: set[str] = set()
        self._counts = collections.Counter[str]()
        self._scope = ""

    def new_name(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name

    def add_input(self, stem: str, tensor: SymbolicTensor) -> tuple[str, Any]:
        name = self.new_name(stem)
        self._names[id(tensor)] = (name, tensor)
        for axis, size in enumerate(tensor._spec.shape):
            if type(size) is Dim and self.nodes is self._root:
                self._sizes.setdefault(size, (name, axis))
        return name, tensor

    def translate(self, function: Callable[[], Any]) -> list[str]:
        """Adds what `function` computes, and gives a name for each leaf of its result."""
        return self.add_calls(trace(function, self.effects))

    def add_calls(self, traced: Traced) -> list[str]:
        for call in traced.calls:
            self._add_call(simplified(call, self.makers))
        return list(map(self.name_of, traced.results))

    def _add_call(self, call: Call) -> None:
        outer, self._scope = self._scope, layer_path(call.frame) or self._scope
        try:
            if call.op not in RULES:
                raise UnsupportedError(f"the op {call.op!r} has no translation to ONNX")
            names = flatten(RULES[call.op](self, *call.inputs, **call.attributes))
        except UnsupportedError as error:
            if call.frame is not None:
                add_context(error, describe_layer(call.frame))
            raise
        finally:
            self._scope = outer
        for tensor, name in zip(call.outputs, names):  # later outputs serve only gradients
            self._names[id(tensor)], self.makers[id(tensor)] = (name, tensor), call

    def name_of(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        if type(value) is SymbolicTensor:
            if id(value) not in self._names:
                raise UnsupportedError(f"{value!r} was not computed by ops that can be exported")
            return self._names[id(value)][0]
        if isinstance(value, list | tuple):
            return self._vector(value)
        array = np.asarray(value)
        key = (array.dtype, array.shape, array.tobytes())
        if key not in self._constant_names:
            read = self.effects.reads.get(id(value))
            stem = read[1].path if read else f"{self._scope}/constant"
            self._constant_names[key] = name = self.new_name(stem)
            self.constants[name] = array
        return self._constant_names[key]

    def add(self, kind: str, *operands: Any, outputs: int | None = None, **attributes: Any) -> Any:
        """Adds a node. Gives its output's name, or with `outputs` a list of that many."""
        inputs = list(map(self.name_of, operands))
        is_shared = not outputs and kind != "Identity" and not kind.startswith("Random")
        key = (id(self.nodes), kind, *inputs, repr(attributes)) if is_shared else None
        if key in self._made:
            return self._made[key]
        names = [self.new_name(f"{self._scope}/{kind}") for _ in range(outputs or 1)]
        self.nodes.append(Node(kind, inputs, names, attributes))
        if is_shared:
            self._made[key] = names[0]
        return names if outputs else names[0]

    def cast(self, x: Any, dtype: str) -> str:
        if dtype not in ELEMENT_TYPES:
            raise UnsupportedError(f"ONNX runtimes do not compute on {dtype}")
        return self.add("Cast", x, to=ELEMENT_TYPES[dtype])

    def stand_in(self, name: str, shape: Shape, dtype: str) -> SymbolicTensor:
        """A tensor for a name, to be taken in the layout that it has."""
        tensor = SymbolicTensor(shape, dtype)
        self._names[id(tensor)] = (name, tensor)
        self._stand_ins.add(id(tensor))
        return tensor

    def order_of(self, x: Tensor) -> Order | None:
        """If `x` is the transpose of something, the order of its axes in that."""
        if type(x) is not SymbolicTensor or id(x) in self._stand_ins:
            return None
        return self._transposes.get(self.name_of(x), ("", None))[1]

    def store_as(self, x: Tensor, order: Order) -> None:
        """Makes a copy in another layout, of which `x` then counts as the transpose by `order`."""
        copy = self.transpose(x, inverse(order))
        self._transposes.pop(copy, None)
        if copy != self.name_of(x):
            self._transposes[self.name_of(x)] = (copy, order)

    def transpose(self, x: Any, axes: Sequence[int]) -> str:
        """Constants are transposed here, and a transpose of a transpose becomes one or none."""
        if type(x) is Tensor:
            return self.name_of(np.asarray(x).transpose(axes))
        source, earlier = self._transposes.get(self.name_of(x), (self.name_of(x), range(len(axes))))
        order = permuted(earlier, axes)
        if list(order) == sorted(order):
            return source
        if type(x) is SymbolicTensor:
            old = permuted(x._spec.shape, inverse(earlier))
            if (moved := [axis for axis in order if old[axis] != 1]) == sorted(moved):
                return self.reshape(self.stand_in(source, old, x.dtype), permuted(old, order))
        name = self.add("Transpose", source, perm=list(order))
        self._transposes[name] = (source, order)
        return name

    def reshape(self, x: Any, shape: Sequence[Size]) -> str:
        """A reshape of a reshape becomes one or none. Sizes are constants where they can be."""
        known = None if isinstance(x, str) else x._spec.shape
        source, old = self._reshapes.get(self.name_of(x), (self.name_of(x), known))
        if old == tuple(shape):
            return source
        unknown = [axis for axis, size in enumerate(shape) if not is_known(size)]
        # A 0 stands for the input's size, and lets a runtime see that the two are the same.
        is_kept = old and all(old[axis : axis + 1] == (shape[axis],) for axis in unknown)
        if 0 not in shape and (is_kept or len(unknown) == 1):
            filler = 0 if is_kept else -1
            name = self.add("Reshape", source, [x if is_known(x) else filler for x in shape])
        else:
            name = self.add("Reshape", source, shape, allowzero=1)
        self._reshapes[name] = (source, old)
        return name

    def floor_divide(self, a: Any, b: Any) -> str:
        """For integers. ONNX's Div rounds towards zero, but its Mod has the divisor's sign."""
        return self.add("Div", self.add("Sub", a, self.add("Mod", a, b)), b)

    def scalar_size(self, size: Size) -> str:
        return self.name_of(np.int64(size)) if is_known(size) else self.add("Squeeze", [size])

    def _vector(self, sizes: Sequence[Size]) -> str:
        if is_known(*sizes):
            return self.name_of(np.array(sizes, np.int64))
        if len(sizes) > 1:
            return self.add("Concat", *([size] for size in sizes), axis=0)
        if not isinstance(found := self._sizes.get(sizes[0]), str):
            outer, self.nodes = self.nodes, self._root  # where every subgraph can see it
            if found:
                name = self.add("Shape", found[0], start=found[1], end=found[1] + 1)
            else:
                name = self._formula(sizes[0])
            self._sizes[sizes[0]], self.nodes = name, outer
        return self._sizes[sizes[0]]

    def _formula(self, size: Dim) -> str:
        total = None
        for atoms, coefficient in size.terms:
            term: Any = None if coefficient == 1 and atoms else [coefficient]
            for atom in atoms:
                if atom[0] == "quotient":
                    factor: Any = self.floor_divide(*([Dim(terms)] for terms in atom[1:]))
                elif (unknown := Dim((((atom,), 1),))) in self._sizes:
                    factor = [unknown]
                else:
                    raise UnsupportedError(
                        "a size depends on values, and not on the inputs' shapes"
                    )
                term = factor if term is None else self.add("Mul", term, factor)
            total = term if total is None else self.add("Add", total, term)
        return self.name_of(total)

    def body(self, inputs: Iterable[SymbolicTensor], traced: Traced) -> Body:
        """A subgraph that computes what was traced from `inputs`."""
        outer, self.nodes = self.nodes, []
        named = [self.add_input("step_input", x) for x in inputs]
        names = [self.add("Identity", name) for name in self.add_calls(traced)]
        nodes, self.nodes = self.nodes, outer
        return Body(named, nodes, list(zip(names, traced.results)))


def describe_layer(frame: Any) -> str:
    return f"in layer {layer_path(frame)!r} ({type(frame[0]).__name__})"


def without_dead_nodes(body: Body, used: set[str]) -> Body:
    """The body less the nodes that no output needs. Adds the names that it reads to `used`."""
    used.update(name for name, _ in body.outputs)
    kept = []
    for node in reversed(body.nodes):
        if not used.isdisjoint(node.outputs):
            used.update(node.inputs)
            kept.append(node._replace(attributes=_pruned(node.attributes, used)))
    return body._replace(nodes=kept[::-1])


def _pruned(attributes: Mapping[str, Any], used: set[str]) -> dict[str, Any]:
    return {
        key: without_dead_nodes(value, used) if isinstance(value, Body) else value
        for key, value in attributes.items()
    }
