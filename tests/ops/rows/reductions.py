import itertools

import numpy as np
from scipy import special

from layerkit import ops
from tests.ops.table import composed, composed_like_numpy, like, like_numpy


def block(d):
    return [d.normal(d.long(0, 9), d.size(0, 3), d.size(0, 70))]


def filled(d):
    return [d.distinct(d.long(1, 9), d.size(1, 3), d.size(1, 70))]


def small(d):
    return [d.distinct(d.size(2, 4), d.size(2, 5), d.size(2, 7))]


def matrix(d):
    return [small(d)[0][0]]


def long_vector(d):
    return [d.normal(d.long(0, 7000))]


def near_one(d):
    return [1 + 0.05 * block(d)[0]]


def with_zeros(d):
    return [np.array([[0.0, 2, 3], [0, 0, 4], [5, 6, 7], [0, 0, 0]])]


def short_rows(d):
    return [3 * d.normal(d.long(0, 140), d.size(1, 31))]


def pairs(d):
    return [3 * d.normal(d.long(0, 300), 2)]


def long_rows(d):
    return [3 * d.normal(d.long(0, 9), d.size(32, 150)) + 30]


def whole(dtype):
    def inputs(d):
        return [d.integers(0, 3, d.long(1, 9), d.size(1, 70), dtype=dtype)]

    inputs.__name__ = dtype
    return inputs


def with_nans(d):
    return [np.array([[1.5, np.nan, -2, 0.5], [np.nan, np.nan, 3, 4], [7, 5, 6, np.nan]])]


for axis in (0, -1):
    like_numpy("sum cumsum", block, axis=axis)
    like_numpy("mean max min argmax argmin", filled, axis=axis)
    like_numpy("prod", near_one, axis=axis)
    like(special, "softmax log_softmax", filled, axis=axis)
like_numpy("sum", long_vector, row_options={"tolerance": 2e-5})
for rows in (short_rows, pairs, long_rows):
    like(special, "softmax log_softmax", rows, axis=-1)
for axis in (None, (0, 2), (1, 2)):
    composed_like_numpy("sum mean max var std", small, axis=axis, keepdims=axis == (1, 2))
    like(special, "softmax logsumexp", small, axis=axis, row_options={"composed": True})
for dtype, axis in itertools.product(("int32", "int64", "uint8", "bool"), (0, 1)):
    composed_like_numpy("max min argmax any all count_nonzero", whole(dtype), axis=axis)
    composed(
        f"sums-{dtype}-{axis}",
        lambda x, axis=axis: [ops.sum(x, axis), ops.cumsum(x, axis), ops.prod(x[:9, :9], axis)],
        lambda x, axis=axis: [
            f(y.astype(int), axis) for f, y in [(np.sum, x), (np.cumsum, x), (np.prod, x[:9, :9])]
        ],
        whole(dtype),
    )
composed_like_numpy("prod cumprod", with_zeros, axis=1)
composed_like_numpy("cumsum cumprod argmax ptp median diff average trace", small)
composed_like_numpy("max min", block, axis=1, initial=0.1)
composed_like_numpy("diff", small, 2, 1)
composed_like_numpy("cov corrcoef", lambda d: [d.normal(3, 9)])
composed_like_numpy("average", small, None)
composed(
    "average-weighted",
    lambda x, w: ops.average(x, 1, w),
    lambda x, w: np.average(x, 1, w),
    lambda d: [d.normal(2, 3, 4), d.uniform(1, 2, 3)],
)
composed(
    "trapezoid",
    ops.trapezoid,
    lambda y, x: ((y[:, 1:] + y[:, :-1]) * np.diff(x)).sum(1) / 2,
    lambda d: [d.normal(2, 5), d.normal(5)],
)
composed(
    "moments", lambda x: ops.moments(x, [0, 1]), lambda x: (x.mean((0, 1)), x.var((0, 1))), small
)
composed(
    "psnr",
    lambda x: ops.psnr(x, x / 2, 3),
    lambda x: 10 * np.log10(9 / np.mean(x * x / 4)),
    small,
)
for method in ("linear", "lower", "higher", "midpoint", "nearest"):
    composed_like_numpy("quantile", small, [0, 0.3, 0.87], axis=(0, 2), method=method)
composed_like_numpy("percentile", small, 40, axis=1, keepdims=True)

WITHOUT_GRADIENT = {"order": 0, "composed": True}
like_numpy("max argmax argmin median", with_nans, axis=1, row_options={"order": 0})
like_numpy(
    "nansum nanprod nanmean nanvar nanstd nanmax nanmin nanargmax nanargmin nancumsum nancumprod "
    "nanmedian",
    with_nans,
    axis=1,
    row_options=WITHOUT_GRADIENT,
)
like_numpy("nanquantile nanpercentile", with_nans, 0.3, axis=0, row_options=WITHOUT_GRADIENT)

for order, axis in [
    *itertools.product((None, 0, 1, 3, np.inf, -np.inf), [1]),
    *itertools.product(("fro", 1, -1, np.inf), [(2, 0)]),
    (None, None),
]:
    like(np.linalg, "norm", small, order, axis, row_options={"composed": True})
for order in (1, 2):
    composed(
        f"normalize-{order}",
        lambda x, order=order: ops.normalize(x, order=order),
        lambda x, order=order: x / np.linalg.norm(x, order, -1, keepdims=True),
        small,
    )
composed(
    "cdist",
    ops.cdist,
    lambda x, y: np.linalg.norm(x[:, None] - y, axis=-1),
    lambda d: [d.normal(d.size(0, 5), 3), d.normal(4, 3)],
)


def simplex_projection(x):
    """Bisects for the level above which the values sum to one."""
    low, high = x.min(-1, keepdims=True) - 1, x.max(-1, keepdims=True)
    for _ in range(60):
        middle = (low + high) / 2
        is_low = np.maximum(x - middle, 0).sum(-1, keepdims=True) > 1
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return np.maximum(x - low, 0)


composed("sparsemax", ops.sparsemax, simplex_projection, lambda d: [d.normal(d.size(0, 5), 6)])

LABELS, LABEL_COUNTS, STEP_COUNTS = [[1, 1], [2, 1], [2, 0], [0, 0]], [2, 2, 1, 0], [4, 3, 4, 2]


def ctc_by_enumeration(logits):
    losses = []
    for scores, labels, used, steps in zip(logits, LABELS, LABEL_COUNTS, STEP_COUNTS):
        probabilities, total = special.softmax(scores, -1), 0
        for path in itertools.product(range(3), repeat=steps):
            if [label for label, _ in itertools.groupby(path) if label] == labels[:used]:
                total += probabilities[range(steps), path].prod()
        losses.append(-np.log(total))
    return np.array(losses)


def greedy_paths(logits):
    paths = [x[:steps].argmax(-1) for x, steps in zip(logits, STEP_COUNTS)]
    labels = [[label for label, _ in itertools.groupby(path) if label] for path in paths]
    scores = [[-x[:steps].max(-1).sum()] for x, steps in zip(logits, STEP_COUNTS)]
    return np.array([[(each + [-1] * 4)[:4] for each in labels]]), np.array(scores)


def ctc_logits(d):
    return [d.normal(4, 4, 3)]


composed(
    "ctc_loss",
    lambda x: ops.ctc_loss(LABELS, x, LABEL_COUNTS, STEP_COUNTS),
    ctc_by_enumeration,
    ctc_logits,
)
composed("ctc_decode", lambda x: ops.ctc_decode(x, STEP_COUNTS), greedy_paths, ctc_logits)
