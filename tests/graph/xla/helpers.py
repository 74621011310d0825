import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import layerkit as lk

ROOT = Path(__file__).parents[3]
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(44, 6)).astype("float32"), RNG.integers(0, 3, 44)


def classifier(optimizer="adam", **options):
    """It has every kind of state: weights, statistics, a random stream, slots and metrics."""
    lk.utils.set_random_seed(0)
    layers = [
        lk.layers.Dense(8, "tanh"),
        lk.layers.BatchNormalization(),
        lk.layers.Dropout(0.25),
        lk.layers.Dense(3, "softmax"),
    ]
    model = lk.Sequential([lk.Input((6,)), *layers])
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"], **options)
    return model


def state_of(model):
    return [variable.numpy() for variable in (*model.variables, *model.optimizer.variables)]


def assert_close(found, wanted, tolerance=2e-5):
    for got, want in zip(found, wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def assert_same(found, wanted):
    assert [x.tobytes() for x in found] == [x.tobytes() for x in wanted]


def run_python(code, **environment):
    """What a new process prints. It must succeed, and warn of nothing."""
    command = [sys.executable, "-W", "error", "-c", code]
    env = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
