"""Samplers against Philox written in NumPy. test_distributions.py checks their statistics."""

import numpy as np

from layerkit import ops, random
from tests.ops.table import composed, row

SEED = 0x0123456789ABCDEF


def philox(counter, key):
    (a, b, c, d), (low, high), word = np.array(counter, "uint64"), key, np.uint64(2**32 - 1)
    for _ in range(10):
        p, q = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = (
            (q // 2**32) ^ b ^ np.uint64(low),
            q & word,
            (p // 2**32) ^ d ^ np.uint64(high),
            p & word,
        )
        low, high = (low + 0x9E3779B9) % 2**32, (high + 0xBB67AE85) % 2**32
    return np.array([a, b, c, d])


def words(count, draw=0):
    counters = np.arange(-(-count // 64) * 16)
    made = philox(
        [counters, 0 * counters, 0 * counters + draw, 0 * counters], divmod(SEED, 2**32)[::-1]
    )
    return made.reshape(2, 2, -1, 16).transpose(2, 0, 3, 1).ravel()[:count]


def uniforms(count, dtype, draw=0):
    if dtype == "float32":
        return (words(count, draw) // 2**8) / 2**24
    low, high = words(2 * count, draw).reshape(-1, 2).T
    return (high // 2**5) / 2**27 + (low // 2**6) / 2**53


def normals(count, dtype):
    first, second = uniforms(-(-count // 64) * 64, dtype).reshape(-1, 2, 32).swapaxes(0, 1)
    radius, angle = np.sqrt(-2 * np.log1p(-first)), 2 * np.pi * second
    return np.hstack([radius * np.cos(angle), radius * np.sin(angle)]).ravel()[:count]


def places(d):
    return [np.zeros(d.long(0, 2000), "int32")]


def second_draw(x, dtype):
    generator = random.SeedGenerator(SEED)
    return [random.uniform(ops.shape(x), dtype=dtype, seed=generator) for _ in range(2)][1]


def truncated(x, dtype):
    """Whether it is within bounds everywhere, and the plain normal wherever that is too."""
    plain, cut = (
        f(x.shape, dtype=dtype, seed=SEED) for f in (random.normal, random.truncated_normal)
    )
    return (abs(cut) < 2) & ((plain == cut) | (abs(plain) >= 2))


def all_true(x):
    return x == 0


for dtype in ("float32", "float64"):
    row(
        f"uniform-{dtype}",
        lambda x, dtype=dtype: second_draw(x, dtype),
        lambda x, dtype=dtype: uniforms(len(x), dtype, draw=1),
        places,
    )
    row(
        f"normal-{dtype}",
        lambda x, dtype=dtype: random.normal(ops.shape(x), 1, 2, dtype, SEED),
        lambda x, dtype=dtype: 1 + 2 * normals(len(x), dtype),
        places,
    )
    row(f"truncated_normal-{dtype}", lambda x, dtype=dtype: truncated(x, dtype), all_true, places)
row(
    "randint",
    lambda x: random.randint(ops.shape(x), -3, 1000, seed=SEED),
    lambda x: words(2 * len(x)).astype("uint32").view("int64") % 1003 - 3,
    places,
)
row(
    "dropout",
    lambda x: ops.cast(random.dropout(ops.cast(x, "float64"), 0.3, seed=SEED), x.dtype),
    lambda x: x * (uniforms(len(x), "float64") >= 0.3) / 0.7,
    lambda d: [d.normal(d.long(0, 2000))],
)
row(
    "dropout-float32",
    lambda x: random.dropout(x + 1, 0.3, seed=SEED),
    lambda x: (uniforms(len(x), "float32") >= 0.3) / 0.7,
    places,
)
composed("beta", lambda x: random.beta(ops.shape(x), 2, 3, seed=SEED) < 1, all_true, places)
composed(
    "categorical",
    lambda x: random.categorical(1e4 * x, 2, seed=SEED),
    lambda x: np.stack([x.argmax(1)] * 2, 1),
    lambda d: [d.distinct(d.size(0, 5), d.size(1, 9))],
)
composed(
    "shuffle",
    lambda x: random.shuffle(x, 1, SEED),
    lambda x: x[:, np.argsort(words(2 * x.shape[1]).astype("uint32").view("int64"))],
    lambda d: [d.normal(2, d.size())],
)
row("gamma", lambda x: random.gamma(ops.shape(x), 2, seed=SEED) > 0, all_true, places)
row("binomial", lambda x: random.binomial(ops.shape(x), 50, 0.3, seed=SEED) < 40, all_true, places)
