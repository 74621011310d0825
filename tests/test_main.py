"""The `layerkit` command."""

import subprocess
import sys

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit.__main__ import main
from layerkit.checkpoint.format import layout
from tests.checkpoint.helpers import X, bits, regressor, stack


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(line):
        status = main(line.split())
        out, err = capsys.readouterr()
        return status, out + err

    monkeypatch.chdir(tmp_path)
    return run


def test_inspect_prints_the_tree(run):
    model = regressor(steps=1)
    lk.Checkpoint(model=model, again=[model], step=7, **{"\x1b[2J": 0}).save("run.h5")
    status, text = run("inspect run.h5")
    lines = [line.strip() for line in text.splitlines()]
    assert status == 0 and "\x1b" not in text
    assert {"kernel: float32 (4, 3), 48 B", "0: the same as model", "step: data 7, 0 B"} < {*lines}
    assert "momentum of model/layers/0/kernel: float32 (4, 3), 48 B" in lines
    assert "kernel: float32 (4, 3)" not in run("inspect run.h5 --part model/layers/3")[1]


def test_verify_finds_one_wrong_bit(run):
    stack(3).save("model.h5")
    assert run("verify model.h5") == (
        0,
        "model.h5: the manifest and 2 values (60 B) match their digests\n",
    )
    with open("model.h5", "r+b") as file:
        file.seek(layout.VALUES_START)
        byte = file.read(1)[0]
        file.seek(layout.VALUES_START)
        file.write(bytes([byte ^ 1]))
    status, text = run("verify model.h5")
    assert status == 1 and "layers/0/kernel" in text


def test_a_file_of_keras_can_be_inspected_but_not_verified(run):
    with h5py.File("keras.weights.h5", "w") as file:
        file["layers/dense/vars/0"] = np.ones((4, 3), "float32")
    status, text = run("inspect keras.weights.h5")
    assert status == 0 and "(4, 3)" in text
    status, text = run("verify keras.weights.h5")
    assert status == 1 and "no digests" in text


def test_convert_goes_round_the_formats(run):
    lk.Checkpoint(model=(model := regressor(steps=1))).save("run.h5")
    for line in ("run.h5 a.keras --part model", "a.keras b.weights.h5", "b.weights.h5 c.h5"):
        assert run(f"convert {line}")[0] == 0
    loaded = lk.models.load_model("c.h5")
    assert bits(loaded) == bits(model) and bits(loaded.optimizer) == bits(model.optimizer)


def test_convert_writes_onnx(run):
    onnxruntime = pytest.importorskip("onnxruntime")
    (model := stack(3)).save("model.h5")
    assert run("convert model.h5 model.onnx")[0] == 0
    session = onnxruntime.InferenceSession("model.onnx")
    [found] = session.run(None, {session.get_inputs()[0].name: X})
    np.testing.assert_allclose(found, model(X), atol=1e-5)


@pytest.mark.parametrize(
    "line, fault", [("inspect absent.h5", "no file"), ("convert a.h5 b.pt", "must end in")]
)
def test_an_error_is_one_line(run, line, fault):
    status, text = run(line)
    assert status == 1 and fault in text and text.count("\n") == 1


def test_info_as_a_module():
    command = [sys.executable, "-m", "layerkit", "info"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(word in text for word in (lk.__version__, "instruction set", "threads", "onnx"))
