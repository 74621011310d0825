"""`.keras` and `.weights.h5` files, read and written."""

import io
import json
import zipfile

import h5py
import numpy as np
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.__main__ import main
from layerkit.core.errors import CheckpointError, LayerkitWarning
from layerkit.models import load_model
from tests.saving.keras_files import writers as files
from tests.saving.keras_files.writers import (
    grouped,
    layer_3,
    members,
    normal,
    sequential,
    start_3,
    zipped,
)

X = normal(5, 3)
FIRST, SECOND = [normal(3, 4), normal(4)], [normal(4, 2), normal(2)]
WANTED = (X @ FIRST[0] + FIRST[1]) @ SECOND[0] + SECOND[1]
CONFIG = sequential(start_3(3), layer_3("Dense", "b", units=4), layer_3("Dense", "a", units=2))
GROUPS = {"layers/dense": FIRST, "layers/dense_1": SECOND}


def check(model, x=X, wanted=WANTED):
    np.testing.assert_allclose(model.predict(x, verbose=0), wanted, rtol=1e-4, atol=1e-5)


def two_dense(units=2):
    return lk.Sequential([lk.Input((3,)), layers.Dense(4), layers.Dense(units)])


def test_zipped_deflated_or_a_folder_under_any_name(tmp_path):
    parts = members(CONFIG, GROUPS)
    (tmp_path / "model.h5").write_bytes(zipped(parts).getvalue())
    for name, content in parts.items():
        (tmp_path / name).write_bytes(content)
    for source in (tmp_path / "model.h5", zipped(parts, zipfile.ZIP_DEFLATED), tmp_path):
        check(load_model(source))
        (model := two_dense()).load_weights(source)
        check(model)


@pytest.mark.parametrize("slash", ["/", "\\"])
def test_keras_2_13_counts_each_layer_twice(slash):
    entries = [files.layer("Dense", "b", units=4), files.layer("Dense", "a", units=2)]
    start = "_layer_checkpoint_dependencies" + slash
    groups = {start + "dense": FIRST, start + "dense_2": SECOND}
    check(load_model(zipped(members(sequential(files.start("x", 3), *entries), groups, "2.13.1"))))
    (model := two_dense()).load_weights(grouped(groups))
    check(model)


def test_a_layer_in_two_models_is_one_though_only_its_second_entry_says_so():
    entry = layer_3("Dense", "a", units=3)
    config = sequential(start_3(3), sequential(entry, name="in"), {**entry, "shared_object_id": 9})
    model = load_model(zipped(members(config, {"layers/sequential/layers/dense": [X[:3], X[0]]})))
    assert model.layers[1] is model.layers[0].layers[0]


def test_a_missing_vocabulary_is_named():
    config = sequential(start_3(1, dtype="string"), layer_3("StringLookup", "words"))
    with pytest.warns(LayerkitWarning, match="vocabulary of 'words'"):
        load_model(files.legacy(config, {}, "3.6.0"))


def test_state_is_not_given_to_an_optimizer_that_the_file_does_not_name():
    config = {**CONFIG, "compile_config": {"loss": "mse"}}
    groups = {**GROUPS, "optimizer": [1, 0.1, *FIRST, *SECOND]}
    with pytest.warns(LayerkitWarning, match="does not name"):
        assert load_model(zipped(members(config, groups))).optimizer is None


def test_shards(tmp_path):
    index = {f"/{path}/vars": [f"{n}.weights.h5"] for n, path in enumerate(GROUPS)}
    for n, path in enumerate(GROUPS):
        (tmp_path / f"{n}.weights.h5").write_bytes(grouped({path: GROUPS[path]}).getvalue())
    (path := tmp_path / "a.weights.json").write_text(json.dumps({"weight_map": index}))
    (model := two_dense()).load_weights(path)
    check(model)
    path.write_text(json.dumps({"weight_map": {"/vars": "../0.weights.h5"}}))
    with pytest.raises(CheckpointError, match="not a file beside it"):
        model.load_weights(path)


def test_weights_that_do_not_fit_change_nothing_unless_skipped():
    model = two_dense(units=3)
    before = model.get_weights()
    with pytest.raises(CheckpointError, match=r"\(4, 3\), but layers/dense_1/vars/0 has \(4, 2\)"):
        model.load_weights(grouped(GROUPS))
    with pytest.raises(
        CheckpointError, match="has 2 weights, but the file has 0 at layers/dense_1"
    ):
        model.load_weights(grouped({"layers/dense": FIRST}))
    np.testing.assert_equal(model.get_weights(), before)
    with pytest.warns(LayerkitWarning, match="skipped"):
        model.load_weights(grouped(GROUPS), skip_mismatch=True)
    np.testing.assert_equal(model.get_weights(), FIRST + before[2:])


class Twelve(layers.Layer):
    def __init__(self):
        super().__init__()
        self.parts = [self.add_weight(()) for _ in range(12)]


class Net(lk.Model):
    def __init__(self):
        super().__init__()
        self.top, self.base, self.blocks = Twelve(), Twelve(), {"a": [Twelve()]}


NET_GROUPS = ["layers/twelve", "base", "blocks/container/twelve"]


def test_a_subclass_goes_by_its_attributes_and_arrays_by_number():
    values = np.arange(36, dtype="float32")
    (model := Net()).load_weights(grouped(dict(zip(NET_GROUPS, values.reshape(3, 12)))))
    np.testing.assert_array_equal(model.get_weights(), values)
    model.built = True
    model.save_weights(written := io.BytesIO())
    with h5py.File(written) as file:
        assert [file[f"{path}/vars/{n}"][()] for path in NET_GROUPS for n in range(12)] == [*values]


def test_attention_under_its_earlier_names():
    x = lk.Input((2, 3))
    model = lk.Model(x, layers.MultiHeadAttention(1, 2, use_bias=False)(x, x))
    kernels = [normal(3, 1, 2) * n for n in (1, 2, 3)] + [normal(1, 2, 3)]
    names = [f"layers/multi_head_attention/_{x}_dense" for x in ("query", "key", "value", "output")]
    model.load_weights(grouped({name: [kernel] for name, kernel in zip(names, kernels)}))
    np.testing.assert_equal(model.get_weights(), kernels)


def test_bfloat16_becomes_float32():
    entry = layer_3("Dense", "a", units=1, use_bias=False, dtype="bfloat16")
    weights = grouped({"layers/dense": [np.array([[0x3FC0], [0xC000]], "<u2").view("V2")]})
    with h5py.File(weights, "r+") as file:
        file["layers/dense/vars/0"].attrs["dtype"] = "bfloat16"
    model = load_model(zipped(members(sequential(start_3(2), entry), weights)))
    assert model.layers[0].dtype_policy.name == "bfloat16"
    assert model.get_weights()[0].tolist() == [[1.5], [-2]]


@pytest.mark.parametrize("version, has_mask", [("3.15.0", True), ("3.16.0", False)])
def test_a_recurrent_layer_passes_on_the_mask_if_its_release_did(version, has_mask):
    rnn = layer_3("SimpleRNN", "rnn", units=1, return_sequences=True, use_bias=False)
    pooling = layer_3("GlobalAveragePooling1D", "mean")
    config = sequential(start_3(3, 1), layer_3("Masking", "mask"), rnn, pooling)
    groups = {"layers/simple_rnn/cell": [np.ones((1, 1)), np.zeros((1, 1))]}
    model = load_model(zipped(members(config, groups, version)))
    check(model, np.array([[[0], [0], [1.0]]]), [[np.tanh(1) / (1 if has_mask else 3)]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("version", "means"), [("2.15.0", [7, 10]), ("3.0.5", [11 / 3, 10 / 3]), ("3.4.0", [5.5, 7])]
)
def test_merging_layers_treat_masks_as_their_release_did(version, means):
    def entry(kind, name, *sources):
        if version < "3":
            return files.layer(kind, name, list(sources))
        tensors = list(map(files.tensor_3, sources))
        node = {"args": [tensors if len(sources) > 1 else tensors[0]], "kwargs": {}}
        return {**layer_3(kind, name), "name": name, "inbound_nodes": [node]}

    calls = [entry("Masking", "p", "a"), entry("Masking", "q", "b")]
    for kind in ("Add", "Multiply"):
        calls += [entry(kind, kind, "p", "q"), entry("GlobalAveragePooling1D", f"of{kind}", kind)]
    starts = [files.start(name, 3, 1) for name in "ab"]
    config = files.graph(starts + calls, ["a", "b"], ["ofAdd", "ofMultiply"])
    model = load_model(zipped(members(config, {}, version)))
    model.save(again := io.BytesIO())
    x = [np.array([[[2], [4], [0]]], "float32"), np.array([[[5], [0], [0]]], "float32")]
    for each in (model, load_model(again), lk.models.clone_model(model)):
        np.testing.assert_allclose(np.ravel(each(x)), means, rtol=1e-6)


@pytest.mark.parametrize("text", ["[UNK]\né\nb".encode(), "[UNK]\r\né\r\nb\r\n".encode("cp1252")])
def test_a_vocabulary_and_its_weights_come_along(text):
    entry = layer_3("TextVectorization", "t", output_mode="tf_idf", vocabulary_size=3)
    groups = {"layers/text_vectorization": {"idf_weights": np.array([1, 2, 3], "float32")}}
    parts = members(sequential(start_3(1, dtype="string"), entry), groups)
    model = load_model(zipped({**parts, "assets/layers/text_vectorization/vocabulary.txt": text}))
    check(model, np.array([["b é b x"]]), [[1, 2, 6]])


def test_bins_come_from_the_summary_that_keras_2_kept():
    config = sequential(files.start("x", 1), files.layer("Discretization", "d", num_bins=2))
    groups = {"layers/discretization": [np.array([[1, 2, 5, 9], [1, 1, 1, 1]], "float32")]}
    assert load_model(zipped(members(config, groups, "2.15.0"))).layers[0].bin_boundaries == [2]


def test_what_is_written_needs_no_manifest(tmp_path):
    model = two_dense()
    model.compile("adam", "mse")
    model.train_on_batch(X, WANTED)
    model.save(tmp_path / "a.keras")
    with zipfile.ZipFile(tmp_path / "a.keras") as archive:
        config = json.loads(archive.read("config.json"))
        with h5py.File(archive.open("model.weights.h5")) as file:
            groups = {
                path: {name: array[()] for name, array in file[f"{path}/vars"].items()}
                for path in (*GROUPS, "optimizer")
            }
    assert config["build_config"] == {"input_shape": [None, 3]}
    loaded = load_model(zipped(members(config, groups)))
    for each in (model, loaded):
        each.train_on_batch(X, WANTED)
    np.testing.assert_equal(loaded.get_weights(), model.get_weights())


def test_inspect_and_convert(tmp_path, capsys):
    entries = files.layer("Dense", "b", units=4), files.layer("Dense", "a", units=2)
    old = files.legacy(sequential(files.start("x", 3), *entries), {"b": FIRST, "a": SECOND})
    for name, file in {"2.2.4": old, "3.3.3": zipped(members(CONFIG, GROUPS))}.items():
        (path := tmp_path / name).write_bytes(file.getvalue())
        assert main(["inspect", str(path)]) == 0
        shown = capsys.readouterr().out
        assert all(text in shown for text in (f"Keras {name}", "b (Dense)", "(3, 4)", "104 bytes"))
        for target in ("out.h5", "out.keras"):
            assert main(["convert", str(path), str(tmp_path / target)]) == 0
            check(load_model(tmp_path / target))
