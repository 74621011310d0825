"""Padding changes no result, unless a layer ends the mask; and then there is advice."""

import warnings

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, layers as L, ops
from layerkit.core.tree import flatten
from tests.layers.harness import assert_close, scramble

EVERY = {"return_sequences": True}
X = np.random.default_rng(0).normal(size=(2, 5, 4)).astype("float32")
MASK = np.array([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]], bool)


def masked(x, mask=MASK):
    x = lk.tensor(x)
    x._keras_mask = lk.tensor(mask)
    return x


def model_of(body):
    """Ids, an Embedding that masks zeros, and then a function or a list of layers."""
    lk.utils.set_random_seed(0)
    ids = lk.Input((None,), dtype="int32")
    x = L.Embedding(9, 4, "glorot_uniform", mask_zero=True)(ids)
    for step in flatten(body):
        x = step(x)
    scramble(model := lk.Model(ids, x))
    return model


def advice_from(action):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        action()
    return [str(each.message) for each in said]


KEEP_THE_MASK = {
    "backwards": lambda: L.LSTM(3, go_backwards=True, **EVERY),
    "backwards twice": lambda: [L.GRU(3, go_backwards=True, **EVERY) for _ in "ab"],
    "backward stack": lambda: L.RNN([L.GRUCell(3), L.LSTMCell(2)], go_backwards=True, **EVERY),
    "bidirectional": lambda: L.Bidirectional(L.GRU(2, **EVERY)),
    "bidirectional, turned round": lambda: L.Bidirectional(
        L.GRU(2, go_backwards=True, **EVERY), backward_layer=L.GRU(2, **EVERY)
    ),
    "groups": lambda: L.GroupNormalization(2),
    "batch": L.BatchNormalization,
    "unit length": lambda: L.UnitNormalization((1, 2)),
    "softmax": lambda: L.Softmax(1),
    "attention": lambda: lambda x: L.Add()([x, L.MultiHeadAttention(2, 2)(x, x)]),
    "one head": lambda: lambda x: L.Concatenate()([x, L.Attention()([x, x])]),
    "spectral": lambda: L.SpectralNormalization(L.Dense(2), trainable=False),
    "a model at each step": lambda: L.TimeDistributed(
        lk.Sequential([L.BatchNormalization(), L.Flatten()])
    ),
    "each step": lambda: L.TimeDistributed(L.Dense(2)),
}


@pytest.mark.parametrize("name", KEEP_THE_MASK)
@pytest.mark.parametrize("reader", [L.GlobalAveragePooling1D, lambda: L.GRU(2)])
def test_padding_changes_nothing(name, reader):
    model = model_of([KEEP_THE_MASK[name](), reader()])
    bare = model(np.array([[1, 2, 3]]), training=True)
    for ids in ([1, 2, 3, 0, 0], [0, 0, 1, 2, 3], [1, 0, 2, 3, 0]):
        assert_close(model(np.array([ids]), training=True), bare)


@pytest.mark.parametrize(
    "make",
    [
        lambda: L.LayerNormalization((1, 2)),
        lambda: L.LayerNormalization(1, rms_scaling=True),
        lambda: L.GroupNormalization(-1, axis=1),
        lambda: L.BatchNormalization(axis=1),
        lambda: L.BatchNormalization(renorm=True, renorm_momentum=1),
    ],
)
def test_statistics_leave_out_masked_steps_even_nan(make):
    layer = make()
    assert_close(layer(masked(X, MASK | True), training=True), layer(X, training=True))
    spoilt = masked(np.where(MASK[..., None], X, np.nan))
    got, wanted = (layer(x, training=True).numpy()[MASK] for x in (spoilt, masked(X)))
    assert np.isfinite(got).all() and np.isfinite(flatten(layer.get_weights())[-1]).all()
    assert_close(got, wanted)


def test_padded_frames_stay_out_of_the_statistics_of_each_step():
    layer, frames = L.TimeDistributed(L.BatchNormalization(momentum=0)), X.reshape(2, 5, 2, 2)
    layer(frames, mask=MASK, training=True)
    assert_close(layer.layer.moving_mean, frames[MASK].mean((0, 1)))


def test_nan_can_be_the_padding():
    spoilt, wanted = np.where(MASK[..., None], X, np.nan), [X[0, :3].mean(0), X[1, 1:].mean(0)]
    pool = L.GlobalAveragePooling1D()
    assert_close(pool(L.Masking(np.nan)(spoilt)), np.array(wanted))
    assert_close(pool(spoilt, mask=MASK), np.array(wanted))


@pytest.mark.parametrize("cell", [lambda: L.LSTMCell(2), lambda: [L.GRUCell(3), L.GRUCell(2)]])
@pytest.mark.parametrize("backwards", [False, True])
def test_zero_output_for_mask_spares_the_last_output(cell, backwards):
    layer = L.RNN(cell(), go_backwards=backwards, zero_output_for_mask=True)
    assert_close(layer(X, mask=MASK), np.concatenate([layer(X[:1, :3]), layer(X[1:, 1:])]))


class Doubles(L.Layer):
    def call(self, x):
        return 2 * x


def with_positions(merge):
    return lambda x: merge([x, ops.ones_like(x)])


@pytest.mark.parametrize(
    ("body", "culprit", "reader"),
    [
        (lambda: [L.Conv1D(4, 1), L.LSTM(3)], "Conv1D", "LSTM"),
        (lambda: [L.Conv1D(4, 1), L.Dense(2), L.GlobalAvgPool1D()], "Conv1D", "GlobalAverage"),
        (lambda: [L.Conv1D(4, 3, padding="same")], "Conv1D", "so it"),
        (lambda: [L.GlobalMaxPooling1D()], "GlobalMaxPooling1D", "so it"),
        (lambda: [L.MaxPooling1D(), L.LSTM(2)], "MaxPooling1D", "so it"),
        (lambda: [Doubles(), lambda x: L.MultiHeadAttention(1, 2)(x, x)], "Doubles", "MultiHead"),
        (lambda: [L.Lambda(ops.tanh), lk.Sequential([L.GRU(2)])], "Lambda", "GRU"),
        (lambda: [with_positions(L.Add()), L.GRU(2)], "Add", "GRU"),
        (lambda: [with_positions(L.Concatenate()), L.GRU(2)], "Concatenate", "GRU"),
    ],
)
def test_an_ended_mask_that_matters_gets_advice_once(body, culprit, reader):
    model, ids = model_of(body()), np.array([[1, 2, 3, 0]])
    (advice,) = advice_from(lambda: [model.predict(ids, verbose=0), model(ids), model(ids)])
    before, _, after = advice.partition("ends its input's mask")
    assert culprit in before and reader in after


def test_a_subclassed_model_gets_the_advice_too():
    class Reader(lk.Model):
        def __init__(self):
            super().__init__()
            self.parts = [L.Masking(), L.RMSNormalization(), L.GRU(2)]

        def call(self, x):
            return self.parts[2](self.parts[1](self.parts[0](x)))

    with pytest.warns(errors.LayerkitWarning, match="RMSNormalization.*mask.*GRU"):
        Reader().predict(X, verbose=0)


@pytest.mark.parametrize(
    "body",
    [
        lambda: [L.Conv1D(4, 1), L.Dense(2)],
        lambda: [L.LSTM(2), L.RepeatVector(3), L.LSTM(2)],
        lambda: [L.GlobalAveragePooling1D(keepdims=True), L.Flatten()],
        lambda: [L.Lambda(lambda x: x[:, 0]), L.RepeatVector(2), L.Flatten()],
        lambda: [L.Conv1D(4, 1), L.Masking(), L.LSTM(2)],
        lambda: [lambda x: L.LSTM(2)(L.Conv1D(4, 1)(x), mask=x._keras_mask)],
        lambda: [with_positions(L.Concatenate(1)), L.GRU(2)],
    ],
)
def test_an_ended_mask_that_does_no_harm_gets_none(body):
    assert advice_from(lambda: model_of(body()).predict(np.array([[1, 2, 0]]), verbose=0)) == []


@pytest.mark.parametrize(("ignored", "count"), [(None, 1), (0, 0)])
def test_a_loss_over_padded_steps_gets_advice(ignored, count):
    model, ids = model_of([L.Conv1D(9, 1)]), np.array([[1, 2, 0]] * 4)
    model.compile("sgd", lk.losses.SparseCategoricalCrossentropy(True, ignored))
    said = advice_from(lambda: model.fit(ids, ids, batch_size=1, verbose=0))
    assert len(said) == count and all("the loss counts" in each for each in said)


@pytest.mark.parametrize(
    "action",
    [
        lambda: L.Softmax()(X[:1, :, 0], mask=MASK),
        lambda: L.GlobalAveragePooling1D()(X[:1], mask=MASK),
        lambda: L.Attention()([X[:1], X[:1]], mask=[MASK, None]),
        lambda: L.AdditiveAttention()([X[:1], X[:1]], mask=[None, MASK]),
        lambda: L.MultiHeadAttention(1, 2)(X[:1], X[:1], value_mask=MASK),
        lambda: L.BatchNormalization()(X[:1], mask=MASK, training=True),
        lambda: L.Dropout(0.5, (2, 5, 4))(X[:1], training=True),
        lambda: L.AlphaDropout(0.5, (2, 5, 4))(X[:1], training=True),
    ],
)
def test_a_mask_never_multiplies_the_batch(action):
    with pytest.raises(errors.ShapeError):
        action()


def test_every_layer_takes_the_mask_by_keyword():
    classes = [x for name in L.__all__ if hasattr(x := getattr(L, name), "compute_mask")]
    assert all("mask" in x.compute_mask.__code__.co_varnames for x in classes)
    for layer in (L.Dense(2), L.GRU(2, **EVERY), L.MultiHeadAttention(1, 2)):
        assert_close(layer.compute_mask(X, mask=lk.tensor(MASK)), MASK)
