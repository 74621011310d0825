"""Strings, ragged tensors, tables, files and the datasets that read them."""

import gzip
import io
import json
import struct

import numpy as np
import pytest
from PIL import Image

import layerkit as lk
import layerkit.tf as tf

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 4, 3), "uint8")


def test_a_sentence_goes_to_ids_and_back():
    words = tf.strings.split(tf.strings.lower(["The cat, the hat", "A DOG"]))
    words = tf.strings.regex_replace(words, "[[:punct:]]", "")
    known = tf.lookup.KeyValueTensorInitializer(["the", "cat", "a"], [1, 2, 3])
    ids = tf.lookup.StaticHashTable(known, 0).lookup(words)
    assert ids.to_tensor(-1).tolist() == [[1, 2, 1, 0], [3, 0, -1, -1]]
    joined = tf.strings.reduce_join(tf.gather(["?", "the", "cat", "a"], ids), -1, separator=" ")
    assert joined.tolist() == [b"the cat the ?", b"a ?"]


def test_lengths_count_bytes_or_characters():
    assert int(tf.strings.length("naïve")) == 6
    assert int(tf.strings.length("naïve", "UTF8_CHAR")) == 5
    assert tf.strings.unicode_decode("é!", "UTF-8").tolist() == [233, 33]


def test_distinct_strings_keep_their_order():
    found = tf.unique_with_counts(tf.constant(["b", "a", "b"]))
    assert [each.tolist() for each in found] == [[b"b", b"a"], [0, 1, 0], [2, 1]]


def test_a_ragged_mean_and_its_gradient_count_only_the_values():
    values = tf.Variable([1.0, 3.0, 10.0])
    with tf.GradientTape() as tape:
        means = tf.reduce_mean(tf.RaggedTensor.from_row_lengths(values, [2, 1]), axis=1)
    assert means.tolist() == [2, 10] and tape.gradient(means, values).tolist() == [0.5, 0.5, 1]


def test_an_image_file_comes_back_whole(tmp_path):
    tf.io.write_file(path := str(tmp_path / "new" / "a.png"), tf.io.encode_png(PIXELS))
    np.testing.assert_array_equal(Image.open(path), PIXELS)
    np.testing.assert_array_equal(tf.io.decode_image(tf.io.read_file(path)), PIXELS)


def test_half_an_image_is_refused():
    Image.fromarray(PIXELS).save(buffer := io.BytesIO(), "png")
    with pytest.raises(lk.errors.LayerkitError):
        tf.io.decode_png(buffer.getvalue()[:60])


def test_a_missing_file_is_tensorflows_error(tmp_path):
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        tf.io.read_file(str(tmp_path / "absent"))


def test_sound_comes_back_to_16_bits():
    wave = np.sin(np.arange(50, dtype="float32"))[:, None] * 0.9
    audio, rate = tf.audio.decode_wav(tf.audio.encode_wav(wave, 8000))
    np.testing.assert_allclose(audio, wave, atol=2**-15)
    assert int(rate) == 8000


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, start, end):
    lines = ["city,price,label", '"Zürich, CH",2.5,0', "Oslo,,1", ""]
    (path := tmp_path / "a.csv").write_bytes((start + end.join(lines)).encode())
    options = {"label_name": "label", "num_epochs": 1, "shuffle": False}
    ((features, labels),) = tf.data.experimental.make_csv_dataset(str(path), 2, **options)
    assert features["city"].tolist() == ["Zürich, CH".encode(), b"Oslo"]
    assert (features["price"].tolist(), labels.tolist()) == ([2.5, 0], [0, 1])


def test_a_bad_row_is_named_by_its_line(tmp_path):
    (path := tmp_path / "a.csv").write_text("1,2\n3,four\n")
    with pytest.raises(lk.errors.LayerkitError, match=r"line 2.*four"):
        list(tf.data.experimental.CsvDataset(str(path), [0, 0]))


def test_lines_of_several_files_are_interleaved(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(gzip.compress(f"{name}1\n{name}2\n".encode()))
    files = tf.data.Dataset.list_files(str(tmp_path / "*"), shuffle=False)
    lines = files.interleave(lambda path: tf.data.TextLineDataset(path, "GZIP"), cycle_length=2)
    assert list(lines.as_numpy_iterator()) == [b"a1", b"b1", b"a2", b"b2"]


def test_windows_become_inputs_and_targets():
    windows = tf.data.Dataset.range(5).window(3, shift=1, drop_remainder=True)
    pairs = windows.flat_map(lambda each: each.batch(3)).map(lambda x: (x[:-1], x[-1]))
    assert [(x.tolist(), int(y)) for x, y in pairs] == [([0, 1], 2), ([1, 2], 3), ([2, 3], 4)]


def test_a_cache_file_serves_its_own_pipeline_and_is_never_stale(tmp_path):
    calls = []

    def scaled(factor):
        source = tf.data.Dataset.range(3).map(lambda x: calls.append(x) or factor * x)
        return source.cache(str(tmp_path / "cache"))

    assert list(scaled(2).repeat(2).as_numpy_iterator()) == [0, 2, 4] * 2 and len(calls) == 3
    assert list(scaled(3).as_numpy_iterator()) == [0, 3, 6]


def test_a_dataset_of_format_1_opens_and_saves_again(tmp_path):
    about = {"format": "layerkit dataset 1", "file": "elements-0", "count": 1}
    (tmp_path / "dataset.json").write_text(json.dumps(about | {"string_tensors": True}))
    ragged = {"ragged": {"tuple": [{"numbers": [[1], "float32"]}, {"numbers": [[3], "int64"]}]}}
    outline = {"tuple": [{"dict": [["words", {"strings": [[2], [1, 2]]}]]}, ragged, None]}
    contents = json.dumps(outline).encode() + b"\nabc" + struct.pack("<f3q", 1.5, 0, 0, 1)
    (tmp_path / "elements-0").write_bytes(gzip.compress(contents))
    tf.data.Dataset.load(str(tmp_path)).save(str(tmp_path / "again"))
    for folder in (tmp_path, tmp_path / "again"):
        ((named, rows, nothing),) = tf.data.Dataset.load(str(folder))
        assert named["words"].tolist() == [b"a", b"bc"]
        assert rows.to_list() == [[], [1.5]] and nothing is None
