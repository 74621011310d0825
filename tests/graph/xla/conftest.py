"""These tests run on XLA's CPU, or on the device that LAYERKIT_TEST_DEVICE names."""

import os

import pytest


@pytest.fixture
def device():
    pytest.importorskip("jax")
    return os.environ.get("LAYERKIT_TEST_DEVICE", "xla:cpu")
