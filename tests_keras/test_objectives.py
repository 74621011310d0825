"""Activations, initializers, losses, metrics and optimizers beside Keras's own."""

import inspect
import json

import numpy as np
import pytest

import layerkit as lk

keras = pytest.importorskip("keras")
rng = np.random.default_rng(0)
# The page on differences says why the thresholds are finer by default.
OWN_DEFAULTS = {"name", "num_thresholds"}


def normal(*shape):
    return rng.normal(size=shape).astype("float32")


def unit(*shape):
    return rng.uniform(0.02, 0.98, shape).astype("float32")


def bits(*shape):
    return (unit(*shape) > 0.5).astype("float32")


def chances(*shape):
    values = unit(*shape)
    return values / values.sum(-1, keepdims=True)


def labels(classes, *shape):
    return rng.integers(0, classes, shape).astype("int32")


def one_hot(rows, classes):
    return np.eye(classes, dtype="float32")[np.arange(rows) % classes]


def directions(rows, size):
    values = normal(rows, size)
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def agree(compute):
    ours, theirs = np.asarray(compute(lk)), keras.ops.convert_to_numpy(compute(keras))
    assert ours.shape == np.shape(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=2e-4, atol=2e-5)


def names_of(case):
    return case if isinstance(case, str) else None


ABSENT = {
    "legacy",
}
FAMILIES = [
    "activations",
    "initializers",
    "regularizers",
    "constraints",
    "losses",
    "metrics",
    "optimizers",
]


@pytest.mark.parametrize("family", FAMILIES)
def test_names_and_the_order_of_arguments(family):
    ours, theirs = getattr(lk, family), getattr(keras, family)
    for name in {name for name in dir(theirs) if name[0] != "_"} - ABSENT:
        own = getattr(ours, name)
        if callable(own) and name not in ("serialize", "deserialize"):
            kind = own.__init__ if isinstance(own, type) else own
            given = [
                p
                for p in inspect.signature(kind).parameters.values()
                if p.name != "self" and p.kind is p.POSITIONAL_OR_KEYWORD
            ]
            wanted = inspect.signature(getattr(theirs, name)).parameters.values()
            wanted = [p for p in wanted if p.kind is p.POSITIONAL_OR_KEYWORD]
            for mine, other in zip(given, wanted):
                assert mine.name == other.name, name
                assert mine.default == other.default or mine.name in OWN_DEFAULTS, name


@pytest.mark.parametrize(
    "name", sorted(set(lk.activations.__all__) - {"get", "serialize", "deserialize"})
)
def test_activations(name):
    x, extra = 3 * normal(5, 6), (0.3, -1.0) if name == "threshold" else ()
    agree(lambda k: getattr(k.activations, name)(k.ops.convert_to_tensor(x), *extra))


@pytest.mark.parametrize(
    "options", [(0.1, None, 0), (0, 1.5, 0), (0.2, 2.0, 0.5), (0.2, None, -0.5), (0, 6, 0)]
)
def test_relu_options(options):
    x = 3 * normal(40)
    agree(lambda k: k.activations.relu(x, *options))


@pytest.mark.parametrize(
    "make",
    [
        lambda k: k.regularizers.L1L2(0.1, 0.2),
        lambda k: k.regularizers.OrthogonalRegularizer(0.3),
        lambda k: k.regularizers.OrthogonalRegularizer(0.3, "columns"),
        lambda k: k.constraints.MaxNorm(1.5, 1),
        lambda k: k.constraints.MinMaxNorm(1.5, 2, 0.7),
        lambda k: k.constraints.UnitNorm(),
        lambda k: k.constraints.NonNeg(),
    ],
)
def test_regularizers_and_constraints(make):
    x = normal(4, 5)
    agree(lambda k: make(k)(x))


@pytest.mark.parametrize("name", ["GlorotUniform", "HeNormal", "LecunUniform"])
@pytest.mark.parametrize(
    "axes",
    [{}, {"input_axes": [0], "output_axes": [2]}, {"input_axes": [0, 1], "output_axes": [2]}],
)
def test_initializers_spread(name, axes):
    ours, theirs = (
        np.std(np.asarray(getattr(k.initializers, name)(seed=0, **axes)((50, 20, 30))))
        for k in (lk, keras)
    )
    assert ours == pytest.approx(theirs, rel=0.03)


LOSSES = [
    ("MeanSquaredLogarithmicError", {}, normal(6, 3), normal(6, 3)),
    ("MeanSquaredError", {}, normal(6, 4), normal(6, 4, 1)),
    ("Hinge", {}, bits(6, 3), normal(6, 3)),
    ("SquaredHinge", {}, 2 * bits(6, 3) - 1, normal(6, 3)),
    ("BinaryCrossentropy", {"axis": 1}, bits(6, 3, 2), unit(6, 3, 2)),
    ("BinaryFocalCrossentropy", {"label_smoothing": 0.1, "gamma": 0.5}, bits(6, 3), unit(6, 3)),
    (
        "CategoricalCrossentropy",
        {"label_smoothing": 0.2, "axis": 1},
        chances(6, 3, 4),
        unit(6, 3, 4),
    ),
    (
        "CategoricalFocalCrossentropy",
        {"alpha": [0.1, 0.5, 1.0], "from_logits": True},
        one_hot(6, 3),
        normal(6, 3),
    ),
    (
        "SparseCategoricalCrossentropy",
        {"label_smoothing": 0.2, "from_logits": True},
        labels(4, 6),
        normal(6, 4),
    ),
    (
        "SparseCategoricalCrossentropy",
        {"label_smoothing": 0.2, "ignore_class": 1},
        labels(4, 6),
        chances(6, 4),
    ),
    (
        "SparseCategoricalFocalCrossentropy",
        {"alpha": [0.1, 0.5, 1.0], "ignore_class": 0},
        labels(3, 6),
        chances(6, 3),
    ),
    ("CategoricalGeneralizedCrossEntropy", {"q": 0.3}, labels(3, 6), chances(6, 3)),
    ("Circle", {}, np.array([0, 1, 0, 1, 2, 0]), directions(6, 4)),
    ("Tversky", {"alpha": 0.3, "beta": 0.8, "axis": (1, 2)}, bits(6, 3, 2), unit(6, 3, 2)),
    ("CTC", {}, np.array([[1, 1, 2], [2, 1, 0], [3, 0, 0]] * 2), normal(6, 7, 4)),
]


@pytest.mark.parametrize(
    "reduction", ["sum_over_batch_size", "none", "sum", "mean_with_sample_weight"]
)
@pytest.mark.parametrize("name, options, y_true, y_pred", LOSSES, ids=names_of)
def test_losses(name, options, y_true, y_pred, reduction):
    shape = getattr(lk.losses, name)(**options, reduction=None)(y_true, y_pred).shape
    weights = unit(*shape)
    agree(
        lambda k: getattr(k.losses, name)(**options, reduction=reduction)(y_true, y_pred, weights)
    )


BINARY, SEVERAL, REAL = (
    (bits(40), unit(40)),
    (one_hot(40, 4), chances(40, 4)),
    (normal(40, 5), normal(40, 5)),
)
METRICS = [
    *[
        (name, {}, *REAL)
        for name in (
            "LogCoshError",
            "CosineSimilarity",
            "PearsonCorrelation",
            "ConcordanceCorrelation",
            "Hinge",
        )
    ],
    ("R2Score", {"class_aggregation": None}, *REAL),
    ("R2Score", {"class_aggregation": "variance_weighted_average", "num_regressors": 3}, *REAL),
    ("Accuracy", {}, labels(2, 40, 3), labels(2, 40, 3)),
    ("TopKCategoricalAccuracy", {"k": 2}, *SEVERAL),
    (
        "SparseTopKCategoricalAccuracy",
        {"k": 2, "from_sorted_ids": True},
        labels(4, 40),
        labels(4, 40, 3),
    ),
    ("Precision", {"top_k": 2}, *SEVERAL),
    ("Recall", {"top_k": 2, "class_id": 1, "thresholds": [0.3, 0.1]}, *SEVERAL),
    ("TrueNegatives", {"thresholds": [0.7, 0.2]}, *BINARY),
    ("PrecisionAtRecall", {"recall": 0.6}, *BINARY),
    ("RecallAtPrecision", {"precision": 0.5}, *BINARY),
    ("SensitivityAtSpecificity", {"specificity": 0.4, "class_id": 2}, *SEVERAL),
    ("SpecificityAtSensitivity", {"sensitivity": 0.4, "num_thresholds": 9}, *BINARY),
    ("AUC", {"curve": "PR"}, *BINARY),
    ("AUC", {"curve": "PR", "summation_method": "majoring", "thresholds": [0.6, 0.2]}, *BINARY),
    ("AUC", {"summation_method": "minoring", "from_logits": True}, bits(40), normal(40)),
    ("AUC", {"multi_label": True, "label_weights": [1, 2, 0, 4]}, *SEVERAL),
    ("AUC", {"multi_label": True, "curve": "PR"}, *SEVERAL),
    ("AUC", {"label_weights": [1, 2, 0, 4]}, *SEVERAL),
    ("FBetaScore", {"beta": 2.0, "threshold": 0.3}, *SEVERAL),
    ("F1Score", {"average": "weighted"}, *SEVERAL),
    ("BinaryIoU", {"target_class_ids": [1], "threshold": 0.3}, *BINARY),
    ("OneHotMeanIoU", {"num_classes": 4}, *SEVERAL),
    (
        "IoU",
        {"num_classes": 5, "target_class_ids": [0, 2, 4], "ignore_class": 1},
        labels(4, 40),
        labels(4, 40),
    ),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name, options, y_true, y_pred", METRICS, ids=names_of)
def test_metrics(name, options, y_true, y_pred, weighted):
    weights = rng.integers(1, 4, 40).astype("float32") if weighted else None

    def compute(k):
        even = {"num_thresholds": 200} if name == "AUC" else {}
        metric = getattr(k.metrics, name)(**even | options)
        for rows in (slice(25), slice(25, 40)):
            metric.update_state(
                y_true[rows], y_pred[rows], None if weights is None else weights[rows]
            )
        return metric.result()

    agree(compute)


@pytest.mark.parametrize("name", ["Mean", "Sum"])
@pytest.mark.parametrize("weights", [None, 3, 0.5, unit(4), unit(4, 3), unit(4, 1)])
def test_means_of_batches_of_unlike_shapes(name, weights):
    first, second = normal(4, 3), normal(7)

    def compute(k):
        metric = getattr(k.metrics, name)()
        metric.update_state(first, weights)
        return metric(second)

    agree(compute)


OPTIMIZERS = [
    *[
        (name, {"weight_decay": 0.1})
        for name in ["SGD", "Adagrad", "Lion", "Nadam", "Lamb", "Adafactor", "Ftrl", "Adadelta"]
    ],
    (
        "Ftrl",
        {"learning_rate_power": -0.3, "beta": 0.2, "l2_shrinkage_regularization_strength": 0.1},
    ),
    ("RMSprop", {"momentum": 0.5, "centered": True, "loss_scale_factor": 4.0}),
    ("Adam", {"gradient_accumulation_steps": 3, "weight_decay": 0.1, "clipnorm": 1.0}),
    ("Muon", {"adam_weight_decay": 0.3, "adam_lr_ratio": 0.5}),
    ("Muon", {"nesterov": False, "rms_rate": None}),
    ("ScheduleFreeAdamW", {"warmup_steps": 3, "weight_decay": 0.1}),
    ("Lamb", {"gradient_accumulation_steps": 2}),
    ("SGD", {"use_ema": True, "ema_momentum": 0.6}),
    ("Adam", {"use_ema": True, "ema_momentum": 0.6, "ema_overwrite_frequency": 3}),
    ("SGD", {"use_ema": True, "ema_momentum": 0.6, "gradient_accumulation_steps": 2}),
]


@pytest.mark.parametrize("name, options", OPTIMIZERS, ids=names_of)
def test_optimizers(name, options):
    if name == "ScheduleFreeAdamW" and keras.backend.backend() != "jax":
        pytest.skip("except on JAX, Keras overwrites the old momentum that it goes on to use")
    start, steps = (
        [normal(2, 4, 3), normal(5, 3), normal(3)],
        [[normal(2, 4, 3), normal(5, 3), normal(3)] for _ in range(8)],
    )

    def compute(k):
        optimizer, variables = (
            getattr(k.optimizers, name)(0.05, **options),
            [k.Variable(x) for x in start],
        )
        for gradients in steps:
            optimizer.apply([k.ops.convert_to_tensor(g) for g in gradients], variables)
        optimizer.finalize_variable_values(variables)
        return k.ops.concatenate(
            [k.ops.cast(k.ops.ravel(v), "float32") for v in variables + optimizer.variables]
        )

    agree(compute)


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("ExponentialDecay", (0.1, 3, 0.5, True)),
        ("PolynomialDecay", (0.1, 5, 0.01, 2.0, True)),
        ("PolynomialDecay", (0.1, 5)),
        ("CosineDecay", (0.1, 7, 0.2)),
        ("CosineDecayRestarts", (0.1, 3, 1.0, 0.5)),
        ("CosineDecayRestarts", (0.1, 4)),
    ],
)
def test_schedules(name, arguments):
    agree(
        lambda k: k.ops.stack(
            [getattr(k.optimizers.schedules, name)(*arguments)(step) for step in range(20)]
        )
    )


@pytest.mark.parametrize(
    "family, name, options",
    [
        (family, *case[:2])
        for family, cases in {
            "losses": LOSSES,
            "metrics": METRICS,
            "optimizers": OPTIMIZERS,
        }.items()
        for case in cases
    ],
)
def test_configs_cross_over(family, name, options):
    for writer, reader in ((lk, keras), (keras, lk)):
        source, target = getattr(writer, family), getattr(reader, family)
        config = json.loads(json.dumps(source.serialize(getattr(source, name)(**options))))
        assert type(target.deserialize(config)).__name__ == name
