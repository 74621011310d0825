"""The arrays of a graph's values while it is traced."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from layerkit.graph.ir import Node, Value


class Row(NamedTuple):
    """`stack[place]`, in the shape of its value."""

    stack: Array
    place: int


class _Partial(NamedTuple):
    """Zeros, but for some values at their places along an axis."""

    axis: int
    parts: dict[int, Value]


class Values(dict[Value, Any]):
    """Keeps the steps of a sequence in one stack for as long as nothing needs one of them alone.

    Round a loop, a recording cuts each step out of a sequence and joins the results again. XLA
    would compile every cut.
    """

    def __init__(self) -> None:
        self._stacks: dict[tuple[Value, int], Array] = {}

    def __getitem__(self, value: Value) -> Array:
        found = super().__getitem__(value)
        if type(found) is Row:
            return found.stack[found.place].reshape(value.spec.shape)
        return self._filled_in(found, value) if type(found) is _Partial else found

    def stacked(self, column: Sequence[Value]) -> Array:
        """The values along a new first axis."""

        def source(value: Value) -> int:
            found = self.get(value)
            return id(found.stack) if type(found) is Row else 0

        pieces = []
        for is_in_stack, group in itertools.groupby(column, source):
            run = list(group)
            if is_in_stack:
                rows: list[Any] = [self.get(value) for value in run]
                taken = _take(rows[0].stack, [row.place for row in rows])
                pieces.append(taken.reshape(len(run), *run[0].spec.shape))
            else:
                pieces.append(jnp.stack([self[value] for value in run]))
        return jnp.concatenate(pieces)

    def _joined(self, parts: Sequence[Value], axis: int) -> Array:
        return jnp.moveaxis(self.stacked(parts).squeeze(axis + 1), 0, axis)

    def _filled_in(self, partial: _Partial, value: Value) -> Array:
        places = sorted(partial.parts)
        joined = self._joined([partial.parts[place] for place in places], partial.axis)
        if len(places) == value.spec.shape[partial.axis]:
            return joined
        key = (*[slice(None)] * partial.axis, jnp.array(places))
        return jnp.zeros(value.spec.shape, joined.dtype).at[key].set(joined, unique_indices=True)

    def regroup(self, node: Node, inputs: list[Value], output: Value) -> bool:
        """Makes the output of a node that only cuts or joins steps, and says if it was one."""
        name = node.op.name
        found: list[Any] = [self.get(x) for x in inputs]
        if name == "reshape" and type(found[0]) is Row:
            self[output] = found[0]
        elif name == "slice" and (axis := _cut_axis(node, inputs[0], output)) is not None:
            if (inputs[0], axis) not in self._stacks:
                self._stacks[inputs[0], axis] = jnp.moveaxis(self[inputs[0]], axis, 0)
            self[output] = Row(self._stacks[inputs[0], axis], node.attributes[0][axis])
        elif name == "unslice" and (axis := _cut_axis(node, output, inputs[0])) is not None:
            self[output] = _Partial(axis, {node.attributes[0][axis]: inputs[0]})
        elif name == "add" and _are_apart(*found) and inputs[0].spec.shape == inputs[1].spec.shape:
            self[output] = _Partial(found[0].axis, found[0].parts | found[1].parts)
        elif name == "concatenate" and {x.spec.shape[node.attributes[0]] for x in inputs} == {1}:
            self[output] = self._joined(inputs, node.attributes[0])
        return output in self


def _take(stack: Array, places: list[int]) -> Array:
    low, high = min(places), max(places) + 1
    for step in (1, -1):
        if places == list(range(low, high))[::step]:
            return stack[low:high][::step]
    return stack[jnp.array(places)]


def _cut_axis(node: Node, whole: Value, part: Value) -> int | None:
    """The axis along which a slice is one step of the whole, if it is."""
    sizes = enumerate(zip(whole.spec.shape, part.spec.shape))
    axes = [axis for axis, (length, size) in sizes if length != size]
    is_step = len(axes) == 1 and part.spec.shape[axes[0]] == 1 and set(node.attributes[2]) == {1}
    return axes[0] if is_step else None


def _are_apart(first: Any, second: Any) -> bool:
    are_partial = type(first) is type(second) is _Partial and first.axis == second.axis
    return are_partial and first.parts.keys().isdisjoint(second.parts)
