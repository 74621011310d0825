"""Small behaviours of Keras's, on which its users' programs and subclasses rely."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops, saving

STEPS = np.ones((2, 3, 4), "float32")
TENSOR = lk.KerasTensor((2, 3))


@pytest.mark.parametrize(
    ("action", "error"),
    [
        (lambda: layers.RepeatVector("3"), TypeError),
        (lambda: layers.Embedding(3.5, 2), TypeError),
        (lambda: layers.Dropout(0.5, noise_shape=(2, -1)), ValueError),
        (lambda: layers.InputLayer((4,), input_tensor=TENSOR), ValueError),
        (lambda: layers.InputLayer(dtype="int32", input_tensor=TENSOR), ValueError),
        (lambda: layers.AdditiveAttention()(STEPS), ValueError),
        (lambda: layers.Add().compute_mask([STEPS, STEPS], [None]), ValueError),
        (lambda: layers.TimeDistributed(layers.Dense(1))(STEPS, mask=STEPS[:, :2, 0]), ValueError),
        (lambda: lk.KerasTensor((1,), sparse=True, ragged=True), ValueError),
        (lambda: lk.Variable(0.0, name=1), ValueError),
        (lambda: float(ops.ones(2)), TypeError),
        (lambda: saving.register_keras_serializable()(type("NoConfig", (), {})), ValueError),
        (lambda: saving.deserialize_keras_object({"class_name": "Dense", "config": []}), TypeError),
    ],
)
def test_a_bad_argument_raises_the_error_that_keras_raises(action, error):
    with pytest.raises(error) as caught:
        action()
    assert isinstance(caught.value, lk.errors.LayerkitError)


def test_a_stateless_layer_is_built_from_the_start():
    class WithBuild(layers.Dropout):
        def build(self, shape):
            self.width = shape[-1]

    layer = layers.Dropout(0.5)
    assert layer.built and layer.count_params() == 0 and not WithBuild(0.5).built
    layer(STEPS)
    assert layer.get_build_config() == {"input_shape": (2, 3, 4)}


def test_variables_follow_name_scopes_and_may_be_overwritten_by_gradients():
    with lk.name_scope("outer"):
        assert lk.Variable(1.0, name="v").path == "outer/v"
    weight = lk.Layer().add_weight((2,), overwrite_with_gradient=True)
    lk.optimizers.SGD().apply([ops.array([1.5, 2.25])], [weight])
    assert weight.tolist() == [1.5, 2.25] and round(weight).tolist() == [2, 2]


def test_configs_hold_bytes_and_functions_without_their_package():
    @saving.register_keras_serializable("behaviours")
    def halved(x):
        return x / 2

    assert saving.deserialize_keras_object({"class_name": "function", "config": "halved"}) is halved
    assert saving.deserialize_keras_object(saving.serialize_keras_object(b"a\xff")) == b"a\xff"
    assert lk.legacy.saving.serialize_keras_object(halved) == "behaviours>halved"


def test_a_metric_resets_the_variables_in_its_lists():
    metric = lk.metrics.Sum()
    metric.more = [lk.Variable(1.0), metric.add_variable((2,), np.ones(2))]
    metric.reset_state()
    assert [variable.tolist() for variable in metric.more] == [0, [0, 0]]


def test_rows_of_no_weight_do_not_count_in_an_adjusted_r2():
    y, outputs = np.arange(6.0), np.arange(6.0) ** 1.1
    weighted = lk.metrics.R2Score(num_regressors=1)(y, outputs, np.arange(6) < 4)
    assert float(weighted) == pytest.approx(
        lk.metrics.R2Score(num_regressors=1)(y[:4], outputs[:4])
    )


def test_early_stopping_asks_a_subclass_for_its_value():
    class ByTheGap(lk.callbacks.EarlyStopping):
        def get_monitor_value(self, logs):
            return -logs["loss"]

    model = lk.Sequential([layers.Dense(1)])
    model.compile("sgd", "mse")
    callback = ByTheGap("loss", patience=2)
    assert (
        model.fit(STEPS, STEPS[..., :1] * 9, epochs=9, callbacks=[callback], verbose=0).epoch[-1]
        == 2
    )
    assert callback.monitor_op is ops.less
