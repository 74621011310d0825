"""Runs programs that use the real add-ons under `layerkit run`, each in a process of its own."""

import importlib.util
import os
import subprocess
import sys
import textwrap

import pytest

OPENING = """
import sys
import keras
import numpy as np

assert keras.Model.__module__.startswith("layerkit")
keras.utils.set_random_seed(0)
x = np.random.default_rng(0).normal(size=(96, 4)).astype("float32")
target = x @ np.array([1, -2, 0.5, 0], "float32")
y = (target > 0).astype("int64")


def classifier(units=8, rate=0.05):
    model = keras.Sequential(
        [keras.Input((4,)), keras.layers.Dense(units, "relu"), keras.layers.Dense(1, "sigmoid")]
    )
    model.compile(keras.optimizers.Adam(rate), "binary_crossentropy", metrics=["accuracy"])
    return model
"""
CLOSING = """
assert not [name for name in sys.modules if name.startswith("tensorflow.") and "pywrap" in name]
"""


@pytest.fixture
def run(tmp_path):
    def run(package, program):
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"needs {package}")
        (tmp_path / "program.py").write_text(OPENING + textwrap.dedent(program) + CLOSING)
        settings = {name: value for name, value in os.environ.items() if "MLFLOW" not in name}
        settings |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
        settings["MLFLOW_TRACKING_URI"] = (tmp_path / "runs").as_uri()
        settings["MLFLOW_ALLOW_FILE_STORE"] = "true"
        command = [sys.executable, "-m", "layerkit", "run", "program.py"]
        done = subprocess.run(
            command, cwd=tmp_path, env=settings, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-5000:]
        return done

    return run


@pytest.mark.parametrize(
    "tuner, options",
    [
        ("RandomSearch", "max_trials=3, executions_per_trial=2"),
        ("Hyperband", "max_epochs=4, factor=2"),
        ("BayesianOptimization", "max_trials=4, num_initial_points=2"),
    ],
)
def test_keras_tuner_searches_and_reloads(run, tuner, options):
    done = run(
        "keras_tuner",
        f"""
        import keras_tuner as kt

        def build(hp):
            return classifier(hp.Int("units", 4, 16), hp.Float("rate", 0.01, 0.1, sampling="log"))

        def make():
            return kt.{tuner}(build, "val_loss", seed=1, directory="tuning", {options})

        tuner = make()
        stop = keras.callbacks.EarlyStopping(patience=3)
        tuner.search(x, y, epochs=4, validation_data=(x, y), callbacks=[stop])
        tuner.results_summary()
        assert len(tuner.oracle.trials) >= 3
        assert {{trial.status for trial in tuner.oracle.trials.values()}} == {{"COMPLETED"}}
        for each in (tuner, make()):
            assert each.oracle.trials.keys() == tuner.oracle.trials.keys()
            [trial], [best] = each.oracle.get_best_trials(), each.get_best_models()
            assert best.layers[0].units == each.get_best_hyperparameters()[0]["units"]
            loss = best.evaluate(x, y, verbose=0)[0]
            if each.executions_per_trial == 1:
                np.testing.assert_allclose(loss, trial.score, rtol=1e-5)
            else:  # the score is the executions' mean, and the weights are the better one's
                assert loss <= trial.score
        """,
    )
    assert "Reloading Tuner" in done.stdout
    assert "Traceback" not in done.stderr


def test_keras_tuner_takes_a_hypermodel_and_logs_for_tensorboard(run):
    pytest.importorskip("tensorboardX")
    run(
        "keras_tuner",
        """
        from pathlib import Path
        import keras_tuner as kt

        class Search(kt.HyperModel):
            def build(self, hp):
                return classifier(hp.Choice("units", [4, 8]))

            def fit(self, hp, model, *args, **kwargs):
                return model.fit(*args, batch_size=hp.Choice("batch", [16, 48]), **kwargs)

        tuner = kt.GridSearch(Search(), kt.Objective("val_accuracy", "max"), max_model_size=1000)
        board = keras.callbacks.TensorBoard("logs")
        tuner.search(x, y, epochs=5, validation_split=0.25, verbose=0, callbacks=[board])
        trials = tuner.oracle.get_best_trials(10)
        tried = {(x.hyperparameters["units"], x.hyperparameters["batch"]) for x in trials}
        assert tried == {(4, 16), (4, 48), (8, 16), (8, 48)}
        assert trials[0].score > 0.85
        accuracy = tuner.get_best_models()[0].evaluate(x[72:], y[72:], verbose=0)[1]
        np.testing.assert_allclose(accuracy, trials[0].score, rtol=1e-6)

        [log] = Path("logs", trials[0].trial_id, "execution0").glob("events*")
        for words in (b"session_start_info", b"units", b"session_end_info"):
            assert words in log.read_bytes()
        """,
    )


def test_scikeras_fits_and_pickles(run):
    run(
        "scikeras",
        """
        import copy
        import pickle
        from scikeras.wrappers import KerasClassifier, KerasRegressor

        def build(meta):
            outputs, last = (meta["n_classes_"], "softmax") if "n_classes_" in meta else (1, None)
            inputs = keras.Input((meta["n_features_in_"],))
            return keras.Model(inputs, keras.layers.Dense(outputs, last)(inputs))

        options = dict(optimizer="adam", optimizer__learning_rate=0.1, epochs=30, verbose=0)
        labels = np.array(["low", "middle", "high"])[np.digitize(target, [-1, 1])]
        sorter = KerasClassifier(
            build, loss="sparse_categorical_crossentropy", metrics=["accuracy"], random_state=0,
            callbacks=[keras.callbacks.EarlyStopping], callbacks__0__monitor="loss", **options,
        )
        line = KerasRegressor(build, loss="mse", metrics=[keras.metrics.R2Score], **options)
        for estimator, wanted in ((sorter, labels), (line, target)):
            assert estimator.fit(x, wanted).score(x, wanted) > 0.9
            assert len(estimator.history_["loss"]) == 30
            for twin in (pickle.loads(pickle.dumps(estimator)), copy.deepcopy(estimator)):
                np.testing.assert_array_equal(twin.predict(x), estimator.predict(x))
                assert len(twin.partial_fit(x, wanted).history_["loss"]) == 31
        first = sorter.predict_proba(x)
        np.testing.assert_allclose(first.sum(1), 1, rtol=1e-5)
        np.testing.assert_array_equal(sorter.fit(x, labels).predict_proba(x), first)
        """,
    )


def test_scikeras_searches_a_grid_in_worker_processes(run):
    run(
        "scikeras",
        """
        from scikeras.wrappers import KerasClassifier
        from sklearn.model_selection import GridSearchCV

        def build(rate):
            assert keras.Model.__module__.startswith("layerkit")
            return classifier(rate=rate)

        estimator = KerasClassifier(build, epochs=10, verbose=0, random_state=0)
        grid = {"model__rate": [1e-6, 0.05]}
        searches = [
            GridSearchCV(estimator, grid, cv=2, n_jobs=n, error_score="raise")
            for n in (2, 1)
        ]
        apart, together = (each.fit(x, y).cv_results_["mean_test_score"] for each in searches)
        np.testing.assert_array_equal(apart, together)
        assert searches[0].best_params_ == {"model__rate": 0.05}
        assert searches[0].best_score_ > 0.85
        """,
    )


@pytest.mark.parametrize("flavor, prefix", [("keras", "optimizer"), ("tensorflow", "opt")])
def test_mlflow_callback_logs_each_epoch(run, flavor, prefix):
    run(
        "mlflow",
        f"""
        import mlflow

        with mlflow.start_run() as run:
            callback = mlflow.{flavor}.MlflowCallback()
            history = classifier().fit(
                x, y, epochs=3, validation_data=(x, y), callbacks=[callback], verbose=0
            )
        mlflow.flush_async_logging()
        client, name = mlflow.MlflowClient(), run.info.run_id
        logged = sorted(client.get_metric_history(name, "loss"), key=lambda each: each.step)
        assert [each.value for each in logged] == history.history["loss"]
        assert "Dense" in mlflow.artifacts.load_text(run.info.artifact_uri + "/model_summary.txt")
        rate = client.get_run(name).data.params["{prefix}_learning_rate"]
        np.testing.assert_allclose(float(rate), 0.05, rtol=1e-6)
        """,
    )


@pytest.mark.parametrize("flavor", ["mlflow.keras", "mlflow.tensorflow", "mlflow"])
def test_mlflow_autolog_keeps_the_metrics_and_the_model(run, flavor):
    done = run(
        "mlflow",
        f"""
        import mlflow
        import tensorflow

        {flavor}.autolog()
        model = classifier()
        with mlflow.start_run() as run:
            history = model.fit(x, y, epochs=3, batch_size=16, verbose=0)
        mlflow.flush_async_logging()
        data = mlflow.get_run(run.info.run_id).data
        assert data.metrics["loss"] == history.history["loss"][-1]
        assert data.params["batch_size"] == "16"
        loaded = mlflow.pyfunc.load_model(f"runs:/{{run.info.run_id}}/model")
        np.testing.assert_array_equal(loaded.predict(x), model.predict(x, verbose=0))
        """,
    )
    assert "layerkit lacks" not in done.stderr


def test_tqdm_counts_epochs_and_batches(run):
    done = run(
        "tqdm",
        """
        from tqdm.keras import TqdmCallback

        bars = TqdmCallback(verbose=2)
        classifier().fit(x, y, epochs=4, batch_size=16, verbose=0, callbacks=[bars])
        assert (bars.epoch_bar.n, bars.epoch_bar.total) == (4, 4)
        assert (bars.batch_bar.n, bars.batch_bar.total) == (6, 6)
        """,
    )
    assert "4/4" in done.stderr
    assert "accuracy=" in done.stderr
