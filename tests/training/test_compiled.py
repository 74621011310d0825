"""What compiling promises: eager's bits, few calls of the core, and no set-up for one batch."""

import numpy as np
import pytest

import layerkit as lk
from benchmarks.models import WORKLOADS
from layerkit.graph.engines.native import NativeProgram
from layerkit.training import data_sources
from layerkit.training.steps import compiled_steps
from tests.training.helpers import assert_same_weights, regressor, table


@pytest.mark.parametrize("name", WORKLOADS)
def test_each_benchmark_model_gets_eagers_weights(name):
    workload, models, histories = WORKLOADS[name], [], []
    for eager in (True, False):
        lk.utils.set_random_seed(0)
        models.append(workload.compiled(lk, eager, width=0.2))
        histories.append(models[-1].fit(*workload.data(20), 3, epochs=2, verbose=0).history)
    assert compiled_steps(models[1]).train(None, False).executables[0].program is not None
    assert histories[0] == histories[1]
    assert_same_weights(*models)


@pytest.mark.parametrize("method", ["fit", "evaluate", "predict"])
def test_many_steps_run_in_one_call_with_a_bar_and_a_callback(method, monkeypatch):
    calls, run = [], NativeProgram.run
    monkeypatch.setattr(NativeProgram, "run", lambda *arguments: calls.append(run(*arguments)))
    data = table(2000)[: 1 if method == "predict" else 2]
    getattr(regressor(), method)(*data, batch_size=1, callbacks=[lk.callbacks.History()])
    assert 0 < len(calls) < 100


def test_ever_changing_batch_sizes_train_as_eager_does_and_are_not_recorded():
    (x, y), models = table(200), [regressor(run_eagerly=eager) for eager in (True, False)]
    for model in models:
        model.fit(((x[:rows], y[:rows]) for rows in range(1, 200)), verbose=0)
    assert not compiled_steps(models[1]).train(None, False)._compiler.entries
    assert_same_weights(*models)


@pytest.mark.parametrize(
    "form",
    [np.asarray, lk.tensor, np.asfortranarray, lambda x: x.astype(">f8"), lambda x: {"x": x}],
    ids=["array", "tensor", "strided", "swapped", "dict"],
)
@pytest.mark.parametrize("options", [{}, {"batch_size": 2}])
def test_one_batch_needs_no_feed_and_draws_no_bar(form, options, monkeypatch, capsys):
    inputs, (x, _) = lk.Input((4,), name="x"), table(12)
    model = lk.Model(inputs, regressor()(inputs))
    monkeypatch.delattr(data_sources, "make_feed")
    for rows in np.split(x, 6):
        np.testing.assert_array_equal(model.predict(form(rows), **options), model(rows))
        np.testing.assert_array_equal(model.predict_on_batch(form(rows)), model(rows))
    assert capsys.readouterr() == ("", "")


def test_a_compiled_prediction_sees_new_weights_and_attributes_and_checks_its_input():
    first, second = lk.Input((1,)), lk.Input((1,))
    dense = lk.layers.Dense(1, use_bias=False, kernel_initializer="ones")
    model, pair = lk.Model([first, second], dense(first - second)), [np.ones((1, 1))] * 2
    pair[1] = pair[1] * 3
    answers = [model.predict(pair) for _ in range(5)]
    dense.set_weights([[[2.0]]])
    answers.append(model.predict(pair))
    dense.activation = lk.activations.relu
    assert [answer.item() for answer in (*answers, model.predict(pair))] == [-2] * 5 + [-4, 0]
    with pytest.raises(ValueError, match="same number of rows"):
        model.predict([np.ones((1, 1)), np.ones((2, 1))])
