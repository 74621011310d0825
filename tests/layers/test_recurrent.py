"""What the recurrent layers do beyond the common contract."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, layers as L, ops
from layerkit.core.tree import flatten

RNG = np.random.default_rng(0)
X = RNG.standard_normal((4, 6, 3)).astype("float32")
MASK = np.array([[1, 1, 1, 1, 1, 1], [1, 1, 0, 1, 0, 0], [0, 0, 1, 1, 1, 1], [0] * 6], bool)
BUILT_IN = {
    "simple": (L.SimpleRNN, L.SimpleRNNCell, {}),
    "lstm": (L.LSTM, L.LSTMCell, {}),
    "gru": (L.GRU, L.GRUCell, {}),
    "gru-before": (L.GRU, L.GRUCell, {"reset_after": False}),
}
each_kind = pytest.mark.parametrize("kind", BUILT_IN)


def close(got, wanted):
    for a, b in zip(flatten(got), flatten(wanted), strict=True):
        np.testing.assert_allclose(a, b, atol=2e-5)


class Stepwise(L.Layer):
    """Hides a cell, so that it is called at every step."""

    def __init__(self, cell, **kwargs):
        super().__init__(**kwargs)
        self.cell, self.state_size = cell, cell.state_size

    def call(self, inputs, states):
        return self.cell(inputs, states)


class Adder(L.Layer):
    state_size = 3

    def call(self, inputs, states):
        return 2 * (inputs + states[0]), inputs + states[0]


def outputs_and_gradients(layer, **arguments):
    x = lk.tensor(X)
    with lk.GradientTape() as tape:
        tape.watch(x)
        outputs = flatten(layer(x, **arguments))
        total = sum(ops.sum(ops.sin(y)) for y in outputs)
    return outputs, tape.gradient(total, [x, *layer.weights])


@each_kind
@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("zeros", [False, True])
def test_the_kernel_agrees_with_the_cell(kind, backwards, zeros):
    _, make, options = BUILT_IN[kind]
    cell = make(5, dropout=0.3, recurrent_dropout=0.3, bias_initializer="ones", **options)
    seed, results = cell.seed_generator.state.numpy(), []
    for each in (cell, Stepwise(cell)):
        cell.seed_generator.state.assign(seed)
        layer = L.RNN(each, not zeros, True, backwards, zero_output_for_mask=zeros)
        results.append(outputs_and_gradients(layer, mask=MASK, training=True))
    close(*results)


def test_stacked_cells_agree_with_stepping_them_together():
    stack = L.StackedRNNCells([L.LSTMCell(4), L.GRUCell(2)])
    stepwise = Stepwise(stack)
    stepwise.get_initial_state = stack.get_initial_state
    layers = [L.RNN(cell, True, True, go_backwards=True) for cell in (stack, stepwise)]
    close(*[outputs_and_gradients(layer, mask=MASK) for layer in layers])


@each_kind
def test_a_stateful_layer_goes_on_where_it_stopped(kind):
    make, _, options = BUILT_IN[kind]
    layer = make(5, stateful=True, return_sequences=True, **options)
    model = lk.Sequential([lk.Input((None, 3), batch_size=4), layer])
    whole = model(X)
    layer.reset_state()
    halves = [model.predict_on_batch(half) for half in np.split(X, 6, axis=1)]
    close(np.concatenate(halves, 1), whole)
    assert len(model.weights) == 3
    with pytest.raises(errors.ShapeError, match="batches of 4 rows"):
        layer(X[:2])


def test_a_users_cell_builds_with_an_unknown_time_and_runs_both_ways():
    model = lk.Sequential([lk.Input((None, 3)), L.Bidirectional(L.RNN(Adder(), True))])
    assert model.output_shape == (None, None, 6)
    sums = [np.cumsum(X, 1), np.cumsum(X[:, ::-1], 1)[:, ::-1]]
    close(model(X), 2 * np.concatenate(sums, -1))
    assert model(X[:, :0]).shape == (4, 0, 6)


def test_masked_steps_repeat_alone_and_give_zeros_in_bidirectional():
    alone = L.LSTM(2, return_sequences=True)(X, mask=MASK).numpy()
    assert np.array_equal(alone[1, 2], alone[1, 1]) and alone[1, 2].any()
    both = L.Bidirectional(L.LSTM(2, return_sequences=True))(X, mask=MASK).numpy()
    assert np.array_equal(both.any(-1), MASK)


def test_padding_does_not_change_a_stacks_result():
    stack = [L.LSTM(3, return_sequences=True), L.Bidirectional(L.GRU(2, return_sequences=True))]
    model = lk.Sequential([L.Masking(), *stack, L.TimeDistributed(L.Dense(2)), L.SimpleRNN(2)])
    close(model(X * MASK[..., None])[1:2], model(X[1:2, MASK[1]]))


def test_bidirectional_copies_share_nothing():
    layer = L.Bidirectional(L.RNN([L.GRUCell(2, activation=lambda x: x / 2)]))
    layer(X)
    assert len(layer.weights) == 6
    assert not np.array_equal(layer.weights[0], layer.weights[3])


def test_the_forget_gate_starts_open_and_arguments_reach_the_cell():
    layer = L.LSTM(2)
    before = layer(X, training=True)
    assert layer.cell.bias.numpy().tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    layer.dropout = 0.5
    assert not np.allclose(layer(X, training=True), before)
    assert layer.get_config()["dropout"] == 0.5


def test_channels_first_is_channels_last_transposed():
    x = RNG.standard_normal((2, 3, 5, 4, 2))
    last, first = (L.ConvLSTM2D(3, 2, data_format=f"channels_{f}") for f in ("last", "first"))
    wanted = last(x)
    first.build((2, 3, 2, 5, 4))
    first.set_weights(last.get_weights())
    close(first(np.moveaxis(x, -1, 2)), np.moveaxis(wanted, -1, 1))


@each_kind
def test_wide_layers_give_the_same_bits_when_threads_share_out_units(kind, threads):
    make, _, options = BUILT_IN[kind]
    layer, results = make(300, return_sequences=True, **options), []
    for count in (1, 3, 8):
        threads(count)
        outputs, gradients = outputs_and_gradients(layer, mask=MASK)
        results.append([y.numpy().tobytes() for y in outputs + gradients])
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: L.LSTM(0), "units must be a positive"),
        (lambda: L.GRU(2, dropout=1.5), "dropout must be"),
        (lambda: L.LSTM(2, use_cudnn="always"), "use_cudnn"),
        (lambda: L.LSTM(2)(X[0]), "3 axes"),
        (lambda: L.LSTM(2)(X, initial_state=[X[:, 0, :2]]), "initial_state of shapes"),
        (lambda: L.GRU(2)(X, mask=MASK[:, :5]), r"mask of shape \(4, 6\)"),
        (lambda: L.GRU(2, stateful=True)(lk.Input((6, 3))), "fixed batch size"),
        (lambda: L.RNN(L.Dense(2)), "state_size"),
        (lambda: L.Bidirectional(L.Dense(2)), "recurrent layer"),
        (lambda: L.Bidirectional(L.GRU(2), backward_layer=L.GRU(2)), "go_backwards"),
        (lambda: L.TimeDistributed(L.Dense(2))(X[0]), "at least 3 axes"),
        (lambda: L.ConvLSTM1D(2, 9)(X[..., None]), "does not fit"),
    ],
)
def test_mistakes_are_named(action, words):
    with pytest.raises(errors.ArgumentError, match=words):
        action()
