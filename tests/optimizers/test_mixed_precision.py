"""Dtype policies, and LossScaleOptimizer."""

import pickle

import numpy as np
import pytest

import layerkit as lk
from layerkit import dtype_policies, layers, mixed_precision, ops
from layerkit.optimizers import SGD, Adam, LossScaleOptimizer
from tests.layers.harness import assert_close

IDS = np.random.default_rng(0).integers(0, 9, (8, 3))
Y = np.random.default_rng(0).normal(size=(8, 3, 2)).astype("float32")


@pytest.fixture(autouse=True)
def plain_policy_afterwards():
    yield
    mixed_precision.set_global_policy(None)


@pytest.mark.parametrize(
    "name, dtypes",
    [
        ("mixed_float16", ("float16", "float32")),
        ("mixed_bfloat16", ("bfloat16", "float32")),
        ("float16", ("float16", "float16")),
        ("bfloat16", ("bfloat16", "bfloat16")),
    ],
)
def test_a_layer_keeps_its_policy_and_computes_in_float32(name, dtypes):
    policy = lk.DTypePolicy(name)
    assert (policy.compute_dtype, policy.variable_dtype) == dtypes
    for given in (name, policy, dtype_policies.serialize(policy)):
        layer = layers.Dense(2, dtype=given)
        assert layer(Y).dtype == layer.kernel.dtype == layer.compute_dtype == "float32"
        for twin in (layer.from_config(layer.get_config()), pickle.loads(pickle.dumps(layer))):
            assert twin.dtype_policy == policy


def test_the_global_policy():
    lk.config.set_dtype_policy("mixed_bfloat16")
    assert layers.ReLU().dtype_policy is mixed_precision.global_policy()
    assert layers.ReLU(dtype="float32").dtype_policy.name == "float32"
    assert ops.cast([1], lk.config.dtype_policy().compute_dtype).dtype == "float32"
    mixed_precision.set_global_policy("float64")
    assert layers.Dense(2)(Y).dtype == "float64"
    with pytest.raises(TypeError, match="float16"):
        ops.cast([1], np.float16)


def test_a_map_gives_each_layer_the_policy_of_its_path():
    policies = dtype_policies.DTypePolicyMap("mixed_float16", {".*wide": "float64"})
    stack = [layers.Dense(2, dtype=policies, name=name) for name in ("wide", "narrow")]
    model = lk.Sequential([lk.Input((2,)), *stack])
    for each in (model, lk.models.model_from_json(model.to_json())):
        assert [weight.dtype for weight in each.weights[::2]] == ["float64", "float32"]


@pytest.mark.parametrize(
    "action, message",
    [
        (lambda: layers.ReLU(dtype="mixed16"), "mixed_float16"),
        (lambda: dtype_policies.get("int8_from_float32"), "quantized"),
        (lambda: mixed_precision.set_global_policy("int32"), "float32"),
        (lambda: LossScaleOptimizer("adam"), "expected an optimizer"),
        (lambda: LossScaleOptimizer(SGD(), clipnorm=1), "inner optimizer"),
    ],
)
def test_mistakes_are_named(action, message):
    with pytest.raises(lk.errors.LayerkitError, match=message):
        action()
    assert mixed_precision.global_policy().name == "float32"


class OwnStep(lk.Sequential):
    style = "plain"

    def train_step(self, data):
        optimizer, (x, y) = self.optimizer, data
        scale = {"keras 2": "get_scaled_loss", "keras 3": "scale_loss"}.get(self.style)
        with lk.GradientTape() as tape:
            loss = self.compute_loss(x, y, self(x))
            scaled = getattr(optimizer, scale)(loss) if scale else loss
        gradients = tape.gradient(scaled, self.trainable_weights)
        if self.style == "keras 2":
            gradients = optimizer.get_unscaled_gradients(gradients)
        optimizer.apply_gradients(zip(gradients, self.trainable_weights))
        return {"loss": loss}


def trained(model=None, cls=lk.Sequential, optimizer=None, callbacks=(), **options):
    if model is None:
        lk.utils.set_random_seed(0)
        model = cls([lk.Input((3,)), layers.Embedding(9, 4), layers.Dense(2)])
        model.compile(optimizer or Adam(0.1, 0.5, epsilon=1.0), "mse", **options)
    model.fit(IDS, Y, 2, 2, verbose=0, shuffle=False, callbacks=list(callbacks))
    return model


@pytest.mark.parametrize("style", ["built in", "plain", "keras 2", "keras 3"])
def test_a_mixed_program_trains_to_the_bits_of_a_plain_one(style, monkeypatch, tmp_path):
    cls = lk.Sequential if style == "built in" else OwnStep
    wanted = trained(cls=cls)
    monkeypatch.setattr(OwnStep, "style", style)
    mixed_precision.set_global_policy("mixed_float16")
    model = trained(cls=cls)
    assert isinstance(model.optimizer, LossScaleOptimizer) and model.optimizer.iterations == 8
    assert_close(model.get_weights(), wanted.get_weights(), 0)
    model.save(tmp_path / "m.keras")
    mixed_precision.set_global_policy("float32")
    loaded = trained(lk.models.load_model(tmp_path / "m.keras", {"OwnStep": OwnStep}))
    assert loaded.dtype_policy.name == "mixed_float16" and loaded.optimizer.step_counter == 16
    monkeypatch.undo()
    assert_close(loaded.get_weights(), trained(wanted).get_weights(), 0)


def test_fit_scales_the_loss_by_a_fixed_factor_too():
    scaled, plain = (trained(optimizer=SGD(0.1, loss_scale_factor=x)) for x in (8, None))
    assert_close(scaled.get_weights(), plain.get_weights(), 0)


def test_the_wrapper_can_be_declined_and_passes_settings_on():
    mixed_precision.set_global_policy("mixed_float16")
    assert type(trained(auto_scale_loss=False).optimizer) is Adam
    callbacks = [lk.callbacks.LearningRateScheduler(lambda _: 0.5), lk.callbacks.SwapEMAWeights()]
    wrapper = trained(optimizer=(inner := SGD(use_ema=True)), callbacks=callbacks).optimizer
    wrapper.momentum = 0.25
    assert (inner.learning_rate, inner.momentum, wrapper.use_ema) == (0.5, 0.25, True)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_step_that_is_not_finite_is_skipped_and_halves_the_scale(compiled):
    weight, twin, plain = lk.Variable([1.0, 2.0]), lk.Variable([1.0, 2.0]), Adam(0.1)
    optimizer = LossScaleOptimizer(Adam(0.1), initial_scale=2, dynamic_growth_steps=2)

    def step(gradient):
        optimizer.apply([optimizer.scale_loss(gradient)], [weight])

    step, scales = lk.function(step) if compiled else step, []
    for value in (1, 2, 3, np.inf, np.nan, -np.inf, 4, 5):
        step(gradient := lk.tensor([value, 0.5], "float32"))
        scales.append(float(optimizer.loss_scale))
        if np.isfinite(value):
            plain.apply([gradient], [twin])
    assert scales == [2, 4, 4, 2, 1, 1, 1, 2]
    assert_close([weight, *optimizer.variables[4:]], [twin, *plain.variables], 0)


@pytest.mark.parametrize("options", [{"dynamic": False, "initial_scale": 8}, {"loss_scale": 8}])
def test_keras_2s_fixed_scale_and_minimize(options):
    weight = lk.Variable(3.0)
    optimizer = mixed_precision.LossScaleOptimizer(SGD(0.25), **options)
    optimizer.minimize(lambda: weight * weight, [weight])
    assert (weight, optimizer.get_scaled_loss(2.0), optimizer.dynamic_counter) == (1.5, 16, 0)
