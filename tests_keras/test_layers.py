"""First weights and training beside real Keras, and Keras's own objects given to layerkit."""

import numpy as np
import pytest
from scipy import stats

import layerkit as lk
from tests.layers.first_weights import FIRST_WEIGHTS, built_from
from tests.layers.harness import assert_close, scramble

keras = pytest.importorskip("keras")
X = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")


@pytest.mark.parametrize("name", FIRST_WEIGHTS)
def test_first_weights_have_kerass_distribution(name):
    make, shapes, _ = FIRST_WEIGHTS[name]
    results = []
    for library in (lk, keras):
        library.utils.set_random_seed(0)
        results.append(built_from(make(library.layers), shapes).get_weights())
    for ours, theirs in zip(*results, strict=True):
        assert ours.shape == theirs.shape
        if len(np.unique(theirs)) <= 2:
            np.testing.assert_array_equal(ours, theirs)
        else:
            assert stats.ks_2samp(ours.ravel(), theirs.ravel()).pvalue > 1e-4
            assert ours.std() == pytest.approx(theirs.std(), rel=3 / ours.size**0.5)


def test_kerass_stateless_objects_train_as_layerkits_do():
    results = []
    for library in (lk, keras):
        lk.utils.set_random_seed(0)
        layer = lk.layers.Dense(
            3,
            library.activations.gelu,
            kernel_initializer=library.initializers.HeNormal(seed=1),
            bias_initializer=library.initializers.Constant(0.5),
            kernel_regularizer=library.regularizers.L1L2(0.1, 0.2),
            activity_regularizer=library.regularizers.L2,
            kernel_constraint=library.constraints.MaxNorm(0.5),
        )
        model = lk.Sequential([layer])
        model.compile("sgd", "mse")
        model.fit(X, X[:, :3], epochs=2, verbose=0)
        results.append(layer.kernel.numpy())
    np.testing.assert_array_equal(*results)


def test_kerass_other_objects_are_refused_by_name():
    holder = lk.Model()
    holder.head = keras.layers.Dense(1)
    for action in (
        lambda: lk.Sequential([keras.layers.Dense(1)]),
        lambda: lk.Sequential([keras.Input((1,))]),
        lambda: lk.layers.Dense(1)(keras.Input((1,))),
        lambda: lk.layers.Dense(1, keras.layers.ReLU()),
        lambda: lk.layers.Dense(1, keras.ops.gelu),
        lambda: lk.layers.RNN(keras.layers.GRUCell(1)),
        holder.get_weights,
    ):
        with pytest.raises(lk.errors.DTypeError, match=r"keras's \w+, .*Import it"):
            action()


TRAINED = {
    "lora_dense": (lambda layers: layers.Dense(3, "tanh", lora_rank=2, lora_alpha=5), (4,)),
    "lora_einsum": (
        lambda layers: layers.EinsumDense("abc,cde->abde", (3, 2, 4), lora_rank=2),
        (3, 5),
    ),
    "lora_embedding": (lambda layers: layers.Embedding(4, 3, lora_rank=2), (5,)),
    "lora_reversible": (lambda layers: layers.ReversibleEmbedding(4, 3, lora_rank=2), (5,)),
    "lora_conv": (lambda layers: layers.Conv2D(4, 2, groups=2, lora_rank=3), (3, 3, 4)),
    "ternary": (lambda layers: layers.TernaryDense(3), (4,)),
    "ternary_fixed": (lambda layers: layers.TernaryDense(3, 0.2, "tanh"), (4,)),
    "stft": (lambda layers: layers.STFTSpectrogram("magnitude", 6), (14, 2)),
}


@pytest.mark.parametrize("name", TRAINED)
def test_a_layer_trains_as_in_keras_and_its_files_cross_over(name, tmp_path):
    make, shape = TRAINED[name]
    x = np.random.default_rng(0).integers(0, 4, (8, *shape)).astype("float32")
    ours, theirs = (each.Sequential([each.Input(shape), make(each.layers)]) for each in (lk, keras))
    assert [w.name for w in ours.weights] == [w.name for w in theirs.weights]
    scramble(ours)
    theirs.set_weights(ours.get_weights())
    for model, stem in ((ours, "ours"), (theirs, "theirs")):
        model.compile("sgd", "mse")
        model.fit(x, np.ones((8, *ours.output_shape[1:])), 4, 2, verbose=0, shuffle=False)
        model.save(tmp_path / f"{stem}.keras")
        model.save(tmp_path / f"{stem}.h5")
    assert_close(ours.get_weights(), theirs.get_weights())
    for loaded in (
        keras.models.load_model(tmp_path / "ours.keras"),
        lk.models.load_model(tmp_path / "theirs.keras"),
        lk.models.load_model(tmp_path / "theirs.h5"),
    ):
        assert_close(loaded.predict(x, verbose=0), ours(x))


@pytest.mark.parametrize("scaling", ["density", "spectrum", None])
@pytest.mark.parametrize("side", ["real", "imag"])
def test_stft_kernels(side, scaling):
    kernels = [x.initializers.STFT(side, "hamming", scaling, True)((12, 1, 9)) for x in (lk, keras)]
    assert_close(*kernels)


@pytest.mark.parametrize("options", [{}, {"top_db": 12.0, "ref_power": 3.0, "max_freq": 9000}])
def test_mel_decibels_are_kerass_for_each_clip_alone(options):
    clips = np.random.default_rng(0).normal(size=(2, 3000)).astype("float32") * [[1], [0.01]]
    ours, theirs = (library.layers.MelSpectrogram(**options) for library in (lk, keras))
    assert_close(ours(clips), np.stack([theirs(clip) for clip in clips]), 1e-4)
