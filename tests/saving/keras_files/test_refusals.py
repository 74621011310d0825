"""Files that are wrong, or that ask for too much, are refused with the true reason."""

import io
import sys
import zipfile

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit.core.errors import CheckpointError
from layerkit.models import load_model
from tests.saving.keras_files.writers import (
    graph,
    grouped,
    layer,
    layer_3,
    legacy,
    members,
    normal,
    sequential,
    start,
    start_3,
    zipped,
)
from tests.systems import needs_links

X, DENSE = normal(5, 3), [normal(3, 3), normal(3)]
CONFIG = sequential(start("x", 3), layer("Dense", "a", units=3))
GROUPS = {"layers/dense": DENSE}
PARTS = members(sequential(start_3(3), layer_3("Dense", "a", units=3)), GROUPS)


def with_layer(entry, *shape):
    return legacy(sequential(start("x", *shape or [3]), entry), {})


class Twice(lk.layers.Layer):
    def call(self, x):
        return 2 * x


def test_an_unknown_layer_is_named_and_never_imported():
    entry = {**layer_3("Twice", "mine"), "module": "antigravity"}
    for file in (with_layer(layer("Twice", "mine")), zipped(members(sequential(entry), GROUPS))):
        with pytest.raises(CheckpointError, match=r"'mine' is a Twice.*custom_objects=\{'Twice'"):
            load_model(file)
        np.testing.assert_array_equal(load_model(file, {"Twice": Twice})(X), 2 * X)
    assert "antigravity" not in sys.modules


@pytest.mark.parametrize("supplied", [lambda x: 2 * x, Twice()])
def test_bytecode_is_never_run(supplied):
    old = layer("Lambda", "f", function=["4wEAAAA=", None, None], function_type="lambda")
    new = layer_3("Lambda", "f", function={"class_name": "__lambda__", "config": {"code": "4wE="}})
    for file in (with_layer(old), zipped(members(sequential(start_3(3), new), GROUPS))):
        with pytest.raises(CheckpointError, match=r"bytecode.*custom_objects=\{'f'"):
            load_model(file, safe_mode=False)
        np.testing.assert_array_equal(load_model(file, {"f": supplied})(X), 2 * X)


def half(stream):
    return io.BytesIO(stream.getvalue()[: len(stream.getvalue()) // 2])


def flipped(stream):
    return io.BytesIO(stream.getvalue().replace(DENSE[1].tobytes(), (-DENSE[1]).tobytes()))


def not_a_model():
    with h5py.File(stream := io.BytesIO(), "w") as file:
        file["images"] = X
    return stream


def nested(depth):
    return zipped({**PARTS, "config.json": b"[" * depth + b"]" * depth})


QUANTIZED = layer_3("Dense", "a", units=3, dtype="int8_from_float32")
REFUSED = {
    "Git LFS pointer": lambda: io.BytesIO(b"version https://git-lfs.github.com/spec/v1\noid sha"),
    "PyTorch": lambda: zipped({"archive/data.pkl": b"."}),
    "SavedModel": lambda: zipped({"model/saved_model.pb": b"."}),
    "truncated file": lambda: half(legacy(CONFIG, {"a": DENSE})),
    "truncated or": lambda: half(zipped(PARTS)),
    "checksum": lambda: flipped(zipped(PARTS)),
    "no model.weights.h5": lambda: zipped({"config.json": PARTS["config.json"]}),
    "holds no Keras model": not_a_model,
    "no architecture": lambda: legacy(None, {"a": DENSE}),
    "Build the model": lambda: grouped(GROUPS),
    "quantized": lambda: zipped(members(sequential(QUANTIZED), GROUPS)),
    "expected a shape": lambda: zipped(
        members({**sequential(layer_3("ELU", "a")), "build_config": {"input_shape": "a"}}, GROUPS)
    ),
    "layer, call, output": lambda: zipped(members(graph([start_3(3)], ["x"], [["x"]]), GROUPS)),
    "nesting of its JSON": lambda: nested(100_000),
    "number of its members": lambda: zipped({**PARTS, **{str(n): b"" for n in range(10_001)}}),
    "neither stored nor deflated": lambda: zipped(PARTS, zipfile.ZIP_BZIP2),
    "variable .* past the limit": lambda: with_layer(layer("Dense", "a", units=10**9)),
    "tensor .* past the limit": lambda: with_layer(
        layer("Resizing", "a", height=10**9, width=1), 2, 2, 1
    ),
    "num_oov_indices .* limit": lambda: with_layer(
        layer("IntegerLookup", "a", num_oov_indices=10**9)
    ),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_the_true_reason_is_given(reason):
    with pytest.raises(CheckpointError, match=reason):
        load_model(REFUSED[reason]())


def test_a_saved_model_folder(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(b".")
    with pytest.raises(CheckpointError, match="SavedModel folder"):
        load_model(tmp_path)


def test_a_member_that_would_swell():
    stream = zipped(PARTS)
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("assets/words", b"a")
        archive.getinfo("assets/words").file_size = 2**31 - 2
    with pytest.raises(CheckpointError, match="declared size"):
        load_model(stream)


def test_no_member_is_extracted(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    assert load_model(zipped({**PARTS, "../out": b"a", "assets/../../out": b"a"})).built
    assert [path.name for path in tmp_path.rglob("*")] == ["inner"]


@needs_links
def test_a_link_that_leads_out_of_a_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    for name, content in PARTS.items():
        (folder / name).write_bytes(content)
    (folder / "config.json").rename(tmp_path / "other")
    (folder / "config.json").symlink_to("../other")
    with pytest.raises(CheckpointError, match="is a link"):
        load_model(folder)


def virtual(file, path):
    layout = h5py.VirtualLayout((3,), "f4")
    layout[:] = h5py.VirtualSource("other.h5", "x", (3,))
    file.create_virtual_dataset(path, layout)


def linked_group(file, path):
    file.move(group := path.rpartition("/")[0], "moved")
    file[group] = h5py.SoftLink("/moved")


@pytest.mark.parametrize("is_legacy", [True, False])
@pytest.mark.parametrize(
    "reason, put",
    [
        ("is a link", lambda file, path: file.update({path: h5py.SoftLink("/")})),
        ("is a link", lambda file, path: file.update({path: h5py.ExternalLink("other.h5", "/x")})),
        ("is a link", linked_group),
        ("another file", lambda f, path: f.create_dataset(path, 3, "f4", external=[("x", 0, 12)])),
        ("another file", virtual),
        ("declared size", lambda file, path: file.create_dataset(path, (10**6, 10**6), "f4")),
        ("not an array of numbers", lambda file, path: file.update({path: "text"})),
    ],
)
def test_a_dataset_that_points_elsewhere_or_is_too_large(reason, put, is_legacy):
    stream = legacy(CONFIG, {"a": DENSE}) if is_legacy else grouped(GROUPS)
    with h5py.File(stream, "r+") as file:
        del file[path := "model_weights/a/w/1:0" if is_legacy else "layers/dense/vars/1"]
        put(file, path)
    archive = zipped({**PARTS, "model.weights.h5": stream.getvalue()})
    with pytest.raises(CheckpointError, match=reason):
        load_model(stream if is_legacy else archive)


def test_a_cycle_of_hard_links_ends():
    stream = grouped(GROUPS)
    with h5py.File(stream, "r+") as file:
        file["layers/dense/layers"] = file["layers"]
    model = load_model(zipped({**PARTS, "model.weights.h5": stream.getvalue()}))
    np.testing.assert_equal(model.get_weights(), DENSE)
