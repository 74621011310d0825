"""What programs meet on Windows: output that is not UTF-8, and spreadsheets that lock files."""

import ctypes
import io
import os
import sys

import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit import callbacks
from tests.checkpoint.helpers import X, Y, stack


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
@pytest.mark.parametrize("is_terminal", [False, True], ids=["file", "terminal"])
def test_any_name_can_be_printed(tmp_path, monkeypatch, encoding, is_terminal):
    output = io.TextIOWrapper(content := io.BytesIO(), encoding, write_through=True)
    output.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stdout", output)
    model = stack(2, names=["слой"])
    model.compile("sgd", "mse", metrics=[lk.metrics.MeanAbsoluteError(name="误差")])
    model.summary()
    saving = callbacks.ModelCheckpoint(tmp_path / "模型.keras", verbose=1)
    model.fit(X, Y, batch_size=4, callbacks=[saving], verbose=1)
    tf.print("ψ", output_stream=sys.stdout)
    for name in ("слой", "误差", "模型", "ψ"):
        assert name.encode("unicode_escape") in content.getvalue()


@pytest.mark.skipif(os.name != "nt", reason="only Windows lets a reader lock out a writer")
def test_a_spreadsheet_cannot_lock_a_run_out_of_its_log(tmp_path):
    path, handles = str(tmp_path / "log.csv"), []

    def open_as_excel_does(*_):
        read_and_write, share_reading, existing = ctypes.c_uint(0xC0000000), 1, 3
        create = ctypes.WinDLL("kernel32").CreateFileW
        handles.append(create(path, read_and_write, share_reading, None, existing, 0, None))

    (model := stack(2)).compile("sgd", "mse")
    looking = callbacks.LambdaCallback(on_epoch_begin=open_as_excel_does)
    model.fit(X, Y, epochs=2, callbacks=[callbacks.CSVLogger(path), looking], verbose=0)
    assert handles == [-1, -1] and len((tmp_path / "log.csv").read_bytes().splitlines()) == 3
    os.remove(path)  # which fails if it is still held
