"""SimpleRNN, LSTM and GRU over a whole sequence as one op."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from layerkit.core.dim import public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tape import is_taping
from layerkit.core.tensor import Tensor
from layerkit.ops.core.gradients import composed_gradient
from layerkit.ops.nn.activations import relu, sigmoid
from layerkit.ops.nn.rnn_steps import GATES, Function, advance, scan_time
from layerkit.ops.numpy.arithmetic import absolute
from layerkit.ops.numpy.creation import zeros_like
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.trigonometry import tanh


def _clipped(x: Tensor) -> Tensor:
    return where(x <= 0, 0, where(x >= 1, 1, x))


# Those that the kernels have, in the order of their enum in recurrence.h.
ACTIVATIONS: dict[str, Function] = {
    "linear": lambda x: x,
    "relu": relu,
    "tanh": tanh,
    "sigmoid": sigmoid,
    "hard_sigmoid": lambda x: _clipped((x + 3) / 6),
    "legacy_hard_sigmoid": lambda x: _clipped(x * 0.2 + 0.5),
    "softsign": lambda x: x / (1 + absolute(x)),
}
# How many values per unit a step records for the way back.
_PLANES = {"simple": 2, "lstm": 6, "gru_reset_after": 5, "gru_reset_before": 4}


class Form(NamedTuple):
    """The attributes of both ops. Each `has_` says whether an operand is there."""

    cell: str
    activation: str
    gate_activation: str
    backwards: bool
    zero_masked: bool
    has_bias: bool
    has_mask: bool
    has_dropout: bool
    has_sequence: bool
    has_record: bool

    @property
    def states(self) -> int:
        return 2 if self.cell == "lstm" else 1


def _layout(form: Form, batch: Any, steps: Any, units: Any, dtype: str) -> dict[str, Spec]:
    gates = GATES[form.cell]
    return {
        "projected input": Spec((batch, steps, gates * units), dtype),
        "recurrent kernel": Spec((units, gates * units), dtype),
        "state": Spec((batch, units), dtype),
        "recurrent bias": Spec((gates * units,), dtype),
        "mask": Spec((batch, steps), "bool"),
        "dropout": Spec((gates, batch, units), dtype),
        "sequence": Spec((batch, steps, units), dtype),
        "record": Spec((steps, batch, _PLANES[form.cell] * units), dtype),
    }


def _checked_layout(form: Form, inputs: Sequence[Spec], roles: list[str]) -> dict[str, Spec]:
    """The specs of all operands. The first input is the projected input or the record."""
    first, weights = inputs[:2]
    if first.ndim != 3 or weights.ndim != 2:
        raise ShapeError(f"expected a batch of sequences and a matrix, got {first} and {weights}")
    batch, steps = first.shape[1::-1] if roles[0] == "record" else first.shape[:2]
    layout = _layout(form, batch, steps, weights.shape[0], first.dtype)
    roles += ["mask"] * form.has_mask + ["dropout"] * form.has_dropout
    for role, given in zip(roles, inputs, strict=True):
        wanted = layout[role]
        if not shapes_agree(given.shape, wanted.shape):
            raise ShapeError(
                f"expected a {role} of shape {public_shape(wanted.shape)}, "
                f"got {public_shape(given.shape)}"
            )
        if given.dtype != wanted.dtype:
            raise DTypeError(f"expected a {role} of dtype {wanted.dtype}, got {given.dtype}")
    return layout


def _differentiable_inputs(form: Form) -> list[str]:
    bias = ["recurrent bias"] * form.has_bias
    return ["projected input", "recurrent kernel", *["state"] * form.states, *bias]


def _results(form: Form) -> list[str]:
    return ["state"] * form.states + ["sequence"] * form.has_sequence


def _rule(*inputs: Spec, **attributes: Any) -> tuple[Spec, ...]:
    form = Form(**attributes)
    layout = _checked_layout(form, inputs, _differentiable_inputs(form))
    return tuple(layout[role] for role in _results(form) + ["record"] * form.has_record)


def _gradient_rule(*inputs: Spec, **attributes: Any) -> tuple[Spec, ...]:
    form = Form(**attributes)
    layout = _checked_layout(form, inputs, ["record", "recurrent kernel", *_results(form)])
    return tuple(layout[role] for role in _differentiable_inputs(form))


def _kernel(name: str, projected: Spec, weights: Spec, attributes: dict[str, Any]) -> Kernel:
    cell = attributes["cell"]
    numbers = {
        "cell": list(GATES).index(cell),
        "activation": list(ACTIVATIONS).index(attributes["activation"]),
        "gate_activation": list(ACTIVATIONS).index(attributes["gate_activation"]),
    }
    return Kernel(
        name,
        projected.dtype,
        batch=projected.shape[0],
        steps=projected.shape[1],
        units=weights.shape[0],
        gates=GATES[cell],
        planes=_PLANES[cell],
        **attributes | numbers,
    )


def step_by_step(form: Form, projected: Tensor, weights: Tensor, *rest: Tensor) -> list[Tensor]:
    """What the op gives but for its record, in ordinary ops."""
    optional = iter(rest[form.states :])
    bias, mask, dropout = (
        next(optional) if present else None
        for present in (form.has_bias, form.has_mask, form.has_dropout)
    )
    functions = ACTIVATIONS[form.activation], ACTIVATIONS[form.gate_activation]

    def step(x: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        states = advance(form.cell, x, states, weights, bias, dropout, *functions)
        return states[0], states

    sequence, states = scan_time(
        step,
        projected,
        list(rest[: form.states]),
        mask,
        backwards=form.backwards,
        zero_masked=form.zero_masked,
        keeps_sequence=form.has_sequence,
        first_output=rest[0],
    )
    return [*states, sequence] if form.has_sequence else states


def _gradient(step: Step, upstream: list[Tensor | None]) -> Sequence[Tensor | None]:
    form = Form(*step.attributes)
    if step.watched or not form.has_record:
        return composed_gradient(lambda *inputs: step_by_step(form, *inputs), step, upstream)
    given = [
        zeros_like(state) if gradient is None else gradient
        for state, gradient in zip(step.output[: form.states], upstream)
    ]
    if form.has_sequence and (of_sequence := upstream[form.states]) is not None:
        given.append(of_sequence)
    constants = step.inputs[2 + form.states + form.has_bias :]
    gradients = apply(
        RECURRENCE_GRADIENT,
        (step.output[-1], step.inputs[1], *given, *constants),
        form._replace(has_sequence=len(given) > form.states),
    )
    return [*gradients, *[None] * len(constants)]


def _product_flops(sequences: Spec, weights: Spec) -> int:
    return int(2 * sequences.shape[0] * sequences.shape[1] * weights.size)


# Inputs: the projected input, the recurrent kernel, the states; perhaps a recurrent bias, a mask
# and dropout factors. Outputs: the last states; perhaps every step's h and a record.
RECURRENCE = Op(
    "recurrence",
    attributes=Form._fields,
    rule=_rule,
    kernel=lambda _, x, weights, *rest, **form: _kernel("recurrence", x, weights, form),
    gradient=_gradient,
    flops=lambda _, x, weights, *rest, **form: _product_flops(x, weights),
)
RECURRENCE_GRADIENT = Op(
    "recurrence_gradient",
    attributes=Form._fields,
    rule=_gradient_rule,
    kernel=lambda out, *inputs, **form: _kernel("recurrence_gradient", out[0], out[1], form),
    flops=lambda out, *inputs, **form: 2 * _product_flops(out[0], out[1]),
)


def recurrence(
    cell: str,
    projected: Tensor,
    weights: Tensor,
    states: Sequence[Tensor],
    *,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    dropout: Tensor | None = None,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    backwards: bool = False,
    zero_masked: bool = False,
    keeps_sequence: bool = False,
) -> tuple[Tensor, list[Tensor]]:
    """Runs a cell of GATES over [batch, time, gates * units]. Gives what `scan_time` gives.

    Only "gru_reset_after" has a recurrent `bias`. `dropout` is [gates, batch, units].
    """
    optional = (bias, mask, dropout)
    has_sequence = keeps_sequence or (zero_masked and mask is not None)
    has_bias, has_mask, has_dropout = (x is not None for x in optional)
    form = Form(
        *(cell, activation, gate_activation, bool(backwards), bool(zero_masked)),
        *(has_bias, has_mask, has_dropout, bool(has_sequence), is_taping()),
    )
    inputs = (projected, weights, *states, *[x for x in optional if x is not None])
    outputs = apply(RECURRENCE, inputs, form)
    last = list(outputs[: form.states])
    if not has_sequence:
        return last[0], last
    return outputs[form.states] if keeps_sequence else outputs[form.states][:, -1], last
