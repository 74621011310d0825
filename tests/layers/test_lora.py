"""LoRA: its values, what it costs, and its files."""

import copy
import functools
import pickle

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.core.context import context
from tests.layers.harness import assert_close, scramble

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(2, 8, 3, 4)).astype("float32")
IDS = rng.integers(0, 7, (2, 3))
LAYERS = {
    "dense": (lambda **k: layers.Dense(5, "relu", **k), X, {}),
    "heads": (lambda **k: layers.EinsumDense("abc,cde->abde", (3, 2, 5), "tanh", "de", **k), X, {}),
    "joined": (lambda **k: layers.EinsumDense("abc,bcd->ad", 5, **k), X, {}),
    "last_summed": (lambda **k: layers.EinsumDense("abc,dc->abd", (3, 5), **k), X, {}),
    "last_moved": (lambda **k: layers.EinsumDense("ab...,bc->ac...", 5, **k), X, {}),
    "last_kept": (lambda **k: layers.EinsumDense("abc,bc->ac", 4, **k), X, {}),
    "embedding": (lambda **k: layers.Embedding(7, 5, **k), IDS, {}),
    "reverse": (lambda **k: layers.ReversibleEmbedding(7, 4, **k), X, {"reverse": True}),
    "causal": (lambda **k: layers.Conv1D(5, 2, padding="causal", activation="relu", **k), X, {}),
    "groups": (lambda **k: layers.Conv1D(6, 2, groups=2, **k), X, {}),
    "depthwise": (lambda **k: layers.Conv1D(4, 2, groups=4, **k), X, {}),
    "conv_2d": (lambda **k: layers.Conv2D(3, 2, 2, data_format="channels_first", **k), X[None], {}),
}


@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_gradients_are_those_of_the_merged_weight(name):
    make, x, call = LAYERS[name]
    layer, plain = make(lora_rank=2, lora_alpha=3), make()
    layer(x, **call), plain(x, **call)
    scramble(layer)
    weight, *others, a, b = layer.get_weights()
    plain.set_weights([weight + 1.5 * a @ b, *others])
    assert_close(getattr(layer, layer.weights[0].name), plain.weights[0])
    with lk.GradientTape() as tape:
        outputs = layer(x, **call), plain(x, **call)
        loss = ops.sum(outputs[0] ** 2) + ops.sum(outputs[1] ** 2)
    assert_close(*outputs)
    *got, merged = map(np.array, tape.gradient(loss, [*layer.weights[-2:], plain.weights[0]]))
    rows = merged.reshape(-1, merged.shape[-1])
    assert_close(got, [1.5 * merged @ b.T, 1.5 * a.reshape(-1, 2).T @ rows])
    assert make().from_config(layer.get_config()).lora_alpha == 3
    assert "lora_rank" not in plain.get_config()


def model_of(rank=None, alpha=None):
    lk.utils.set_random_seed(0)
    inputs = lk.Input((3, 4))
    attention = layers.MultiHeadAttention(2, 3)
    hidden = layers.Conv1D(4, 2, padding="same")(attention(inputs, inputs))
    model = lk.Model(inputs, layers.Dense(4)(hidden))
    if rank:
        for layer in (attention._query_dense, *model.layers[-2:]):
            layer.enable_lora(rank, alpha)
    model.compile("adam", "mse")
    return model


def trained(model):
    model.fit(X, Y, batch_size=2, shuffle=False, verbose=0)
    return model


def test_the_frozen_weight_has_no_slot_and_nothing_of_its_size_is_computed(monkeypatch):
    model = lk.Sequential([lk.Input((3,)), layers.Embedding(70, 50), layers.Dense(60)])
    for layer in model.layers:
        layer.enable_lora(2)
    model.trainable = True
    names = "lora_embeddings_a lora_embeddings_b bias lora_kernel_a lora_kernel_b"
    assert [weight.name for weight in model.trainable_weights] == names.split()
    model.compile("adam", "mse", run_eagerly=True)
    model(IDS)
    monkeypatch.setattr(context, "most_bytes", 4 * 50 * 60 - 1)
    model.train_on_batch(IDS, np.ones((2, 3, 60), "float32"))
    assert max(slot.size for slot in model.optimizer.variables) == 70 * 2
    with pytest.raises(lk.errors.ShapeError):
        model.layers[1].kernel  # noqa: B018


def test_it_takes_effect_on_a_model_that_was_fitted():
    model = trained(model_of())
    before, layer = model.predict(X, batch_size=2, verbose=0), model.layers[-1]
    kernel = layer.kernel.numpy()
    layer.enable_lora(2, b_initializer="ones")
    after = model.predict(X, batch_size=2, verbose=0)
    assert_close(after, model(X))
    assert not np.allclose(before, after)
    trained(model)
    np.testing.assert_array_equal(layer.weights[0], kernel)
    assert np.all(layer.lora_kernel_b.numpy() != 1)


@pytest.mark.parametrize("way", ["m.keras", "m.h5", "m.weights.h5", "checkpoint", "pickle", "copy"])
def test_a_run_resumes_bit_for_bit(way, tmp_path):
    model, path = trained(model_of(2, 5)), tmp_path / way
    if way == "checkpoint":
        saved = lk.Checkpoint(model=model).save(path)
        lk.Checkpoint(model=(resumed := model_of(2, 5))).restore(saved)
    elif way == "m.weights.h5":
        model.save_weights(path)
        (resumed := model_of(2, 5)).load_weights(path)
    elif way.startswith("m."):
        model.save(path)
        resumed = lk.models.load_model(path)
    else:
        resumed = copy.deepcopy(model) if way == "copy" else pickle.loads(pickle.dumps(model))
    assert_close(trained(resumed).get_weights(), trained(model).get_weights(), 0)


@pytest.mark.parametrize("for_keras", [False, True])
@pytest.mark.parametrize(
    "saved, live", [((2, 5), ()), ((), (2,)), ((2, 5), (3,)), ((2, 5), (2, 1)), ((2,), (2,))]
)
def test_weights_load_whatever_the_lora_on_either_side(saved, live, for_keras, tmp_path):
    source, target, path = trained(model_of(*saved)), model_of(*live), tmp_path / "m.weights.h5"
    scramble(target)
    source.save_weights(path)
    if for_keras:  # only what Keras reads and writes
        with h5py.File(path) as ours, h5py.File(path := tmp_path / "k.weights.h5", "w") as theirs:
            ours.copy("layers", theirs)
    target.load_weights(path)
    assert_close(target(X), source(X))
    if live:
        before = target.layers[-1].kernel
        assert not np.allclose(trained(target).layers[-1].kernel, before)


def test_a_layer_that_is_built_later_takes_the_merged_weight(tmp_path):
    source = lk.Sequential([lk.Input((3, 4)), layers.Dense(4, lora_rank=2)])
    scramble(source)
    source.save_weights(path := tmp_path / "m.weights.h5")
    (target := lk.Sequential([layers.Dense(4)])).load_weights(path)
    assert_close(target(X), source(X))


def test_own_variables_are_merged():
    layer = layers.Embedding(7, 4, weights=np.ones((7, 4)), lora_rank=2)
    scramble(layer)
    before = layer(IDS)
    layer.save_own_variables(store := {})
    assert list(store) == ["0"]
    layer.load_own_variables(store)
    assert_close(layer(IDS), before)


def test_mistakes_are_named_and_change_nothing():
    layer = layers.Dense(2)
    with pytest.raises(ValueError, match="build the layer"):
        layer.enable_lora(2)
    layer.build((None, 3))
    for arguments, message in [((0,), "`rank`"), ((2, "1"), "alpha"), ((2, 1, "ones", "x"), "'x'")]:
        with pytest.raises(ValueError, match=message):
            layer.enable_lora(*arguments)
    assert len(layer.trainable_weights) == 2 and layer.lora_rank is None
    layer.enable_lora(2)
    with pytest.raises(ValueError, match="already enabled"):
        layer.enable_lora(2)
    with pytest.raises(ValueError, match="kernel_constraint"):
        layers.Dense(2, kernel_constraint="non_neg", lora_rank=1)(X)


@pytest.mark.parametrize("wrap", [lambda same: same, lk.optimizers.LossScaleOptimizer])
def test_a_backup_resumes_bit_for_bit(wrap, tmp_path):
    def stop(epoch, logs):
        if epoch == 2:
            raise KeyboardInterrupt

    def run(*callbacks):
        (model := model_of(2, 5)).compile(wrap(lk.optimizers.Adam()), "mse")
        model.fit(X, Y, 4, 3, verbose=0, callbacks=list(callbacks))
        return model.get_weights()

    backup = functools.partial(lk.callbacks.BackupAndRestore, tmp_path / "backup")
    with pytest.raises(KeyboardInterrupt):
        run(backup(), lk.callbacks.LambdaCallback(on_epoch_begin=stop))
    epochs = []
    note = lk.callbacks.LambdaCallback(on_epoch_begin=lambda epoch, logs: epochs.append(epoch))
    assert_close(run(backup(), note), run(), 0)
    assert epochs == [2]
