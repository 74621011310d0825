"""A run that is killed and resumed ends with the same bits, whatever it reads."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.data import Dataset

X = np.random.default_rng(0).normal(size=(24, 3)).astype("float32")
Y = X.sum(axis=1, keepdims=True)


def rows():
    return Dataset.from_tensor_slices((X, Y))


def with_layer():
    noise = layers.GaussianNoise(0.5)
    return rows().batch(4).map(lambda x, y: (noise(x, training=True), y), 2).prefetch(2)


def with_own_generator():
    generator = np.random.default_rng(1)
    return rows().map(lambda x, y: (x * generator.random(), y), 2).shuffle(8).batch(4)


def jitter(x, y):
    return x + lk.random.normal((3,)) + np.random.rand() + random.random(), y


def one_pass(shuffle=np.random.permutation):
    for some in shuffle(24).reshape(6, 4):
        yield jitter(X[some], Y[some])


def endless(shuffle=np.random.permutation):
    while True:
        yield from one_pass(shuffle)


def over_a_dataset(dataset):
    while True:
        yield from dataset


def in_flat_map():
    inner = rows().shuffle(24).map(jitter).take(12)
    return Dataset.range(2).flat_map(lambda _: inner).batch(4)


class Counting:
    epoch = 0

    def __iter__(self):
        self.epoch += 1
        return ((x * self.epoch, y) for x, y in one_pass())


class Reshuffled(lk.utils.PyDataset):
    def __init__(self, **options):
        super().__init__(**options)
        self.order = np.random.permutation(24)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        some = self.order[4 * index : 4 * index + 4]
        return X[some] + lk.random.normal((3,)), Y[some]

    def on_epoch_end(self):
        np.random.shuffle(self.order)


class Jittered(Reshuffled):
    def __getitem__(self, index):
        return jitter(*super().__getitem__(index))


class OfATable(Reshuffled):
    def __init__(self):
        super().__init__()
        self.table, self.generator = pd.DataFrame(X).assign(y=Y), np.random.default_rng(2)

    def __getitem__(self, index):
        values = self.table.to_numpy()[4 * index : 4 * index + 4]
        return values[:, :3] * self.generator.random(), values[:, 3:]

    def on_epoch_begin(self):
        self.table = self.table.sample(frac=1)


class SavingItself(Reshuffled):
    def get_checkpoint_state(self):
        return self.order

    def set_checkpoint_state(self, state):
        self.order = np.array(state)


INPUTS = {
    "arrays": lambda: {"x": X, "y": Y, "batch_size": 4},
    "a list of batches": lambda: {"x": list(zip(np.split(X, 6), np.split(Y, 6)))},
    "a shuffle": lambda: {"x": rows().shuffle(8).batch(4)},
    "a layer in a map": lambda: {"x": with_layer()},
    "a map before a shuffle": lambda: {"x": rows().map(jitter).shuffle(8).batch(4)},
    "a map with its own generator": lambda: {"x": with_own_generator()},
    "a filter": lambda: {"x": rows().repeat(2).filter(lambda *_: random.random() < 0.6).batch(4)},
    "a cache": lambda: {"x": rows().map(jitter).cache().shuffle(24).batch(4)},
    "a repeat": lambda: {"x": rows().map(jitter).repeat().batch(5), "steps_per_epoch": 6},
    "a flat_map": lambda: {"x": in_flat_map()},
    "from_generator": lambda: {"x": Dataset.from_generator(one_pass).prefetch(2)},
    "a generator": lambda: {"x": endless(), "steps_per_epoch": 5},
    "a generator with its own generator": lambda: {
        "x": endless(np.random.default_rng(3).permutation),
        "steps_per_epoch": 5,
    },
    "a generator over a Dataset": lambda: {
        "x": over_a_dataset(rows().shuffle(24).map(jitter).batch(4)),
        "steps_per_epoch": 5,
    },
    "a Dataset's iterator": lambda: {"x": iter(with_layer().repeat()), "steps_per_epoch": 5},
    "an iterable": lambda: {"x": Counting()},
    "a PyDataset": lambda: {"x": Jittered()},
    "a PyDataset in threads": lambda: {"x": Reshuffled(workers=2), "steps_per_epoch": 5},
    "a PyDataset in processes": lambda: {"x": Jittered(workers=2, use_multiprocessing=True)},
    "a PyDataset of a table": lambda: {"x": OfATable()},
    "a PyDataset that saves itself": lambda: {"x": SavingItself()},
}


def train(make, folder, save_freq, killed_at=None, seed=0):
    steps = itertools.count()

    def count(batch, logs):
        if next(steps) == killed_at:
            raise InterruptedError

    lk.utils.set_random_seed(seed)
    model = lk.Sequential([lk.Input((3,)), layers.Dropout(0.2), layers.Dense(1)])
    model.compile("sgd", "mse")
    hooks = [lk.callbacks.LambdaCallback(on_train_batch_begin=count)]
    hooks += [lk.callbacks.BackupAndRestore(folder, save_freq)] if folder else []
    history = model.fit(**make(), epochs=3, callbacks=hooks, verbose=0).history
    return [weight.tobytes() for weight in model.get_weights()], history["loss"][-1]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("make", INPUTS.values(), ids=INPUTS)
def test_a_resumed_run_has_the_same_bits(make, tmp_path):
    unbroken = train(make, None, None)
    for save_freq in ("epoch", 8):
        with pytest.raises(InterruptedError):
            train(make, tmp_path, save_freq, killed_at=9)
        # The backup has all that is random, so the seed of the second start does not count.
        assert train(make, tmp_path, save_freq, seed=1) == unbroken


class Looping:
    served = 0

    def __len__(self):
        return 3

    def __iter__(self):
        return self

    def __next__(self):
        self.served += 1
        assert self.served < 99
        return X[:4], Y[:4]


def test_a_source_that_loops_is_read_to_its_length():
    model, source = lk.Sequential([lk.Input((3,)), layers.Dense(1)]), Looping()
    model.compile("sgd", "mse")
    model.fit(source, validation_data=source, epochs=2, verbose=0)
    assert source.served == 12 and len(model.predict(source, verbose=0)) == 12
