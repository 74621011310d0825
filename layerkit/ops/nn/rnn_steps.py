"""Recurrence one step at a time, in ordinary ops: for any cell, and for second derivatives."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from layerkit.core.dim import is_known
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest, pack_like
from layerkit.ops.core.control_flow import loop_tracer
from layerkit.ops.numpy.creation import zeros_like
from layerkit.ops.numpy.joining import concatenate, stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.matrix_product import matmul
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, moveaxis, reshape, squeeze
from layerkit.ops.numpy.slice_records import slice_axis

Function: TypeAlias = Callable[[Tensor], Tensor]

# Each kind of cell, with its number of gates.
GATES = {"simple": 1, "lstm": 4, "gru_reset_after": 3, "gru_reset_before": 3}


def gate_columns(x: Tensor, count: int) -> list[Tensor]:
    """The last axis cut into equal parts."""
    size = x._spec.shape[-1] // count
    return [slice_axis(x, x.ndim - 1, i * size, size) for i in range(count)] if count > 1 else [x]


def through_gates(x: Tensor, kernel: Tensor, dropout: Tensor | None, product: Any) -> Tensor:
    """product(x, kernel). `dropout` stacks factors for `x`: one for all gates, or one for each."""
    if dropout is None:
        return product(x, kernel)
    parts = gate_columns(kernel, dropout.shape[0])
    return concatenate([product(x * dropout[i], part) for i, part in enumerate(parts)], -1)


def advance(
    cell: str,
    projected: Tensor,
    states: Sequence[Tensor],
    weights: Tensor,
    bias: Tensor | None,
    dropout: Tensor | None,
    activation: Function,
    gate_activation: Function,
    product: Any = matmul,
) -> list[Tensor]:
    """A cell's next states, from a projected input. `weights` and `bias` are the recurrent ones."""
    h = states[0]
    if cell == "gru_reset_before":
        update_weights, reset_weights, candidate_weights = gate_columns(weights, 3)
        inputs = gate_columns(projected, 3)
        fed = [h if dropout is None else h * dropout[gate] for gate in range(3)]
        update = gate_activation(inputs[0] + product(fed[0], update_weights))
        reset = gate_activation(inputs[1] + product(fed[1], reset_weights))
        candidate = activation(inputs[2] + product(reset * fed[2], candidate_weights))
        return [update * h + (1 - update) * candidate]
    recurrent = through_gates(h, weights, dropout, product)
    if bias is not None:
        recurrent += bias
    if cell == "simple":
        return [activation(projected + recurrent)]
    if cell == "lstm":
        admit, forget, candidate, show = gate_columns(projected + recurrent, 4)
        memory = gate_activation(forget) * states[1]
        memory += gate_activation(admit) * activation(candidate)
        return [gate_activation(show) * activation(memory), memory]
    inputs, sums = gate_columns(projected, 3), gate_columns(recurrent, 3)
    update, reset = gate_activation(inputs[0] + sums[0]), gate_activation(inputs[1] + sums[1])
    return [update * h + (1 - update) * activation(inputs[2] + reset * sums[2])]


def time_steps(x: Tensor) -> list[Tensor]:
    """Each x[:, t], cut in two stages, since a slice's gradient is as large as its source."""
    steps = x.shape[1]
    length = max(1, int(steps**0.5))
    runs = [slice_axis(x, 1, at, min(length, steps - at)) for at in range(0, steps, length)]
    return [squeeze(slice_axis(run, 1, t, 1), 1) for run in runs for t in range(run.shape[1])]


def reverse_time(x: Tensor) -> Tensor:
    steps = x._spec.shape[1]
    return slice_axis(x, 1, steps - 1, steps, -1)


def _where_live(live: Tensor, new: Any, old: Any) -> Any:
    def choose(yes: Tensor, no: Tensor) -> Tensor:
        return where(reshape(live, (live._spec.shape[0], *[1] * (yes.ndim - 1))), yes, no)

    return pack_like(new, map(choose, flatten(new), flatten(old)))


def _placeholder_step(x: Tensor) -> Tensor:
    return zeros_like(x.sum(axis=1), x.dtype)


def as_loop(
    step: Any, scanned: Any, states: Any, first_output: Any, backwards: bool, zero_masked: bool
) -> tuple[Any, Any, Any]:
    """(all the outputs, the last, the states) from a loop that the exporter keeps whole."""

    def time_first(x: Tensor | None) -> Tensor | None:
        return None if x is None else moveaxis(reverse_time(x) if backwards else x, 1, 0)

    def body(carry: Any, row: Any) -> Any:
        (previous, old), (x, live) = carry, row
        output, new = step(x, old)
        if live is not None:
            skipped = map_nest(zeros_like, output) if zero_masked else previous
            output, new = _where_live(live, output, skipped), _where_live(live, new, old)
        return (output, new), output

    xs, carry = map_nest(time_first, scanned), (first_output, states)
    steps = flatten(xs)[0]._spec.shape[0]
    tracer = loop_tracer()
    assert tracer is not None
    (last, states), ys = tracer.trace_scan(body, carry, xs, steps, False)
    return map_nest(lambda y: moveaxis(y, 0, 1), ys), last, states


def scan_time(
    step: Callable[[Any, Any], tuple[Any, Any]],
    sequences: Any,
    states: Any,
    mask: Tensor | None,
    *,
    backwards: bool,
    zero_masked: bool,
    keeps_sequence: bool,
    first_output: Any = None,
) -> tuple[Any, Any]:
    """Runs `output, states = step(input, states)` along axis 1 of a nest of tensors.

    A masked step keeps the states, and gives zeros or the output before it. Gives all the outputs
    in the order they were made, or only the last, and the last states.
    """
    leaves = flatten(sequences)
    steps = leaves[0]._spec.shape[1]
    if not is_known(steps) or not steps:  # one step on placeholders shows the output's shape

        def along_time(y: Tensor) -> Tensor:
            batch, *rest = y._spec.shape
            return broadcast_to(expand_dims(y, 1), (batch, steps, *rest))

        output, _ = step(map_nest(_placeholder_step, sequences), states)
        output = map_nest(zeros_like, output) if first_output is None else first_output
        if not is_known(steps) and loop_tracer() is not None:
            scanned = (sequences, mask)
            ys, last, states = as_loop(step, scanned, states, output, backwards, zero_masked)
            return ys if keeps_sequence else last, states
        return map_nest(along_time, output) if keeps_sequence else output, states
    inputs = [pack_like(sequences, each) for each in zip(*map(time_steps, leaves))]
    lives = [None] * steps if mask is None else time_steps(mask)
    outputs, previous = [], first_output
    for x, live in list(zip(inputs, lives))[:: -1 if backwards else 1]:
        output, new_states = step(x, states)
        if live is not None:
            if zero_masked or previous is None:
                previous = map_nest(zeros_like, output)
            output = _where_live(live, output, previous)
            new_states = _where_live(live, new_states, states)
        previous, states = output, new_states
        if keeps_sequence:
            outputs.append(output)
    return map_nest(lambda *ys: stack(ys, 1), *outputs) if keeps_sequence else previous, states
