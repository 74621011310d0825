"""These tests run on XLA's CPU, or on the device that LAYERKIT_TEST_DEVICE names."""

import os

import pytest


@pytest.fixture
def device():
    pytest.importorskip("jax")
    return os.environ.get("LAYERKIT_TEST_DEVICE", "xla:cpu")


@pytest.fixture
def dispatched(device, monkeypatch):
    """The program of each step that a device is given."""
    from layerkit.graph.engines.xla.program import XlaProgram

    programs, dispatch = [], XlaProgram.dispatch

    def noted(program, *arguments):
        programs.append(program)
        return dispatch(program, *arguments)

    monkeypatch.setattr(XlaProgram, "dispatch", noted)
    return programs
