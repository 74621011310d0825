"""A recurrent layer is a scan on a device, whatever its cell."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from tests.graph.xla.helpers import assert_close


class Leaky(layers.Layer):
    """A cell with two states, a random stream and a look-up."""

    state_size = (4, 4)

    def __init__(self):
        super().__init__()
        self.mix, self.noise = layers.Dense(4), layers.Dropout(0.2)

    def call(self, x, states):
        new = ops.tanh(self.mix(self.noise(ops.concatenate([x, states[0]], -1))))
        new += ops.take(ops.eye(4), ops.argmax(x, -1), axis=0)
        return new, [0.5 * states[1] + new, states[0]]


RECURRENT = {
    "lstm": lambda: layers.LSTM(4, return_sequences=True, recurrent_dropout=0.2),
    "gru": lambda: layers.Bidirectional(layers.GRU(4)),
    "rare activation": lambda: layers.LSTM(4, activation="elu", return_sequences=True),
    "own cell": lambda: layers.RNN(Leaky(), return_sequences=True),
    "backwards": lambda: layers.RNN(Leaky(), go_backwards=True),
    "convolutional": lambda: lk.Sequential(
        [
            layers.TimeDistributed(layers.Reshape((3, 1))),
            layers.ConvLSTM1D(2, 2, return_sequences=True),
        ]
    ),
}


def outputs_and_gradients(make, steps, device):
    lk.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(3, steps, 3)).astype("float32")
    x[0, steps // 2 :] = 0
    model = lk.Sequential([layers.Masking(), make()])

    @lk.function
    def run(x):
        with lk.GradientTape() as tape:
            tape.watch(x)
            y = model(x, training=True)
            loss = ops.mean(y * y)
        return y, *tape.gradient(loss, [x, *model.trainable_weights])

    with lk.device(device):
        return [np.asarray(each) for _ in range(2) for each in run(x)]


@pytest.mark.parametrize("name", RECURRENT)
def test_the_products_are_compiled_once_for_any_length(name, device, monkeypatch):
    import jax

    lowered, compile_ = [], jax.stages.Lowered.compile

    def noted(program, *options):
        lowered.append(program.as_text())
        return compile_(program, *options)

    monkeypatch.setattr(jax.stages.Lowered, "compile", noted)
    for steps in (16, 36):
        found = outputs_and_gradients(RECURRENT[name], steps, device)
        assert_close(found, outputs_and_gradients(RECURRENT[name], steps, "cpu"))
    short, long = (text.count(".dot_general") + text.count(".convolution") for text in lowered)
    assert 0 < short == long


def test_a_fault_inside_a_loop_is_raised(device):
    weights, calls = lk.Variable(np.eye(3, dtype="float32")), lk.Variable(0)

    @lk.function
    def walk(ids):
        state = ops.ones((1, 3))
        for each in ops.unstack(ids):
            state = state @ weights + ops.take(weights, each, axis=0)
            calls.assign_add(1)
        return state

    ids = np.zeros(20, "int32")
    with lk.device(device):
        assert walk(ids).tolist() == [[21, 1, 1]]
        ids[11:13] = 5, 6
        with pytest.raises(IndexError, match="index 5"):
            walk(ids)
    assert int(calls) == 20


@pytest.mark.parametrize("seed", range(12))
def test_random_loops_give_what_eager_code_gives(seed, device):
    """Each pass reads values from up to three passes back, and any of them may be used after."""
    rng = np.random.default_rng(seed)
    reads, passes = rng.integers(1, 10, (3, 2)), rng.integers(9, 16)
    wanted_later = rng.integers(0, 3 * passes, 4)
    weights = lk.Variable(rng.normal(size=(3, 3)).astype("float32") / 2)

    def loop(x):
        made = ops.unstack(x)
        for _ in range(passes):
            made.append(ops.tanh(made[-reads[0, 0]] @ weights + made[-reads[0, 1]]))
            made.append(made[-reads[1, 0]] * 0.5 - made[-reads[1, 1]] * 0.25)
            made.append(ops.sin(made[-reads[2, 0]] + made[reads[2, 1] - 1]))
        return [*made[-3:], *[made[at] for at in wanted_later]]

    x = rng.normal(size=(9, 2, 3)).astype("float32")
    with lk.device(device):
        assert_close(lk.function(loop)(x), loop(lk.tensor(x)))
