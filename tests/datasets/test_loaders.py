"""Each loader, on a tiny file in the layout of the real one."""

import gzip
import hashlib
import io
import pickle
import re
import tarfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from layerkit import datasets
from layerkit.errors import ArgumentError, DataFileError


@pytest.fixture
def publish(server, monkeypatch):
    def publish(module, name, data, checksum="_CHECKSUM"):
        server.files[name] = data
        monkeypatch.setattr(module, checksum, hashlib.sha256(data).hexdigest())

    return publish


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def test_digits_ship_with_the_package(server):
    (x, y), (x_test, y_test) = datasets.digits.load_data()
    assert (x.shape, x_test.shape, x.dtype, x.max()) == ((1437, 8, 8), (360, 8, 8), "uint8", 16)
    assert set(y) == set(y_test) == set(range(10))
    assert server.asked == []


def test_mnist(publish, cache):
    with pytest.raises(DataFileError, match=re.escape(f"save it as {cache / 'mnist.npz'}")):
        datasets.mnist.load_data()
    publish(datasets.mnist, "mnist.npz", npz(x_train=[1], y_train=[2], x_test=[3], y_test=[4]))
    assert_array_equal(datasets.mnist.load_data(), [[[1], [2]], [[3], [4]]])


def test_a_file_of_pickles_is_not_read_unless_its_checksum_matches(server):
    server.files["imdb.npz"] = npz(x_train=np.array([None]))
    with pytest.raises(DataFileError, match="checksum"):
        datasets.imdb.load_data()


def idx_files(value):
    def idx(*shape):
        header = bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes()
        return gzip.compress(header + np.full(shape, value, "uint8").tobytes())

    return dict(zip(datasets.fashion_mnist._FILES, [idx(3, 2, 2), idx(3), idx(1, 2, 2), idx(1)]))


def test_fashion_mnist_prefers_the_cache_then_debian_then_a_download(
    server, cache, tmp_path, monkeypatch
):
    def first_pixel():
        (x, y), (x_test, y_test) = datasets.fashion_mnist.load_data()
        assert [a.shape for a in (x, y, x_test, y_test)] == [(3, 2, 2), (3,), (1, 2, 2), (1,)]
        return x[0, 0, 0]

    with pytest.raises(DataFileError, match=r"fashion-mnist.train-images.*apt install"):
        first_pixel()
    debian = tmp_path / "debian"
    debian.mkdir()
    for name, data in idx_files(1).items():
        (debian / name).write_bytes(data)
    assert first_pixel() == 1

    debian.rename(tmp_path / "away")
    server.files = idx_files(2)
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in server.files.items()}
    monkeypatch.setattr(datasets.fashion_mnist, "_FILES", checksums)
    assert first_pixel() == 2
    (tmp_path / "away").rename(debian)
    assert first_pixel() == 2

    damaged = next((cache / "fashion-mnist").glob("*.gz"))
    damaged.write_bytes(damaged.read_bytes()[:-9])
    with pytest.raises(DataFileError, match=re.escape(f"{damaged} is damaged")):
        first_pixel()


def cifar(names, **labels):
    planes = np.arange(3, dtype="uint8").repeat(32 * 32)[None]
    data = pickle.dumps({b"data": planes, **{key.encode(): [x] for key, x in labels.items()}})
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name in names:
            member = tarfile.TarInfo(f"batches/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def test_cifar_has_its_channels_last(publish):
    names = ["test_batch", *(f"data_batch_{number}" for number in range(1, 6))]
    publish(datasets.cifar10, "cifar-10-python.tar.gz", cifar(names, labels=7))
    (x, y), (x_test, _) = datasets.cifar10.load_data()
    assert_array_equal(x, np.broadcast_to([0, 1, 2], (5, 32, 32, 3)))
    assert (y.tolist(), len(x_test)) == ([[7]] * 5, 1)

    data = cifar(["train", "test"], fine_labels=99, coarse_labels=19)
    publish(datasets.cifar100, "cifar-100-python.tar.gz", data)
    assert [datasets.cifar100.load_data(mode)[1][1].item() for mode in ("fine", "coarse")] == [
        99,
        19,
    ]


@pytest.mark.parametrize("name", ["boston_housing", "california_housing"])
def test_housing_rows_are_shuffled_with_their_prices(publish, name):
    module, rows = getattr(datasets, name), np.arange(10)
    publish(module, f"{name}.npz", npz(x=rows[:, None], y=-rows))
    (x, y), (x_test, y_test) = module.load_data(test_split=0.3, seed=5)
    np.random.RandomState(5).shuffle(rows)
    assert_array_equal([x[:, 0], -y], [rows[:7]] * 2)
    assert_array_equal([x_test[:, 0], -y_test], [rows[7:]] * 2)
    with pytest.raises(ArgumentError, match="test_split"):
        module.load_data(test_split=20)


TEXTS = np.array([[1, 2], [3, 1, 9, 2]], object)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"num_words": 100}, {0: [1, 4, 5], 1: [1, 6, 4, 12, 5]}),
        ({"num_words": 6, "skip_top": 2}, {0: [2, 4, 5], 1: [2, 2, 4, 2, 5]}),
        ({"num_words": 6, "oov_char": None}, {0: [1, 4, 5], 1: [1, 4, 5]}),
        ({"num_words": 9, "maxlen": 4, "start_char": None, "index_from": 0}, {0: [1, 2]}),
    ],
)
def test_texts_are_numbered(publish, options, expected):
    publish(
        datasets.imdb, "imdb.npz", npz(x_train=TEXTS, y_train=[0, 1], x_test=TEXTS, y_test=[0, 1])
    )
    publish(datasets.reuters, "reuters.npz", npz(x=TEXTS, y=[0, 1]))
    parts = (
        *datasets.imdb.load_data(**options),
        datasets.reuters.load_data(test_split=0, **options)[0],
    )
    for x, y in parts:
        assert dict(zip(y, x)) == expected


@pytest.mark.parametrize("name", ["imdb", "reuters"])
def test_word_indices(publish, name):
    module = getattr(datasets, name)
    publish(module, f"{name}_word_index.json", b'{"the": 1}', "_INDEX_CHECKSUM")
    assert module.get_word_index() == {"the": 1}


def test_reuters_has_a_name_for_each_topic():
    assert len(set(datasets.reuters.get_label_names())) == 46
