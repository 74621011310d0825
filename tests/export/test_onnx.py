import numpy as np
import pytest

import layerkit as lk
from layerkit import layers, ops
from layerkit.core.tree import flatten
from layerkit.errors import ArgumentError, StateError, UnsupportedError
from tests.export.harness import RNG, Exported, assert_exports, normal
from tests.layers.harness import arrays_for, assert_close, model_of, scramble
from tests.layers.table import load_cases


@pytest.mark.parametrize("case", load_cases(), ids=lambda case: case.name)
def test_each_layer_is_exported_or_refused_by_name(case):
    model = model_of(case)
    if case.onnx:
        assert_exports(model, arrays_for(case, 1), arrays_for(case, 4, seed=1))
    else:
        with pytest.raises(UnsupportedError, match=model.layers[-1].name):
            Exported(model)


def builds_with_open_sizes(case):
    if not case.onnx or all(len(data.sizes) < 2 for data in flatten(case.inputs)):
        return False
    try:
        model_of(case, open_sizes=True)
    except ArgumentError:  # its weights depend on those sizes
        return False
    return True


def test_each_layer_that_takes_unknown_sizes_is_exported_with_them():
    cases = list(filter(builds_with_open_sizes, load_cases()))
    assert len(cases) > 80
    for case in cases:
        print(case.name)
        assert_exports(model_of(case, open_sizes=True), arrays_for(case, 2))


def whole(x):
    return ops.cast(x * 5, "int32")


# Each is given floats of shape (batch, steps, 4), of which only the last size is known.
FUNCTIONS = {
    "unary": lambda x: [f(x) for f in (ops.abs, ops.sign, ops.exp, ops.expm1, ops.sin, ops.cos)],
    "positive": lambda x: [f(x * x + 0.1) for f in (ops.log, ops.log2, ops.log10, ops.rsqrt)],
    "near_zero": lambda x: [ops.log1p(x * 1e-6) * 1e6, ops.expm1(x * 1e-6) * 1e6],
    "special": lambda x: [ops.erf(x), ops.erfc(x), ops.cbrt(x), ops.arcsinh(x), ops.arctan(x)],
    "rounding": lambda x: [ops.floor(x), ops.ceil(x), ops.round(x), x // 0.7, x % -0.7],
    "binary": lambda x: [f(x, x[..., ::-1]) for f in (ops.arctan2, ops.hypot, ops.copysign)],
    "no_nan": lambda x: ops.divide_no_nan(x, ops.relu(x[..., ::-1])),
    "gates": lambda x: [ops.gelu(x), ops.gelu(x, False), ops.silu(x), ops.softplus(x), ops.selu(x)],
    "integers": lambda x: [whole(x) // -3, whole(x) % 3, whole(x) & 6, -whole(x), whole(x) ** 2],
    "booleans": lambda x: [~(x > 0) ^ (x < 1), ops.where(x > 0, x > 1, x != x), ops.any(x > 1, 1)],
    "bytes": lambda x: ops.maximum(ops.cast(abs(x) * 9, "uint8"), 4) + 1,
    "reductions": lambda x: [f(x, (0, 2)) for f in (ops.sum, ops.mean, ops.prod, ops.min, ops.std)],
    "places": lambda x: [ops.argmax(x, 1), ops.argmin(x, -1, keepdims=True), ops.argmax(x)],
    "softmax": lambda x: [ops.softmax(x, (1, 2)), ops.log_softmax(x, 1), ops.logsumexp(x, 1)],
    "slices": lambda x: [x[:, ::-1], x[:, 1:], x[:, -1], x[:, ::2, 3:0:-2], x[..., None, 1]],
    "sizes": lambda x: ops.reshape(x, (ops.shape(x)[0] * ops.shape(x)[1] * 2, -1)) / ops.size(x),
    "ranges": lambda x: x + ops.cast(ops.arange(ops.shape(x)[1]), "float32")[:, None],
    "padding": lambda x: [ops.pad(x, ((0, 0), (1, 2), (0, 1)), m) for m in ("constant", "reflect")],
    "repeats": lambda x: [ops.tile(x, (1, 2, 1)), ops.repeat(x, 2, 1), ops.roll(x, 1, 2)],
    "sorting": lambda x: [ops.sort(x, 1), *ops.top_k(x, 2), ops.digitize(x, [-1.0, 0.0, 0.5])],
    "running": lambda x: [ops.cumsum(x, 1), ops.cumprod(x, 2)],
    "fourier": lambda x: [*ops.rfft(x), *ops.fft2((x, x * x))],
    "taking": lambda x: [ops.take(x, [-1, 0], 2), ops.one_hot(ops.argmax(x, -1), 4)],
    "scatters": lambda x: ops.segment_sum(ops.transpose(x), [0, 2, 0, 1], 3),
    "updates": lambda x: ops.scatter_update(x[0, 0], [[1], [3]], x[0, 1, :2]),
    "products": lambda x: [ops.einsum("bqd,bkd->bqk", x, x), ops.transpose(x[0]) @ x[0]],
    "moments": lambda x: [ops.rms_normalization(x), ops.layer_normalization(x, axis=(1, 2))],
    "scans": lambda x: ops.scan(
        lambda c, row: (c / 2 + row * x[:, 0], c), x[:, 1], ops.moveaxis(x, 1, 0), reverse=True
    ),
    "counted": lambda x: ops.scan(lambda c, _: (ops.sin(c), None), x, length=ops.shape(x)[1])[0],
    "maps": lambda x: ops.vectorized_map(lambda rows: ops.map(ops.softmax, rows), x),
    "branches": lambda x: ops.cond(ops.sum(x) > 0, lambda: x, lambda: -x),
    "plain_sizes": lambda x: ops.reshape(x, (x.shape[0], x.shape[1] * 2, 2)),
    "positions": lambda x: x + ops.arange(36.0).reshape(9, 4)[: x.shape[1]],
    "resizing": lambda x: [
        ops.image.resize(x[..., None], (5, 3), k) for k in ("nearest", "bicubic")
    ],
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_ops_with_unknown_sizes(function):
    x = lk.Input((None, 4))
    assert_exports(lk.Model(x, layers.Lambda(function)(x)), normal(1, 3, 4), normal(3, 6, 4))


def test_images_of_any_size_are_transposed_only_at_the_ends():
    stack = [
        layers.Conv2D(4, 3, 2, "same", activation="relu"),
        layers.BatchNormalization(),
        layers.MaxPooling2D(3, 2, "same"),
        layers.Conv2DTranspose(2, 3, 2, "same"),
        layers.AveragePooling2D(2, 1, "same"),
    ]
    model = lk.Sequential([lk.Input((None, None, 3)), *stack])
    scramble(model)
    exported = assert_exports(model, normal(2, 9, 12, 3), normal(1, 16, 7, 3))
    assert exported.kinds.count("Transpose") == 2


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "SimpleRNN"])
@pytest.mark.parametrize("masked", [False, True])
def test_sequences_of_any_length(kind, masked):
    recurrent = layers.Bidirectional(getattr(layers, kind)(3, return_sequences=True))
    ids = lk.Input((None,), dtype="int32")
    steps = recurrent(layers.Embedding(3, 4, mask_zero=masked)(ids))
    steps = layers.MultiHeadAttention(2, 3)(steps, steps, use_causal_mask=True)
    model = lk.Model(ids, getattr(layers, kind)(2)(steps))
    scramble(model)
    batches = [RNG.integers(0, 3, shape).astype("int32") for shape in ((1, 2), (3, 7))]
    exported = assert_exports(model, *batches)
    assert exported.kinds.count("Scan" if masked else kind.removeprefix("Simple")) == 3


class LeakyCell(layers.Layer):
    state_size = 2

    def build(self, input_shape):
        self.kernel = self.add_weight((input_shape[-1], 2))

    def call(self, x, states):
        state = states[0] / 2 + x @ self.kernel
        return ops.sin(state), [state]


@pytest.mark.parametrize(
    ("make", "sizes"),
    [
        (lambda: layers.RNN([LeakyCell(), layers.GRUCell(2)]), (3,)),
        (lambda: layers.Bidirectional(layers.RNN(LeakyCell(), return_sequences=True)), (3,)),
        (lambda: layers.LSTM(2, lambda x: x / 2, return_sequences=True), (3,)),
        (lambda: layers.ConvLSTM2D(2, 2, return_sequences=True, go_backwards=True), (3, 3, 1)),
        (lambda: layers.TimeDistributed(layers.Conv1D(2, 2)), (3, 2)),
    ],
)
@pytest.mark.parametrize("masked", [False, True])
def test_any_cell_loops_over_any_length(make, sizes, masked):
    x = lk.Input((None, *sizes))
    model = lk.Model(x, make()(layers.Masking()(x) if masked else x))
    padded = normal(2, 5, *sizes)
    padded[0, 3:] = padded[1, 0] = 0
    assert_exports(model, normal(1, 2, *sizes), padded)


class Tagger(lk.Model):
    def __init__(self):
        super().__init__()
        self.table, self.head = layers.Embedding(5, 3), layers.Dense(2)

    def call(self, inputs, offsets):
        return {"scores": self.head(self.table(inputs["ids"])) + offsets, "ids": inputs["ids"]}


def test_a_subclassed_model_is_exported_for_the_data_it_has_seen():
    model, ids, offsets = Tagger(), np.array([[1, 4], [0, 2], [3, 3]], "int32"), normal(3, 1, 2)
    with pytest.raises(StateError, match="input_signature"):
        Exported(model)
    model({"ids": ids[:1]}, offsets[:1])
    signature = [{"ids": layers.InputSpec("int32", (None, None))}, offsets]
    for exported in (Exported(model), Exported(model, input_signature=signature, opset_version=21)):
        assert (exported.inputs, exported.outputs[0]) == (["ids", "input"], "scores")
        assert_close(exported([ids, offsets]), model({"ids": ids}, offsets))


def test_names_and_shared_weights():
    left, right, shared = lk.Input((9,), name="left"), lk.Input((9,), name="right"), layers.Dense(9)
    model = lk.Model([left, right], layers.Add(name="both")([shared(left), shared(right)]))
    exported = assert_exports(model, [normal(2, 9), normal(2, 9)])
    assert (exported.inputs, exported.outputs) == (["left", "right"], ["both"])
    assert [x.name for x in exported.proto.graph.initializer] == [x.path for x in shared.weights]
    assert exported.session.get_outputs()[0].shape == ["batch", 9]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_oov_indices": 3, "mask_token": 7},
        {"output_mode": "one_hot"},
        {"output_mode": "multi_hot", "mask_token": 7},
        {"output_mode": "tf_idf", "idf_weights": np.linspace(1, 2, 100)},
        {"invert": True},
    ],
    ids=str,
)
def test_integer_lookups(options):
    lookup = layers.IntegerLookup(vocabulary=RNG.permutation(100) * 2, **options)
    model = lk.Sequential([lk.Input((None,), dtype="int64"), lookup])
    assert_exports(model, np.arange(-4, 206).reshape(3, 70))


def test_a_token_that_must_be_known_fails_the_run():
    lookup = layers.IntegerLookup(vocabulary=[5, 9], num_oov_indices=0)
    model = lk.Sequential([lk.Input((2,), dtype="int64"), lookup])
    exported = assert_exports(model, np.array([[9, 5]]))
    with pytest.raises(Exception, match="out of data bounds"):
        exported(np.array([[9, 6]]))


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (lambda x: lk.random.normal(ops.shape(x), x, 2.0), 1, 2),
        (lambda x: lk.random.uniform(ops.shape(x), 0, 6), 3, 3**0.5),
        (lambda x: lk.random.dropout(x, 0.2), 1, 0.5),
    ],
)
def test_draws_in_inference_keep_their_distribution(draw, mean, deviation):
    exported = Exported(lk.Sequential([lk.Input((100,)), layers.Lambda(draw)]))
    (first,), (second,) = (exported(np.ones((400, 100), "float32")) for _ in range(2))
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=0.1)
    assert not np.array_equal(first, second)


class Counting(layers.Layer):
    def build(self, input_shape):
        self.calls = self.add_weight((), "zeros", trainable=False)

    def call(self, x):
        return x + self.calls.assign_add(1)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: layers.Lambda(ops.erfinv, name="odd"), "'erfinv' has no translation"),
        (lambda: layers.Lambda(np.sort, (3,), name="odd"), "has no values"),
        (lambda: layers.Lambda(lambda x: lk.random.dropout(x, 0.5, seed=1), name="odd"), "seed"),
        (lambda: layers.Hashing(4, name="odd"), "no translation"),
        (lambda: Counting(name="odd"), "keeps no state"),
    ],
)
def test_a_refusal_names_the_layer_and_leaves_the_old_file(make, reason, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(b"old")
    with pytest.raises(UnsupportedError, match=f"odd.*{reason}"):
        lk.Sequential([lk.Input((3,)), make()]).export(path)
    assert path.read_bytes() == b"old" and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    "options", [{"format": "litert"}, {"opset_version": 9}, {"input_signature": [3]}]
)
def test_bad_options_are_named(options, tmp_path):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        lk.Sequential([lk.Input((3,)), layers.Dense(1)]).export(tmp_path / "x.onnx", **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.MaxPooling2D(1, strides=2, padding="same"),
        lambda: layers.AveragePooling2D(2, strides=(4, 1), padding="same"),
        lambda: layers.Conv2D(2, (1, 3), strides=5, padding="same"),
    ],
)
def test_windows_that_leave_gaps_run_on_any_size(make):
    model = lk.Sequential([lk.Input((None, None, 1)), make()])
    assert_exports(model, *(normal(1, size, size + 1, 1) for size in range(4, 10)))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_remainders_and_quotients_are_the_models_own(dtype):
    x, y = (lk.Input((6,), dtype=dtype) for _ in range(2))
    divisors = [0.1, 0.1, 3, -3, 2, -0.7] if dtype == "float32" else [2, 0, 3, -3, 2, -7]
    arrays = [np.array([row], dtype) for row in ([1, 0.7, -7, 7, -4, -3], divisors)]
    assert_exports(lk.Model([x, y], [x % y, x // y]), arrays)


def test_indices_are_checked_as_in_the_model():
    table, ids = ops.reshape(ops.arange(6.0), (2, 3)), lk.Input((), dtype="int32")
    for layer, good, bad in [
        (layers.Embedding(3, 2), [0, 2], -1),
        (layers.CategoryEncoding(3, "one_hot"), [0, 2], -1),
        (layers.Lambda(lambda i: table[i, i]), [1, -1], 2),
    ]:
        exported = assert_exports(lk.Model(ids, layer(ids)), np.array(good, "int32"))
        with pytest.raises(Exception, match="out of data bounds"):
            exported(np.array([bad], "int32"))
