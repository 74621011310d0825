"""A user's subclass may take any private name that does not start with `_lk_`."""

import copy

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.core.pickling import PREFIX, is_built_in
from layerkit.core.trackable import find_all
from tests.loading.pickles import samples

# What Keras's own subclasses read or override.
KERAS_NAMES = [
    (lk.Optimizer, "_get_variable_index _iterations _learning_rate _trainable_variables"),
    (lk.Metric, "_direction"),
    ((lk.losses.LossFunctionWrapper, lk.metrics.MeanMetricWrapper), "_fn_kwargs"),
    (layers.Attention, "_calculate_scores"),
    (
        (layers.MultiHeadAttention, layers.GroupedQueryAttention),
        "_query_dense _key_dense _value_dense _output_dense _gate_dense",
    ),
    (lk.optimizers.OptimizerMap, "_abc_impl _MutableMapping__marker"),  # Python's
]
BASES = (
    *(lk.Layer, lk.Loss, lk.Metric, lk.Optimizer, lk.optimizers.OptimizerMap, lk.Initializer),
    *(lk.Regularizer, lk.constraints.Constraint, lk.optimizers.schedules.LearningRateSchedule),
    *(lk.callbacks.Callback, lk.data.PyDataset, lk.random.SeedGenerator, lk.Checkpoint),
)
PACKAGES = (
    *(lk, layers, lk.models, lk.losses, lk.metrics, lk.optimizers, lk.optimizers.schedules),
    *(lk.initializers, lk.regularizers, lk.constraints, lk.callbacks, lk.data, lk.random),
)
EXPORTS = [getattr(package, name) for package in PACKAGES for name in package.__all__]
CLASSES = {x for x in EXPORTS if isinstance(x, type) and issubclass(x, BASES)} | {lk.Trackable}

# Names that users choose, of which layerkit once used each itself.
LIKELY_NAMES = """_forward _network _edges _layers _steps _compiled _history _shuffling _carried
    _dtype _trainable _names _state _family _measure _score _learn _waiting _slots _options"""


def unreserved_names(item):
    """The private names of a public class, or of one of its objects, that are not allowed."""
    cls = item if isinstance(item, type) else type(item)
    if cls not in CLASSES:
        return set()
    allowed = {x for kinds, names in KERAS_NAMES if issubclass(cls, kinds) for x in names.split()}
    private = {name for name in dir(item) if name[0] == "_" and not name.endswith("__")}
    return {name for name in private if not name.startswith(PREFIX)} - allowed


def test_no_class_has_a_private_name_of_its_own():
    assert len(CLASSES) > 200
    assert {cls: names for cls in CLASSES if (names := unreserved_names(cls))} == {}


@pytest.mark.parametrize("name", samples.SAMPLES)
def test_no_object_gains_a_private_name_in_use(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = samples.SAMPLES[name][0]()
    samples.observed(name, made)
    objects = [x for x in find_all([made], lk.Trackable) if is_built_in(type(x))]
    assert {x: names for x in objects if (names := unreserved_names(x))} == {}


@pytest.mark.parametrize("base", [lk.Model, lk.Sequential, layers.GRU])
def test_a_sublayer_under_any_name_is_trained_saved_and_copied(base, tmp_path):
    names = LIKELY_NAMES.split()

    class Holder(base):
        def __init__(self):
            super().__init__(**{"units": 4, "stateful": True} if base is layers.GRU else {})
            if base is lk.Sequential:
                self.add(layers.Dense(4))
            for name in names:
                setattr(self, name, layers.Dense(4, kernel_initializer="identity"))

        def call(self, sequences):
            x = sequences[:, 0] if base is lk.Model else super().call(sequences)
            for name in names:
                x = getattr(self, name)(x)
            return x

    def make():
        holder = Holder()
        model = lk.Sequential([holder]) if base is layers.GRU else holder
        model(x)
        model.compile(lk.optimizers.SGD(1e-3), "mse")
        return holder, model

    x = samples.X.reshape(16, 1, 4)
    (holder, model), (other, loaded) = make(), make()
    model.fit(x, np.ones(model(x).shape), verbose=0)
    model.save_weights(path := tmp_path / "model.h5")
    loaded.load_weights(path)
    twin = copy.deepcopy(holder)
    for name in names:
        bias = getattr(holder, name).bias.numpy()
        assert bias.any()
        np.testing.assert_array_equal(getattr(other, name).bias, bias)
        np.testing.assert_array_equal(getattr(twin, name).bias, bias)
