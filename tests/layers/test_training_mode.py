"""What each layer computes in training, against its definition in NumPy or by its statistics."""

import itertools

import numpy as np
import pytest
from scipy import ndimage, signal, stats
from scipy.special import expit, softmax

import layerkit as lk
from layerkit import layers as L, ops
from layerkit.core.tree import map_nest
from tests.layers.harness import assert_close, built, is_float, scramble
from tests.layers.image import test_definitions as images
from tests.layers.table import load_cases
from tests.layers.test_contract import BASES

CASES = load_cases()
DEFINED = set(images.DEFINED)  # the classes that a test checks in training
RATE = 0.3


def defines(*classes):
    DEFINED.update(classes)
    return lambda test: test


@pytest.fixture(autouse=True)
def seeded():
    lk.utils.set_random_seed(0)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def train(layer, *args, **kwargs):
    return map_nest(np.array, layer(*args, training=True, **kwargs))


def assert_share(events, chance):
    assert stats.binomtest(int(events.sum()), events.size, chance).pvalue > 1e-4


def assert_law(values, law, *parameters):
    assert stats.kstest(np.ravel(values), law, parameters).pvalue > 1e-4


def assert_draws(dropped, shared, rate=RATE):
    """One draw serves all of each `shared` axis, and along the others they are independent."""
    assert (dropped.all(shared) == dropped.any(shared)).all()
    draws = dropped.all(shared)
    assert_share(draws, rate)
    for axis in range(draws.ndim):
        lines = np.moveaxis(draws, axis, 0)
        assert_share(lines[0:-1:2] & lines[1::2], rate**2)


def assert_dropout(factors, shared=()):
    np.testing.assert_allclose(factors[factors != 0], 1 / (1 - RATE), rtol=1e-4)
    assert_draws(factors == 0, shared)


# Layers that do in training what they do in inference.

KEEP_STATISTICS = (L.BatchNormalization, L.SpectralNormalization)
ALIKE = [
    case
    for case in CASES
    if case.reference and not case.random and not isinstance(case.make(), KEEP_STATISTICS)
]


@pytest.mark.parametrize("case", ALIKE, ids=[case.name for case in ALIKE])
def test_training_gives_the_reference_and_writes_no_weight(case):
    layer, inputs, call = built(case)
    arrays = map_nest(lambda x: x.numpy().astype(float) if is_float(x) else np.array(x), inputs)
    weights = layer.get_weights()
    assert_close(layer(inputs, training=True, **call), case.reference(arrays, *weights))
    assert_close(layer.get_weights(), weights, 0)


def test_every_layer_has_a_reference_in_training():
    exported = [getattr(L, name) for name in L.__all__]
    classes = {x for x in exported if isinstance(x, type) and issubclass(x, L.Layer)}
    draw = {type(case.make()) for case in CASES if case.random}
    alike = {type(case.make()) for case in ALIKE} - draw
    assert {x.__name__ for x in classes - alike - DEFINED} == BASES


@defines(L.Resizing, L.Hashing, L.TextVectorization)
def test_resizing_hashing_and_text():
    images = normal(2, 4, 6, 1)
    assert_close(train(L.Resizing(2, 3), images), images.reshape(2, 2, 2, 3, 2, 1).mean((2, 4)))
    hashing, ids = L.Hashing(4), np.arange(4000)
    assert_close(train(hashing, ids), hashing(ids))
    assert stats.chisquare(np.bincount(train(hashing, ids))).pvalue > 1e-4
    text = L.TextVectorization(vocabulary=["b", "a"])
    assert train(text, np.array(["A b, c"])).tolist() == [[3, 2, 1]]


@defines(L.HashedCrossing, L.STFTSpectrogram)
def test_crossing_and_spectra():
    crossing, pairs = L.HashedCrossing(5), [np.arange(4000) // 40, np.arange(4000) % 40]
    assert_close(train(crossing, pairs), crossing(pairs))
    assert stats.chisquare(np.bincount(train(crossing, pairs))).pvalue > 1e-4
    signal = normal(2, 16, 1)
    spectra = train(L.STFTSpectrogram("magnitude", 8, 8, window=None), signal)
    assert_close(spectra, np.abs(np.fft.rfft(signal.reshape(2, 2, 8))))


@defines(L.Pipeline, L.TimeDistributed)
@pytest.mark.parametrize(
    "wrap", [lambda x: L.Pipeline([x]), L.TimeDistributed, lambda x: lk.Sequential([x])]
)
def test_training_reaches_a_wrapped_layer(wrap):
    layer, ones = wrap(L.Dropout(RATE)), np.ones((20, 10, 20), "float32")
    assert_dropout(train(layer, ones))
    assert_close(layer(ones, training=False), ones, 0)


# Dropout and noise.


@defines(L.Dropout, L.SpatialDropout1D, L.SpatialDropout2D, L.SpatialDropout3D)
@pytest.mark.parametrize(
    ("make", "shape", "shared"),
    [
        (lambda: L.Dropout(RATE), (20, 10, 20), ()),
        (lambda: L.Dropout(RATE, (None, 1, None)), (60, 3, 60), (1,)),
        (lambda: L.Dropout(RATE, (3000,)), (2, 3, 3000), (0, 1)),
        (lambda: L.SpatialDropout1D(RATE), (60, 3, 60), (1,)),
        (lambda: L.SpatialDropout2D(RATE), (60, 2, 3, 60), (1, 2)),
        (lambda: L.SpatialDropout2D(RATE, "channels_first"), (60, 60, 2, 3), (2, 3)),
        (lambda: L.SpatialDropout3D(RATE), (60, 2, 2, 2, 60), (1, 2, 3)),
        (lambda: L.SpatialDropout3D(RATE, "channels_first"), (60, 60, 2, 2, 2), (2, 3, 4)),
    ],
)
def test_dropout(make, shape, shared):
    layer, x = make(), normal(*shape)
    first, second = (train(layer, x) / x for _ in range(2))
    assert_dropout(first, shared)
    assert_share(((first == 0) & (second == 0)).all(shared), RATE**2)


@defines(L.AlphaDropout)
@pytest.mark.parametrize(("noise_shape", "shared"), [(None, ()), ((None, 1, None), (1,))])
def test_alpha_dropout(noise_shape, shared):
    """Klambauer et al., 2017: dropped values go to selu's floor, and a x + b mends the moments."""
    x, floor, kept = normal(60, 3, 60), -1.7580993408473766, 1 - RATE
    a = (kept + floor**2 * kept * RATE) ** -0.5
    before = (train(L.AlphaDropout(RATE, noise_shape), x) + a * RATE * floor) / a
    dropped = np.isclose(before, floor, rtol=0, atol=2e-6)
    assert_close(before, np.where(dropped, floor, x))
    assert_draws(dropped, shared)


@defines(L.GaussianNoise, L.GaussianDropout)
def test_gaussian_noise_and_dropout():
    x = normal(100, 100) * 3 + 1
    added, factors = train(L.GaussianNoise(0.4), x) - x, train(L.GaussianDropout(RATE), x) / x
    assert_law(added, "norm", 0, 0.4)
    assert_law(factors, "norm", 1, (RATE / (1 - RATE)) ** 0.5)
    for noise, axis in itertools.product((added, factors), (0, 1)):
        assert noise.mean(axis).std() == pytest.approx(noise.std() / 10, rel=0.3)


# Normalization.


def batches():
    return [normal(6, 5, 3, seed=seed) * (seed + 1) + 2 * seed - 1 for seed in range(3)]


@defines(L.BatchNormalization)
@pytest.mark.parametrize("axis", [-1, 1])
@pytest.mark.parametrize("mask", [None, normal(6, 5) > 0, normal(6, 1) > 0])
def test_batch_normalization(axis, mask):
    layer = L.BatchNormalization(axis, momentum=0.8, epsilon=0.1)
    layer.build((None, 3, 3))
    scramble(layer)
    gamma, beta, moving_mean, moving_variance = layer.get_weights()
    for x in batches():
        rows = x[np.broadcast_to(True if mask is None else mask, (6, 5))].astype(float)
        y = np.moveaxis(train(layer, np.moveaxis(x, -1, axis), mask=mask), axis, -1)
        assert_close(y, gamma * (x - rows.mean(0)) / np.sqrt(rows.var(0) + 0.1) + beta)
        moving_mean = 0.8 * moving_mean + 0.2 * rows.mean(0)
        moving_variance = 0.8 * moving_variance + 0.2 * rows.var(0)
        assert_close(layer.weights, [gamma, beta, moving_mean, moving_variance])
    layer.trainable = False
    y = np.moveaxis(train(layer, np.moveaxis(x, -1, axis), mask=mask), axis, -1)
    assert_close(y, gamma * (x - moving_mean) / np.sqrt(moving_variance + 0.1) + beta)
    assert_close(layer.weights, [gamma, beta, moving_mean, moving_variance])


@pytest.mark.parametrize("bounds", [{}, {"rmin": 1.1, "rmax": 1.5, "dmax": 0.6}])
def test_batch_renormalization(bounds):
    """Ioffe, 2017. The corrections r and d count as constants in the gradient."""
    options = {"renorm": True, "renorm_clipping": bounds, "renorm_momentum": 0.6}
    layer = L.BatchNormalization(momentum=0.8, epsilon=0.1, **options)
    layer.build((None, 5, 3))
    scramble(layer)
    gamma, beta, moving_mean, _, moving_deviation, usual_mean, usual = layer.get_weights()
    for x in batches():
        mean, deviation = x.mean((0, 1)), np.sqrt(x.var((0, 1)) + 0.1)
        r = np.clip(deviation / usual, bounds.get("rmin", 0), bounds.get("rmax", np.inf))
        d = np.clip((mean - usual_mean) / usual, *np.array([-1, 1]) * bounds.get("dmax", np.inf))
        z, upstream = (x - mean) / deviation, normal(*x.shape, seed=9)
        with lk.GradientTape() as tape:
            tape.watch(source := lk.tensor(x))
            y = layer(source, training=True)
            total = ops.sum(y * upstream)
        assert_close(y, gamma * (z * r + d) + beta)
        centred = upstream - upstream.mean((0, 1)) - z * (upstream * z).mean((0, 1))
        assert_close(tape.gradient(total, source), gamma * r / deviation * centred)
        usual_mean, usual = 0.6 * usual_mean + 0.4 * mean, 0.6 * usual + 0.4 * deviation
        moving_mean = 0.8 * moving_mean + 0.2 * mean
        moving_deviation = 0.8 * moving_deviation + 0.2 * deviation
        moving = [moving_mean, moving_deviation**2 - 0.1, moving_deviation]
        assert_close(layer.weights[2:], [*moving, usual_mean, usual])


@pytest.mark.parametrize("renorm", [False, True])
def test_a_batch_of_nothing_leaves_the_moving_statistics(renorm):
    layer, x = L.BatchNormalization(momentum=0.5, renorm=renorm), batches()[2]
    train(layer, x)
    before = layer.get_weights()
    for empty, mask in ((x[:0], None), (x[:, :0], None), (x, np.zeros((6, 5), bool))):
        assert np.isfinite(train(layer, empty, mask=mask)).all()
        assert_close(layer.weights, before, 0)


@defines(L.SpectralNormalization)
@pytest.mark.parametrize("iterations", [1, 3])
def test_spectral_normalization(iterations):
    """Miyato et al., 2018."""
    inner = L.Conv1D(4, 1, use_bias=False, kernel_initializer=lk.initializers.RandomNormal(0, 2))
    layer, x = L.SpectralNormalization(inner, iterations), normal(2, 3, 5)
    layer(x)
    kernel, u = inner.kernel.numpy()[0].astype(float), layer.vector_u.numpy()[0]
    for _ in range(20):
        for _ in range(iterations):
            v = kernel @ u / np.linalg.norm(kernel @ u)
            u = v @ kernel / np.linalg.norm(v @ kernel)
        kernel /= v @ kernel @ u
        assert_close([train(layer, x), layer.vector_u[0]], [x @ kernel, u], 1e-4)
    assert np.linalg.norm(inner.kernel[0], 2) == pytest.approx(1, abs=0.01)
    for frozen in (inner, layer):
        frozen.trainable = False
        inner.kernel.assign(3 * kernel[None])
        assert_close(train(layer, x), 3 * x @ kernel)


# Recurrent layers. A step takes x and h once for each gate, since each may have its own dropout.


def simple_step(xs, hs, states, kernel, recurrent, bias):
    return [np.tanh(xs[0] @ kernel + hs[0] @ recurrent + bias)]


def lstm_step(xs, hs, states, kernel, recurrent, bias, product=np.matmul):
    parts = zip(xs, hs, *(np.split(each, 4, -1) for each in (kernel, recurrent, bias)))
    i, f, g, o = (product(x, w) + product(h, u) + b for x, h, w, u, b in parts)
    memory = expit(f) * states[1] + expit(i) * np.tanh(g)
    return [expit(o) * np.tanh(memory), memory]


def gru_step(xs, hs, states, kernel, recurrent, bias):
    w, u = np.split(kernel, 3, -1), np.split(recurrent, 3, -1)
    b, c = (np.split(each, 3) for each in (bias if bias.ndim == 2 else (bias, 0 * bias)))
    z, r = (expit(xs[n] @ w[n] + b[n] + hs[n] @ u[n] + c[n]) for n in (0, 1))
    carried = r * (hs[2] @ u[2] + c[2]) if bias.ndim == 2 else (r * hs[2]) @ u[2]
    return [z * states[0] + (1 - z) * np.tanh(xs[2] @ w[2] + b[2] + carried)]


def unrolled(step, x, states, weights, of_x=(1,) * 4, of_h=(1,) * 4, **options):
    outputs = []
    for t in range(x.shape[1]):
        xs, hs = [x[:, t] * factor for factor in of_x], [states[0] * factor for factor in of_h]
        states = step(xs, hs, states, *weights, **options)
        outputs.append(states[0])
    return np.stack(outputs, 1), states


KINDS = {  # the layer, its cell, their options, the step, and the numbers of gates and of states
    "simple": (L.SimpleRNN, L.SimpleRNNCell, {}, simple_step, 1, 1),
    "lstm": (L.LSTM, L.LSTMCell, {}, lstm_step, 4, 2),
    "gru": (L.GRU, L.GRUCell, {}, gru_step, 3, 1),
    "gru-before": (L.GRU, L.GRUCell, {"reset_after": False}, gru_step, 3, 1),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def ready(layer, *args, **kwargs):
    layer(*args, **kwargs)
    scramble(layer)
    return layer


@defines(L.SimpleRNN, L.LSTM, L.GRU, L.SimpleRNNCell, L.LSTMCell, L.GRUCell)
@each_kind
def test_a_stateful_layer_and_its_cell(kind):
    make, _, options, step, _, count = KINDS[kind]
    x, zeros = normal(2, 6, 3), [np.zeros((2, 4))] * count
    layer = ready(make(4, return_sequences=True, stateful=True, **options), x)
    wanted, last = unrolled(step, x, zeros, layer.get_weights())
    for _ in range(2):
        layer.reset_state()
        assert_close(np.hstack([train(layer, part) for part in np.split(x, 3, 1)]), wanted)
        assert_close(layer.states, last)
    output, states = unrolled(step, x[:, :1], last, layer.get_weights())
    assert_close(train(layer.cell, x[:, 0], last), [output[:, 0], states])


class Stepwise(L.Layer):
    def __init__(self, cell):
        super().__init__()
        self.cell, self.state_size = cell, cell.state_size

    def call(self, inputs, states):
        return self.cell(inputs, states)


def assert_some_dropout_explains(outputs, reference, gates, recurrent):
    """Each row is the reference for one choice of factors, and those are dropout's.

    Input dropout alone draws once for all gates. Beside recurrent dropout, both draw for each.
    """
    choices = np.array(list(itertools.product((0, 1), repeat=2 * gates if recurrent else 1)))
    columns = choices.T[:, :, None]
    if recurrent:
        candidates = reference(columns[:gates] / (1 - RATE), columns[gates:] / (1 - recurrent))
    else:
        candidates = reference([columns[0] / (1 - RATE)] * gates, [1] * gates)
    candidates = candidates.reshape(len(choices), -1)

    def dropped_in(rows):
        """By the first choice that fits, since a GRU's reset gate may have nothing to act on."""
        fits = np.abs(rows.reshape(len(rows), 1, -1) - candidates).max(2) < 1e-5
        assert fits.any(1).all()
        return choices[fits.argmax(1)] == 0

    rates = np.repeat([RATE, recurrent], gates)[: choices.shape[1]]
    chances = np.where(choices, 1 - rates, rates).prod(1)
    seen, possible = dropped_in(outputs), dropped_in(candidates)
    for pair in itertools.combinations_with_replacement(range(len(rates)), 2):
        assert_share(seen[:, pair].all(1), chances @ possible[:, pair].all(1))


@defines(L.RNN)
@each_kind
@pytest.mark.parametrize("recurrent", [0, 0.5])
@pytest.mark.parametrize("way", ["kernel", "composed", "stepwise"])
def test_recurrent_dropout_holds_for_a_whole_sequence(kind, recurrent, way):
    make, make_cell, options, step, gates, count = KINDS[kind]
    options = {**options, "dropout": RATE, "recurrent_dropout": recurrent}
    if way == "stepwise":
        layer = L.RNN(Stepwise(make_cell(1, **options)), return_sequences=True)
    else:
        activation = "tanh" if way == "kernel" else lambda x: ops.tanh(x)
        layer = make(1, activation, return_sequences=True, **options)
    x, states = normal(1, 4, 1) + 1, [np.full((1, 1), 0.7, "float32")] * count
    weights = ready(layer, x).get_weights()
    outputs = train(layer, x.repeat(600, 0), initial_state=[s.repeat(600, 0) for s in states])
    assert_some_dropout_explains(
        outputs, lambda *factors: unrolled(step, x, states, weights, *factors)[0], gates, recurrent
    )
    assert_close(layer(x, initial_state=states), unrolled(step, x, states, weights)[0])


def test_each_feature_and_unit_has_its_own_draw():
    options = {"activation": None, "return_sequences": True, "use_bias": False}
    eye, ones = np.eye(60), np.ones((60, 3, 60), "float32")
    layer = ready(L.SimpleRNN(60, dropout=RATE, **options), ones)
    layer.set_weights([eye, 0 * eye])
    assert_dropout(train(layer, ones), (1,))
    layer = ready(L.SimpleRNN(60, recurrent_dropout=RATE, **options), ones)
    layer.set_weights([0 * eye, eye])
    assert_dropout(train(layer, ones, initial_state=ones[:, 0])[:, 0])


@defines(L.Bidirectional)
def test_each_direction_has_its_own_dropout():
    inner = L.SimpleRNN(40, None, False, "identity", "zeros", dropout=RATE, return_sequences=True)
    x = normal(40, 3, 40)
    assert_dropout(np.stack(train(L.Bidirectional(inner, None), x)) / x, (2,))


def test_bidirectional():
    x, zeros = normal(2, 5, 3), [np.zeros((2, 4))] * 2
    layer = ready(L.Bidirectional(L.LSTM(4, return_sequences=True, return_state=True)), x)
    ahead, first = unrolled(lstm_step, x, zeros, layer.get_weights()[:3])
    back, second = unrolled(lstm_step, x[:, ::-1], zeros, layer.get_weights()[3:])
    assert_close(train(layer, x), [np.concatenate([ahead, back[:, ::-1]], -1), first, second])


@defines(L.StackedRNNCells)
def test_each_stacked_cell_has_its_own_dropout():
    cells = [L.SimpleRNNCell(60, None, False, "identity", "zeros", dropout=RATE) for _ in "ab"]
    x = normal(60, 3, 60)
    for layer in (L.RNN(cells, True), L.RNN(Stepwise(L.StackedRNNCells(cells)), True)):
        factors = train(layer, x) / x
        np.testing.assert_allclose(factors[factors != 0], (1 - RATE) ** -2, rtol=1e-4)
        assert_draws(factors == 0, (1,), 1 - (1 - RATE) ** 2)


def correlated(x, kernel):
    """A convolution with "same" padding, for odd windows."""

    def channel(image, window):
        return sum(signal.correlate(image[..., n], window[..., n], "same") for n in range(depth))

    depth, filters = kernel.shape[-2:]
    images = [[channel(image, kernel[..., n]) for n in range(filters)] for image in x]
    return np.moveaxis(images, 1, -1)


@defines(L.ConvLSTM1D, L.ConvLSTM2D, L.ConvLSTM3D)
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolutional_lstm(rank):
    make, space = getattr(L, f"ConvLSTM{rank}D"), (4, 3, 3)[:rank]
    x, zeros = normal(1, 2, *space, 2), [np.zeros((1, *space, 2))] * 2
    layer = ready(make(2, 3, padding="same", return_sequences=True), x)
    wanted, _ = unrolled(lstm_step, x, zeros, layer.get_weights(), product=correlated)
    assert_close(train(layer, x), wanted)

    x, states, pixel = normal(1, 4, 1) + 1, [np.full((1, 1), 0.7, "float32")] * 2, (1,) * rank
    layer = make(1, 1, dropout=RATE, recurrent_dropout=0.5, return_sequences=True)
    images, *starts = (a.repeat(600, 0).reshape(600, *a.shape[1:], *pixel) for a in (x, *states))
    weights = [w.reshape(w.shape[-2:]) for w in ready(layer, images).get_weights()]
    assert_some_dropout_explains(
        train(layer, images, initial_state=starts),
        lambda *factors: unrolled(lstm_step, x, states, weights, *factors)[0],
        *(4, 0.5),
    )


# Attention. With one-hot values, the output shows the weights after dropout.


@defines(L.Attention, L.AdditiveAttention)
@pytest.mark.parametrize("mode", ["dot", "concat", "additive"])
def test_attention_drops_weights_after_the_softmax(mode):
    query, key, values = (
        normal(30, 12, 3),
        normal(30, 10, 3, seed=1),
        np.eye(10)[None].repeat(30, 0),
    )
    is_additive = mode == "additive"
    layer = L.AdditiveAttention(dropout=RATE) if is_additive else L.Attention(True, mode, RATE)
    scale, *others = ready(layer, [query, values, key]).get_weights()
    sums = query[:, :, None] + key[:, None]
    if mode == "dot":
        scores = scale * query @ key.swapaxes(1, 2)
    else:
        scores = np.tanh(sums) @ scale if is_additive else others[0] * np.tanh(scale * sums).sum(-1)
    assert_dropout(train(layer, [query, values, key]) / softmax(scores, -1))
    assert_close(layer([query, values, key]), softmax(scores, -1))


@defines(L.MultiHeadAttention, L.GroupedQueryAttention)
@pytest.mark.parametrize("key_heads", [4, 2])
@pytest.mark.parametrize("with_scores", [False, True])
def test_each_head_drops_its_own_weights(key_heads, with_scores):
    options = {"dropout": RATE, "use_bias": False}
    grouped = L.GroupedQueryAttention(6, 4, key_heads, **options)
    layer = L.MultiHeadAttention(4, 6, **options) if key_heads == 4 else grouped
    query, key, values = normal(20, 8, 24), normal(20, 6, 5, seed=1), np.eye(6)[None].repeat(20, 0)
    to_queries, to_keys, _, _ = ready(layer, query, values, key).get_weights()
    passes = np.eye(6)[:, None].repeat(key_heads, 1), np.eye(24).reshape(4, 6, 24)
    layer.set_weights([to_queries, to_keys, *passes])
    keys = np.einsum("bkf,fhd->bkhd", key, to_keys.repeat(4 // key_heads, 1))
    weights = softmax(np.einsum("bqf,fhd,bkhd->bqhk", query, to_queries, keys) / 6**0.5, -1)
    output = train(layer, query, values, key, return_attention_scores=with_scores)
    if with_scores:
        output, scores = output
        assert_close(scores, weights.swapaxes(1, 2))
    assert_dropout(output.reshape(weights.shape) / weights)
    assert_close(layer(query, values, key), weights.reshape(20, 8, 24))


# Random images.

HEIGHT, WIDTH = 9, 13
# Each pixel holds its own row and column, counted from the centre.
PLACES = np.stack(np.mgrid[-4:5, -6:7], -1).astype("float32")


def sources(layer):
    """For each of many images: where the centre was read from, and d(source) / d(row, column)."""
    y = train(layer, PLACES[None].repeat(1000, 0))
    return y[:, 4, 6], np.stack([y[:, 5, 6] - y[:, 4, 6], y[:, 4, 7] - y[:, 4, 6]], -1)


def assert_unrelated(first, second):
    assert stats.pearsonr(first, second)[1] > 1e-4


@defines(L.RandomFlip)
@pytest.mark.parametrize("mode", ["horizontal", "vertical", "horizontal_and_vertical"])
def test_random_flip(mode):
    y = train(L.RandomFlip(mode), PLACES[None].repeat(1000, 0))
    signs = np.sign(y[:, -1, -1])
    assert_close(y, PLACES * signs[:, None, None])
    chances = [0.5 * (word in mode) for word in ("vertical", "horizontal")]
    for flipped, chance in zip((signs < 0).T, chances):
        assert_share(flipped, chance)
    assert_share((signs < 0).all(1), np.prod(chances))


@defines(L.RandomTranslation)
def test_random_translation():
    centres, slopes = sources(L.RandomTranslation((-0.1, 0.3), 0.2))
    assert_close(slopes, np.broadcast_to(np.eye(2), slopes.shape))
    assert_law(-centres[:, 0] / HEIGHT, "uniform", -0.1, 0.4)
    assert_law(-centres[:, 1] / WIDTH, "uniform", -0.2, 0.4)
    assert_unrelated(*centres.T)


@defines(L.RandomZoom)
def test_random_zoom():
    centres, slopes = sources(L.RandomZoom((-0.1, 0.3), 0.5))
    assert_close([centres, slopes[:, 0, 1], slopes[:, 1, 0]], [0 * centres, *np.zeros((2, 1000))])
    assert_law(slopes[:, 0, 0], "uniform", 0.9, 0.4)
    assert_law(slopes[:, 1, 1], "uniform", 0.5, 1)
    assert_unrelated(slopes[:, 0, 0], slopes[:, 1, 1])
    _, slopes = sources(L.RandomZoom(0.3))
    assert_close(slopes[:, 0, 0], slopes[:, 1, 1])


@defines(L.RandomRotation)
def test_random_rotation():
    _, slopes = sources(L.RandomRotation((-0.1, 0.3)))
    assert_law(np.arctan2(slopes[:, 0, 1], slopes[:, 0, 0]) / (2 * np.pi), "uniform", -0.1, 0.4)
    image = normal(HEIGHT, WIDTH, 2)
    wanted = ndimage.rotate(image, 36, reshape=False, order=1, mode="nearest")  # anticlockwise
    assert_close(train(L.RandomRotation((0.1, 0.1), "nearest"), image[None])[0], wanted)


@defines(L.RandomCrop)
def test_random_crop():
    layer, corners = L.RandomCrop(7, 10), []
    for _ in range(150):
        y = train(layer, PLACES[None])[0]
        corners.append(corner := (y[0, 0] + (4, 6)).astype(int))
        assert_close(y, PLACES[corner[0] : corner[0] + 7, corner[1] : corner[1] + 10], 0)
    counts = np.bincount(np.dot(corners, (4, 1)), minlength=12)
    assert counts.all() and stats.chisquare(counts).pvalue > 1e-4


@defines(L.RandomBrightness)
def test_random_brightness():
    x = np.broadcast_to(np.array([10, 20, 30], "float32").reshape(3, 1, 1), (1000, 3, 2, 2))
    y = train(L.RandomBrightness((-0.1, 0.3), (10, 30)), x)
    shifts = y[:, 1:2, :1, :1] - 20
    assert_close(y, np.clip(x + shifts, 10, 30))
    assert_law(shifts, "uniform", -2, 8)


@defines(L.RandomContrast)
def test_random_contrast():
    means = np.random.default_rng(0).uniform(90, 110, (1000, 1, 1, 2)).astype("float32")
    offsets = np.array([[10, -10], [90, -90]], "float32")[..., None]
    y = train(L.RandomContrast((0.2, 0.6)), means + offsets)
    scales = (y - means)[:, :1, :1, :1] / 10
    assert_close(y, np.clip(means + scales * offsets, 0, 255), 1e-4)
    assert_law(scales, "uniform", 0.8, 0.8)


@defines(L.RandomHeight, L.RandomWidth)
@pytest.mark.parametrize(("kind", "axis"), [(L.RandomHeight, 0), (L.RandomWidth, 1)])
def test_random_height_and_width(kind, axis):
    layer = kind((-0.5, 0.5))
    results = [train(layer, PLACES) for _ in range(150)]
    old = PLACES.shape[axis]
    assert {y.shape[axis] for y in results} == set(range(old // 2, old * 3 // 2 + 1))
    assert {y.shape[1 - axis] for y in results} == {PLACES.shape[1 - axis]}
    assert_close(results[0], ops.image.resize(PLACES, results[0].shape[:2]))
