"""Whatever fails, the old file or the new one is whole, and a load that fails changes nothing."""

import errno
import io
import itertools
import multiprocessing
import os
import random
import warnings
import zipfile

import numpy as np
import pytest

import layerkit as lk
from layerkit.checkpoint.io import atomic
from layerkit.errors import CheckpointError, LayerkitWarning
from tests.checkpoint.helpers import ENDINGS, bits, stack
from tests.systems import die, needs_links

CALLS = ("open", "write", "fsync", "replace", "unlink")


def disturb(patch, nth, action):
    """Runs `action` before the nth call to the system. Gives the list of calls so far."""
    calls = []

    def counted(name, real):
        def call(*arguments):
            calls.append(name)
            if len(calls) == nth:
                action()
            return real(*arguments)

        return call

    patch.setattr(atomic, "_BLOCK", 1024)  # so that a small file takes several writes
    for name in CALLS:
        patch.setattr(os, name, counted(name, getattr(os, name)))
    return calls


def fill_the_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def interrupt():
    raise KeyboardInterrupt


def held_in(path):
    (model := stack(3)).load_weights(path)
    return bits(model)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("action", [fill_the_disk, interrupt])
def test_a_failure_at_each_call(tmp_path, monkeypatch, ending, action):
    old, new, path, failed = stack(3), stack(3), tmp_path / f"model{ending}", set()
    for nth in itertools.count(1):
        old.save(path)
        assert os.listdir(tmp_path) == [path.name]
        with monkeypatch.context() as patch, warnings.catch_warnings():
            warnings.simplefilter("ignore", LayerkitWarning)  # that the folder was not synced
            calls, wanted = disturb(patch, nth, action), new
            try:
                new.save(path)
            except CheckpointError as error:
                assert error.errno == errno.ENOSPC
                wanted = old
            except KeyboardInterrupt:
                wanted = new if "replace" in calls[: nth - 1] else old
        assert held_in(path) == bits(wanted)
        if len(calls) < nth:
            break
        if wanted is old:
            assert os.listdir(tmp_path) == [path.name]
            failed.add(calls[nth - 1])
    assert failed == {"open", "write", "fsync", "replace"}
    assert calls.index("fsync") < calls.index("replace") and calls[-1] == "fsync"


def manager_for(step, folder):
    return lk.CheckpointManager(lk.Checkpoint(step=step), folder, max_to_keep=1)


def die_in_a_save(folder, nth):
    manager = manager_for("new", folder)
    disturb(pytest.MonkeyPatch(), nth, die)
    manager.save()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_each_call_of_a_manager(tmp_path):
    outcomes = set()
    for nth in itertools.count(1):
        manager_for("old", tmp_path).save()
        (child := multiprocessing.Process(target=die_in_a_save, args=(tmp_path, nth))).start()
        child.join()
        assert abs(child.exitcode) in (0, 9)
        (manager := manager_for("neither", tmp_path)).restore_or_initialize()
        assert not [name for name in os.listdir(tmp_path) if name.endswith(".partial")]
        if not child.exitcode:
            break
        outcomes.add(manager.checkpoint.step)
    assert outcomes == {"old", "new"} and manager.checkpoint.step == "new"
    assert len(manager.checkpoints) == 1


def test_a_save_under_way_is_no_leftover(tmp_path):
    with atomic.replacing(tmp_path / "slow") as stream:
        stream.write(b"content")
        stack(1).save(tmp_path / "other.h5")
    assert (tmp_path / "slow").read_bytes() == b"content"


@needs_links
def test_a_link_and_a_mode_are_kept(tmp_path):
    stack(3).save(real := tmp_path / "real.h5")
    real.chmod(0o600)
    (link := tmp_path / "link.h5").symlink_to(real)
    (model := stack(3)).save(link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert held_in(real) == bits(model)


def test_a_stream_that_takes_a_little_at_a_time():
    class Narrow(io.BytesIO):
        def write(self, data):
            return super().write(data[:100])

    (model := stack(3)).save(stream := Narrow())
    assert held_in(stream) == bits(model)


@pytest.mark.parametrize("ending", ENDINGS)
def test_damage_is_refused_or_harmless(tmp_path, ending):
    (model := stack(16, 3)).save(path := tmp_path / f"model{ending}")
    whole, chance, target = path.read_bytes(), random.Random(0), stack(16, 3)
    places = [*range(0, 130, 3), *chance.sample(range(len(whole)), 150), *range(-22, 0)]
    files = [whole[:end] for end in (0, 9, 100, len(whole) // 2, -1)]
    for at in places:
        files.append(content := bytearray(whole))
        content[at] ^= 1 << chance.randrange(8)
    blank, before, harmless = target.get_weights(), bits(target), 0
    for content in files:
        try:
            target.load_weights(io.BytesIO(content))
        except CheckpointError:
            assert bits(target) == before
        else:
            assert bits(target) == bits(model)
            target.set_weights(blank)
            harmless += 1
    assert harmless < (60 if ending == ".keras" else 1)  # a zip has fields that nothing reads


def test_large_values_are_verified_on_several_threads(threads):
    threads(2)
    values = [np.full(2**22 + 5, n, "float32") for n in (1, 2)]
    file = lk.Checkpoint(list(map(lk.Variable, values))).save(io.BytesIO())
    target = [lk.Variable(np.zeros_like(value)) for value in values]
    file.getbuffer()[2**24 + 2**23] ^= 1
    with pytest.raises(CheckpointError, match="digest"):
        lk.Checkpoint(target).restore(file)
    assert not target[0].numpy().any()
    file.getbuffer()[2**24 + 2**23] ^= 1
    lk.Checkpoint(target).restore(file)
    assert all(map(np.array_equal, target, values))


def test_the_digest_of_a_large_member_satisfies_another_zip_reader(tmp_path):
    model = lk.Sequential([lk.Input((900,)), lk.layers.Dense(1201), lk.layers.Dense(500)])
    model.save(tmp_path / "model.keras")
    with zipfile.ZipFile(tmp_path / "model.keras") as archive:
        assert archive.testzip() is None
