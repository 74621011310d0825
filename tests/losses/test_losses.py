import itertools
import json
import warnings

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

import layerkit as lk
from layerkit import losses

rng = np.random.default_rng(0)
A, B = rng.normal(size=(2, 5, 4))
P, Q = softmax(A, -1), softmax(B, -1)
LABELS = np.array([0, 3, 1, 1, 2])
HOT, BITS = np.eye(4)[LABELS], 1.0 * (A > 0)
RIGHT, CHANCE = Q[HOT > 0], np.where(BITS, Q, 1 - Q)
GAP, SHORT = abs(A - B), np.maximum(1 - (2 * BITS - 1) * B, 0)
HITS = (BITS * Q).sum(-1)

CASES = [
    (losses.MeanSquaredError(), A, B, (GAP**2).mean(-1)),
    (losses.MeanAbsoluteError(), A, B, GAP.mean(-1)),
    (losses.MeanAbsolutePercentageError(), A, B, 100 * (GAP / abs(A)).mean(-1)),
    (losses.MeanSquaredLogarithmicError(), P, Q, (np.log((1 + P) / (1 + Q)) ** 2).mean(-1)),
    (losses.Huber(0.8), A, B, np.where(GAP < 0.8, GAP**2 / 2, 0.8 * GAP - 0.32).mean(-1)),
    (losses.LogCosh(), A, B, np.log(np.cosh(GAP)).mean(-1)),
    (losses.Poisson(), P, Q, (Q - P * np.log(Q)).mean(-1)),
    (
        losses.CosineSimilarity(),
        A,
        B,
        -(A * B).sum(-1) / np.sqrt((A * A).sum(-1) * (B * B).sum(-1)),
    ),
    (losses.BinaryCrossentropy(), BITS, Q, -np.log(CHANCE).mean(-1)),
    (
        losses.BinaryCrossentropy(True, 0.2),
        BITS,
        B,
        (np.logaddexp(0, B) - (0.8 * BITS + 0.1) * B).mean(-1),
    ),
    (
        losses.BinaryFocalCrossentropy(True),
        BITS,
        Q,
        -(np.where(BITS, 0.25, 0.75) * (1 - CHANCE) ** 2 * np.log(CHANCE)).mean(-1),
    ),
    (losses.CategoricalCrossentropy(), P, Q / 2, -(P * np.log(Q)).sum(-1)),
    (losses.CategoricalCrossentropy(True, 0.2), HOT, B, -((0.8 * HOT + 0.05) * np.log(Q)).sum(-1)),
    (losses.CategoricalFocalCrossentropy(), HOT, Q, -0.25 * (1 - RIGHT) ** 2 * np.log(RIGHT)),
    (losses.SparseCategoricalCrossentropy(), LABELS, Q, -np.log(RIGHT)),
    (losses.SparseCategoricalCrossentropy(True, axis=0), 1.0 * LABELS[None], B.T, -np.log(RIGHT)),
    (
        losses.SparseCategoricalCrossentropy(True, label_smoothing=0.2),
        LABELS[:, None],
        B,
        -((0.8 * HOT + 0.05) * np.log(Q)).sum(-1),
    ),
    (
        losses.SparseCategoricalFocalCrossentropy([1, 2, 3, 4], 1.0, True),
        LABELS,
        B,
        -(LABELS + 1) * (1 - RIGHT) * np.log(RIGHT),
    ),
    (losses.CategoricalGeneralizedCrossEntropy(), LABELS, Q, 2 * (1 - np.sqrt(RIGHT))),
    (losses.KLDivergence(), P, Q, (P * np.log(P / Q)).sum(-1)),
    (losses.Hinge(), BITS, B, SHORT.mean(-1)),
    (losses.SquaredHinge(), 2 * BITS - 1, B, (SHORT**2).mean(-1)),
    (losses.CategoricalHinge(), HOT, B, np.maximum(((1 - HOT) * B).max(-1) - B[HOT > 0] + 1, 0)),
    (losses.Dice(axis=1), BITS, Q, 1 - 2 * HITS / (BITS + Q).sum(-1)),
    (losses.Tversky(1, 0, axis=1), BITS, Q, 1 - HITS),
]


def gradient(function, x):
    x = lk.tensor(x)
    with lk.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x).numpy()


def masked(x, mask):
    x = lk.tensor(x)
    x._keras_mask = lk.tensor(mask)
    return x


@pytest.mark.parametrize(
    "loss, y_true, y_pred, wanted", CASES, ids=[case[0].name for case in CASES]
)
def test_values_gradients_configs_and_graphs(loss, y_true, y_pred, wanted):
    weights = np.arange(1.0, 6)
    assert float(loss(y_true, y_pred, weights)) == pytest.approx(np.mean(wanted * weights), 1e-5)

    step = 1e-6 * rng.normal(size=y_pred.shape)
    change = float(loss(y_true, y_pred + step) - loss(y_true, y_pred - step)) / 2
    assert (gradient(lambda x: loss(y_true, x), y_pred) * step).sum() == pytest.approx(change, 1e-5)

    copy = losses.deserialize(json.loads(json.dumps(losses.serialize(loss))))
    compiled = lk.function(copy)
    for _ in range(2):
        assert float(compiled(y_true, y_pred)) == pytest.approx(wanted.mean(), 1e-5)
    assert compiled.trace_count == 1


def test_every_loss_has_a_case():
    classes = {name for name in losses.__all__ if isinstance(getattr(losses, name), type)}
    tested = {type(case[0]).__name__ for case in CASES}
    assert classes - tested == {"CTC", "Circle", "Loss", "LossFunctionWrapper", "Reduction"}


def test_ctc_sums_over_every_alignment():
    logits, labels = rng.normal(size=(3, 4, 3)), np.array([[1, 1], [2, 1], [2, 0]])
    for scores, label, got in zip(softmax(logits, -1), labels, losses.ctc(labels, logits)):
        chance = sum(
            scores[range(4), path].prod()
            for path in itertools.product(range(3), repeat=4)
            if [c for c, _ in itertools.groupby(path) if c] == list(label[label > 0])
        )
        assert float(got) == pytest.approx(-np.log(chance))


def test_circle_leaves_out_samples_with_no_pair():
    embeddings = np.array([[1, 0], [0.6, 0.8], [0, 1]])
    wanted = np.logaddexp(0, 2 * (0.4**2 - 0.25**2) + 2 * (np.array([0, 0.8]) ** 2 - 0.25**2))
    loss = losses.Circle(gamma=2, margin=0.25)
    assert float(loss([0, 0, 1], embeddings)) == pytest.approx(wanted.mean())
    assert np.isfinite(gradient(lambda x: loss([0, 0, 1], x), embeddings)).all()


@pytest.mark.parametrize(
    "reduction, wanted",
    [("mean", 13 / 3), ("sum", 13), ("mean_with_sample_weight", 13 / 5), (None, [[1, 0], [4, 8]])],
)
def test_reductions_with_weights_and_a_mask(reduction, wanted):
    y_pred = masked([[[1.0], [9.0]], [[2.0], [4.0]]], [[True, False], [True, True]])
    for shape in ((2, 2), (2, 2, 1)):
        got = losses.MeanAbsoluteError(reduction)(np.zeros(shape), y_pred, [1, 2])
        np.testing.assert_allclose(got, wanted, rtol=1e-6)


def test_flat_targets_neither_broadcast_nor_lose_their_weights():
    flat, mse = np.array([1.0, 2, 3]), losses.MeanSquaredError()
    assert float(mse(flat, flat[:, None])) == float(mse(flat[:, None], flat)) == 0
    assert float(mse(0 * flat, flat, [0, 0, 1])) == 3
    assert float(losses.LossFunctionWrapper(lambda a, b: abs(a - b))(flat, flat[:, None])) == 0


@pytest.mark.parametrize("loss", [case[0] for case in CASES], ids=lambda loss: loss.name)
def test_other_mismatches_name_both_shapes(loss):
    with pytest.raises(lk.errors.ShapeError, match=r"(?=.*\(3, 4\))(?=.*\(3, 2\))"):
        loss(np.zeros((3, 4)), np.zeros((3, 2)))


@pytest.mark.parametrize(
    "label, words",
    [(3, r"label 3 is outside \[0, 3\)"), (-1, "label -1"), (0.5, "whole"), (np.nan, "whole")],
)
@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_bad_labels_are_refused_in_a_graph_too(label, words, smoothing):
    loss = lk.function(losses.SparseCategoricalCrossentropy(True, label_smoothing=smoothing))
    loss(np.array([0 * 1.0]), np.zeros((1, 3)))
    with pytest.raises(ValueError, match=words):
        loss(np.array([label * 1.0]), np.zeros((1, 3)))


def test_ignored_steps_do_not_count():
    labels, logits = np.array([[1, 255, 255]], "uint8"), rng.normal(size=(1, 3, 2))
    loss = losses.SparseCategoricalCrossentropy(True, ignore_class=255)
    assert float(loss(labels, logits)) == pytest.approx(-log_softmax(logits[0, 0])[1])
    assert float(loss(labels[:, 1:], logits[:, 1:])) == 0


def test_activations_hand_over_their_logits():
    x, softmax_of, sigmoid_of = [[200.0, -200.0]], lk.activations.softmax, lk.activations.sigmoid
    assert float(losses.SparseCategoricalCrossentropy()([1], softmax_of(x))) == 400
    assert float(losses.CategoricalCrossentropy()([[0, 1]], softmax_of(x))) == 400
    assert float(losses.BinaryCrossentropy()([[0, 1]], sigmoid_of(np.reshape(x, (1, 2, 1))))) == 200
    # A sigmoid's logits are not a softmax's, nor are those along another axis.
    scores = expit(B) / expit(B).sum(-1, keepdims=True)
    got = losses.categorical_crossentropy(HOT, sigmoid_of(B))
    np.testing.assert_allclose(got, -np.log(scores[HOT > 0]))
    scores = softmax(B, 0) / softmax(B, 0).sum(-1, keepdims=True)
    got = losses.categorical_crossentropy(HOT, softmax_of(B, 0))
    np.testing.assert_allclose(got, -np.log(scores[HOT > 0]))


def test_minus_infinity_rules_a_class_out(isa):
    for classes in (3, 100):
        logits = np.full((1, classes), -np.inf, "float32")
        logits[0, :2] = 0
        loss = losses.SparseCategoricalCrossentropy(True)
        assert float(loss([0], logits)) == pytest.approx(np.log(2))
        assert gradient(lambda x, loss=loss: loss([0], x), logits)[0, :3].tolist() == [-0.5, 0.5, 0]
        logits[0, 2] = np.nan
        assert np.isnan(float(loss([0], logits)))


@pytest.mark.parametrize(
    "make, y_true, y_pred",
    [
        (losses.BinaryCrossentropy, BITS, B),
        (losses.CategoricalCrossentropy, HOT, B),
        (lambda: losses.LossFunctionWrapper(losses.sparse_categorical_crossentropy), LABELS, B),
        (losses.BinaryFocalCrossentropy, BITS, B),
        (losses.SparseCategoricalFocalCrossentropy, LABELS, B),
        (losses.CategoricalGeneralizedCrossEntropy, LABELS, B),
        (losses.KLDivergence, HOT, B),
    ],
)
def test_logits_taken_for_probabilities_are_refused_in_a_replay_too(make, y_true, y_pred):
    loss = make()
    compiled = lk.function(lambda outputs: loss(y_true, outputs))
    for _ in range(3):
        compiled(softmax(y_pred, -1))
    for call in (compiled, lambda outputs: loss(y_true, outputs)):
        with pytest.raises(ValueError, match="from_logits"):
            call(y_pred)


def test_one_warning_about_probabilities_taken_for_logits():
    loss = losses.BinaryCrossentropy(from_logits=True)
    y_true, y_pred = BITS, lk.activations.sigmoid(B)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for call in (lk.function(lambda: loss(y_true, y_pred)), lambda: loss(y_true, y_pred)):
            call()
    assert ["from_logits" in str(warning.message) for warning in caught] == [True]


def test_a_subclass_gets_tensors_and_a_config():
    class Scaled(losses.Loss):
        def __init__(self, factor, **kwargs):
            super().__init__(**kwargs)
            self.factor = factor

        def call(self, y_true, y_pred):
            return self.factor * (y_true * y_pred)[:, 0]

    loss = Scaled.from_config(Scaled(3, reduction="sum").get_config())
    compiled = lk.function(lambda x: loss([[1], [2]], x))
    assert float(compiled(lk.tensor([[1.0], [1.0]]))) == 9
    loss.factor = 1
    assert float(compiled(lk.tensor([[1.0], [1.0]]))) == 3


def test_dtypes_and_names():
    one = np.ones((1, 1))
    assert float(losses.MeanSquaredError()(one, one + 1e-10)) == pytest.approx(1e-20, 1e-3)
    assert losses.MeanSquaredError(dtype="float32")(one, one).dtype == "float32"
    assert losses.MeanSquaredError()(one, one.astype("float32")).dtype == "float32"
    assert float(losses.MeanSquaredError()(one[:0], one[:0])) == 0
    assert losses.get("MSE") is losses.mean_squared_error
    assert isinstance(losses.get("Huber"), losses.Huber)
    with pytest.raises(ValueError, match=r"sample_weight has shape \(3,\)"):
        losses.MeanSquaredError()(A, B, np.ones(3))


@pytest.mark.parametrize("kind", [losses.BinaryCrossentropy, losses.BinaryFocalCrossentropy])
def test_binary_targets_may_be_noisy_but_not_other_classes(kind):
    assert np.isfinite(float(kind()([[1.2], [-0.1]], [[0.5], [0.5]])))
    for label in (2, -1, 255):
        with pytest.raises(ValueError, match=f"one is {label}\\."):
            kind()([[1], [label]], [[0.5], [0.5]])


def test_a_loss_of_ones_own_may_mask_labels_afterwards():
    def known_only(y_true, y_pred):
        return losses.BinaryCrossentropy(reduction=None)(y_true, y_pred) * (y_true[:, 0] >= 0)

    loss = losses.LossFunctionWrapper(known_only, losses.Reduction.SUM)
    assert float(loss([[1], [-1]], [[0.5], [0.9]])) == pytest.approx(np.log(2))


@pytest.mark.parametrize("by_mask", [True, False])
@pytest.mark.parametrize("filler", [np.nan, -100, 1e30])
@pytest.mark.parametrize(
    "loss, y_true",
    [
        (losses.MeanSquaredError(), [[1.0, 0], [1, 0]]),
        (losses.BinaryCrossentropy(True), [[1.0, 0], [1, 0]]),
        (losses.CategoricalCrossentropy(True), [[1.0, 0], [1, 0]]),
        (losses.SparseCategoricalCrossentropy(True), [1.0, 0]),
        (losses.LossFunctionWrapper(lambda a, b: lk.ops.sum((a - b) ** 2, -1)), [[1.0, 0], [1, 0]]),
    ],
)
def test_targets_that_do_not_count_may_hold_any_filler(loss, y_true, filler, by_mask):
    def value(y_true, outputs):
        if by_mask:
            outputs._keras_mask = lk.tensor([True, False])
        return loss(y_true, outputs, None if by_mask else [1.0, 0.0])

    filled, outputs = np.array(y_true), np.array([[0.3, -0.2], [0.1, 0.4]], "float32")
    filled[1] = filler
    assert float(value(filled, lk.tensor(outputs))) == float(value(y_true, lk.tensor(outputs)))
    slopes = [gradient(lambda x, y=y: value(y, x), outputs) for y in (filled, y_true)]
    np.testing.assert_array_equal(*slopes)


def test_an_ignored_label_of_weight_zero_is_still_not_counted():
    loss = losses.SparseCategoricalCrossentropy(True, ignore_class=9)
    assert float(loss([0, 9], np.zeros((2, 2)), [1, 0])) == pytest.approx(np.log(2))


@pytest.mark.parametrize("from_logits", [True, False])
def test_a_focal_loss_keeps_the_gradient_of_a_confident_mistake(from_logits):
    def value(logits):
        outputs = logits if from_logits else lk.activations.softmax(logits)
        return losses.CategoricalFocalCrossentropy(1.0, 0.5, from_logits)([[1, 0, 0]], outputs)

    logits = np.array([[-20, 20, 0]], "float32")
    assert float(value(lk.tensor(logits))) == pytest.approx(40)
    np.testing.assert_allclose(gradient(value, logits), [[-1, 1, 0]], atol=1e-6)
