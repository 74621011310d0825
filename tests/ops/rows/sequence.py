import numpy as np

from layerkit import ops
from layerkit.ops.nn.attention import attend
from layerkit.ops.nn.rnn import recurrence
from tests.ops.table import row

FUNCTIONS = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "hard_sigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "legacy_hard_sigmoid": lambda x: np.clip(x / 5 + 0.5, 0, 1),
    "softsign": lambda x: x / (1 + abs(x)),
}
GATES = {"simple": 1, "lstm": 4, "gru_reset_after": 3, "gru_reset_before": 3}


def reference_step(cell, x, weights, h, c, bias, dropout, show, gate):
    x, weights, bias = (np.split(each, GATES[cell], -1) for each in (x, weights, bias))

    def recurrent(index, state=h):
        return (state * dropout[index]) @ weights[index] + bias[index]

    if cell == "simple":
        return show(x[0] + recurrent(0)), c
    first, second = gate(x[0] + recurrent(0)), gate(x[1] + recurrent(1))
    if cell == "lstm":
        c = second * c + first * show(x[2] + recurrent(2))
        return gate(x[3] + recurrent(3)) * show(c), c
    reset = second * recurrent(2) if cell == "gru_reset_after" else recurrent(2, second * h)
    return first * h + (1 - first) * show(x[2] + reset), c


def recurrence_row(cell, label, masked=False, drops=False, wide=False, **options):
    gates, has_bias = GATES[cell], cell == "gru_reset_after"

    def inputs(draw):
        batch, steps = draw.size(0, 3) if wide else draw.long(0, 7), draw.size(0, 4)
        units = draw.long(0, 23) if wide else draw.size(0, 37)
        return [
            draw.normal(batch, steps, gates * units),
            draw.normal(units, gates * units) / (1 + units) ** 0.5,
            *draw.normal(2, batch, units),
            draw.normal(gates * units),
            draw.integers(0, 4, batch, steps) > 0,
            draw.booleans(gates, batch, units),
        ]

    def function(x, weights, h, c, bias, mask, kept):
        return recurrence(
            *(cell, x, weights, [h, c] if cell == "lstm" else [h]),
            bias=bias if has_bias else None,
            mask=mask if masked else None,
            dropout=ops.cast(kept, x.dtype) * 2 if drops else None,
            **options,
        )

    def reference(x, weights, h, c, bias, mask, kept):
        show = FUNCTIONS[options.get("activation", "tanh")]
        gate = FUNCTIONS[options.get("gate_activation", "sigmoid")]
        dropout, outputs = (
            kept * 2 if drops else np.ones(gates),
            np.zeros((*mask.shape, len(weights))),
        )
        for step, t in enumerate(range(x.shape[1])[:: -1 if options.get("backwards") else 1]):
            live = mask[:, t, None] | (not masked)
            new = reference_step(cell, x[:, t], weights, h, c, bias * has_bias, dropout, show, gate)
            h, c = np.where(live, new[0], h), np.where(live, new[1], c)
            outputs[:, step] = h * live if options.get("zero_masked") else h
        return outputs if options.get("keeps_sequence") else h, [h, c] if cell == "lstm" else [h]

    row(f"recurrence-{cell}-{label}", function, reference, inputs, 1 if wide else 2, 4e-6)


for cell in GATES:
    recurrence_row(cell, "wide", masked=cell != "lstm", wide=True, keeps_sequence=True)
    recurrence_row(
        cell, "everything", True, True, backwards=True, zero_masked=True, keeps_sequence=True
    )
recurrence_row("lstm", "last", masked=True, activation="softsign", gate_activation="hard_sigmoid")
recurrence_row(
    "gru_reset_before", "last", activation="linear", gate_activation="legacy_hard_sigmoid"
)
recurrence_row("simple", "last", activation="relu")


def attention_inputs(mask_axes):
    def inputs(draw):
        batch, key_heads, group = draw.size(0, 3), draw.size(1, 3), draw.size(1, 3)
        queries, keys, size = draw.long(0, 6), draw.size(0, 75), draw.size(1, 19)
        scores = (batch, key_heads * group, queries, keys)
        return [
            draw.normal(batch, queries, key_heads * group, size),
            draw.normal(batch, keys, key_heads, size),
            draw.normal(batch, keys, key_heads, draw.size(0, 70)),
            draw.booleans(*[size if axis in mask_axes else 1 for axis, size in enumerate(scores)]),
            draw.booleans(*scores),
        ]

    return inputs


def attention_reference(q, k, v, scale, mask=True, causal=False, spreads=True, kept=1, bend=None):
    k, v = (np.repeat(x, q.shape[2] // x.shape[2], 2) for x in (k, v))
    scores = np.einsum("bqhd,bkhd->bhqk", q, k) * scale
    allowed = (np.tri(*scores.shape[2:], dtype=bool) | (not causal)) & mask
    powers = np.exp(bend(scores) if bend else scores) * allowed
    powers = np.where(powers.any(-1, keepdims=True), powers, float(spreads))
    weights = np.nan_to_num(powers / powers.sum(-1, keepdims=True))
    return np.einsum("bhqk,bkhd->bqhd", weights * kept, v)


row(
    "attention-plain",
    lambda q, k, v, *_: ops.dot_product_attention(q, k, v),
    lambda q, k, v, *_: attention_reference(q, k, v, q.shape[3] ** -0.5),
    attention_inputs(()),
)
for label, axes, causal, spreads in [
    ("padding", (0, 3), False, False),
    ("queries", (0, 2), True, True),
    ("causal", (1, 2, 3), True, False),
]:
    row(
        f"attention-{label}-dropout",
        lambda q, k, v, mask, kept, options=(causal, spreads): attend(
            q, k, v, 0.3, mask, *options, ops.cast(kept, q.dtype) * 2
        ),
        lambda q, k, v, mask, kept, options=(causal, spreads): attention_reference(
            q, k, v, 0.3, mask, *options, kept * 2
        ),
        attention_inputs(axes),
    )
row(
    "attention-bias-cap",
    lambda q, k, v, mask, bias: ops.dot_product_attention(q, k, v, bias, mask, 0.5, True, None, 2),
    lambda q, k, v, mask, bias: attention_reference(
        q, k, v, 0.5, mask, True, bend=lambda scores: 2 * np.tanh((scores + bias) / 2)
    ),
    attention_inputs((0, 2, 3)),
)
