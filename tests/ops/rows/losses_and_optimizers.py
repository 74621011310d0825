import numpy as np
from scipy.special import expit, log_softmax, xlogy

import layerkit as lk
from layerkit.core.context import isolated
from layerkit.core.dispatch import apply
from layerkit.losses.checks import require_range
from layerkit.metrics.kernels import COUNT_PLACES
from layerkit.ops.nn.crossentropy import encode_labels
from layerkit.ops.numpy.slopes import DROP_UNUSED, weigh
from tests.ops.table import row


def scores_and_labels(low, high, dtype="int32"):
    def inputs(draw):
        rows, classes = draw.long(), draw.size(low, high)
        return [3 * draw.normal(rows, classes), draw.integers(0, classes, rows, dtype=dtype)]

    return inputs


def picked(values, labels):
    return np.take_along_axis(values, labels[..., None].astype(int), -1)[..., 0]


def pairs(draw):
    shape = (draw.long(), draw.size(1, 20))
    return [draw.uniform(0, 1, *shape), 4 * draw.normal(*shape)]


for name, sizes in {
    "narrow": (1, 12),
    "wide": (13, 130, "int64"),
    "bytes": (2, 60, "uint8"),
}.items():
    row(
        f"sparse_crossentropy_{name}",
        lambda x, labels: lk.ops.sparse_categorical_crossentropy(labels, x, from_logits=True),
        lambda x, labels: -picked(log_softmax(x, -1), labels) if x.size else np.zeros(0),
        scores_and_labels(*sizes),
    )
row(
    "sparse_crossentropy_ignoring",
    lambda x, labels: lk.losses.sparse_categorical_crossentropy(
        labels - 1, x, True, ignore_class=-1
    ),
    lambda x, labels: (
        -picked(log_softmax(x, -1), labels - 1) * (labels > 0) if x.size else np.zeros(0)
    ),
    scores_and_labels(2, 4),
)
row(
    "binary_crossentropy",
    lambda target, x: lk.ops.binary_crossentropy(target, x, from_logits=True),
    lambda target, x: -xlogy(target, expit(x)) - xlogy(1 - target, expit(-x)),
    pairs,
)
row(
    "categorical_crossentropy",
    lambda target, x: lk.ops.categorical_crossentropy(target, x, from_logits=True),
    lambda target, x: -(target * (x - np.log(np.exp(x).sum(-1, keepdims=True)))).sum(-1),
    pairs,
)
row("weigh", weigh, np.multiply, pairs)
row("drop_unused", lambda x, g: apply(DROP_UNUSED, (x, g)), lambda x, g: x, pairs, order=0)
row(
    "encode_labels",
    lambda x, labels: encode_labels(labels, x.shape[1], x.dtype),
    lambda x, labels: np.eye(x.shape[1])[labels],
    scores_and_labels(1, 35),
    order=0,
)
row(
    "top_k_hits",
    lambda x, labels: lk.metrics.sparse_top_k_categorical_accuracy(labels, lk.ops.round(x), 3),
    lambda x, labels: 1.0 * ((x.round() > picked(x.round(), labels)[:, None]).sum(-1) < 3),
    scores_and_labels(1, 35),
    order=0,
)
row(
    "top_k_hits_first_wins",
    lambda x, labels: lk.metrics.sparse_categorical_accuracy(labels, lk.ops.round(x / 3)),
    lambda x, labels: 1.0 * ((x / 3).round().argmax(-1) == labels),
    scores_and_labels(1, 35),
    order=0,
)


def totals(make):
    def function(*batch):
        metric = make()
        metric.update(*batch)
        return [variable.value.astype(batch[-1].dtype) for variable in metric.variables]

    return function


def many(draw):
    return draw.long() * draw.long()


def binary_batch(draw):
    count = many(draw)
    return [draw.booleans(count), draw.integers(0, 9, count) / 8, draw.uniform(0, 1, count)]


def outcomes(truth, scores, weights, cuts):
    above = scores > np.array(cuts)[:, None]
    cases = (above & truth, above & ~truth, ~above & ~truth, ~above & truth)
    return [(case * weights).sum(-1) for case in cases]


def confusion(truth, predicted, weights):
    return [np.bincount(3 * truth + predicted, weights, 9).reshape(3, 3).astype(float)]


row(
    "accumulate",
    totals(lk.metrics.Mean),
    lambda values, weights: [(values * weights).sum(), weights.sum()],
    lambda draw: list(draw.uniform(0, 1, 2, many(draw))),
    order=0,
)
row(
    "count_outcomes",
    totals(lambda: lk.metrics.PrecisionAtRecall(0.5, num_thresholds=5)),
    lambda *batch: outcomes(*batch, np.linspace(0, 1, 5)),
    binary_batch,
    order=0,
)
row(
    "count_pairs",
    totals(lambda: lk.metrics.MeanIoU(3)),
    confusion,
    lambda draw: [*draw.integers(0, 3, 2, count := many(draw)), draw.uniform(0, 1, count)],
    order=0,
)


def binned(places, weights):
    with isolated():
        histogram = lk.Variable("zeros", (7,), "float64")
    apply(COUNT_PLACES, (histogram, places, weights))
    return histogram.value.astype(weights.dtype)


row(
    "count_places",
    binned,
    lambda places, weights: np.bincount(places + 1, weights, 9)[1:8].astype(float),
    lambda draw: [draw.integers(-1, 8, count := many(draw)), draw.uniform(0, 1, count)],
    order=0,
)
row(
    "require_range",
    lambda x: require_range(x, 0.0, 1.0, "got {}") or x + 1,
    lambda x: x + 1,
    lambda draw: [draw.uniform(0, 1, draw.long())],
    order=0,
)


def adam_step(*gradients):
    with isolated():
        variables = [lk.Variable("ones", g.shape, g.dtype) for g in gradients]
    lk.optimizers.Adam(0.1, epsilon=0.01).apply(gradients, variables)
    return [variable.value for variable in variables]


row(
    "optimizer_update",
    adam_step,
    lambda *gradients: [1 - 0.1 * g / (abs(g) + 0.01 / np.sqrt(0.001)) for g in gradients],
    lambda draw: [draw.normal(draw.long(), draw.long()), draw.normal(draw.size()), draw.normal()],
    order=0,
)
