"""Dtype policies and loss scaling beside real Keras."""

import warnings

import numpy as np
import pytest

import layerkit as lk
from tests.layers.harness import assert_close

keras = pytest.importorskip("keras")
X = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")


@pytest.mark.parametrize("name", ["float32", "int32", "float16", "mixed_float16", "mixed_bfloat16"])
def test_policies_read_alike_and_their_configs_cross_over(name):
    for writer, reader in ((lk, keras), (keras, lk)):
        policies = writer.dtype_policies.DTypePolicyMap(name)
        policies["a/.*"] = writer.FloatDTypePolicy("float64")
        for policy in (writer.DTypePolicy(name), policies):
            twin = reader.dtype_policies.deserialize(writer.dtype_policies.serialize(policy))
            for part in ("name", "compute_dtype", "variable_dtype", "quantization_mode"):
                assert getattr(twin, part) == getattr(policy, part)
        assert [twin[path].name for path in ("a/b", "b")] == ["float64", name]


def test_the_scale_moves_as_in_keras():
    results = []
    for library in (lk, keras):
        weight, seen = library.Variable(np.array([1, 2], "float32")), []
        optimizer = library.optimizers.LossScaleOptimizer(library.optimizers.Adam(0.1), 8.0, 2)
        for value in (1, 2, np.inf, 3, np.nan, 4, 5, 6):
            optimizer.apply([library.ops.convert_to_tensor([value, 3.0], "float32")], [weight])
            seen += [x.numpy() for x in (weight, optimizer.iterations, *optimizer.variables[2:])]
        results.append(seen)
    assert_close(*results)


@pytest.mark.parametrize("ending", [".keras", ".h5"])
def test_a_mixed_model_and_its_optimizer_cross_over(ending, tmp_path):
    models = []
    for library in (lk, keras):
        library.mixed_precision.set_global_policy("mixed_float16")
        try:
            inputs = library.Input((4,))
            hidden = library.layers.Dense(3, "tanh", kernel_initializer="identity")(inputs)
            hidden = library.ops.cast(hidden, "float16")
            model = library.Model(
                inputs, library.layers.Activation("relu", dtype="float32")(hidden)
            )
            model.compile(library.optimizers.SGD(0.1, momentum=0.5), "mse")
        finally:
            library.mixed_precision.set_global_policy("float32")
        model.fit(X, X[:, 1:], 4, shuffle=False, verbose=0)
        model.save(tmp_path / f"{library.__name__}{ending}")
        models.append(model)
    assert_close(models[0].get_weights(), models[1].get_weights(), 1e-3)
    with warnings.catch_warnings():
        warnings.simplefilter("error", lk.errors.LayerkitWarning)
        warnings.filterwarnings("error", "Skipping")
        pairs = [(lk.models.load_model(tmp_path / f"keras{ending}"), models[1])]
        if ending == ".keras":
            pairs.append((keras.models.load_model(tmp_path / "layerkit.keras"), models[0]))
    for loaded, saved in pairs:
        assert loaded.layers[1].dtype_policy.name == "mixed_float16"
        assert_close(loaded.predict(X, verbose=0), saved.predict(X, verbose=0), 2e-3)
        assert_close(*([x.numpy() for x in m.optimizer.variables[2:]] for m in (loaded, saved)))
