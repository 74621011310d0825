"""`tf.io`, `tf.audio` and `tf.data`, beside TensorFlow's."""

# ruff: noqa: E501

import gzip
import io
import os
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests_keras.tf.expressions import compare, table

CSV = b'id,name,size,label\n1,"a,""b""",2.5,0\n,c,,1\n3000000000,"d\ne",1e3,0\n'
PIXELS = np.random.default_rng(0).integers(0, 256, (9, 7, 4), "uint8")


def encoded(mode, format, **options):
    image = Image.fromarray(PIXELS[..., 0].astype("uint16") * 250 if mode == "I;16" else PIXELS)
    image = image if mode in ("I;16", "RGBA") else image.convert("RGB").convert(mode)
    if options.get("save_all"):
        options["append_images"] = [image.rotate(180)]
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


@pytest.fixture
def names(tmp_path):
    def make(tf):
        folder = tempfile.mkdtemp(dir=tmp_path)

        def file(name, contents=None):
            if contents is not None:
                Path(folder, name).write_bytes(contents)
            return os.path.join(folder, name)

        def checked(x):
            return tf.strings.to_number(x, tf.int32)

        data = tf.data.Dataset
        return {
            "o": tf.io,
            "f": tf.io.gfile,
            "D": data,
            "e": tf.data.experimental,
            "N": data.range,
            "L": data.from_tensor_slices,
            "file": file,
            "encoded": encoded,
            "checked": checked,
            "CSV": CSV,
            "PIXELS": PIXELS,
            "gzip": gzip,
            "zlib": zlib,
            "os": os,
            "rows": data.from_tensor_slices([3, 1, 4, 2, 6, 5, 1]).map(lambda n: tf.range(n)),
        }

    return make


@table(r"""
[o.decode_png(encoded(m, "PNG"), n) for m in ("1", "L", "LA", "P", "RGB", "RGBA") for n in (0, 3)]
[o.decode_png(encoded(m, "PNG"), n) for m in ("L", "LA", "RGB", "RGBA", "P") for n in (1, 4)]
o.decode_png(encoded("I;16", "PNG")), o.decode_image(encoded("I;16", "PNG"), dtype=tf.float32)
o.decode_png(encoded("P", "PNG", transparency=0)), o.decode_bmp(encoded("RGB", "BMP"))
[o.decode_jpeg(encoded(m, "JPEG"), n, dct_method="INTEGER_ACCURATE") for m in ("L", "RGB") for n in (0, 1, 3)]
[o.decode_jpeg(encoded("RGB", "JPEG"), ratio=n).shape for n in (2, 4, 8)], o.decode_jpeg(encoded("CMYK", "JPEG")).shape
o.decode_and_crop_jpeg(encoded("L", "JPEG"), [1, 2, 3, 4], dct_method="INTEGER_ACCURATE")
o.decode_gif(g := encoded("P", "GIF", save_all=True)), o.decode_image(g), o.decode_image(g, expand_animations=False)
o.decode_webp(w := encoded("RGB", "WEBP", lossless=True)), o.decode_image(w)
o.is_jpeg(j := encoded("RGB", "JPEG")), o.is_jpeg(b"no"), o.extract_jpeg_shape(j)
! o.decode_image(b"")
! o.decode_png(encoded("RGB", "PNG")[:60])
! o.decode_jpeg(encoded("RGB", "JPEG")[:-30])
[o.decode_png(o.encode_png(PIXELS[..., :n])) for n in (1, 3, 4)], o.encode_png(PIXELS[None]).shape
o.decode_jpeg(o.encode_jpeg(PIXELS[..., :3] * 0 + 128, quality=90, progressive=True))
tf.audio.encode_wav(PIXELS[0, :, :2].astype("float32") / 100 - 1.2, 8000)
[tf.audio.decode_wav(tf.audio.encode_wav(np.eye(3, 2, dtype="float32") / 3, 44100), *n) for n in ((), (1, 2), (3, 5))]
! tf.audio.decode_wav(b"RIFF")
o.decode_raw(["abcd", "efgh"], tf.uint8), o.decode_raw("abcd", tf.int16, False), o.decode_raw("", tf.float32)
o.decode_raw(["a", "abcdef"], tf.int32, fixed_length=4)
! o.decode_raw(["a", "ab"], tf.uint8)
o.encode_base64([b"\xfb\xff", b"a"]), o.encode_base64("a", True), o.decode_base64(["-_8", "YQ=="])
o.decode_compressed(gzip.compress(b"ab"), "GZIP"), o.decode_compressed([zlib.compress(b"ab")], "ZLIB")
o.decode_csv([['1,"a ""b"" c", 2.5'], ["NA,é,"]], [7, "", [0.5]], na_value="NA")
o.decode_csv('a|"b|3', ["", c([], tf.int64)], "|", False, select_cols=[1, 2])
! o.decode_csv("1,2", [0])
! o.decode_csv(",2", [[], 0])
! o.decode_csv("x", [0.0])
o.write_file(file("a/b"), "é") is None, o.read_file(file("a/b")), o.matching_files(file("a/*")).shape
! o.read_file(file("absent"))
(g := f.GFile(file("a", "é\r\nb\n\nc".encode()))).readline(), g.tell(), list(g), g.seek(0), g.read(2), g.size()
f.copy(file("a", b"x"), file("b")), f.rename(file("b"), file("c")), f.remove(file("a")), f.listdir(file(""))
f.makedirs(file("a/b")), f.mkdir(file("a")), f.isdir(file("a")), f.stat(file("a/x", b"12")).length, [x[1:] for x in f.walk(file("a"))]
f.makedirs(file("a/b")), f.exists(file("a/b")), list(map(os.path.basename, f.glob(file("a/*")))), f.rmtree(file("a")), f.exists(file("a")), f.join("a", "b"), "" in f.get_registered_schemes()
! f.copy(file("a", b"x"), file("b", b"y"))
! f.listdir(file("absent"))
! f.GFile(file("a", b"x")).write("y")
tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(file("v", b"a\r\nb\n"), tf.string, tf.lookup.TextFileIndex.WHOLE_LINE, tf.int64, tf.lookup.TextFileIndex.LINE_NUMBER), -1)[c(["b", "z"])]
tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(file("v", b"4 a\n5 b\n"), tf.int64, 0, tf.string, 1, 1, " "), "?")[c([4, 5], tf.int64)]
tf.lookup.StaticHashTable(e.DatasetInitializer(L((["a", "b"], [1, 2]))), 0)[c(["b", "z"])]
""")
def test_io(line, names):
    compare(line, names)


@table(r"""
(t := L({"a": ["x", "é"], "b": [[1], [2]]})), t.batch(2), list(t.as_numpy_iterator()), t.batch(2).unbatch()
L(["a b", "c"]).map(tf.strings.split).padded_batch(2), L(c(["a", "b"])).map(lambda x: (x + "!", "k")).cache().repeat(2).batch(3)
D.from_tensors(("a", 1)), D.zip(L(["a"]), N(3)), L(["a"]).enumerate(), L(["a", "b"]).reduce("", lambda p, q: p + q)
D.from_generator(lambda x: [x + b"!"], tf.string, args=["a"]), e.from_list([("a", 1), ("b", 2)])
D.from_generator(lambda: [R([[1], []])], output_signature=tf.RaggedTensorSpec([2, None], tf.int32))
L(R([[1, 2], [], [3]])).batch(2), L(R([[1, 2], [], [3]])).batch(2).unbatch(), D.from_tensors(R([[1], []])).repeat(2).batch(2).map(lambda r: r.to_tensor())
L(tf.sparse.from_dense([[0, 1], [2, 0], [0, 0]])).map(lambda x: x).batch(2), rows.sparse_batch(3, [6])
[N(7).window(*a) for a in ((3,), (3, 1, 1, True), (2, 3), (3, 2, 2), (3, 2, 2, True))]
[N(7).window(*a).cardinality() for a in ((3,), (3, 1, 1, True), (2, 3), (3, 2, 2), (3, 2, 2, True))]
L(([1, 2, 3], ["a", "b", "c"])).window(2).flat_map(lambda p, q: D.zip(p.batch(2), q.batch(2)))
[L([3, 0, 5, 1, 2, 4]).interleave(lambda n: D.from_tensors(n).repeat(tf.cast(n, tf.int64)), *a) for a in ((1,), (2, 2), (3, 1), (9, 3))]
L([N(2), N(5, 8)]).interleave(lambda d: d, 2, num_parallel_calls=tf.data.AUTOTUNE)
N(5).scan(c(0, tf.int64), lambda s, x: (s + x, (s, x))), L([1, 2, 1, 3]).unique(), L(["a", "a"]).unique()
N(10).group_by_window(lambda x: x % 3, lambda k, d: d.batch(9), 2)
N(10).group_by_window(lambda x: x % 2, lambda k, d: d.batch(9), window_size_func=lambda k: k + 2)
rows.bucket_by_sequence_length(lambda x: tf.shape(x)[0], [3, 5], [2, 2, 3])
rows.bucket_by_sequence_length(tf.size, [3, 8], [2, 2, 2], padding_values=-1, pad_to_bucket_boundary=True, drop_remainder=True)
rows.ragged_batch(3), rows.map(lambda x: (x[:, None], tf.size(x))).ragged_batch(6), N(3).ragged_batch(2)
N(9).batch(4).rebatch([1, 3]), L(["a", "b", "c"]).batch(1).rebatch(2), N(9).batch(2).rebatch(4, True)
D.counter(3, -2).take(3), D.counter().cardinality(), D.random(1).element_spec, N(1).get_single_element()
! N(0).get_single_element()
[D.choose_from_datasets([N(2), N(5, 9)], N(2).repeat(4), stop) for stop in (True, False)]
D.sample_from_datasets([N(2), N(5, 9)], [0.0, 1.0]), N(6).rejection_resample(lambda x: tf.cast(x % 2, tf.int32), [0.5, 0.5], [0.5, 0.5])
(t := L(["1", "x", "3", "4"]).map(checked)).ignore_errors(), D.zip(t, N(4)).ignore_errors(), t.repeat(2).apply(e.ignore_errors())
N(2).flat_map(lambda _: L(["1", "x", "3"]).map(checked)).ignore_errors()
[x.element_spec for x in (rows, rows.padded_batch(2), rows.padded_batch(2, [9], drop_remainder=True), rows.ragged_batch(2))]
[x.element_spec for x in (N(4).batch(2).map(lambda x: (x, {"s": "a"})), N(4).batch(2, True).unbatch(), L(["a"]).batch(1).rebatch(2, True))]
L(["a.png"]).map(lambda p: tf.image.resize(o.decode_png(o.read_file(p), 3), [4, 5])).batch(2).element_spec
N(4).window(2).element_spec.element_spec, N(3).concatenate(N(2)).enumerate().element_spec, N(4).repeat().batch(2).element_spec
(it := iter(N(1))).get_next_as_optional().get_value(), it.get_next_as_optional().has_value(), it.element_spec
(t := N(3).map(lambda x: (x, "a")).cache(file("cache"))), t, N(3).snapshot(file("snap"))
(t := D.zip(rows, L(list("abcdefg")))).save(file("d"), "GZIP"), D.load(file("d"), t.element_spec, "GZIP")
e.at(N(5), 3), N(4).filter(lambda x: x > 0).apply(e.assert_cardinality(3)).cardinality(), N(3).apply(e.map_and_batch(tf.square, 2))
! N(4).filter(lambda x: x > 0).apply(e.assert_cardinality(2))
L({"a": [1, 2], "s": ["p", "q"]}).apply(e.pad_to_cardinality(3))
N(5).apply(e.group_by_reducer(lambda x: x % 2, e.Reducer(lambda k: k * 0, lambda s, x: s + x, lambda s: s)))
tf.data.TextLineDataset([file("a", b"1\r\n\n2\n3"), file("b", b""), file("c", b"4\n5\n")], num_parallel_reads=2)
tf.data.TextLineDataset(L([file("a", gzip.compress(b"1\n2"))]), "GZIP"), tf.data.TextLineDataset(file("z", zlib.compress(b"1\n2")), "ZLIB")
D.list_files(file("a", b"1\n2") + "*").interleave(tf.data.TextLineDataset)
tf.data.FixedLengthRecordDataset(file("a", b"hhabcdef!"), 3, 2, 1)
! tf.data.FixedLengthRecordDataset(file("a", b"abcd"), 3)
e.CsvDataset(file("a", CSV), ["?", tf.int32], header=True, select_cols=[1, 3]), e.CsvDataset(file("a"), ["", ""], exclude_cols=[0, 2])
! e.CsvDataset(file("a", CSV), [0, "", 0.0, 0], header=True)
e.CsvDataset(file("a", CSV), [0, "", 0.0, 0]).ignore_errors()
(t := e.make_csv_dataset(file("a", CSV), 2, label_name="label", shuffle=False)).take(3), t.element_spec
e.make_csv_dataset(file("a", CSV), 2, None, [tf.string, 0.5], select_columns=[2, "name"], num_epochs=1, shuffle=False)
e.make_csv_dataset(file("a", b"1;x\n2;y\n"), 5, ["p", "q"], header=False, field_delim=";", num_epochs=2, shuffle=False)
! e.make_csv_dataset(file("a", CSV), 2, label_name="other")
e.Counter(2, 3).take(2), e.RandomDataset(1).element_spec, e.cardinality(N(3)), e.get_single_element(N(1)), e.get_structure(N(1))
e.choose_from_datasets([N(1), N(5, 9)], N(2).repeat(3)), e.sample_from_datasets([N(2), N(5, 9)], [0.0, 1.0]), e.save(N(3), file("d")), e.load(file("d"))
[rows.apply(t) for t in (e.bucket_by_sequence_length(tf.size, [3], [2, 2]), e.dense_to_ragged_batch(3), e.dense_to_sparse_batch(3, [6]), e.unbatch())]
[N(5).apply(t) for t in (e.enumerate_dataset(2), e.group_by_window(lambda x: x % 2, lambda k, d: d.batch(9), 2), e.take_while(lambda x: x < 2), e.unique(), e.snapshot(file("s")))]
[N(4).apply(t) for t in (e.scan(c(0, tf.int64), lambda s, x: (s + x, s)), e.shuffle_and_repeat(1, 2), e.parallel_interleave(N, 2), e.copy_to_device("/cpu:0"), e.prefetch_to_device("/cpu:0"))]
N(6).apply(e.rejection_resample(lambda x: tf.cast(x % 2, tf.int32), [0.5, 0.5], [0.5, 0.5]))
(z := e.get_next_as_optional(iter(N(1)))).get_value(), isinstance(z, e.Optional), e.Optional.from_value(c(2)).get_value(), e.Optional.empty(tf.TensorSpec([])).has_value()
k = tf.data.Options(); k.deterministic = False; k.experimental_distribute.auto_shard_policy = e.AutoShardPolicy.DATA; t = N(3).with_options(k); t, t.options().deterministic, int(t.options().experimental_distribute.auto_shard_policy)
k = tf.data.Options(); isinstance(k.threading, tf.data.ThreadingOptions), isinstance(k.autotune, e.AutotuneOptions), isinstance(k.experimental_distribute, e.DistributeOptions), isinstance(k.experimental_optimization, e.OptimizationOptions)
[{each.name: each.value for each in kind} for kind in (e.AutoShardPolicy, e.AutotuneAlgorithm, e.ExternalStatePolicy)]
""")
def test_data(line, names):
    compare(line, names)
