"""Saving beside readers and other writers, which Windows makes hard, and under awkward names."""

import multiprocessing
import os
import threading
from pathlib import Path

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit.checkpoint.io import atomic
from layerkit.checkpoint.io.source import open_source
from layerkit.errors import CheckpointError
from layerkit.native import system
from tests.checkpoint.helpers import ENDINGS, bits, stack

SIZE = 2**16


def save_again_and_again(path, value, start):
    checkpoint = lk.Checkpoint(values=lk.Variable(np.full(SIZE, value, "float32")))
    start.wait(120)
    for _ in range(15):
        checkpoint.save(path)


def test_a_reader_beside_two_writers_sees_only_whole_files(tmp_path):
    (reader := lk.Checkpoint(values=lk.Variable(np.zeros(SIZE, "float32")))).save(
        path := tmp_path / "shared.h5"
    )
    spawning = multiprocessing.get_context("spawn")
    start = spawning.Barrier(3)
    writers = [spawning.Process(target=save_again_and_again, args=(path, n, start)) for n in (1, 2)]
    for writer in writers:
        writer.start()
    start.wait(120)
    while any(writer.is_alive() for writer in writers):
        reader.restore(path)
        assert np.ptp(reader.values.numpy()) == 0
        writers[0].join(0.002)
    reader.restore(path)
    assert [writer.exitcode for writer in writers] == [0, 0] and reader.values.numpy()[0] > 0
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize("opener", [open_source, open], ids=["layerkit", "another program"])
def test_a_save_outlasts_a_reader(tmp_path, opener):
    atomic.write(path := tmp_path / "file", [b"old"])
    (reading := opener(path)).__enter__()
    (closer := threading.Timer(0.05, reading.__exit__, [None] * 3)).start()
    atomic.write(path, [b"new"])
    closer.join()
    assert path.read_bytes() == b"new"


def test_a_file_that_stays_open_is_never_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "SECONDS_OF_PATIENCE", 0.02)
    atomic.write(path := tmp_path / "file", [b"old"])
    with open(path, "rb") as held:
        if system.IS_WINDOWS:
            with pytest.raises(CheckpointError, match="another program has it open"):
                atomic.write(path, [b"new"])
        else:
            atomic.write(path, [b"new"])
        assert held.read() == b"old"
    assert os.listdir(tmp_path) == [path.name]


@pytest.mark.parametrize(
    ("make", "manage"),
    [
        (lk.Checkpoint, lk.CheckpointManager),
        (tf.train.Checkpoint, tf.train.CheckpointManager),
    ],
    ids=["layerkit", "tf"],
)
def test_an_old_checkpoint_that_is_open_goes_at_a_later_save(tmp_path, make, manage):
    manager = manage(make(step=lk.Variable(0)), tmp_path, max_to_keep=1)
    with open(manager.save(), "rb"):
        manager.save()
    last = manager.save()
    assert list(tmp_path.glob("ckpt-*")) == [Path(last)]


def test_a_locked_temporary_is_no_leftover_whatever_its_name_says(tmp_path):
    path = str(tmp_path / f".layerkit-{'0' * 16}.partial")
    with open(path, "wb") as file:
        assert system.lock(file.fileno(), wait=False)
        atomic.clear_leftovers(str(tmp_path))
        assert os.path.exists(path)
    atomic.clear_leftovers(str(tmp_path))
    assert not os.path.exists(path)


@pytest.mark.parametrize("ending", ENDINGS)
def test_paths_in_any_script_and_with_either_separator(tmp_path, ending):
    name = f"{tmp_path}/my runs{os.sep}模型 é [1]{os.sep}веса 🙂{ending}"
    (model := stack(3)).save(name)
    (loaded := stack(3)).load_weights(name.replace(os.sep, "//"))
    assert bits(loaded) == bits(model) and os.path.isfile(name)


def test_line_ends_and_ctrl_z_stay_as_they_are(tmp_path):
    atomic.write(path := tmp_path / "file", [content := b"a\nb\r\nc\x1ad\x1a"])
    with open_source(path) as source:
        assert source.read() == path.read_bytes() == content
