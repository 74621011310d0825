"""Small behaviours of Keras's, on which its users' programs and subclasses rely."""

import collections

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
        (lambda: layers.MultiHeadAttention(2, 2, value_dim=0), ValueError),
        (lambda: layers.Concatenate().compute_mask(STEPS, [None, None]), ValueError),
        (lambda: saving.serialize_keras_object(object()), NotImplementedError),
        (lambda: layers.AdditiveAttention()(STEPS), ValueError),
        (lambda: layers.Add().compute_mask([STEPS, STEPS], [None]), ValueError),
        (lambda: layers.TimeDistributed(layers.Dense(1))(STEPS, mask=STEPS[:, :2, 0]), ValueError),
        (lambda: lk.KerasTensor((1,), sparse=True, ragged=True), ValueError),
        (lambda: lk.Variable(0.0, name=1), ValueError),
        (lambda: lk.Variable(0.0, constraint="non_neg"), ValueError),
        (lambda: layers.InputLayer(sparse=True, input_tensor=TENSOR), ValueError),
        (lambda: ops.convert_to_tensor(["a"], "float32"), TypeError),
        (lambda: ops.convert_to_tensor(np.array(["a", 1.5], object)), TypeError),
        (lambda: ops.convert_to_tensor([1.5, "a"]), TypeError),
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


def test_a_metric_resets_its_own_variables_and_not_a_list_of_weights():
    metric = lk.metrics.Sum()
    metric.more = [lk.Variable(1.0), metric.add_variable((2,), np.ones(2))]
    metric.reset_state()
    assert [variable.tolist() for variable in metric.more] == [1, [0, 0]]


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


def test_add_weight_takes_the_name_first_as_keras_2_did():
    weight = lk.Layer().add_weight("kernel", (2,), "float64", initializer="ones")
    assert (weight.name, weight.dtype, weight.tolist()) == ("kernel", "float64", [1, 1])
    assert lk.metrics.Sum().add_weight("hits", initializer="zeros").name == "hits"


def test_a_tuple_of_declared_shapes_gives_a_tuple_of_outputs():
    class Twice(lk.Layer):
        def compute_output_shape(self, shape):
            return shape, shape

    assert type(Twice()(lk.Input((2,)))) is tuple


def test_bare_tensors_are_sources():
    (source,) = lk.utils.get_source_inputs(TENSOR * TENSOR + 1)
    assert source is TENSOR


def test_a_checkpoint_may_name_what_its_root_holds(tmp_path):
    model = lk.Sequential([lk.Input((1,)), layers.Dense(1)])
    model.compile("sgd", "mse")
    checkpoint = lk.Checkpoint(model, optimizer=model.optimizer)
    path = checkpoint.save(tmp_path / "run.h5")
    model.optimizer.iterations.assign(5)
    checkpoint.restore(path or tmp_path / "run.h5")
    assert int(model.optimizer.iterations) == 0


def test_a_deque_is_a_nest_and_a_named_tuple_s_path_is_its_index():
    pair = collections.namedtuple("Pair", "a b")(1, collections.deque([2]))
    assert lk.tree.flatten_with_path(pair) == [((0,), 1), ((1, 0), 2)]
    assert lk.tree.map_structure(float, pair).b == collections.deque([2.0])


def test_a_lambda_of_an_image_op_is_rebuilt():
    config = layers.Lambda(ops.image.rgb_to_hsv).get_config()
    assert layers.Lambda.from_config(config).function is ops.image.rgb_to_hsv


@pytest.mark.parametrize("dtype", ["bfloat16", "mixed_float16", lk.DTypePolicy("float16")])
def test_a_loss_or_a_metric_in_half_precision_computes_in_float32(dtype):
    for measure in (lk.losses.MeanAbsoluteError, lk.metrics.MeanAbsoluteError):
        result = measure(dtype=dtype)(np.zeros((1, 1)), np.full((1, 1), 70_001.0))
        assert result.dtype == "float32" and float(result) == 70_001


def test_convert_to_tensor_makes_each_kind_of_tensor():
    from scipy.sparse import csr_matrix

    text = ops.convert_to_tensor([["a", "b"]])
    assert text.dtype == "string" and text.shape == (1, 2)
    assert layers.StringLookup(vocabulary=["b"])(text).numpy().tolist() == [[0, 1]]
    sparse = ops.convert_to_tensor(csr_matrix([[0, 2]]), "float32", sparse=True)
    assert sparse.indices.tolist() == [[0, 1]] and sparse.dtype == "float32"
    assert ops.convert_to_tensor([0, 2], sparse=True).tolist() == [0, 2]
    rows = ops.convert_to_tensor([[1], [2, 3]], ragged=True)
    assert ops.convert_to_tensor(rows, "float32").to_list() == [[1.0], [2.0, 3.0]]
    assert ops.convert_to_tensor(rows, ragged=False).tolist() == [[1, 0], [2, 3]]


def test_synchronized_moments_in_one_process_are_the_usual_ones():
    mean, variance = ops.moments([[1.0], [5.0]], [0], synchronized=True)
    assert (mean.tolist(), variance.tolist()) == ([3], [4])


@pytest.mark.parametrize("encode", [ops.one_hot, ops.multi_hot])
@pytest.mark.parametrize("labels", [[2, 0, 2], [[1, 1, -1], [3, 0, 9]], [[9]]])
def test_a_sparse_encoding_equals_the_dense_one(encode, labels):
    for axis in (-1, 0):
        sparse = encode(labels, 4, axis, "int32", sparse=True)
        assert sparse.dtype == "int32"
        assert sparse.to_dense().tolist() == encode(labels, 4, axis).tolist()
    assert encode([2**40], 2**41, sparse=True).indices.numpy()[0, -1] == 2**40
    ids = lk.Input(np.shape(labels)[1:], dtype="int32")
    model = lk.Model(ids, encode(ids, 4, sparse=True))
    assert model.output.sparse and isinstance(model(np.array(labels)), lk.SparseTensor)
