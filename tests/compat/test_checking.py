"""`layerkit check`."""

import json
import os
import sys

import pytest

from layerkit.__main__ import main

PROGRAM = """\
import tensorflow as tf, keras.layers
from tensorflow.keras import layers, Nonesuch
open("ran", "w")
L = tf.keras.layers
def build(layers):
    layers.append(L.Dnese(1).anything)
    return [tf.size for tf in layers]
layers.Dense, keras.Model.fti, tf.__version__.split, tf.lite.TFLiteConverter, tf.lite.Other
tf.keras.mine = 1
"""


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    def check(*paths):
        try:
            status = main(["check", *paths])
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr()).splitlines()

    monkeypatch.chdir(tmp_path)
    return check


def test_absent_names_are_listed_and_nothing_is_run(check, tmp_path):
    (tmp_path / "a.py").write_text(PROGRAM, encoding="utf-8-sig")
    status, lines = check("a.py")
    assert status == 1 and not (tmp_path / "ran").exists() and "keras" not in sys.modules
    assert [line.split(": ")[:2] for line in lines[:-1]] == [
        ["a.py:2", "tf.keras.Nonesuch"],
        ["a.py:6", "tf.keras.layers.Dnese"],
        ["a.py:8", "keras.Model.fti"],
        ["a.py:8", "tf.lite.TFLiteConverter"],
        ["a.py:8", "tf.lite.Other"],
    ]
    assert "Did you mean 'Dense'" in lines[1] and "lacks 5 of" in lines[-1]


def test_a_folder_with_notebooks_and_files_that_cannot_be_read(check, tmp_path):
    cells = ["!pip install x\n%matplotlib inline\nimport keras", "%%bash\nls -l &", "keras.Absent"]
    notebook = {"cells": [{"cell_type": "code", "source": [text]} for text in cells]}
    (tmp_path / "a.ipynb").write_text(json.dumps(notebook))
    (tmp_path / "b.ipynb").write_text("[]")
    (tmp_path / "c.py").write_text("print 'old'")
    status, lines = check(".")
    assert status == 1 and len(lines) == 4
    assert lines[0] == f".{os.sep}a.ipynb:cell 3:1: keras.Absent"
    assert "b.ipynb: not checked" in lines[1] and "c.py: not checked" in lines[2]


def test_a_program_that_lacks_nothing_passes(check, tmp_path):
    (tmp_path / "a.py").write_text("from keras.layers import *\nimport layerkit.tf as t\nt.Tensor")
    assert check("a.py") == (
        0,
        ["layerkit lacks none of the 3 Keras and TensorFlow names in 1 file."],
    )
    assert check("absent.py")[0] == 1
