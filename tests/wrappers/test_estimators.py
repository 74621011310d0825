import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import layerkit as lk
from layerkit import layers, losses
from layerkit.errors import ArgumentError, ShapeError
from layerkit.wrappers import SKLearnClassifier, SKLearnRegressor, SKLearnTransformer

RNG = np.random.default_rng(0)
X = RNG.standard_normal((120, 3))
LABELS = np.array(["ant", "bee", "cow"])[X.argmax(1)]
QUICK = {"epochs": 10, "verbose": 0}


def compiled(width, outputs, activation, loss):
    model = lk.Sequential([lk.Input((width,)), layers.Dense(outputs, activation)])
    model.compile(lk.optimizers.Adam(0.15), loss)
    return model


def classifier(X, y):
    return compiled(X.shape[1], y.shape[1], None, losses.CategoricalCrossentropy(True))


def regressor(X, y):
    return compiled(X.shape[1], y.shape[1], None, "mse")


@pytest.mark.parametrize(
    "estimator",
    [
        SKLearnClassifier(classifier, fit_kwargs={"epochs": 3, "verbose": 0}),
        SKLearnRegressor(regressor, fit_kwargs={"epochs": 3, "verbose": 0}),
        SKLearnTransformer(regressor, fit_kwargs={"verbose": 0}),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_own_checks(estimator):
    unlike = {
        f"check_sample_weight_equivalence_on_{form}_data": "repeated rows make other batches"
        for form in ("dense", "sparse")
    }
    results = check_estimator(estimator, on_skip=None, expected_failed_checks=unlike)
    statuses = [result["status"] for result in results]
    assert statuses.count("passed") > 30 and set(statuses) <= {"passed", "skipped", "xfail"}


def test_a_search_in_two_processes_gives_what_one_gives():
    def make(X, y, rate):  # local, so that the workers get it by value
        model = lk.Sequential([lk.Input(X.shape[1:]), layers.Dense(y.shape[1], "softmax")])
        model.compile(lk.optimizers.Adam(rate), "categorical_crossentropy")
        return model

    pipeline = make_pipeline(StandardScaler(), SKLearnClassifier(make, False, None, QUICK, 0))
    grid = {"sklearnclassifier__model_kwargs": [{"rate": 1e-6}, {"rate": 0.1}]}
    one, two = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(X, LABELS) for n in (1, 2))
    assert two.best_index_ == 1 and two.best_score_ > 0.8
    np.testing.assert_array_equal(*(x.cv_results_["mean_test_score"] for x in (one, two)))
    np.testing.assert_array_equal(two.predict(X), one.predict(X))


@pytest.mark.parametrize(
    ("classes", "outputs", "activation", "loss"),
    [
        (3, 3, "softmax", "categorical_crossentropy"),
        (3, 3, "softmax", "sparse_categorical_crossentropy"),
        (3, 3, None, losses.SparseCategoricalCrossentropy(from_logits=True)),
        (3, 3, None, "mse"),
        (2, 2, "softmax", losses.sparse_categorical_crossentropy),
        (2, 1, "sigmoid", "binary_crossentropy"),
        (2, 1, None, losses.BinaryCrossentropy(from_logits=True)),
        (2, 1, None, "hinge"),
        (2, 1, None, "mse"),
    ],
)
def test_each_way_of_writing_a_classifier(classes, outputs, activation, loss):
    y = LABELS if classes == 3 else np.where(X[:, 0] > 0, 7, -1)
    options = {**QUICK, "validation_data": (X[:9], y[:9])}
    estimator = SKLearnClassifier(compiled(3, outputs, activation, loss), False, None, options, 0)
    assert estimator.fit(X, y).score(X, y) > 0.85
    assert estimator.predict_proba(X).shape == (len(X), classes)
    np.testing.assert_allclose(estimator.predict_proba(X).sum(1), 1)
    assert estimator.epoch_ == list(range(10)) and "val_loss" in estimator.history_.history


def test_a_given_model_is_never_changed_and_only_a_warm_start_keeps_its_weights():
    model, y = compiled(3, 1, None, lambda a, b: (a - b) ** 2), X @ [1, 2, 3]
    model.set_weights([[[1], [2], [3]], [0]])
    idle = {"epochs": 0, "verbose": 0}
    assert cross_val_score(SKLearnRegressor(model, True, None, idle), X, y, cv=2).min() > 0.999
    assert SKLearnRegressor(model, False, None, idle).fit(X, y).score(X, y) < 0.9
    warm = SKLearnRegressor(model, True, None, QUICK).fit(X, -y).fit(X, -y)
    assert int(warm.model_.optimizer.iterations) == 2 * 10 * 4
    assert model.get_weights()[0].tolist() == [[1], [2], [3]]
    assert int(model.optimizer.iterations) == 0


def test_sample_weights_reach_the_model():
    y, weights = np.tile([0.0, 5.0], 60), np.tile([0.0, 1.0], 60)
    estimator = SKLearnRegressor(regressor).fit(
        X * 0, y, sample_weight=weights, epochs=40, verbose=0
    )
    np.testing.assert_allclose(estimator.predict(X[:2] * 0), 5, atol=0.1)


def test_random_state_leaves_the_global_stream_alone():
    draws = []
    for fits in (False, True):
        lk.utils.set_random_seed(1)
        if fits:
            SKLearnRegressor(regressor, random_state=3).fit(X, X, verbose=0)
        draws.append([float(lk.random.normal(())), float(lk.initializers.RandomNormal()(()))])
    assert draws[0] == draws[1]


def test_a_transformer_gives_named_columns():
    transformer = SKLearnTransformer(regressor, fit_kwargs=QUICK).set_output(transform="pandas")
    table = transformer.fit_transform(pd.DataFrame(X, columns=list("abc")), X[:, :2])
    assert list(table) == ["sklearntransformer0", "sklearntransformer1"]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: "model", ArgumentError, "a function that gives one"),
        (lambda: lambda X, y: None, ArgumentError, "must give a Model"),
        (lambda: lk.Sequential([layers.Dense(3)]), ArgumentError, "compile"),
        (lambda: compiled(3, 2, None, "mse"), ShapeError, r"\(None, 3\).*\(None, 2\)"),
    ],
)
def test_an_unusable_model_is_explained(make, error, message):
    with pytest.raises(error, match=message):
        SKLearnClassifier(make()).fit(X, LABELS)


@pytest.mark.parametrize("more", [{}, {"sample_weight": np.ones(len(X))}])
def test_class_weights_go_by_label(more):
    y, options = np.arange(len(X)) % 3 + 1, {**QUICK, "class_weight": {1: 50.0}}
    model = compiled(3, 3, "softmax", "categorical_crossentropy")
    estimator = SKLearnClassifier(model, fit_kwargs=options, random_state=0)
    assert np.mean(estimator.fit(X, y, **more).predict(X) == 1) > 0.9
    with pytest.raises(ValueError, match="class_weight"):
        estimator.fit(X, y, class_weight={0: 2.0})


def test_one_entry_of_the_arguments_can_be_set():
    given = {"units": 4, "rate": 0.1}
    estimator = SKLearnRegressor(regressor, model_kwargs=given)
    estimator.set_params(model_kwargs__units=8, fit_kwargs__epochs=2)
    assert (estimator.model_kwargs, given["units"]) == ({"units": 8, "rate": 0.1}, 4)
    assert estimator.get_params()["fit_kwargs__epochs"] == 2
