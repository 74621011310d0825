import json
import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as reference

import layerkit as lk
from layerkit import metrics

rng = np.random.default_rng(0)
W = rng.uniform(0.5, 2, 60)
BITS, LABELS = rng.integers(0, 2, 60), rng.integers(0, 4, 60)
SCORES = (rng.integers(1, 8, 60) + 2 * BITS) / 10 + 0.0125  # with ties
HOT, CHANCES = np.eye(4)[LABELS], softmax(rng.normal(size=(60, 4)) + np.eye(4)[LABELS], -1)
A = rng.normal(size=(60, 3))
B = A + rng.normal(size=(60, 3))
BINARY, SPARSE, DENSE, REAL = (BITS, SCORES), (LABELS, CHANCES), (HOT, CHANCES), (A, B)
CALLED, CHOSEN = (BITS, SCORES > 0.5), (LABELS, CHANCES.argmax(-1))


def score(name, pair, **options):
    return getattr(reference, name)(*pair, sample_weight=W, **options)


def mean(values):
    return np.average(values, weights=W)


COUNTS = score("confusion_matrix", CALLED)
FALSE_RATE, TRUE_RATE, _ = score("roc_curve", BINARY, drop_intermediate=False)
PRECISION, RECALL, _ = score("precision_recall_curve", BINARY)
CENTRED = [x - x.mean(-1, keepdims=True) for x in REAL]
COVARIANCE = (CENTRED[0] * CENTRED[1]).mean(-1)
CASES = [
    (metrics.Accuracy(), CHOSEN, score("accuracy_score", CHOSEN)),
    (metrics.BinaryAccuracy(), BINARY, score("accuracy_score", CALLED)),
    (metrics.CategoricalAccuracy(), DENSE, score("accuracy_score", CHOSEN)),
    (metrics.SparseCategoricalAccuracy(), SPARSE, score("accuracy_score", CHOSEN)),
    (metrics.TopKCategoricalAccuracy(2), DENSE, score("top_k_accuracy_score", SPARSE)),
    (
        metrics.SparseTopKCategoricalAccuracy(2, from_sorted_ids=True),
        (LABELS, np.argsort(-CHANCES)),
        score("top_k_accuracy_score", SPARSE),
    ),
    (metrics.MeanSquaredError(), REAL, score("mean_squared_error", REAL)),
    (metrics.RootMeanSquaredError(), REAL, score("mean_squared_error", REAL) ** 0.5),
    (metrics.MeanAbsoluteError(), (A[:, 0], B[:, :1]), mean(abs(A - B)[:, 0])),
    (
        metrics.MeanMetricWrapper(lk.losses.huber, delta=99),
        REAL,
        score("mean_squared_error", REAL) / 2,
    ),
    (metrics.BinaryCrossentropy(), BINARY, score("log_loss", BINARY)),
    (metrics.SparseCategoricalCrossentropy(), SPARSE, score("log_loss", SPARSE)),
    (
        metrics.CosineSimilarity(),
        REAL,
        mean((A * B).sum(-1) / np.sqrt((A * A).sum(-1) * (B * B).sum(-1))),
    ),
    (metrics.PearsonCorrelation(), REAL, mean(COVARIANCE / A.std(-1) / B.std(-1))),
    (
        metrics.ConcordanceCorrelation(),
        REAL,
        mean(2 * COVARIANCE / (A.var(-1) + B.var(-1) + (A - B).mean(-1) ** 2)),
    ),
    (metrics.R2Score(), (A + 1e8, B + 1e8), score("r2_score", REAL)),
    (
        metrics.R2Score("variance_weighted_average"),
        REAL,
        score("r2_score", REAL, multioutput="variance_weighted"),
    ),
    (
        metrics.R2Score(None, 9),
        REAL,
        1 - (1 - score("r2_score", REAL, multioutput="raw_values")) * 59 / 50,
    ),
    (metrics.TrueNegatives(), BINARY, COUNTS[0, 0]),
    (metrics.FalsePositives(), BINARY, COUNTS[0, 1]),
    (metrics.FalseNegatives(), BINARY, COUNTS[1, 0]),
    (metrics.TruePositives([0.5, 0, 1]), BINARY, [COUNTS[1, 1], COUNTS[1].sum(), 0]),
    (metrics.Precision(), BINARY, score("precision_score", CALLED)),
    (metrics.Recall(), BINARY, score("recall_score", CALLED)),
    (
        metrics.Precision(top_k=1, class_id=2),
        SPARSE,
        score("precision_score", CHOSEN, average=None)[2],
    ),
    (metrics.Recall(top_k=2), SPARSE, score("top_k_accuracy_score", SPARSE)),
    (metrics.PrecisionAtRecall(0.7), BINARY, PRECISION[RECALL >= 0.7].max()),
    (metrics.RecallAtPrecision(0.7), BINARY, RECALL[PRECISION >= 0.7].max()),
    (metrics.SensitivityAtSpecificity(0.7), BINARY, TRUE_RATE[FALSE_RATE <= 0.3].max()),
    (metrics.SpecificityAtSensitivity(0.7), BINARY, 1 - FALSE_RATE[TRUE_RATE >= 0.7].min()),
    (metrics.AUC(), BINARY, score("roc_auc_score", BINARY)),
    (metrics.AUC(None), (BITS, 1e-9 * SCORES), score("roc_auc_score", BINARY)),
    (metrics.AUC(None, "PR"), BINARY, score("average_precision_score", BINARY)),
    (metrics.AUC(None, multi_label=True), SPARSE, score("roc_auc_score", DENSE)),
    (metrics.F1Score(), SPARSE, score("f1_score", CHOSEN, average=None)),
    (metrics.F1Score("micro"), DENSE, score("f1_score", CHOSEN, average="micro")),
    (metrics.F1Score("macro"), BINARY, score("f1_score", CALLED)),
    (
        metrics.FBetaScore("weighted", 2.0),
        SPARSE,
        score("fbeta_score", CHOSEN, beta=2, average="weighted"),
    ),
    (metrics.ConfusionMatrix(4), SPARSE, score("confusion_matrix", CHOSEN)),
    (metrics.ConfusionMatrix(4), DENSE, score("confusion_matrix", CHOSEN)),
    (metrics.ConfusionMatrix(2), BINARY, COUNTS),
    (metrics.MeanIoU(6), CHOSEN, score("jaccard_score", CHOSEN, average="macro")),
    (metrics.OneHotMeanIoU(4), DENSE, score("jaccard_score", CHOSEN, average="macro")),
    (metrics.OneHotIoU(4, [3]), DENSE, score("jaccard_score", CHOSEN, average=None)[3]),
    (metrics.BinaryIoU([1]), BINARY, score("jaccard_score", CALLED)),
]
each_case = pytest.mark.parametrize(
    "template, pair, wanted", CASES, ids=[type(c[0]).__name__ for c in CASES]
)


def fresh(metric):
    return metrics.deserialize(json.loads(json.dumps(metrics.serialize(metric))))


def batches(pair):
    return [(pair[0][i : i + 20], pair[1][i : i + 20], W[i : i + 20]) for i in (0, 20, 40)]


@each_case
def test_results_in_a_graph_and_after_a_reset(template, pair, wanted):
    metric = fresh(template)
    assert not np.any(metric.result())
    update = lk.function(lambda *batch: metric(*batch))
    for _ in range(2):
        for batch in batches(pair):
            got = update(*batch)
        np.testing.assert_allclose(got, wanted, rtol=1e-5)
        metric.reset()
    assert update.trace_count == 1
    assert metric._direction in ("up", "down") or isinstance(metric, metrics.ConfusionMatrix)


@each_case
def test_states_merge_across_processes(template, pair, wanted):
    parts = [fresh(template) for _ in range(3)]
    for part, batch in zip(parts, batches(pair)):
        part.update_state(*batch)
    whole = pickle.loads(pickle.dumps(parts[0]))
    whole._lk_set_totals(whole._lk_merged([part._lk_totals() for part in parts]))
    np.testing.assert_allclose(whole.result(), wanted, rtol=1e-5)


@pytest.mark.parametrize(
    "template", [metrics.F1Score(), metrics.AUC(None), metrics.AUC(multi_label=True)]
)
def test_state_whose_shape_comes_late_is_restored(template, tmp_path):
    saved, restored = fresh(template), fresh(template)
    saved.update(*SPARSE)
    lk.Checkpoint(metric=saved).save(tmp_path / "metric.h5")
    lk.Checkpoint(metric=restored).restore(tmp_path / "metric.h5")
    np.testing.assert_array_equal(restored.result(), saved.result())


def test_counts_are_exact_past_two_to_the_24():
    for metric, arguments in ((metrics.Sum(), 1), (metrics.TruePositives(), 2)):
        metric.update(*[np.ones(1, "float32")] * arguments, sample_weight=2.0**24)
        assert float(metric(*[np.ones(1, "float32")] * arguments)) == 2**24 + 1
    assert float(metrics.Sum()(2**24 + 1)) == 2**24 + 1


def test_a_sample_counts_once_and_a_lone_weight_is_the_batch():
    metric = metrics.Mean()
    metric.update([[1, 1, 1, 1]])
    assert float(metric([4])) == 2.5
    assert float(metric(lk.tensor(10.0), sample_weight=2)) == 6.25
    assert metrics.Mean(dtype="float32")(0.5).dtype == "float32"


@pytest.mark.parametrize(
    "metric", [metrics.BinaryAccuracy(), metrics.Precision(), metrics.BinaryIoU([1]), metrics.AUC()]
)
def test_masked_steps_do_not_count(metric):
    y_pred = lk.tensor([[[0.9], [0.1], [0.95]]])
    y_pred._keras_mask = lk.tensor([[True, True, False]])
    assert float(metric([[1, 0, 0]], y_pred)) == 1


@pytest.mark.parametrize("spelling", [("update", "reset"), ("update_state", "reset_state")])
def test_a_subclass_may_define_either_spelling(spelling):
    def update(self, x):
        getattr(super(Doubled, self), spelling[0])(2 * x)

    Doubled = type(
        "Doubled",
        (metrics.Sum,),
        {spelling[0]: update, spelling[1]: lambda self: self.total.assign(-1)},
    )
    metric = Doubled()
    metric.update(1)
    metric.update_state(2)
    assert float(metric(3)) == 12
    for reset in (metric.reset, metric.reset_state):
        metric.update(1)
        reset()
        assert float(metric.result()) == -1


def test_reset_reaches_inner_metrics_but_not_a_model():
    class Outer(metrics.Metric):
        def __init__(self):
            super().__init__()
            self.calls, self.inner = self.add_weight(name="calls"), [metrics.Sum()]
            self.layer = lk.layers.Dense(1, kernel_initializer="ones")
            self.layer.build((1, 1))

    metric = Outer()
    metric.calls.assign(1)
    metric.inner[0].update(1)
    metric.reset_state()
    assert [v.item() for v in [*metric.variables, metric.layer.kernel]] == [0, 0, 1]


def test_names():
    assert (
        type(metrics.get("mse"))
        is type(metrics.get("mean_squared_error"))
        is metrics.MeanSquaredError
    )
    assert type(metrics.get("AUC")) is type(metrics.get("auc")) is metrics.AUC
    assert metrics.get("huber") is lk.losses.huber
    assert metrics.MeanMetricWrapper(metrics.binary_accuracy)._direction == "up"


def test_a_bad_label_leaves_the_matrix_alone():
    metric = metrics.ConfusionMatrix(3, ignore_class=9)
    with pytest.raises(ValueError, match=r"label 3 is outside \[0, 3\)"):
        metric.update([0, 3], [0, 1])
    assert metric([9, 1], [0, 2]).tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(
    "action, words",
    [
        (lambda: metrics.Accuracy()(*DENSE), "CategoricalAccuracy"),
        (lambda: metrics.CategoricalAccuracy()(*SPARSE), "one-hot"),
        (lambda: metrics.SparseCategoricalAccuracy()(*DENSE), "one-hot"),
        (lambda: metrics.MeanIoU(4)(*SPARSE), "sparse_y_pred"),
        (lambda: metrics.Precision(class_id=4)(*DENSE), "class_id=4"),
        (lambda: metrics.Precision(thresholds=2), "from 0 to 1"),
        (lambda: metrics.F1Score()(LABELS + 1, CHANCES), "label 4"),
        (lambda: metrics.AUC(multi_label=True, num_labels=3)(*DENSE), "3 columns"),
        (lambda: metrics.F1Score("macro")(*CHOSEN), "score for each class"),
        (lambda: metrics.Precision()(*CHOSEN), "score for each class"),
        (lambda: metrics.AUC(1), "above 1"),
    ],
)
def test_refusals(action, words):
    with pytest.raises(lk.errors.LayerkitError, match=words):
        action()


def test_even_thresholds_refuse_logits():
    for metric in (metrics.AUC(200), metrics.PrecisionAtRecall(0.5, 200)):
        with pytest.raises(ValueError, match="from_logits"):
            metric(BITS, 10 * SCORES)


RARE = np.arange(4000) % 40 == 0
EVIDENCE = 2 * RARE + np.random.default_rng(1).normal(size=4000)


@pytest.mark.parametrize(
    "scores",
    [1 / (1 + np.exp(shift - EVIDENCE)) for shift in (30, 9, -9)]
    + [0.5 + EVIDENCE / 500, EVIDENCE - 5, 1000 * EVIDENCE],
)
def test_curves_are_near_the_exact_ones_wherever_the_scores_lie(scores):
    truth, scores = 1.0 * RARE, scores.astype("float32")
    exact = float(metrics.AUC(None)(truth, scores))
    assert float(metrics.AUC()(truth, scores)) == pytest.approx(exact, abs=2e-3)
    pairs = np.stack([truth, 1 - truth], 1), np.stack([scores, scores], 1)
    both = metrics.AUC(multi_label=True, label_weights=[3, 1])(*pairs)
    assert float(both) == pytest.approx((3 * exact + 1 - exact) / 4, abs=2e-3)
    specificity = np.mean(scores[~RARE] < np.sort(scores[RARE])[50])
    found = metrics.SpecificityAtSensitivity(0.5)(truth, scores)
    assert float(found) == pytest.approx(specificity, abs=0.01)


@pytest.mark.parametrize("make", [metrics.AUC, lambda *n: metrics.RecallAtPrecision(0.3, *n)])
@pytest.mark.parametrize("thresholds", [(), (200,)])
def test_a_curve_is_restored_with_its_histogram_or_without(make, thresholds, tmp_path):
    saved, restored = make(*thresholds), make()
    saved.update(1.0 * RARE, 1 / (1 + np.exp(6 - EVIDENCE)))
    lk.Checkpoint(metric=saved).save(tmp_path / "metric.h5")
    lk.Checkpoint(metric=restored).restore(tmp_path / "metric.h5")
    assert float(restored.result()) == float(saved.result()) > 0
    assert ("num_thresholds" in saved.get_config()) == bool(thresholds)


def test_the_area_under_the_gain_curve():
    # The gains (recall, precision) are (0, 1), (1/2, 1), (1/2, 1/2), (1, 3/4) and (1, 0).
    truth, scores = [1, 0, 1, 0, 0, 0], [0.9, 0.8, 0.7, 0.1, 0.1, 0.1]
    for count in ("auto", 200, None):
        assert float(metrics.AUC(count, "PRGAIN")(truth, scores)) == pytest.approx(13 / 16)


@pytest.mark.parametrize(
    "template",
    [
        metrics.MeanSquaredError(),
        metrics.R2Score(),
        metrics.RootMeanSquaredError(),
        metrics.BinaryIoU(),
        metrics.BinaryCrossentropy(),
        metrics.AUC(),
    ],
)
def test_a_target_of_weight_zero_may_be_nan(template):
    found = fresh(template)([np.nan, 1, 0, 1], [0.5, 0.8, 0.3, 0.2], [0, 1, 1, 1])
    assert float(found) == pytest.approx(float(fresh(template)([1, 0, 1], [0.8, 0.3, 0.2])))


@pytest.mark.parametrize("metric", [metrics.Accuracy(), metrics.Precision()])
def test_checks_on_values_hold_in_a_replay(metric):
    update = lk.function(lambda *batch: metric.update(*batch))
    for _ in range(3):
        update(lk.tensor([0.0, 1.0]), lk.tensor([0.0, 1.0]))
    wrong = [0.5, 1.0] if isinstance(metric, metrics.Accuracy) else [2.0, 1.0]
    with pytest.raises(ValueError, match="score"):
        update(lk.tensor([2.0, 1.0]), lk.tensor(wrong))


@pytest.mark.parametrize(
    "make",
    [
        lambda: metrics.F1Score(threshold="0.3"),
        lambda: metrics.FBetaScore(beta="2"),
        lambda: metrics.Recall("0.3"),
        lambda: metrics.BinaryAccuracy(threshold="0.3"),
        lambda: metrics.AUC("200"),
    ],
)
def test_text_in_place_of_a_number_is_refused(make):
    with pytest.raises(lk.errors.ArgumentError, match="number"):
        make()


def test_a_concordance_for_each_row():
    found = metrics.concordance_correlation([[1, 2, 3], [1, 2, 3]], [[1, 2, 3], [3, 2, 1]])
    np.testing.assert_allclose(found, [1, -1], atol=1e-6)


def test_keras_2s_reset_states_and_merge_state():
    class Older(metrics.Sum):
        def reset_states(self):
            super().reset_states()
            self.total.assign_add(-1)

    older, plain = Older(), metrics.Sum()
    older(5), plain(5)
    older.reset_state(), plain.reset_states()
    assert (float(older.result()), float(plain.result())) == (-1, 0)

    merged, part = metrics.F1Score(), metrics.F1Score()
    part.update(*SPARSE)
    merged.merge_state([part, metrics.F1Score()])
    np.testing.assert_array_equal(merged.result(), part.result())
    with pytest.raises(ValueError, match="settings differ"):
        plain.merge_state([metrics.Mean()])
