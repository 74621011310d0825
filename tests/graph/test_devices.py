"""Choosing a device, and sharing a batch among several."""

import importlib.util
import sys

import pytest

import layerkit as lk
from layerkit.graph.devices import Device, current_engine
from tests.graph.xla.helpers import run_python

needs_jax = pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="jax is not installed")

TRAINING = """
import sys, numpy as np, layerkit as lk
from tests.graph.xla.helpers import *
classifier().fit(X, Y, verbose=0)
print("jax" in sys.modules)
"""


def test_jax_is_not_imported_until_it_is_asked_for():
    assert run_python(TRAINING, LAYERKIT_DEVICE="") == "False"


@needs_jax
def test_the_environment_chooses_a_device():
    assert run_python(TRAINING, LAYERKIT_DEVICE="xla:cpu") == "True"
    with pytest.raises(AssertionError, match=r"LAYERKIT_DEVICE: a device is .* got 'cuda'"):
        run_python(TRAINING, LAYERKIT_DEVICE="cuda")


def test_names():
    names = ["gpu", "GPU:1", "/GPU:0", "/device:CPU:0", " tpu ", "xla:cpu:2"]
    wanted = [("gpu", None), ("gpu", 1), ("gpu", 0), ("cpu", 0), ("tpu", None), ("xla:cpu", 2)]
    assert list(map(Device.named, names)) == wanted
    for name in ("", "cuda", "gpu:", "gpu:-1", "cpu:1", 0, None):
        with pytest.raises(ValueError, match="a device is"), lk.device(name):
            pass


@needs_jax
def test_blocks_nest_and_an_absent_device_is_refused_at_once():
    with lk.device("xla:cpu"):
        with lk.device("cpu"):
            assert current_engine().name == "cpu"
        with pytest.raises(lk.errors.DeviceError, match=r"jax\[tpu\]"), lk.device("tpu"):
            pass
        with pytest.raises(lk.errors.DeviceError, match="has 'xla:cpu:0'"), lk.device("xla:cpu:9"):
            pass
        assert current_engine().name == "xla:cpu"
    assert current_engine().name == "cpu"
    assert lk.distribution.list_devices("tpu") == []


def test_without_jax_the_error_has_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(ImportError, match=r'pip install "jax\[cuda13\]"'), lk.device("gpu:7"):
        pass
    assert lk.distribution.list_devices() == ["cpu:0"]


SHARING = """
import numpy as np, pytest, layerkit as lk
from layerkit.distribution import DataParallel, list_devices, set_distribution
from layerkit.graph.engines.xla.program import XlaProgram
from tests.graph.xla.helpers import *

def train():
    model = classifier("sgd")
    logs = model.fit(X, Y, batch_size=9, epochs=2, verbose=0).history  # the last batch is uneven
    return model, [*state_of(model), *logs.values(), model.predict(X, verbose=0)]

def devices_of(model):
    return sorted(each.id for each in model.weights[0]._device_copy.array.devices())

programs, dispatch = set(), XlaProgram.dispatch
XlaProgram.dispatch = lambda self, *given: programs.add(self) or dispatch(self, *given)
wanted = train()[1]
assert list_devices("xla:cpu") == ["xla:cpu:0", "xla:cpu:1", "xla:cpu:2"]
set_distribution(DataParallel())
with lk.device("xla:cpu"):
    model, found = train()
    assert_close(found, wanted)
    assert devices_of(model) == [0, 1, 2]
    assert sum("all-reduce" in each.compiled.as_text() for each in programs) == 2
    model.fit(X[:36], Y[:36], batch_size=9, verbose=0)
    before = state_of(model)
    with pytest.raises(IndexError, match="label 3"):
        model.train_on_batch(X[:9], np.array([0] * 8 + [3]))
    assert_same(state_of(model), before)
with lk.device("xla:cpu:1"):
    model.train_on_batch(X[:9], Y[:9])
    assert devices_of(model) == [1]
set_distribution(DataParallel(devices=["xla:cpu:0", "xla:cpu:2"]))
model.train_on_batch(X[:8], Y[:8])
assert devices_of(model) == [0, 2]
for wrong in ([], ["xla:cpu:0", "xla:cpu"], ["cpu", "xla:cpu"], ["xla:cpu:3"]):
    with pytest.raises(ValueError, match="device"):
        DataParallel(devices=wrong)
"""


@needs_jax
def test_data_parallel_splits_batches_over_devices():
    run_python(SHARING, JAX_NUM_CPU_DEVICES="3", JAX_PLATFORMS="cpu")
