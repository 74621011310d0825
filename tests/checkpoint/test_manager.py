"""CheckpointManager."""

import os
import time
from pathlib import Path

import pytest

import layerkit as lk
from layerkit.checkpoint.format import layout
from layerkit.errors import ArgumentError, CheckpointError, LayerkitWarning


def manager_in(folder, saves=0, **options):
    step = lk.Variable(0, trainable=False)
    counted = {"step_counter": step} if "checkpoint_interval" in options else {}
    manager = lk.CheckpointManager(lk.Checkpoint(step=step), folder, **counted, **options)
    for _ in range(saves):
        step.assign_add(1)
        manager.save()
    return manager


def names(paths):
    return [Path(path).stem for path in paths]


def damage(path):
    content = bytearray(Path(path).read_bytes())
    content[layout.VALUES_START] ^= 1
    Path(path).write_bytes(content)


def test_it_keeps_the_latest_and_numbers_on_after_a_restart(tmp_path):
    assert names(manager_in(tmp_path, 10, max_to_keep=2).checkpoints) == ["ckpt-9", "ckpt-10"]
    manager = manager_in(tmp_path, max_to_keep=2)
    assert manager.restore_or_initialize() == manager.latest_checkpoint
    assert int(manager.checkpoint.step) == 10
    assert manager.save() == str(tmp_path / "ckpt-11.h5")
    assert names(sorted(tmp_path.glob("*.h5"))) == ["ckpt-10", "ckpt-11"]


def test_the_latest_is_the_last_saved_whatever_its_number(tmp_path):
    manager = manager_in(tmp_path, max_to_keep=None)
    for number in (50, lk.Variable(7)):
        manager.save(number)
    assert names([manager_in(tmp_path).latest_checkpoint]) == ["ckpt-7"]
    (tmp_path / "ckpt.json").write_text("[")
    assert names(manager_in(tmp_path).checkpoints) == ["ckpt-7", "ckpt-50"]


def test_an_empty_folder_initializes(tmp_path):
    calls = []
    manager = manager_in(tmp_path / "new", init_fn=lambda: calls.append(1))
    assert (manager.latest_checkpoint, manager.restore_or_initialize(), calls) == (None, None, [1])


def test_a_damaged_newest_file_gives_way_to_the_one_before(tmp_path):
    damage(manager_in(tmp_path, 2).latest_checkpoint)
    manager = manager_in(tmp_path, max_to_keep=2)
    with pytest.warns(LayerkitWarning, match="ckpt-2.h5 is damaged"):
        assert names([manager.restore_or_initialize()]) == ["ckpt-1"]
    assert int(manager.checkpoint.step) == 1
    manager.save()
    assert "ckpt-1" in names(manager.checkpoints)


def test_a_run_never_starts_afresh_over_damaged_files(tmp_path):
    damage(manager_in(tmp_path, 1).latest_checkpoint)
    with pytest.raises(CheckpointError, match="every checkpoint"):
        manager_in(tmp_path).restore_or_initialize()


def test_an_interval(tmp_path):
    manager = manager_in(tmp_path, 8, checkpoint_interval=3)
    assert len(manager.checkpoints) == 3 and manager.save() is None
    assert manager.save(check_interval=False) and not manager.save(check_interval=False)


def test_one_is_kept_for_good_every_few_hours(tmp_path):
    manager = manager_in(tmp_path, max_to_keep=1, keep_checkpoint_every_n_hours=2)
    for hours in (1, 2.5, 3, 5, 6):
        os.utime(manager.save(), (time.time() + 3600 * hours,) * 2)
    assert names(sorted(tmp_path.glob("*.h5"))) == ["ckpt-2", "ckpt-4", "ckpt-5"]


@pytest.mark.parametrize("options", [{"max_to_keep": 0}, {"checkpoint_name": "a/b"}])
def test_bad_arguments_are_named(tmp_path, options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        manager_in(tmp_path, **options)
