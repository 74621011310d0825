"""`keras.backend` and the old preprocessing modules, beside those of `tf.keras`."""

# ruff: noqa: E501

import json

import numpy as np
import pytest
from PIL import Image

from tests_keras.tf.expressions import compare, table

TEXTS = ["The cat sat; the DOG sat!", "A dog, a cat\tand the bird.", "", "Éclair? the end"]


def backend_names(tf):
    rng = np.random.default_rng(0)

    def normal(*shape):
        return tf.constant(rng.normal(size=shape).astype("float32"))

    x = normal(2, 3, 4)
    return {
        "K": tf.keras.backend,
        "N": normal,
        "x": x,
        "p": tf.nn.softmax(x),
        "labels": tf.constant(rng.integers(0, 3, (2, 3))),
        "images": normal(2, 5, 6, 3),
        "volumes": normal(1, 4, 3, 4, 2),
    }


@table("""
[f(x) for f in (K.abs, K.cos, K.sin, K.exp, K.round, K.sign, K.square, K.sqrt, K.tanh, K.sigmoid, K.hard_sigmoid, K.softmax, K.softplus, K.softsign, K.elu, K.relu, K.flatten, K.batch_flatten, K.transpose, K.zeros_like, K.ones_like, K.stop_gradient, K.l2_normalize)], K.log(p)
[f(x, *a) for f in (K.sum, K.prod, K.max, K.min, K.mean, K.var, K.std) for a in ((), (1,), ([0, 2], True))], K.any(x > 0, 1), K.all(x > 0), K.mean(x > 0)
[f(x, *a) for f in (K.argmax, K.argmin, K.cumsum, K.cumprod, K.expand_dims) for a in ((), (1,))], K.squeeze(x[:1], 0), K.softmax(x, 1), K.l2_normalize(x, 1)
[f(x, p) for f in (K.equal, K.not_equal, K.less, K.less_equal, K.greater, K.greater_equal, K.maximum, K.minimum)], K.pow(p, 1.5), K.elu(x, 0.5)
K.clip(x, -0.5, 0.5), K.clip(x, 0, None), K.clip(x, 1, -1), K.relu(x, 0.1, 1.0, 0.2), K.relu(x, 0.3), K.cast(x, "int32"), K.cast_to_floatx([1, 2]), K.cast_to_floatx(labels)
d K.dot(x, N(5, 4, 2))
K.dot(x[0], N(4, 2)), K.dot(x, N(4, 2)), K.batch_dot(x, N(2, 4, 5)), K.batch_dot(x, x, 2), K.batch_dot(x, x, (1, 1)), K.batch_dot(x[:, 0], x[:, 1]), K.batch_dot(x, x[:, 0])
! K.batch_dot(x, x)
K.constant([1, 2]), K.constant(3, "int32", (2,)), K.arange(3), K.arange(1, 7, 2, "float32"), K.arange(-1), K.one_hot(labels, 3), K.zeros((2,)), K.ones((1, 2), "int32"), K.eye(2)
K.shape(x), K.int_shape(x), K.ndim(x), K.dtype(x), int(K.count_params(x)), K.is_sparse(x), K.to_dense(tf.sparse.from_dense(x)), K.epsilon(), K.floatx(), K.image_data_format()
K.reshape(x, (-1, 2)), K.permute_dimensions(x, (1, 2, 0)), K.concatenate([x, p]), K.stack([x, p], 1), K.gather(x, [1, 1]), K.reverse(x, 1), K.reverse(x, [0, 2]), K.tile(x, [1, 2, 1]), K.repeat(x[0], 2), K.repeat_elements(x, 2, 1)
K.temporal_padding(x, (1, 2)), K.spatial_2d_padding(images), K.spatial_2d_padding(images, ((0, 1), (2, 0)), "channels_first"), K.spatial_3d_padding(volumes)
[K.resize_images(images, 2, 3, "channels_last", how) for how in ("nearest", "bilinear")], K.resize_volumes(volumes, 1, 2, 2, "channels_last")
K.switch(c(True), x, p), K.switch(c(False), lambda: x, lambda: p), K.switch(x > 0, x, p), K.map_fn(K.sum, x), K.foldl(K.maximum, x), K.foldr(lambda a, b: a * 2 - b, x)
v = K.variable([1, 2]); K.update_add(v, [1.0, 1]); K.update_sub(v, [0.5, 0]); a = K.get_value(v); K.update(v, v * 2); b = K.eval(v); K.set_value(v, [7, 8]); a, b, K.batch_get_value([v])
v = K.variable([1, 2], "float64"); K.batch_set_value([(v, [3, 4])]); K.moving_average_update(v, np.ones(2), 0.9); v, K.get_uid("rare prefix") - K.get_uid("rare prefix")
K.conv1d(x, N(2, 4, 3), 1, "causal", dilation_rate=2), K.conv2d(images, N(3, 2, 3, 2), (2, 1), "same"), K.conv3d(volumes, N(2, 2, 2, 2, 3)), K.bias_add(x, N(4)), K.bias_add(x, N(3), "channels_first")
K.depthwise_conv2d(images, N(2, 2, 3, 2)), K.separable_conv2d(images, N(2, 2, 3, 2), N(1, 1, 6, 4), padding="same"), K.conv2d_transpose(images, N(3, 3, 2, 3), (2, 10, 12, 2), (2, 2), "same")
[K.pool2d(images, (2, 2), (2, 2), "same", pool_mode=m) for m in ("max", "avg")], K.pool3d(volumes, (2, 2, 2)), K.batch_normalization(x, N(4), p[0, 0], N(4), N(4))
K.binary_crossentropy(p[::-1], p), K.binary_crossentropy(p, x, True), K.categorical_crossentropy(p[::-1], p * 2), K.categorical_crossentropy(p, x, True, 1)
K.sparse_categorical_crossentropy(labels, p * 1), K.sparse_categorical_crossentropy(labels, x, True, ignore_class=0), K.in_top_k(x[0], labels[0], 2)
K.binary_focal_crossentropy(K.round(p), p * 1, True), K.categorical_focal_crossentropy(K.one_hot(labels, 4), p * 1, gamma=1.5)
K.ctc_batch_cost(labels[:, :2], p, c([[3], [3]]), c([[2], [1]])), K.ctc_label_dense_to_sparse(labels, c([1, 3]))
K.ctc_decode(p, c([3, 2]))
[K.rnn(lambda a, s: (a + s[0], [a * s[0]]), x, [p[:, 0]], back, mask) for back in (False, True) for mask in (None, labels > 0)]
moments(K.random_normal([9000], 1, 2), 1, 2), moments(K.random_uniform([9000], 1, 3), 2, 3**-0.5), moments(K.truncated_normal([9000]), 0, 0.88), moments(K.random_bernoulli([9000], 0.2), 0.2, 0.4)
moments(K.random_normal_variable([9000], 1, 2), 1, 2), moments(K.random_uniform_variable([9000], 1, 3), 2, 3**-0.5), moments(K.dropout(tf.ones(9000), 0.2), 1, 0.5)
""")
def test_backend(line):
    compare(line, backend_names)


@pytest.fixture
def names(tmp_path):
    # They are square, since Keras turns and zooms any other shape about a point off its centre.
    pixels = np.random.default_rng(0).integers(0, 256, (6, 7, 7, 3), "uint8")
    for number, image in enumerate(pixels):
        (folder := tmp_path / "ba"[number % 2]).mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")

    def make(tf):
        modules = tf.keras.preprocessing

        def fitted(**options):
            tokenizer = modules.text.Tokenizer(**options)
            tokenizer.fit_on_texts(TEXTS)
            return tokenizer

        return {
            "text": modules.text,
            "q": modules.sequence,
            "m": modules.image,
            "G": modules.image.ImageDataGenerator,
            "fitted": fitted,
            "TEXTS": TEXTS,
            "json": json,
            "pixels": pixels.astype("float32"),
            "folder": str(tmp_path),
        }

    return make


@table("""
t = fitted(); t.word_index, t.index_word, dict(t.word_counts), dict(t.word_docs), dict(t.index_docs), t.document_count, t.texts_to_sequences([*TEXTS, "new cat", ["Cat", "dog"]])
t = fitted(num_words=4, oov_token="?"); t.word_index, t.texts_to_sequences([*TEXTS, "new cat"]), t.sequences_to_texts([[2, 3, 4, 99]])
t = fitted(char_level=True, lower=False); t.word_index, t.texts_to_sequences(TEXTS), fitted(filters="", split=",").word_index, fitted(analyzer=str.split).word_index
[fitted(num_words=n).texts_to_matrix(TEXTS, mode) for n in (None, 5) for mode in ("binary", "count", "freq", "tfidf")]
t = text.tokenizer_from_json(fitted(oov_token="?").to_json()); t.texts_to_sequences(TEXTS), sorted(json.loads(t.to_json())["config"])
! fitted().texts_to_matrix(TEXTS, "other")
text.text_to_word_sequence(TEXTS[0]), text.text_to_word_sequence(TEXTS[1], "", False, ","), text.hashing_trick(TEXTS[1], 50, "md5"), text.hashing_trick(TEXTS[1], 5, len), text.one_hot(TEXTS[0], 2)
[q.pad_sequences([[1, 2, 3], [], [4]], n, "float32", a, b, -1) for n in (None, 2) for a in ("pre", "post") for b in ("pre", "post")], q.make_sampling_table(9), q.make_sampling_table(9, 0.1)
q.skipgrams([1, 2, 0, 3, 4], 5, 2, 0, False), q.skipgrams([1, 2], 5, 1, 0, False, True), sorted(q.skipgrams([1, 2, 3], 5, 1, 2.0)[1])
[[g[at] for at in range(len(g))] for g in (q.TimeseriesGenerator(np.arange(20.0), np.arange(20), 4, *a, batch_size=5) for a in ((), (2, 3), (1, 1, 2, 15, False, True)))]
[m.apply_affine_transform(pixels[0], 30, 1, -2, 10, 0.8, 1.2, 0, 1, 2, mode, 9.0) for mode in ("nearest", "constant", "reflect")]
m.apply_channel_shift(pixels[0], 20, 2), m.apply_brightness_shift(pixels[0], 1.3), m.random_brightness(pixels[0], (0.5, 0.5)), m.random_channel_shift(pixels[0], 0, 2)
[f(pixels[0], *a, 0, 1, 2) for f, a in ((m.random_rotation, [0]), (m.random_shift, [0, 0]), (m.random_shear, [0]), (m.random_zoom, [(0.7, 0.7)]))]
G().apply_transform(pixels[0], {"theta": 20, "tx": 2, "zy": 0.7, "flip_horizontal": True, "channel_shift_intensity": 9})
g = G(rescale=0.5, samplewise_center=True, samplewise_std_normalization=True, preprocessing_function=np.sqrt); g.standardize(pixels[0])
g = G(featurewise_center=True, featurewise_std_normalization=True); g.fit(pixels); g.mean, g.std, g.standardize(pixels[0])
g = G(featurewise_center=True, zca_whitening=True, zca_epsilon=0.1); g.fit(pixels / 255); g.standardize(pixels[0] / 255).astype("float32")
it = G(rescale=0.5).flow(pixels, np.arange(6), 4, False, np.ones(6)); len(it), it.n, [next(it) for _ in range(3)], it[1]
[list(G(validation_split=0.34).flow(pixels, np.arange(6) % 2, shuffle=False, subset=part)[0]) for part in ("training", "validation")]
[((it := G().flow_from_directory(folder, (4, 5), class_mode=mode, shuffle=False))[0], it.class_indices, it.classes, it.filenames, it.samples) for mode in ("categorical", "binary", "sparse", "input", None)]
it = G(validation_split=0.34).flow_from_directory(folder, (9, 9), "grayscale", ["b", "a"], shuffle=False, subset="training", interpolation="bilinear"); it[0], it.filenames
import pandas; frame = pandas.DataFrame({"filename": ["b/0.png", "a/1.png"], "class": ["y", "x"], "n": [0.5, 2]}); [G().flow_from_dataframe(frame, folder, y_col=y, class_mode=mode, target_size=(3, 3), shuffle=False)[0] for y, mode in (("class", "categorical"), ("n", "raw"))]
g = G(rotation_range=30, zoom_range=0.3, width_shift_range=0.3, height_shift_range=0.3, horizontal_flip=True); draws = [g.get_random_transform((20, 20, 3)) for _ in range(2000)]; sorted(draws[0]), [moments([d[k] for d in draws], *e).shape for k, e in (("theta", (0, 17.32)), ("zx", (1, 0.1732)), ("ty", (0, 3.464)), ("flip_horizontal", (0.5, 0.5)))]
""")
def test_preprocessing(line, names):
    compare(line, names)
