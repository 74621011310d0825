"""Models whose Input is ragged."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import layerkit as lk
from layerkit import layers

ROWS = [[3, 1, 4], [1], [5, 9], [2, 6, 5, 3]]
IDS = lk.RaggedTensor.from_rows(ROWS)


def model_of(*parts):
    return lk.Sequential(
        [lk.Input((None,), dtype="int32", ragged=True), layers.Embedding(10, 3), *parts]
    )


@pytest.mark.parametrize(
    "make",
    [
        layers.GlobalAveragePooling1D,
        layers.GlobalMaxPooling1D,
        lambda: layers.TimeDistributed(layers.LayerNormalization()),
        lambda: layers.LSTM(2),
        lambda: layers.GRU(2, return_sequences=True),
        lambda: layers.SimpleRNN(2, return_sequences=True, go_backwards=True),
        lambda: layers.Bidirectional(layers.LSTM(2)),
        lambda: layers.Bidirectional(layers.GRU(2, return_sequences=True)),
    ],
)
def test_each_row_gets_what_it_would_get_alone(make):
    model = model_of(make(), layers.Dense(2))
    for row, output in zip(ROWS, model.predict(IDS, batch_size=3, verbose=0), strict=True):
        assert_allclose(output, model(np.array([row]))[0], atol=1e-6)


def test_states_follow_a_ragged_sequence():
    vectors = layers.Embedding(10, 3)(IDS)
    sequence, state = layers.GRU(2, return_sequences=True, return_state=True)(vectors)
    assert_allclose(state, [row[-1] for row in sequence.to_list()])
    with pytest.raises(ValueError, match="take no mask"):
        layers.GRU(2)(vectors, mask=np.ones((4, 4), bool))


def test_it_trains_as_on_padded_rows_and_is_saved(tmp_path):
    model = model_of(layers.GRU(2, return_sequences=True), layers.LSTM(2), layers.Dense(1))
    model.save(tmp_path / "m.keras")
    twin = lk.models.load_model(tmp_path / "m.keras")
    assert twin.inputs[0].ragged
    twin.layers[0].mask_zero = twin.layers[0].supports_masking = True
    for each, x in ((model, IDS), (twin, IDS.to_tensor())):
        each.compile("sgd", "mse")
        each.fit(x, np.arange(4.0), batch_size=2, epochs=2, shuffle=False, verbose=0)
    for a, b in zip(model.get_weights(), twin.get_weights()):
        assert_allclose(a, b, atol=1e-6)


def test_a_ragged_output_is_scored_over_its_own_steps():
    model = model_of(layers.TimeDistributed(layers.Dense(4)), layers.Dense(10, "softmax"))
    model.compile("sgd", "sparse_categorical_crossentropy", metrics=["accuracy"])
    scores, labels = model(IDS).values.numpy(), IDS.values.numpy()
    loss = -np.log(scores[np.arange(10), labels]).mean()
    expected = [loss, (scores.argmax(-1) == labels).mean()]
    assert_allclose(model.evaluate(IDS, IDS, verbose=0), expected, rtol=1e-5)
    model.fit(IDS, IDS, verbose=0)
    assert model.evaluate(IDS, IDS, verbose=0)[0] < loss
    with pytest.raises(ValueError, match="as long as the output's"):
        model.evaluate(IDS, lk.RaggedTensor.from_rows(ROWS[::-1]), verbose=0)


def test_ragged_text():
    words = lk.Input((None,), dtype="string", ragged=True)
    model = lk.Model(words, layers.StringLookup(vocabulary=["a", "b"])(words))
    rows = lk.RaggedTensor.from_rows([["b", "x"], ["a"]])
    assert model.predict(rows, batch_size=1, verbose=0).to_list() == [[2, 0], [1]]
