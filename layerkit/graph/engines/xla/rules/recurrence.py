"""SimpleRNN, LSTM and GRU as one scan forwards and one backwards.

The record has the C core's planes: h before the step, each gate, and then LSTM's cell before the
step or the recurrent part of GRU's candidate.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from layerkit.graph.engines.xla.rule import lowers
from layerkit.graph.engines.xla.rules.elementwise import relu
from layerkit.graph.engines.xla.rules.products import matmul
from layerkit.ops.nn.rnn import Form
from layerkit.ops.nn.rnn_steps import GATES

States = list[Array]


class _Activation(NamedTuple):
    apply: Callable[[Array], Array]
    slope: Callable[[Array], Array]  # from the result


def _ramp(steepness: float) -> _Activation:
    return _Activation(
        lambda x: jnp.clip(x * steepness + 0.5, 0, 1),
        lambda y: ((y > 0) & (y < 1)).astype(y.dtype) * steepness,
    )


_ACTIVATIONS = {
    "linear": _Activation(lambda x: x, jnp.ones_like),
    "relu": _Activation(relu, lambda y: (y > 0).astype(y.dtype)),
    "tanh": _Activation(jnp.tanh, lambda y: 1 - y * y),
    "sigmoid": _Activation(lax.logistic, lambda y: y * (1 - y)),
    "hard_sigmoid": _ramp(1 / 6),
    "legacy_hard_sigmoid": _ramp(0.2),
    "softsign": _Activation(lambda x: x / (1 + jnp.abs(x)), lambda y: jnp.square(1 - jnp.abs(y))),
}


class _Cell:
    """One step and its gradient. A gate's product reads h through that gate's dropout."""

    def __init__(self, form: Form, weights: Array, dropout: Array | None) -> None:
        self.kind, self.gates = form.cell, range(GATES[form.cell])
        self.main, self.gate = _ACTIVATIONS[form.activation], _ACTIVATIONS[form.gate_activation]
        self.weights, self.dropout, self.units = weights, dropout, len(weights)

    def _products(self, gates: range) -> list[tuple[slice, Array | int]]:
        """The columns of each product that the gates need, and its factors for h."""
        if self.dropout is None:
            return [(slice(gates.start * self.units, gates.stop * self.units), 1)]
        return [(slice(i * self.units, (i + 1) * self.units), self.dropout[i]) for i in gates]

    def _multiply(self, h: Array, gates: range) -> Array:
        parts = [matmul(h * kept, self.weights[:, at]) for at, kept in self._products(gates)]
        return jnp.concatenate(parts, -1)

    def _multiply_back(self, deltas: Sequence[Array], gates: range) -> Any:
        products = self._products(gates)
        parts = jnp.split(jnp.concatenate(deltas, -1), len(products), -1)
        return sum(
            matmul(part, self.weights[:, at], transpose_b=True) * kept
            for part, (at, kept) in zip(parts, products)
        )

    def advance(self, x: Array, states: States, bias: Array | int) -> tuple[States, list[Array]]:
        """The next states, and the record's planes after the first."""
        h, main, gate = states[0], self.main.apply, self.gate.apply
        if self.kind == "gru_reset_before":
            gates = x[:, : 2 * self.units] + self._multiply(h, range(2))
            update, reset = map(gate, jnp.split(gates, 2, -1))
            candidate = main(x[:, 2 * self.units :] + self._multiply(reset * h, range(2, 3)))
            return [update * h + (1 - update) * candidate], [update, reset, candidate]
        recurrent = self._multiply(h, self.gates) + bias
        sums = jnp.split(x + recurrent, len(self.gates), -1)
        if self.kind == "simple":
            return [h := main(sums[0])], [h]
        if self.kind == "lstm":
            admit, forget, candidate, show = (
                gate(sums[0]),
                gate(sums[1]),
                main(sums[2]),
                gate(sums[3]),
            )
            memory = forget * states[1] + admit * candidate
            return [show * main(memory), memory], [admit, forget, candidate, show, states[1]]
        update, reset, third = gate(sums[0]), gate(sums[1]), recurrent[:, 2 * self.units :]
        candidate = main(x[:, 2 * self.units :] + reset * third)
        return [update * h + (1 - update) * candidate], [update, reset, candidate, third]

    def retreat(self, planes: list[Array], upstream: States) -> tuple[States, list[Array]]:
        """The gradients of the states before the step, and of each gate's part of its input."""
        g, main, gate = upstream[0], self.main.slope, self.gate.slope
        if self.kind == "simple":
            deltas = [g * main(planes[1])]
            return [self._multiply_back(deltas, self.gates)], deltas
        if self.kind == "lstm":
            _, admit, forget, candidate, show, before = planes
            shown = self.main.apply(forget * before + admit * candidate)
            by_memory = upstream[1] + g * show * main(shown)
            deltas = [
                by_memory * candidate * gate(admit),
                by_memory * before * gate(forget),
                by_memory * admit * main(candidate),
                g * shown * gate(show),
            ]
            return [self._multiply_back(deltas, self.gates), by_memory * forget], deltas
        h, update, reset, candidate = planes[:4]
        by_update = g * (h - candidate) * gate(update)
        by_candidate = g * (1 - update) * main(candidate)
        if self.kind == "gru_reset_after":
            by_reset = by_candidate * planes[4] * gate(reset)
            by_h = self._multiply_back([by_update, by_reset, by_candidate * reset], self.gates)
        else:
            by_product = self._multiply_back([by_candidate], range(2, 3))
            by_reset = by_product * h * gate(reset)
            by_h = by_product * reset + self._multiply_back([by_update, by_reset], range(2))
        return [by_h + g * update], [by_update, by_reset, by_candidate]

    def weight_gradients(self, planes: list[Array], deltas: Array) -> tuple[Array, Array]:
        """Those of the kernel and the bias, from all the steps in one product."""
        reads = [(planes[0], self.gates)]
        if self.kind == "gru_reset_before":
            reads = [(planes[0], range(2)), (planes[0] * planes[2], range(2, 3))]
        elif self.kind == "gru_reset_after":
            deltas = deltas.at[..., 2 * self.units :].multiply(planes[2])
        rows = deltas.reshape(deltas.shape[0] * deltas.shape[1], deltas.shape[2])
        parts = [
            matmul((h * kept).reshape(len(rows), self.units), rows[:, at], transpose_a=True)
            for h, gates in reads
            for at, kept in self._products(gates)
        ]
        return jnp.concatenate(parts, -1), jnp.sum(rows, 0)


def _optional(inputs: Sequence[Array], *present: bool) -> list[Array | None]:
    given = iter(inputs)
    return [next(given) if is_there else None for is_there in present]


def _in_order_of_steps(x: Array, form: Form) -> Array:
    return jnp.swapaxes(x[:, ::-1] if form.backwards else x, 0, 1)


def _where_live(live: Array | None, new: Array, old: Array | int) -> Array:
    return new if live is None else jnp.where(live[:, None], new, old)


@lowers("recurrence")
def _recurrence(projected: Array, weights: Array, *rest: Array, **attributes: Any) -> list[Array]:
    form = Form(**attributes)
    bias, mask, dropout = _optional(
        rest[form.states :], form.has_bias, form.has_mask, form.has_dropout
    )
    cell = _Cell(form, weights, dropout)

    def step(old: States, inputs: tuple[Array, Array | None]) -> tuple[States, Any]:
        x, live = inputs
        new, planes = cell.advance(x, old, 0 if bias is None else bias)
        new = [_where_live(live, *pair) for pair in zip(new, old)]
        output = _where_live(live, new[0], 0) if form.zero_masked else new[0]
        record = _where_live(live, jnp.concatenate([old[0], *planes], -1), 0)
        return new, (output if form.has_sequence else None, record if form.has_record else None)

    lives = None if mask is None else _in_order_of_steps(mask, form)
    inputs = _in_order_of_steps(projected, form), lives
    states, (sequence, record) = lax.scan(step, list(rest[: form.states]), inputs)
    sequences = [jnp.swapaxes(sequence, 0, 1)] if form.has_sequence else []
    return [*states, *sequences, *[record] * form.has_record]


@lowers("recurrence_gradient")
def _recurrence_gradient(
    record: Array, weights: Array, *rest: Array, **attributes: Any
) -> list[Array]:
    form = Form(**attributes)
    by_sequence, mask, dropout = _optional(
        rest[form.states :], form.has_sequence, form.has_mask, form.has_dropout
    )
    cell, count = _Cell(form, weights, dropout), record.shape[-1] // len(weights)

    def step(later: States, inputs: tuple[Any, ...]) -> tuple[States, Array]:
        planes, by_output, live = inputs
        if by_output is not None:
            by_output = _where_live(live, by_output, 0) if form.zero_masked else by_output
            later = [later[0] + by_output, *later[1:]]
        earlier, deltas = cell.retreat(jnp.split(planes, count, -1), later)
        earlier = [_where_live(live, *pair) for pair in zip(earlier, later)]
        return earlier, _where_live(live, jnp.concatenate(deltas, -1), 0)

    by_outputs = None if by_sequence is None else jnp.swapaxes(by_sequence, 0, 1)
    lives = None if mask is None else _in_order_of_steps(mask, form)
    inputs = record, by_outputs, lives
    by_states, deltas = lax.scan(step, list(rest[: form.states]), inputs, reverse=True)
    by_weights, by_bias = cell.weight_gradients(jnp.split(record, count, -1), deltas)
    by_projected = jnp.swapaxes(deltas[::-1] if form.backwards else deltas, 0, 1)
    return [by_projected, by_weights, *by_states, *[by_bias] * form.has_bias]
