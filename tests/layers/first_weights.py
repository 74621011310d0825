"""For each layer that learns: how to make it, its inputs' shapes, and each weight's law."""

from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass
class Uniform:
    limit: float


class Orthogonal:
    pass


@dataclass
class Near:
    values: np.ndarray


def glorot(fan_in, fan_out):
    return Uniform((6 / (fan_in + fan_out)) ** 0.5)


def built_from(layer, shapes):
    """Calls the layer on zeros. A list of shapes is one argument."""

    def zeros(shape):
        return list(map(zeros, shape)) if isinstance(shape, list) else np.zeros(shape, "float32")

    layer(*map(zeros, shapes))
    return layer


FIRST_WEIGHTS = {}


def row(name, make, shapes, *laws):
    """`make` is given the module of layers, so that the same row serves Keras."""
    FIRST_WEIGHTS[name] = (make, shapes, laws)


def of(name, *args, **kwargs):
    return lambda layers: getattr(layers, name)(*args, **kwargs)


VECTORS, STEPS, OTHER_STEPS = (1, 48), (1, 2, 48), (1, 2, 20)

row("Dense", of("Dense", 16), [VECTORS], glorot(48, 16), 0)
for equation, shape, given, fans in [
    ("abc,cde->abde", (None, 4, 6), STEPS, (48, 24)),
    ("abcd,cde->abe", (None, 10), (1, 2, 6, 8), (48, 10)),
    ("abc,dec->abde", (None, 4, 6), STEPS, (48, 24)),
    ("abc,bcd->abd", (8, 10), (1, 8, 12), (12, 80)),
    ("...x,xy->...y", 16, STEPS, (48, 16)),
]:
    row(f"EinsumDense {equation}", of("EinsumDense", equation, shape), [given], glorot(*fans))
row("Embedding", of("Embedding", 50, 16), [(1, 2)], Uniform(0.05))
row(
    "ReversibleEmbedding",
    of("ReversibleEmbedding", 50, 16, tie_weights=False),
    [(1, 2)],
    *[Uniform(0.05)] * 2,
)
row("PReLU", of("PReLU"), [VECTORS], 0)

row(
    "MultiHeadAttention",
    of("MultiHeadAttention", 4, 8, 6, use_gate=True, use_bias=False),
    [STEPS, OTHER_STEPS],
    *(glorot(48, 32), glorot(20, 32), glorot(48, 24), glorot(20, 24), glorot(24, 48)),
)
row(
    "GroupQueryAttention",
    of("GroupQueryAttention", 8, 4, 2),
    [STEPS, OTHER_STEPS],
    *(glorot(48, 32), 0, glorot(20, 16), 0, glorot(20, 16), 0, glorot(32, 48), 0),
)
row("Attention", of("Attention", True, "concat"), [[STEPS, STEPS]], 1, 1)
row("AdditiveAttention", of("AdditiveAttention"), [[(1, 2, 400)] * 2], glorot(400, 400))

FORGETS = np.repeat([0, 1, 0, 0], 8)
for rank in (1, 2, 3):
    image, window = (1, *[3] * rank, 20), 3**rank
    for name in (f"Conv{rank}D", f"Conv{rank}DTranspose"):
        row(name, of(name, 8, 3), [image], glorot(20 * window, 8 * window), 0)
    name, frames = f"ConvLSTM{rank}D", (1, 1, *image[1:])
    row(name, of(name, 8, 3), [frames], glorot(20 * window, 32 * window), Orthogonal(), FORGETS)
    if rank < 3:
        depthwise = glorot(20 * window, 6 * window)
        name = f"DepthwiseConv{rank}D"
        row(name, of(name, 3, depth_multiplier=6), [image], depthwise, 0)
        name = f"SeparableConv{rank}D"
        row(name, of(name, 8, 3, depth_multiplier=6), [image], depthwise, glorot(120, 8), 0)
row("Conv2D groups", of("Conv2D", 8, 3, groups=2), [(1, 3, 3, 20)], glorot(90, 72), 0)

RECURRENT = {
    "SimpleRNN": (glorot(48, 8), Orthogonal(), 0),
    "GRU": (glorot(48, 24), Orthogonal(), 0),
    "LSTM": (glorot(48, 32), Orthogonal(), FORGETS),
}
for name, laws in RECURRENT.items():
    row(name, of(name, 8), [STEPS], *laws)
    states = [(1, 8)] * (2 if name == "LSTM" else 1)
    row(f"{name}Cell", of(f"{name}Cell", 8), [VECTORS, states], *laws)
STACKED = (*RECURRENT["GRU"], glorot(8, 40), Orthogonal(), 0)
row("RNN", lambda L: L.RNN([L.GRUCell(8), L.SimpleRNNCell(40)]), [STEPS], *STACKED)
row(
    "StackedRNNCells",
    lambda L: L.StackedRNNCells([L.GRUCell(8), L.SimpleRNNCell(40)]),
    [VECTORS, [(1, 8), (1, 40)]],
    *STACKED,
)
row("Bidirectional", lambda L: L.Bidirectional(L.LSTM(8)), [STEPS], *RECURRENT["LSTM"] * 2)
row("TimeDistributed", lambda L: L.TimeDistributed(L.Dense(16)), [STEPS], glorot(48, 16), 0)

row("BatchNormalization", of("BatchNormalization"), [VECTORS], 1, 0, 0, 1)
row("renorm", of("BatchNormalization", renorm=True), [VECTORS], 1, 0, 0, 1, 1, 0, 1)
row("LayerNormalization", of("LayerNormalization"), [VECTORS], 1, 0)
row("GroupNormalization", of("GroupNormalization", 4), [VECTORS], 1, 0)
row("RMSNormalization", of("RMSNormalization"), [VECTORS], 1)
row(
    "SpectralNormalization",
    lambda L: L.SpectralNormalization(L.Dense(400)),
    [(1, 4)],
    *(glorot(4, 400), stats.truncnorm(-2, 2, scale=0.02), 0),
)

WAVES = np.exp(-2j * np.pi * np.arange(8)[:, None, None] * np.arange(5) / 8)
row(
    "STFTSpectrogram",
    lambda L: L.STFTSpectrogram("log", 8, window=None),
    [(1, 16, 1)],
    *(Near(WAVES.real), Near(WAVES.imag)),
)
row("TernaryDense", of("TernaryDense", 40), [(1, 30)], glorot(30, 40), 0)
