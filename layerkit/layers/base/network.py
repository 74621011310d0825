"""The calls between some symbolic inputs and outputs, as a list of steps that can be run."""

import collections
import operator
from collections.abc import Callable, Container, Iterable
from typing import Any, TypeAlias

from layerkit.core.dim import Dim
from layerkit.core.errors import ArgumentError
from layerkit.core.foreign import refuse_foreign
from layerkit.core.functions import FUNCTIONS
from layerkit.core.loader import loader
from layerkit.core.pickling import Picklable, saved_form
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.tree import map_nest, sorted_leaves
from layerkit.layers.base.nodes import add_node, first_node

Origin: TypeAlias = tuple[Node, int]
Reader: TypeAlias = Callable[[list[Any]], Any]  # from the values of a run to an argument


def origin_of(tensor: Any) -> Origin:
    if type(tensor) is not SymbolicTensor or tensor._origin is None:
        refuse_foreign(tensor, "a symbolic tensor")
        raise ArgumentError(
            f"expected a symbolic tensor that comes from an Input, got {tensor!r:.80}. Build a "
            "model by calling layers on `layerkit.Input(shape)`."
        )
    return tensor._origin


def history(outputs: Any, known: Container[Origin] = ()) -> tuple[list[Node], list[Node]]:
    """The nodes behind `outputs`, as far as `known`: in an order to run, and in the order met."""
    finished: list[Node] = []
    met: dict[Node, None] = {}
    waiting = sorted_leaves(outputs)[::-1]
    while waiting:
        item = waiting.pop()
        if type(item) is Node:
            finished.append(item)
        elif (origin := origin_of(item)) not in known and (node := origin[0]) not in met:
            met[node] = None
            waiting += [node, *reversed(node.inputs)]
    return finished, list(met)


def callable_of(node: Node) -> Callable[..., Any]:
    if not isinstance(name := node.operation, str):
        return node.operation
    return loader().published_function(name) or FUNCTIONS[name]


def shape_of(value: Any) -> tuple[Any, ...]:
    return getattr(value, "_spec", value).shape


class Network(Picklable):
    """Computes `outputs` from `inputs`, both nests of symbolic tensors.

    Each value of a run has a slot, which is emptied after the last step that reads it.

    Attributes:
        sources: The sorted leaves of `inputs`.
        added: Tensors that are computed only for the losses and metrics that their layers add.
        nodes: The calls, in the order in which they run.
        places: For each unknown size, a symbolic tensor and the axis that has that size.
    """

    def __init__(self, inputs: Any, outputs: Any, added: Iterable[Any] = ()) -> None:
        self.inputs, self.outputs, self.added = inputs, outputs, list(added)
        self.places: dict[Dim, tuple[SymbolicTensor, int]] = {}
        self._slots: dict[Origin, int] = {}
        self._last_reads: dict[int, int] = {}
        self._steps: list[tuple[Any, Any, Any, list[int]]] = []
        self.sources = sorted_leaves(inputs)
        for tensor in self.sources:
            self._add_slot(tensor)
        self.nodes = history([outputs, self.added], self._slots)[0]
        for node in self.nodes:
            self._add_step(node)
        self._read_outputs = self._reader(outputs)
        for slot, step in self._last_reads.items():
            if step < len(self._steps):
                self._steps[step][3].append(slot)
        self._blanks = [None] * (len(self._last_reads) - len(self.sources))

    def _add_slot(self, tensor: Any) -> int:
        slot = len(self._last_reads)
        self._last_reads[slot] = len(self._steps)
        if type(tensor) is SymbolicTensor:
            self._slots.setdefault(tensor._origin, slot)
            for axis, size in enumerate(tensor._spec.shape):
                if type(size) is Dim:
                    self.places.setdefault(size, (tensor, axis))
        return slot

    def _add_step(self, node: Node) -> None:
        if len(node.args) == 1 and type(node.args[0]) is SymbolicTensor and not node.kwargs:
            source: Any = self._read_slot(node.args[0])
        else:
            source = (self._reader(node.args), self._reader(node.kwargs))
        outputs = node.outputs
        slots = [self._add_slot(leaf) for leaf in sorted_leaves(outputs)]
        target = slots[0] if type(outputs) is SymbolicTensor else slots
        self._steps.append((callable_of(node), source, target, []))

    def _read_slot(self, tensor: SymbolicTensor) -> int:
        slot = self._slots[origin_of(tensor)]
        self._last_reads[slot] = len(self._steps)
        return slot

    def _reader(self, value: Any) -> Reader:
        if type(value) is SymbolicTensor:
            return operator.itemgetter(self._read_slot(value))
        if type(value) is Dim:
            return self._size_reader(value)
        if isinstance(value, slice):
            ends = self._reader((value.start, value.stop, value.step))
            return lambda values: slice(*ends(values))
        if isinstance(value, dict):
            named = [(key, self._reader(item)) for key, item in value.items()]
            return lambda values: {key: read(values) for key, read in named}
        if not isinstance(value, list | tuple):
            return lambda _: value
        readers = [self._reader(item) for item in value]
        make = getattr(value, "_make", list if isinstance(value, list) else tuple)
        return lambda values: make([read(values) for read in readers])

    def _size_reader(self, size: Dim) -> Reader:
        if size in self.places:
            tensor, axis = self.places[size]
            slot = self._read_slot(tensor)
            return lambda values: shape_of(values[slot])[axis]
        unknowns = unknowns_in(size)
        if not unknowns <= self.places.keys():
            raise ArgumentError(
                "a size from ops.shape is used in the model, but the tensor that it came from is "
                "not part of the model. Take the size from one that is."
            )
        readers = [(unknown, self._size_reader(unknown)) for unknown in unknowns]
        return lambda values: size.evaluate({unknown: read(values) for unknown, read in readers})

    def run(self, inputs: list[Any]) -> Any:
        """The outputs, for one value per sorted leaf of the inputs."""
        values = inputs + self._blanks
        for operation, source, target, spent in self._steps:
            if type(source) is int:
                result = operation(values[source])
            else:
                result = operation(*source[0](values), **source[1](values))
            if type(target) is int:
                values[target] = result
            else:
                for slot, leaf in zip(target, sorted_leaves(result), strict=True):
                    values[slot] = leaf
            result = leaf = None
            for slot in spent:
                values[slot] = None
        return self._read_outputs(values)

    def replay(self, inputs: Iterable[Any], call: Callable[[Node, Any, Any], Any]) -> Any:
        """Like `run`, with `call(node, args, kwargs)` in place of each node's own operation."""
        values = [*inputs, *self._blanks]
        for node, (_, source, target, _) in zip(self.nodes, self._steps):
            if type(source) is int:
                result = call(node, (values[source],), {})
            else:
                result = call(node, source[0](values), source[1](values))
            for slot, leaf in zip(sorted_leaves(target), sorted_leaves(result), strict=True):
                values[slot] = leaf
        return self._read_outputs(values)

    def __getstate__(self) -> dict[str, Any]:
        """Flat, with links by number, since pickle would recurse along a long history."""
        nodes = [x._origin[0] for x in self.sources] + self.nodes
        numbers = {node: number for number, node in enumerate(nodes)}

        def link(leaf: Any) -> Any:
            is_tensor = type(leaf) is SymbolicTensor
            return Link(numbers[leaf._origin[0]], leaf._origin[1]) if is_tensor else leaf

        calls = [(x.operation, map_nest(link, (x.args, x.kwargs)), x.outputs) for x in nodes]
        ends = (self.inputs, self.outputs, *([self.added] if self.added else []))
        return saved_form({}, {"calls": calls, "ends": map_nest(link, ends)})

    def _lk_load(self, state: dict[str, Any]) -> None:
        outputs: list[list[Any]] = []

        def follow(leaf: Any) -> Any:
            return outputs[leaf.node][leaf.index] if type(leaf) is Link else leaf

        for operation, arguments, results in state["calls"]:
            args, kwargs = map_nest(follow, arguments)
            if isinstance(operation, str):
                node = Node(operation, args, kwargs, results)
            elif args:
                node = add_node(operation, Node(operation, args, kwargs, results))
            else:  # an InputLayer, which has one node however many networks start at it
                node = first_node(operation, "output")
            outputs.append(sorted_leaves(node.outputs))
        Network.__init__(self, *map_nest(follow, state["ends"]))


class Link(Picklable):
    """In a pickled network, an output of an earlier call."""

    def __init__(self, node: int, index: int) -> None:
        self.node, self.index = node, index


def unknowns_in(size: Dim) -> set[Dim]:
    found = set()

    class Noting(dict[Dim, Dim]):
        def __missing__(self, unknown: Dim) -> Dim:
            found.add(unknown)
            return unknown

    size.evaluate(Noting())
    return found


def operation_key(node: Node) -> Any:
    """What a node is a call of: its layer, or itself, since each function node stands alone."""
    return node if isinstance(node.operation, str) else node.operation


def operations_in_order(network: Network) -> list[Any]:
    """The layers and function nodes, furthest from the outputs first.

    This is Keras's order, on which the order of `weights` and the names in its files depend.
    """
    finished, met = history([network.outputs, network.added])
    node_depths: dict[Node, int] = {}
    depths: dict[int, int] = {}
    for node in reversed(finished):
        key = id(operation_key(node))
        depth = depths[key] = max(node_depths.get(node, 0), depths.get(key, 0))
        for tensor in node.inputs:
            parent = tensor._origin[0]
            node_depths[parent] = max(node_depths.get(parent, 0), depth + 1)
    unused = [x._origin[0] for x in network.sources]
    nodes = [node for node in unused if id(node.operation) not in depths] + met
    operations = {id(operation): operation for operation in map(operation_key, nodes)}
    return sorted(operations.values(), key=lambda operation: -depths.get(id(operation), 0))


def names_of(network: Network) -> dict[int, str]:
    """A name for each operation, by its id. Function nodes are numbered within the network."""
    layers = [x._origin[0].operation for x in network.sources]
    layers += [node.operation for node in network.nodes if not isinstance(node.operation, str)]
    names = {id(layer): layer.name for layer in layers}
    taken, counts = set(names.values()), collections.Counter[str]()
    for node in network.nodes:
        if isinstance(node.operation, str):
            name = stem = node.operation.rpartition(".")[2]
            while name in taken:
                counts[stem] += 1
                name = f"{stem}_{counts[stem]}"
            names[id(node)] = name
            taken.add(name)
    return names
