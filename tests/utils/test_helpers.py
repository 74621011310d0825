import io
import random
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import layerkit as lk
from layerkit import utils
from layerkit.errors import ArgumentError, MissingDependencyError

ROWS = [[1, 2, 3], [4], []]
STEPS = np.arange(10)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("to_categorical", ([1, 0],), [[0, 1], [1, 0]]),
        ("to_categorical", ([[1.0], [0.0]], 3), [[0, 1, 0], [1, 0, 0]]),
        ("to_categorical", (lk.tensor([1]), 3), [[0, 1, 0]]),
        ("normalize", (np.array([[3.0, 4], [0, 0]]),), [[0.6, 0.8], [0, 0]]),
        ("normalize", (lk.tensor([[1.0, 3]]), -1, 1), [[0.25, 0.75]]),
        ("pad_sequences", (ROWS,), [[1, 2, 3], [0, 0, 4], [0, 0, 0]]),
        ("pad_sequences", (ROWS, 2), [[2, 3], [0, 4], [0, 0]]),
        ("pad_sequences", (ROWS, 2, "int32", "post", "post", 9), [[1, 2], [4, 9], [9, 9]]),
    ],
)
def test_arrays(name, arguments, expected):
    assert_allclose(getattr(utils, name)(*arguments), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: utils.to_categorical([0, 3], 3), "label 3 is outside"),
        (lambda: utils.to_categorical([0.5]), "whole"),
        (lambda: utils.to_categorical(["cat"]), "StringLookup"),
        (lambda: utils.pad_sequences([1, 2]), "list of sequences"),
        (lambda: utils.timeseries_dataset_from_array(STEPS, None, 11), "only 10"),
        (lambda: utils.split_dataset(STEPS), "left_size, right_size or both"),
        (lambda: utils.split_dataset(STEPS, 8, 3), "10 examples into 8 and 3"),
        (lambda: utils.split_dataset(lk.data.Dataset.range(2).repeat(), 1), "no end"),
        (lambda: utils.array_to_img(np.zeros((2, 2))), "channels"),
        (lambda: lk.backend.set_image_data_format("channels_first"), "each layer"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ArgumentError, match=cause):
        call()


@pytest.mark.parametrize(
    ("options", "windows"),
    [
        ({"sequence_length": 9}, [list(range(9)), list(range(1, 10))]),
        ({"sequence_length": 3, "sequence_stride": 4, "sampling_rate": 2}, [[0, 2, 4], [4, 6, 8]]),
        ({"sequence_length": 2, "start_index": 3, "end_index": 6}, [[3, 4], [4, 5]]),
    ],
)
def test_each_window_has_the_target_at_its_start(options, windows):
    ((x, y),) = utils.timeseries_dataset_from_array(STEPS, -STEPS, **options)
    assert (x.tolist(), y.tolist()) == (windows, [-window[0] for window in windows])


def test_windows_of_a_table_are_shuffled_and_end_with_the_targets():
    table = pd.DataFrame({"a": STEPS, "b": STEPS / 2})
    dataset = utils.timeseries_dataset_from_array(table, table.a[3:], 3, shuffle=True, seed=0)
    ((x, y),) = dataset.as_numpy_iterator()
    assert x.shape == (7, 3, 2) and y.tolist() != sorted(y) == list(range(3, 10))
    assert_array_equal(x[:, -1, 0] + 1, y)


@pytest.mark.parametrize(
    "make",
    [
        lambda: STEPS,
        lambda: lk.data.Dataset.range(10).batch(4),
        lambda: lk.data.Dataset.range(10).shuffle(10),
        lambda: lk.data.Dataset.from_generator(lambda: range(10)).shuffle(10).batch(3).prefetch(1),
    ],
)
@pytest.mark.parametrize("shuffle", [False, True])
def test_the_parts_of_a_split_never_mix(make, shuffle):
    parts = utils.split_dataset(make(), 0.7, shuffle=shuffle)
    passes = [[sorted(np.hstack(list(p.as_numpy_iterator()))) for p in parts] for _ in range(2)]
    left, right = passes[0]
    assert passes[0] == passes[1] and len(left) == 7 and sorted(left + right) == list(range(10))


@pytest.mark.parametrize(("channels", "mode"), [(1, "grayscale"), (3, "rgb"), (4, "rgba")])
def test_images_come_back_as_they_were_saved(tmp_path, channels, mode):
    x = np.random.default_rng(0).integers(0, 256, (4, 6, channels))
    utils.save_img(path := tmp_path / "a.png", x, scale=False)
    assert_array_equal(utils.img_to_array(utils.load_img(io.BytesIO(path.read_bytes()), mode)), x)
    middle = utils.load_img(path, mode, (4, 4), keep_aspect_ratio=True)
    assert_array_equal(utils.img_to_array(middle, "channels_first"), x[:, 1:5].transpose(2, 0, 1))
    utils.save_img(tmp_path / "a.JPG", lk.tensor(x))
    assert utils.load_img(tmp_path / "a.JPG", target_size=(2, 3)).size == (3, 2)


def test_array_to_img_stretches_the_values():
    assert_array_equal(utils.array_to_img([[[-1.0], [0.0], [1.0]]]), [[0, 127, 255]])


@pytest.mark.parametrize("top", [200, 60000])
def test_unscaled_grey_values_do_not_wrap_round(tmp_path, top):
    utils.save_img(tmp_path / "a.png", [[[-3], [top]]], scale=False)
    assert_array_equal(utils.load_img(tmp_path / "a.png", "grayscale"), [[0, top]])


def test_progbar_writes_one_line_to_a_log(capsys):
    bar = utils.Progbar(4, stateful_metrics=["rate"])
    bar.add(3, [("loss", lk.tensor(1.0)), ("rate", 0.5)])
    bar.update(4, [("loss", 5.0), ("rate", 0.25)])
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("4/4 [====") and line.endswith("loss: 2.0000 - rate: 0.2500")


def test_one_seed_serves_every_generator():
    def draws():
        utils.set_random_seed(3)
        return random.random(), np.random.rand(), float(lk.random.normal(()))

    assert draws() == draws()


def test_source_inputs():
    a, b, _ = (lk.Input((2,), name=name) for name in "abc")
    y = lk.layers.Dense(1)(a + b) + a
    assert [x.name for x in utils.get_source_inputs(y)] == ["a", "b"]
    assert utils.is_keras_tensor(y) and not utils.is_keras_tensor(lk.tensor(1))


def test_second_names():
    lk.layers.Dense(1)
    lk.backend.clear_session(free_memory=False)
    assert lk.layers.Dense(1).name == "dense"
    assert lk.backend.is_float_dtype("float64") and lk.backend.is_int_dtype("uint8")
    assert lk.preprocessing.image.load_img is utils.load_img
    assert lk.preprocessing.sequence.pad_sequences is utils.pad_sequences
    assert all(callable(getattr(utils, name)) for name in utils.__all__)
    with pytest.raises(AttributeError, match=r"docs/keras\.md"):
        lk.preprocessing.image.ImageDataGenerator  # noqa: B018


def plot_history():
    history = lk.callbacks.History()
    history.on_epoch_end(0, {"loss": 1.0})
    history.plot()


@pytest.mark.parametrize(
    ("module", "package", "call"),
    [
        ("PIL", "pillow", lambda: utils.load_img("a.png")),
        ("PIL", "pillow", lambda: utils.image_dataset_from_directory(".")),
        ("matplotlib", "matplotlib", plot_history),
        ("matplotlib", "matplotlib", lambda: utils.plot_model(lk.Model(x := lk.Input((1,)), -x))),
        ("tensorboardX", "tensorboardX", lambda: lk.summary.create_file_writer("logs")),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch, module, package, call):
    for name in [module, *(name for name in sys.modules if name.startswith(f"{module}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(MissingDependencyError, match=f"`pip install {package}`"):
        call()
