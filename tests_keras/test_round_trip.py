"""Files from Keras open in layerkit, and files from layerkit open in Keras, and predict alike.

Set KERAS_BACKEND=tensorflow to include the layers that read text.
"""

import contextlib
import warnings

import numpy as np
import pytest

import layerkit as lk
from layerkit.core.tree import flatten
from tests.layers.harness import arrays_for, assert_close, model_of, reset, scramble
from tests.layers.table import load_cases

keras = pytest.importorskip("keras")
rng = np.random.default_rng(0)
CASES = [case for case in load_cases() if case.keras]
# Keras itself fails to write these to a legacy .h5 file.
NOT_IN_LEGACY_FILES = """RandomZoom RandomBrightness RandomContrast RandomShear Solarization
    RandomColorDegeneration RandomColorJitter RandomHue RandomSaturation RandomSharpness AugMix
    RandomGaussianBlur RandomErasing RandomElasticTransform RandomPosterization RandAugment
    RandomInvert"""
OPTIMIZERS = """SGD RMSprop Adam AdamW Adamax Nadam Adagrad Adadelta Adafactor Ftrl Lamb Lion"""


def normal(*shape):
    return rng.normal(size=shape).astype("float32")


@contextlib.contextmanager
def no_warnings():
    """Keras only warns when it skips weights or an optimizer's state."""
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Skipping")
        yield


def run(model, inputs):
    reset(model)
    for layer in model.layers:
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()  # it computes with copies of its weights
    if isinstance(model, lk.Model):
        return flatten(model.predict(inputs, verbose=0))
    inputs = keras.tree.map_structure(as_keras_input, inputs)
    return [keras.ops.convert_to_numpy(y) for y in flatten(model(inputs, training=False))]


def as_keras_input(array):
    if array.dtype.kind not in "OU":
        return keras.ops.convert_to_tensor(array)
    if keras.backend.backend() != "tensorflow":
        pytest.skip("Keras reads text only on TensorFlow")
    return keras.ops.convert_to_tensor(array.tolist(), "string")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_each_layer_goes_to_keras_and_comes_back(case, tmp_path):
    if case.name == "multi_head_attention-masked" and keras.backend.backend() == "jax":
        pytest.skip("on JAX, Keras cannot run a value_dim that differs from key_dim")
    if case.name == "Equalization":
        pytest.skip("Keras cannot load a Functional model with this layer, even one that it saved")
    ours, inputs = model_of(case), arrays_for(case)
    ours.save(tmp_path / "ours.keras")
    with no_warnings():
        theirs = keras.models.load_model(tmp_path / "ours.keras")
    assert_close(run(ours, inputs), run(theirs, inputs), 2e-5)

    scramble(ours, seed=2)
    ours.save_weights(tmp_path / "ours.weights.h5")
    theirs.load_weights(tmp_path / "ours.weights.h5")
    assert_close(run(ours, inputs), run(theirs, inputs), 2e-5)

    theirs.set_weights([shifted(weight) for weight in theirs.get_weights()])
    wanted = run(theirs, inputs)
    theirs.save(tmp_path / "theirs.keras")
    assert_close(run(lk.models.load_model(tmp_path / "theirs.keras"), inputs), wanted, 2e-5)
    theirs.save_weights(tmp_path / "theirs.weights.h5")
    ours.load_weights(tmp_path / "theirs.weights.h5")
    assert_close(run(ours, inputs), wanted, 2e-5)
    if case.name in NOT_IN_LEGACY_FILES.split():
        return
    theirs.save(tmp_path / "theirs.h5")
    assert_close(run(lk.models.load_model(tmp_path / "theirs.h5"), inputs), wanted, 2e-5)


def shifted(weight):
    return weight + rng.uniform(0, 0.2, weight.shape) if weight.dtype.kind == "f" else weight


def nested_and_shared(k):
    start = k.Input((3,))
    base = k.Model(start, k.layers.Dense(3)(k.layers.BatchNormalization()(start)))
    base.layers[1].trainable = False
    stack = k.Sequential([k.layers.Dense(3), k.layers.BatchNormalization(), k.layers.Dense(3)])
    a, b, shared = k.Input((3,)), k.Input((3,)), k.layers.Dense(3)
    first, second = base(shared(a)), base(shared(shared(b)))
    outputs = [stack(first - second), stack(second), base(first)]
    return k.Model([a, b], outputs), [normal(4, 3), normal(4, 3)]


def in_two_models(k):
    shared, inner, outer = k.layers.Dense(3), k.Input((3,)), k.Input((3,))
    return k.Model(outer, shared(k.Model(inner, shared(inner))(outer))), normal(4, 3)


def with_ops(k):
    a, b = k.Input((4, 3), name="a"), k.Input((3,), name="b")
    x = k.ops.concatenate([a * 2 + 1, k.ops.expand_dims(b, 1)], axis=1)[:, 1:, ::-1]
    x = k.ops.einsum("bij,bkj->bik", k.layers.Dense(3)(x), k.ops.transpose(x, (0, 1, 2)))
    x = k.ops.where(x > 0, k.ops.softmax(x), k.activations.relu(-x)) / k.ops.mean(b**2)
    outputs = {"y": k.ops.reshape(x, (-1, 16)), "z": k.ops.sum(x, axis=(1, 2))}
    return k.Model({"a": a, "b": b}, outputs), {"a": normal(2, 4, 3), "b": normal(2, 3)}


def masked(k):
    ids = k.Input((5,), dtype="int32")
    x = k.layers.Embedding(4, 4, mask_zero=True)(ids)
    x = k.layers.LayerNormalization()(k.layers.MultiHeadAttention(2, 2)(x, x) + x)
    y = k.layers.LSTM(2)(k.layers.Embedding(4, 4, mask_zero=True)(ids))
    outputs = k.layers.Concatenate()([k.layers.GlobalAveragePooling1D()(x), y])
    return k.Model(ids, outputs), np.array([[1, 2, 3, 0, 0], [3, 0, 0, 0, 0]], "int32")


def stateful(k):
    layers = [k.Input((3, 2), batch_size=4), k.layers.LSTM(3, stateful=True), k.layers.Dense(1)]
    return k.Sequential(layers), normal(4, 3, 2)


def many_layers(k):
    return k.Sequential([k.Input((2,)), *[k.layers.Dense(2) for _ in range(12)]]), normal(4, 2)


def subclassed(k):
    class Block(k.layers.Layer):
        def build(self, shape):
            self.count = self.add_weight(shape=(), initializer="ones", trainable=False)
            self.scale = self.add_weight(shape=shape[-1:])
            self._inner = k.layers.Dense(3)
            self._inner.build(shape)

        def call(self, x):
            return self._inner(x * self.scale) + self.count

    class Net(k.Model):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.top, self.base = k.layers.Dense(3), k.layers.Dense(3)
            self.blocks = [Block(), [k.layers.Dense(3), Block()]]
            self.named = {"z": k.layers.Dense(3), "a": k.layers.Dense(3)}

        def call(self, x):
            for layer in (self.base, *flatten(self.blocks), *self.named.values(), self.top):
                x = layer(x)
            return x

    return Net(), normal(4, 3)


def adapted_numbers(k):
    layers = [k.layers.Normalization(), k.layers.Discretization(num_bins=4)]
    layers.append(k.layers.IntegerLookup(output_mode="count"))
    for layer, data in zip(layers, (normal(30, 3) + 1, normal(30, 3), np.array([1, 1, 3, 2]))):
        layer.adapt(data)
    return k.Sequential([k.Input((3,)), *layers, k.layers.Dense(2)]), normal(4, 3)


def adapted_text(**options):
    def make(k):
        layer = k.layers.TextVectorization(max_tokens=9, **options)
        layer.adapt(["a b c é", "b c", "c d"])
        model = k.Sequential([k.Input((1,), dtype="string"), layer, k.layers.Dense(2)])
        return model, np.array([["a c"], ["é x b"]], object)

    make.__name__ = "_".join(map(str, ["text", *options.values()]))
    return make


MODELS = [nested_and_shared, with_ops, masked, stateful, many_layers, subclassed, adapted_numbers]
MODELS += [
    in_two_models,
    adapted_text(output_sequence_length=4),
    adapted_text(output_mode="multi_hot"),
]
MODELS += [adapted_text(output_mode="tf_idf", pad_to_max_tokens=pad) for pad in (False, True)]


@pytest.mark.parametrize("writer, reader", [(lk, keras), (keras, lk)], ids=["write", "read"])
@pytest.mark.parametrize("make", MODELS)
def test_whole_models(make, writer, reader, tmp_path):
    if "text" in make.__name__ and keras.backend.backend() != "tensorflow":
        pytest.skip("Keras reads text only on TensorFlow")
    if make is in_two_models and reader is keras:
        pytest.skip("Keras cannot open its own file of this model either")
    (model, inputs), (twin, _) = make(writer), make(reader)
    run(model, inputs)
    for weight in model.weights:
        weight.assign(shifted(weight.numpy()))
    wanted, custom = run(model, inputs), {"Net": type(twin)}
    model.save(tmp_path / "a.keras")
    model.save(tmp_path / "folder", zipped=False)
    for name in ("a.keras", "folder"):
        with no_warnings():
            loaded = reader.models.load_model(str(tmp_path / name), custom_objects=custom)
        assert_close(run(loaded, inputs), wanted, 2e-5)
    if make in (nested_and_shared, with_ops, masked, many_layers) and writer is keras:
        model.save(tmp_path / "a.h5")
        assert_close(run(lk.models.load_model(tmp_path / "a.h5"), inputs), wanted, 2e-5)
    if make is not adapted_numbers:
        run(twin, inputs)
        model.save_weights(tmp_path / "a.weights.h5")
        twin.load_weights(tmp_path / "a.weights.h5")
        assert_close(run(twin, inputs), wanted, 2e-5)


def test_keras_can_be_given_the_old_hard_sigmoid(tmp_path):
    rnn = lk.layers.LSTM(2, recurrent_activation="legacy_hard_sigmoid")
    ours, inputs = lk.Sequential([lk.Input((4, 3)), rnn]), normal(2, 4, 3)
    ours.save(tmp_path / "a.keras")
    custom = {"legacy_hard_sigmoid": lambda x: keras.ops.clip(0.2 * x + 0.5, 0, 1)}
    assert_close(
        run(ours, inputs), run(keras.models.load_model(tmp_path / "a.keras", custom), inputs)
    )


def test_sharded_weights(tmp_path):
    (theirs, inputs), (ours, _) = many_layers(keras), many_layers(lk)
    theirs.save_weights(tmp_path / "a.weights.json", max_shard_size=100 / 2**30)
    assert len(list(tmp_path.glob("*.h5"))) > 1
    ours.load_weights(tmp_path / "a.weights.json")
    assert_close(run(ours, inputs), run(theirs, inputs))


@pytest.mark.parametrize("route", ["write.keras", "read.keras", "read.h5"])
@pytest.mark.parametrize(
    "name, options",
    [
        *[(name, {}) for name in OPTIMIZERS.split()],
        ("SGD", {"momentum": 0.9, "use_ema": True}),
        ("RMSprop", {"momentum": 0.9, "centered": True}),
        ("Adam", {"amsgrad": True, "gradient_accumulation_steps": 2}),
    ],
)
def test_training_goes_on_in_the_other_framework(name, options, route, tmp_path):
    if (name, route) == ("Adafactor", "read.h5"):
        pytest.skip("Keras fails to write this file")
    writer, reader = (lk, keras) if route.startswith("write") else (keras, lk)
    model = writer.Sequential([writer.Input((3,)), writer.layers.Dense(3), writer.layers.Dense(3)])
    optimizer = getattr(writer.optimizers, name)(0.05, **options)
    model.compile(optimizer, "mse", metrics=["mae"], run_eagerly=True)
    x, y = normal(4, 3), normal(4, 3)
    for _ in range(3):
        model.train_on_batch(x, y)
    model.save(tmp_path / route)
    with no_warnings():
        loaded = reader.models.load_model(tmp_path / route)
    for each in (model, loaded):
        each.train_on_batch(x, y)
    assert_close(loaded.get_weights(), model.get_weights(), 1e-4)
