"""Files that Keras 2 writes, with TensorFlow's ops in their graphs. It needs tf_keras."""

import numpy as np
import pytest

import layerkit as lk
from tests.layers.harness import assert_close

tf = pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")
keras_2 = pytest.importorskip("tf_keras")
X = np.random.default_rng(0).uniform(0.1, 0.9, (3, 4, 4, 4)).astype("float32")
pytestmark = pytest.mark.filterwarnings("error::layerkit.errors.LayerkitWarning")

# Keras 3 has the ops of these, and so opens the model once layerkit has saved it.
PLAIN = """
(x + 1) * [1.0, 2.0, 3.0, 4.0] / 2 - x ** 2 // 0.3 % 2
tf.where(x > 0.5, -x, tf.abs(x)) + tf.cast(tf.equal(x, x), tf.float32)
tf.reduce_mean(x, [1, 2], keepdims=True) + tf.compat.v1.reduce_max(x, 1, keep_dims=True)
tf.concat(tf.split(x, 2, -1)[::-1], 1)
tf.transpose(tf.reshape(x, [-1, 8, 8]), [0, 2, 1])
tf.squeeze(tf.expand_dims(x, 1), 1)[:, 1:, ..., ::2]
tf.nn.softmax(tf.nn.swish(tf.nn.leaky_relu(x - 0.5)))
tf.clip_by_value(tf.math.log(x), -1.0, -0.5)
tf.pad(x, [[0, 0], [1, 0], [0, 1], [0, 0]], "REFLECT")
tf.stack(tf.unstack(x, axis=1), -1)
""".strip().splitlines()
OTHERS = """
tf.one_hot(tf.cast(x * 5, tf.int32), 5, 2.0, -1.0, dtype=tf.float32)
tf.matmul(x, x, transpose_b=True) + x @ x
tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1] * tf.shape(x)[2], -1])
x + 0 * tf.random.normal(tf.shape(x)) + 0 * tf.random.uniform((tf.shape(x)[0], 1, 1, 4))
tf.tile(tf.ones((tf.shape(x)[0], 1)), [1, 3]) * tf.cast(tf.shape(x)[0], tf.float32)
tf.image.resize(x, tf.shape(x)[1:3] * 2) + tf.image.resize(x, (8, 8), "nearest")
tf.nn.depth_to_space(x, 2)
tf.gather(x, [2, 0], axis=2)
tf.gather(x, tf.argmax(x, -1), batch_dims=3)
tf.norm(x, axis=-1) + tf.math.reduce_std(x, -1) + tf.math.l2_normalize(x, -1)[..., 0]
tf.math.lgamma(x) + tf.math.erf(x) + tf.math.softplus(x) + tf.cumsum(x, 1, exclusive=True)
tf.math.top_k(x, 2)[0] + tf.sort(x)[..., :2]
tf.linalg.band_part(x, -1, 0) + tf.roll(x, 1, 2) + tf.reverse(x, [1])
tf.nn.max_pool2d(x, 2, 2, "VALID") + tf.nn.avg_pool(x, 2, 2, "SAME")
tf.nn.conv2d(x, np.ones((2, 2, 4, 1), "float32"), 1, "SAME")
tf.nn.bias_add(tf.identity(x), [1.0, 2.0, 3.0, 4.0]) + tf.nn.moments(x, [1], keepdims=True)[1]
tf.image.rgb_to_grayscale(x[..., :3]) + tf.image.flip_left_right(x)
tf.compat.v1.div(x, 3.0) + tf.compat.v1.to_float(tf.compat.v1.div(tf.compat.v1.to_int32(9 * x), 2))
tf.compat.v1.batch_gather(x, tf.argsort(x))
tf.compat.v1.where(x[:, 0, 0, 0] > 0.5, x, -x)
tf.slice(x, [0, 1, 0, 0], [-1, 2, -1, 1]) + tf.zeros_like(x[:, :2, :, :1])
tf.cast(tf.cast(tf.round(x * 4), tf.float16), tf.float32)
tf.repeat(x, 2, axis=1)[:, : tf.shape(x)[2]]
""".strip().splitlines()


@pytest.mark.parametrize("code", PLAIN + OTHERS)
def test_an_op_opens_and_is_saved_again(code, tmp_path):
    x = keras_2.Input(X.shape[1:])
    model = keras_2.Model(x, eval(code))
    model.save(tmp_path / "old.h5")
    wanted, loaded = model(X), lk.models.load_model(tmp_path / "old.h5")
    assert_close(loaded(X), wanted)
    loaded.save(tmp_path / "new.keras")
    assert_close(lk.models.load_model(tmp_path / "new.keras")(X), wanted)
    if code in PLAIN:
        assert_close(keras.models.load_model(tmp_path / "new.keras")(X), wanted)


@pytest.mark.parametrize("ending", [".h5", ".keras"])
def test_added_losses_and_metrics_train_alike(ending, tmp_path):
    x = keras_2.Input(X.shape[1:])
    code, spread = keras_2.layers.Dense(2)(x), keras_2.layers.Dense(2)(x)
    model = keras_2.Model(x, keras_2.layers.Dense(4)(code))
    model.add_loss(tf.reduce_mean(tf.square(code) + tf.exp(spread)))
    model.add_metric(tf.reduce_max(code, -1), name="peak")
    model.compile("sgd", "mse")
    model.save(path := str(tmp_path / f"old{ending}"))
    logs = [
        each.fit(X, X, epochs=2, verbose=0).history for each in (lk.models.load_model(path), model)
    ]
    assert logs[0] == {name: pytest.approx(values, 1e-5) for name, values in logs[1].items()}


@pytest.mark.parametrize("ending", [".h5", ".keras"])
def test_a_normalization_that_was_adapted_first(ending, tmp_path):
    (layer := keras_2.layers.Normalization()).adapt(X[:, 0, 0])
    model = keras_2.Sequential([layer, keras_2.layers.Dense(2)])
    model.save(path := str(tmp_path / f"old{ending}"))
    assert_close(lk.models.load_model(path)(X[:, 1, 1]), model(X[:, 1, 1]))
