"""A file cannot run code, read other files, or use up the machine."""

import io
import json
import os
import pickle
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit.checkpoint.format import layout
from layerkit.checkpoint.io import limits
from layerkit.errors import CheckpointError
from layerkit.models import load_model
from tests.checkpoint.helpers import bits, file_of, manifest_of, resealed, stack

KERNEL = "layers/0/kernel"

# Memory and processor time are capped by the system, so a load on the machine changes nothing.
LOAD_EACH = """
import resource, sys
from layerkit.errors import CheckpointError
from layerkit.models import load_model
if "libasan" not in open("/proc/self/maps").read():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for path in sys.argv[1:]:
    used = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
    resource.setrlimit(resource.RLIMIT_CPU, (int(used) + 4, resource.RLIM_INFINITY))
    try:
        load_model(path)
        print("loaded")
    except CheckpointError as error:
        print(str(error).replace(path, ""))
"""


def edited(change):
    manifest = manifest_of(content := file_of(lk.Checkpoint(stack(3))))
    change(manifest)
    return resealed(content, manifest)


def dense_in(manifest):
    return manifest["nodes"][0]["config"]["config"]["layers"][1]


def archive_of(members, size=0):
    with zipfile.ZipFile(
        stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        for name in members:
            file.writestr(name, bytes(size))
    return stream.getvalue()


def past_each_limit():
    content = file_of(lk.Checkpoint(stack(3)))
    header = list(layout.HEADER.unpack_from(content, layout.HEADER_START))
    header[3:] = 2**27, 2**28
    long = content[: layout.HEADER_START] + layout.HEADER.pack(*header)
    yield "manifest's size", long, 2**28
    for fault, file in {
        "nesting": resealed(content, b"[" * 100_000),
        "number of lists": resealed(content, b"[" + b"[]," * limits.MOST_JSON_CONTAINERS + b"0]"),
        "rank": edited(lambda m: m["values"][0].update(shape=[1] * 33)),
        "value's declared size": edited(lambda m: m["values"][0].update(shape=[2**40, 2**40])),
        "size in bytes": edited(lambda m: m["values"][0].update(shape=[2**30])),
        r"\(4, 1000000000\)": edited(lambda m: dense_in(m)["config"].update(units=10**9)),
        "number of its members": archive_of(map(str, range(limits.MOST_ZIP_MEMBERS + 1))),
        "its declared size": archive_of([layout.WEIGHTS_MEMBER], 65 * 2**20),
    }.items():
        yield fault, file, len(file)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_each_limit_holds_in_little_time_and_memory(tmp_path):
    faults, paths = [], []
    for fault, content, size in past_each_limit():
        faults.append(fault)
        paths.append(tmp_path / str(len(paths)))
        with open(paths[-1], "wb") as file:
            file.write(content)
            file.truncate(size)
    command = [sys.executable, "-c", LOAD_EACH, *paths]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "LAYERKIT_NUM_THREADS": "1"}
    child = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    for fault, line in zip(faults, child.stdout.splitlines(), strict=True):
        assert re.search(f"{fault}.* the limit", line)


def test_nested_data_has_a_limit():
    deep = json.loads("[" * 40 + "]" * 40)
    manifest = manifest_of(content := file_of(lk.Checkpoint(item=[[]])))
    manifest["nodes"][1]["state"] = deep
    with pytest.raises(CheckpointError, match="32 deep"):
        lk.Checkpoint(item=0).restore(io.BytesIO(resealed(content, manifest)))


def test_a_newer_version_is_refused_by_name():
    with pytest.raises(CheckpointError, match=r"version 2 .* newer layerkit"):
        load_model(io.BytesIO(edited(lambda manifest: manifest.update(version=2))))


def test_nothing_is_imported_by_name(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("class Planted: pass")
    monkeypatch.syspath_prepend(tmp_path)
    entry = {"module": "planted", "class_name": "Planted", "registered_name": "planted.Planted"}
    with pytest.raises(CheckpointError, match="custom_objects"):
        load_model(io.BytesIO(edited(lambda manifest: dense_in(manifest).update(entry))))
    assert "planted" not in sys.modules


def test_a_file_cannot_hide_a_method():
    class Holder(lk.Trackable):
        def run(self):
            return "the method"

    lk.Checkpoint(holder := Holder()).restore(io.BytesIO(file_of(lk.Checkpoint(run=np.ones(1)))))
    assert holder.run() == "the method"


def test_an_asset_stays_in_its_folder(tmp_path):
    class Reader(lk.Layer):
        def save_assets(self, folder):
            Path(folder, "name").write_text("text")

        def load_assets(self, folder):
            pass

    (layer := Reader()).build(None)
    content = file_of(lk.Checkpoint(layer))
    text = json.dumps(manifest_of(content)).replace('["name"]', json.dumps([f"{tmp_path}/out"]))
    with pytest.raises(CheckpointError, match="outside"):
        lk.Checkpoint(layer).restore(io.BytesIO(resealed(content, text.encode())))
    assert not os.listdir(tmp_path)


def virtual(file, other):
    mapping = h5py.VirtualLayout((4, 3), "float32")
    mapping[:] = h5py.VirtualSource(other, KERNEL, (4, 3))
    file.create_virtual_dataset(KERNEL, mapping)


REPLACEMENTS = {
    "external link": (
        lambda f, other: f.update({KERNEL: h5py.ExternalLink(other, KERNEL)}),
        "link",
    ),
    "soft link": (lambda f, other: f.update({KERNEL: h5py.SoftLink("/moved")}), "link"),
    "external": (lambda f, x: f.create_dataset(KERNEL, (4, 3), "f4", external=x), "another file"),
    "virtual": (virtual, "another file"),
    "bomb": (lambda f, _: f.create_dataset(KERNEL, (2**20, 2**20), "f4", chunks=True), "limit"),
    "other values": (lambda f, _: f.update({KERNEL: np.ones((4, 3), "f4")}), "digest"),
}


@pytest.mark.parametrize("replace, fault", REPLACEMENTS.values(), ids=REPLACEMENTS)
def test_a_dataset_that_was_replaced_is_refused(tmp_path, replace, fault):
    model = stack(3)
    model.save(path := tmp_path / "model.h5")
    model.save(other := str(tmp_path / "other.h5"))
    with h5py.File(path, "r+") as file:
        file.move(KERNEL, "moved")
        replace(file, other)
    with pytest.raises(CheckpointError, match=fault):
        load_model(path)


def test_a_file_that_hdf5_annotated_or_repacked_still_loads(tmp_path):
    (model := stack(3)).save(path := tmp_path / "model.h5")
    with h5py.File(path, "r+") as file, h5py.File(tmp_path / "copy.h5", "w") as copy:
        file.attrs["note"] = "the best so far"
        for name in file:
            file.copy(name, copy)
    assert bits(load_model(path)) == bits(load_model(tmp_path / "copy.h5")) == bits(model)


@pytest.mark.parametrize(
    "content, fault",
    [(pickle.dumps([]), "pickle"), (b"", "empty"), (b"version https://git-lfs", "LFS")],
)
def test_other_files_are_named_for_what_they_are(content, fault):
    with pytest.raises(CheckpointError, match=fault):
        lk.Checkpoint(step=0).restore(io.BytesIO(content))
