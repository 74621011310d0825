import numpy as np

from layerkit import layers as L
from tests.layers.table import booleans, case, floats


def simple_rnn(x, kernel, recurrent, bias):
    h = np.zeros((len(x), len(recurrent)))
    for t in range(x.shape[1]):
        h = np.tanh(x[:, t] @ kernel + h @ recurrent + bias)
    return h


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


STEPS, STATE = floats(4, 3), floats(2)
EVERY = {"return_sequences": True}

case("simple_rnn", lambda: L.SimpleRNN(2), STEPS, reference=simple_rnn, mask="uses")
case("lstm", lambda: L.LSTM(2, return_state=True, **EVERY), STEPS, mask="uses")
case("lstm-state", lambda: L.LSTM(2, go_backwards=True), STEPS, {"initial_state": [STATE, STATE]})
case("lstm-elu", lambda: L.LSTM(2, "elu", "hard_sigmoid", False, **EVERY), STEPS, mask="uses")
case("lstm-dropout", lambda: L.LSTM(5, dropout=0.3, recurrent_dropout=0.3), STEPS, random=True)
case("gru", lambda: L.GRU(2, **EVERY), STEPS, mask="keeps")
case("gru-reset-before", lambda: L.GRU(2, reset_after=False), STEPS, mask="uses")
case("simple_rnn_cell", lambda: L.SimpleRNNCell(2), floats(3), {"states": [STATE]})
case("lstm_cell", lambda: L.LSTMCell(2), floats(3), {"states": [STATE, STATE]})
case("gru_cell", lambda: L.GRUCell(2), floats(3), {"states": [STATE]})
case(
    "stacked_rnn_cells",
    lambda: L.StackedRNNCells([L.GRUCell(2), L.SimpleRNNCell(2)]),
    floats(3),
    {"states": [STATE, STATE]},
)
case("rnn", lambda: L.RNN([L.LSTMCell(3), L.GRUCell(2)], **EVERY), STEPS, mask="uses")
case("bidirectional", lambda: L.Bidirectional(L.LSTM(2, **EVERY)), STEPS, mask="uses")
case(
    "bidirectional-unlike",
    lambda: L.Bidirectional(L.GRU(2), "ave", backward_layer=L.SimpleRNN(2, go_backwards=True)),
    STEPS,
)
case(
    "time_distributed",
    lambda: L.TimeDistributed(L.Dense(2)),
    STEPS,
    reference=lambda x, kernel, bias: x @ kernel + bias,
    mask="keeps",
)
case("conv_lstm1d", lambda: L.ConvLSTM1D(2, 2, 2, "same", **EVERY), floats(3, 5, 2), mask="uses")
case("conv_lstm2d", lambda: L.ConvLSTM2D(2, 2, return_state=True), floats(2, 4, 3, 2))
case("conv_lstm3d", lambda: L.ConvLSTM3D(1, (2, 1, 2), dilation_rate=2), floats(2, 3, 2, 4, 1))

case("multi_head_attention", lambda: L.MultiHeadAttention(2, 3), STEPS, {"value": floats(5, 2)})
case(
    "multi_head_attention-masked",
    lambda: L.MultiHeadAttention(2, 3, 2, output_shape=(2, 2), sliding_window=5, use_gate=True),
    STEPS,
    {"value": floats(5, 2), "key": floats(5, 4), "attention_mask": booleans(4, 5)},
)
case(
    "multi_head_attention-scores",
    lambda: L.MultiHeadAttention(2, 3, dropout=0.4, use_bias=False),
    STEPS,
    {"value": STEPS, "use_causal_mask": True, "return_attention_scores": True},
    random=True,
)
case(
    "multi_head_attention-axes",
    lambda: L.MultiHeadAttention(2, 2, attention_axes=(1, 3)),
    floats(2, 3, 2, 3),
    {"value": floats(3, 3, 2, 2), "return_attention_scores": True},
)
case(
    "group_query_attention",
    lambda: L.GroupQueryAttention(3, 4, 2, sliding_window=2),
    STEPS,
    {"value": STEPS, "use_causal_mask": True},
)
case(
    "attention",
    lambda: L.Attention(use_scale=True),
    [STEPS, floats(4, 2), STEPS],
    reference=lambda xs, scale: softmax(scale * xs[0] @ xs[2].swapaxes(1, 2)) @ xs[1],
    mask="uses",
)
case("attention-concat", lambda: L.Attention(True, "concat", 0.3), [STEPS, STEPS], random=True)
case(
    "additive_attention",
    lambda: L.AdditiveAttention(),
    [STEPS, STEPS],
    reference=lambda xs, scale: (
        softmax(np.tanh(xs[0][:, :, None] + xs[1][:, None]) @ scale) @ xs[1]
    ),
    mask="uses",
)
