"""What the tests run under mpiexec: a list of scenarios, and a folder."""

import contextlib
import os
import signal
import sys
import warnings
from pathlib import Path

import numpy as np

import layerkit as lk
from layerkit import layers, ops
from tests.distribution.cases import CASES, LABELS, QUIET, X, classifier, dataset

if sys.argv[1] == "absent" and os.environ["PMI_RANK"] == "1":
    raise FileNotFoundError("before joining")

parallel = lk.distribution.DataParallel()
RANK, SIZE = parallel.rank, parallel.size


def everyone(value):
    from mpi4py import MPI

    return MPI.COMM_WORLD.allgather(value)


def leaves(nest):
    if isinstance(nest, list):
        return [leaf for item in nest for leaf in leaves(item)]
    return [] if nest is None else [np.asarray(nest)]


def assert_identical_everywhere(nest, label):
    assert len(set(everyone(b"".join(leaf.tobytes() for leaf in leaves(nest))))) == 1, label


def outcome_of(case, distribution):
    lk.distribution.set_distribution(distribution)
    lk.utils.set_random_seed(1)
    return leaves(case())


def equality(folder):
    """Each rank works out one process's results for some of the cases."""
    alone = {name: outcome_of(CASES[name], None) for name in list(CASES)[RANK::SIZE]}
    for name, case in CASES.items():
        assert_identical_everywhere(shared := outcome_of(case, parallel), name)
        for pair in zip(shared, alone[name], strict=True) if name in alone else ():
            np.testing.assert_allclose(*pair, rtol=2e-5, atol=2e-5, err_msg=name)


def conduct(folder):
    ranks_start_alike_and_draw_apart()
    each_rank_reads_its_share()
    different_models_are_refused()
    only_rank_0_speaks_and_saves(folder / f"saved by {SIZE}")


def different_models_are_refused():
    try:
        classifier(layers.Dense(5 + RANK)).fit(X, LABELS, **QUIET)
    except ValueError as error:
        assert "units=5, rank 1 has layer 2, a Dense, with units=6" in str(error), error
    else:
        raise AssertionError("different models were trained")


class Tally(layers.Layer):
    def build(self, input_shape):
        self.total = self.add_weight((), "zeros", trainable=False)

    def call(self, x, training=False):
        if training:
            self.total.assign_add(ops.sum(x))
        return x


def ranks_start_alike_and_draw_apart():
    lk.utils.set_random_seed(RANK)
    model = classifier(layers.BatchNormalization(momentum=0.0), layers.Dropout(0.5), Tally())
    start = everyone(model.get_weights())[0]
    model.fit(X, LABELS, epochs=0, verbose=0)
    assert all(map(np.array_equal, start, model.get_weights()))
    hidden = model.layers[0](X).numpy()
    model.fit(X, LABELS, 41, verbose=0)
    np.testing.assert_allclose(model.layers[1].moving_mean, hidden.mean(0), atol=1e-6)
    model.fit(X, LABELS, 8, **QUIET)
    assert_identical_everywhere([variable.numpy() for variable in model.variables], "dropout")
    mask = model.layers[2](ops.ones((1, 64)), training=True).numpy()
    assert len(set(everyone(mask.tobytes()))) == SIZE
    np.testing.assert_allclose(model.predict(X + RANK, verbose=0), model(X + RANK), atol=1e-6)


def each_rank_reads_its_share():
    class File:
        shape, dtype, read = X.shape, X.dtype, []

        def __getitem__(self, rows):
            self.read += np.arange(41)[rows].tolist()
            return X[rows]

    classifier().fit(file := File(), LABELS, 8, verbose=0)
    assert sorted(row for rows in everyone(file.read) for row in rows) == list(range(41))

    def load(row):
        loaded.append(int(row))
        return X[int(row)], LABELS[int(row)]

    loaded = []
    classifier().fit(lk.data.Dataset.range(36).map(load).batch(6), verbose=0)
    assert [row for row in loaded if row] == list(range(RANK or SIZE, 36, SIZE))
    assert sum(everyone(sum(len(x) for x, _ in dataset()))) == 41


def only_rank_0_speaks_and_saves(folder):
    def stop_on_one_rank(epoch, logs):
        model.stop_training = RANK == 1

    folder.mkdir(exist_ok=True)
    model, own = classifier(), folder / f"rank{RANK}"
    hooks = [
        lk.callbacks.LambdaCallback(on_epoch_end=stop_on_one_rank),
        lk.callbacks.CSVLogger(f"{own}.csv"),
        lk.callbacks.ModelCheckpoint(f"{own}.keras"),
    ]
    assert model.fit(X, LABELS, epochs=3, callbacks=hooks).epoch == [0]
    written = everyone(sorted(path.name for path in folder.iterdir()))
    assert written == [["rank0.csv", "rank0.keras"]] * SIZE
    if RANK == 0:
        model.save(folder / "alone.keras")
    model.evaluate(X, LABELS, verbose=0)
    model.save(folder / "all.keras")
    np.testing.assert_array_equal(lk.models.load_model(folder / "all.keras")(X), model(X))


class InterruptionError(Exception):
    pass


def interrupt():
    raise InterruptionError


def die():
    if RANK == SIZE - 1:
        os.kill(os.getpid(), signal.SIGKILL)


def resumable(folder, noisy, strike=lambda: None):
    """Gives the epochs run and the results. `strike` comes in the middle of the second epoch."""
    lk.utils.set_random_seed(0)
    model = classifier(*([layers.BatchNormalization(), layers.Dropout(0.3)] if noisy else []))
    data = [dataset()] if noisy else [X, LABELS, 8]
    np.random.seed(RANK)

    def after_batch(batch, logs):
        np.random.random()
        if int(model.optimizer.iterations) == 9:
            strike()

    backup = lk.callbacks.BackupAndRestore(folder, save_freq=4)
    hooks = [lk.callbacks.LambdaCallback(on_train_batch_end=after_batch), backup]
    history = model.fit(*data, callbacks=hooks, **QUIET)
    drawn = np.random.random() * noisy
    return history.epoch, [*model.get_weights(), history.history["loss"][-2:], drawn]


def killed(folder):
    with contextlib.suppress(InterruptionError):
        resumable(folder / "plain", False, interrupt)
    resumable(folder / "noisy", True, die)


def resumed_by_as_many(folder):
    epochs, resumed = resumable(folder / "noisy", True)
    assert epochs == [1, 2]
    assert all(map(np.array_equal, resumed, resumable(folder / "unbroken", True)[1]))


def resumed_by_fewer(folder):
    epochs, resumed = resumable(folder / "plain", False)
    assert epochs == [1, 2]
    for pair in zip(resumed, resumable(folder / "unbroken", False)[1]):
        np.testing.assert_allclose(*pair, atol=1e-5)


def failing(folder):
    labels = LABELS.copy()
    labels[9] = 77  # in rank 1's share
    classifier().fit(X, labels, 8, shuffle=False, **QUIET)


def leaving(folder):
    if RANK == 1:
        sys.exit()
    classifier().fit(X, LABELS, **QUIET)


if __name__ == "__main__":
    warnings.simplefilter("error", lk.errors.LayerkitWarning)
    lk.distribution.set_distribution(parallel)
    for scenario in sys.argv[1].split(","):
        globals()[scenario](Path(sys.argv[2]))
    if RANK == 0:
        print(f"done on {SIZE} with {lk.config.get_num_threads()} threads")
