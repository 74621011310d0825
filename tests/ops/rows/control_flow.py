"""Loops, branches, derivatives and conversions."""

import numpy as np

from layerkit import ops
from tests.ops.table import composed, composed_like_numpy


def rows(d):
    return [d.distinct(d.size(2, 5), 3)]


def twice(x):
    return ops.multiply(x, 2)


def doubled_gradient(x):
    return ops.square(x), lambda upstream: 2 * upstream * x


EAGER_ONLY = {"symbolic": False}
for name, function, reference, options in [
    (
        "cond",
        lambda x: ops.cond(ops.sum(x) > 0, lambda: x * x, lambda: -x),
        lambda x: x * x if x.sum() > 0 else -x,
        {},
    ),
    ("switch", lambda x: ops.switch(9, [twice, ops.square], x), np.square, {}),
    ("fori_loop", lambda x: ops.fori_loop(1, 3, ops.multiply, x), lambda x: 2 * x, {}),
    (
        "while_loop",
        lambda x: ops.while_loop(lambda y: ops.size(y) > 0, twice, x, 3),
        lambda x: 8 * x,
        {},
    ),
    (
        "scan",
        lambda x: ops.scan(lambda a, b: (ops.add(a, b), a), x[0], x, reverse=True),
        lambda x: (x[0] + x.sum(0), x[0] + x.sum(0) - x.cumsum(0)),
        {},
    ),
    ("map", lambda x: ops.map(ops.sum, x), lambda x: x.sum(1), {}),
    ("vectorized_map", lambda x: ops.vectorized_map(ops.max, x), lambda x: x.max(1), {}),
    (
        "associative_scan",
        lambda x: ops.associative_scan(ops.add, x, axis=1),
        lambda x: x.cumsum(1),
        {},
    ),
    (
        "vectorize",
        lambda x: ops.vectorize(ops.dot, signature="(n),(n)->()")(x[:, None], x),
        lambda x: x @ x.T,
        {},
    ),
    ("grad", lambda x: ops.grad(ops.sin)(x), np.cos, EAGER_ONLY),
    (
        "jvp",
        lambda x: ops.jvp(ops.sin, [x], [x]),
        lambda x: (np.sin(x), x * np.cos(x)),
        EAGER_ONLY,
    ),
    ("custom_gradient", lambda x: ops.custom_gradient(doubled_gradient)(x), np.square, {}),
    ("conversions", lambda x: [ops.array(x), ops.convert_to_tensor(x)], lambda x: [x, x], {}),
    (
        "convert_to_numpy",
        lambda x: ops.array(ops.convert_to_numpy(x)),
        lambda x: x,
        {**EAGER_ONLY, "order": 0},
    ),
    (
        "questions",
        lambda x: ops.array([ops.ndim(x), ops.size(x), ops.is_tensor(x), ops.dtype(x) == x.dtype]),
        lambda x: np.array([2, x.size, 1, 1]),
        {},
    ),
    (
        "empty",
        lambda x: [ops.empty(x.shape, x.dtype), ops.empty_like(x)],
        lambda x: [0 * x] * 2,
        {},
    ),
    ("get_item", lambda x: ops.get_item(x, (slice(1, 3), [0, -1])), lambda x: x[1:3, [0, -1]], {}),
]:
    composed(name, function, reference, rows, **options)

composed_like_numpy("bitwise_not", lambda d: [d.integers(-9, 9, d.size())])
