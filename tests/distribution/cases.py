"""Programs that must give the same results on any number of ranks."""

import numpy as np

import layerkit as lk
from layerkit import layers, ops

RNG = np.random.default_rng(0)
# In batches of 8, the last has one row, so that all ranks but the first have none.
X, LABELS = RNG.standard_normal((41, 4), "float32"), RNG.integers(0, 3, 41)
TOKENS = RNG.integers(1, 9, (41, 5)) * (np.arange(5) < RNG.integers(1, 6, (41, 1)))
QUIET = {"epochs": 3, "verbose": 0}


def overlap(y_true, y_pred):
    return lk.losses.dice(ops.one_hot(ops.cast(y_true, "int32"), y_pred.shape[-1]), y_pred)


def classifier(*middle, loss="sparse_categorical_crossentropy", kind=lk.Sequential, **options):
    model = kind([lk.Input((4,)), layers.Dense(6, "tanh"), *middle, layers.Dense(3, "softmax")])
    metrics = ["accuracy", lk.metrics.F1Score("macro"), lk.metrics.ConfusionMatrix(3)]
    optimizer = lk.optimizers.SGD(0.05, momentum=0.5, clipnorm=1.0, **options.pop("more", {}))
    model.compile(optimizer, loss, metrics=metrics, **options)
    return model


def results(model, history=None, data=(X, LABELS)):
    scores = model.evaluate(*data, batch_size=8, verbose=0)
    predicted = model.predict(data[0], batch_size=8, verbose=0)
    return [model.get_weights(), history and list(history.history.values()), scores, predicted]


def on_arrays(*middle, **options):
    model = classifier(*middle, **options)
    stop = lk.callbacks.ReduceLROnPlateau(patience=0, min_delta=1)
    weights = {"class_weight": {1: 2.0}, "callbacks": [stop], "validation_data": (X, LABELS)}
    return results(model, model.fit(X, LABELS, 8, **weights, **QUIET))


def dataset():
    return lk.data.Dataset.from_tensor_slices((X, LABELS)).shuffle(41).batch(8)


def on_batches(source):
    model = classifier()
    history = model.fit(source, validation_data=source, **QUIET)
    return [results(model, history), model.predict(source, verbose=0)]


class Rows(lk.utils.PyDataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        return X[8 * index : 8 * index + 8], LABELS[8 * index : 8 * index + 8]


class Stepping(lk.Sequential):
    def train_step(self, data):
        x, y = data
        with lk.GradientTape() as tape:
            loss = self.compute_loss(x, y, self(x, training=True))
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        self.metrics[0].update_state(loss)
        return {"loss": self.metrics[0].result(), "last": loss}


def with_train_step():
    model = classifier(kind=Stepping)
    return [list(model.fit(X, LABELS, 8, **QUIET).history.values()), model.get_weights()]


def with_own_loop(wrap, reduction):
    model, batches = classifier(layers.BatchNormalization(synchronized=True)), dataset()
    mean, right = lk.metrics.Mean(), lk.metrics.SparseCategoricalAccuracy()
    loss_of = lk.losses.SparseCategoricalCrossentropy(reduction=reduction)

    @wrap
    def step(x, y):
        with lk.GradientTape() as tape:
            loss = loss_of(y, y_pred := model(x, training=True))
        model.optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        mean.update(loss)
        right.update(y, y_pred)

    for _ in range(2):
        for x, y in batches:
            step(x, y)
    return [model.get_weights(), float(mean.result()), float(right.result())]


class Standardised(layers.Layer):
    def call(self, x):
        mean, variance = ops.moments(x, [0], synchronized=True)
        return (x - mean) * ops.rsqrt(variance + 0.1)


def batch_by_batch():
    model = classifier()
    logs = [model.train_on_batch(*Rows()[index]) for index in range(6)]
    for x, y in dataset():
        logs.append(model.train_on_batch(x, y))
    return [model.get_weights(), logs]


def masked():
    body = [layers.Embedding(9, 4, mask_zero=True), layers.Dense(3, "softmax")]
    model, y = lk.Sequential(body), TOKENS % 3  # built only by its first batch
    model.compile(lk.optimizers.SGD(0.1), "sparse_categorical_crossentropy", metrics=["accuracy"])
    return results(model, model.fit(TOKENS, y, 8, **QUIET), (TOKENS, y))


def terminated():
    model, x = classifier(layers.BatchNormalization(synchronized=True)), X.copy()
    x[33] = np.nan
    model.fit(x, LABELS, 8, shuffle=False, callbacks=[lk.callbacks.TerminateOnNaN()], **QUIET)
    return [model.get_weights(), int(model.optimizer.iterations)]


def fitted(model, *data, **options):
    history = model.fit(*data, **options, **QUIET)
    return [model.get_weights(), list(history.history.values())]


def with_two_outputs():
    numbers, tokens = lk.Input((4,)), lk.Input((5,), dtype="int32")
    read = layers.LSTM(3)(layers.Embedding(9, 2, mask_zero=True)(tokens))
    penalised = layers.Dense(3, activity_regularizer="l2", kernel_regularizer="l1")(numbers)
    joined = layers.Concatenate()([read, penalised])
    outputs = {"p": layers.Dense(1, "sigmoid")(joined), "q": layers.Dense(1)(joined)}
    model, x = lk.Model([numbers, tokens], outputs), [X, TOKENS]
    losses = {"p": "binary_crossentropy", "q": lk.losses.Huber(reduction="mean_with_sample_weight")}
    metrics = {
        "p": [lk.metrics.AUC(None, name="exact"), lk.metrics.AUC(name="auc"), "precision"],
        "q": [lk.metrics.R2Score(), lambda y_true, y_pred: ops.mean(y_pred)],
    }
    model.compile("adam", losses, metrics=metrics, weighted_metrics={"q": ["mae"]})
    options = {"sample_weight": abs(X[:, 1]), "validation_split": 0.2}
    outcome = fitted(model, x, {"p": LABELS % 2, "q": X[:, 0]}, 8, **options)
    return [outcome, list(model.predict(x, 8, verbose=0).values())]


class Adversaries(lk.Model):
    def __init__(self):
        super().__init__()
        self.forger, self.judge = layers.Dense(4), layers.Dense(1)
        self.optimizers = [lk.optimizers.SGD(0.1), lk.optimizers.SGD(0.1)]
        self.compile()

    def train_step(self, x):
        logs = {}
        for sign, player, optimizer in zip((1, -1), (self.judge, self.forger), self.optimizers):
            with lk.GradientTape() as tape:
                lead = self.judge(self.forger(x)) - self.judge(x)
                logs[str(sign)] = loss = ops.mean(ops.softplus(sign * lead))
            optimizer.apply(tape.gradient(loss, player.weights), player.weights)
        return logs


def padded():
    ragged = lk.data.Dataset.from_generator(lambda: ((t[t > 0], t[t > 0] % 3) for t in TOKENS))
    model = lk.Sequential([layers.Embedding(9, 4), layers.Dense(3, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    return fitted(model, ragged.padded_batch(8))


def wrapped_dataset():
    inner = dataset()
    return fitted(classifier(), lk.data.Dataset.from_generator(lambda: iter(inner)).prefetch(2))


def adapted():
    layer = layers.Normalization()
    layer.adapt(dataset())
    return layer.get_weights()


CASES = {
    "two outputs": with_two_outputs,
    "two optimizers": lambda: fitted(Adversaries(), X, batch_size=8),
    "more ranks than rows": lambda: fitted(classifier(), X[:5], LABELS[:5], 1),
    "generator": lambda: fitted(classifier(), (Rows()[i % 6] for i in range(9)), steps_per_epoch=3),
    "a Dataset's iterator": lambda: fitted(
        classifier(), iter(dataset().repeat()), steps_per_epoch=3
    ),
    "a Dataset in another": wrapped_dataset,
    "padded": padded,
    "adapt": adapted,
    "arrays": on_arrays,
    "eager": lambda: on_arrays(run_eagerly=True),
    "overlap loss": lambda: results(m := classifier(loss=overlap), m.fit(X, LABELS, 8, **QUIET)),
    "summed loss": lambda: on_arrays(loss=lk.losses.SparseCategoricalCrossentropy(reduction="sum")),
    "accumulated": lambda: on_arrays(more={"gradient_accumulation_steps": 2}),
    "synchronized": lambda: on_arrays(layers.BatchNormalization(synchronized=True)),
    "synchronized moments": lambda: on_arrays(Standardised()),
    "Dataset": lambda: on_batches(dataset()),
    "mapped Dataset": lambda: on_batches(dataset().map(lambda x, y: (x * 2, y))),
    "PyDataset": lambda: on_batches(Rows()),
    "train_step": with_train_step,
    "own loop": lambda: with_own_loop(lambda step: step, "sum"),
    "own compiled loop": lambda: with_own_loop(lk.function, "mean"),
    "train_on_batch": batch_by_batch,
    "masked": masked,
    "TerminateOnNaN": terminated,
}
