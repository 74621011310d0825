"""The objects in the stored pickles, and what each must do once it is loaded.

The files name the classes in this module, so those keep their names and their attributes.
"""

import inspect
import io
import pickle

import numpy as np

import layerkit as lk
from layerkit import callbacks, layers, losses, metrics, ops, optimizers
from tests.layers.harness import batch_of
from tests.layers.table import load_cases

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(16, 4)).astype("float32")
Y = X.sum(axis=1, keepdims=True)
LABELS = (Y > 0).astype("float32")
SEQUENCES = X.reshape(4, 2, 8)
TEXTS = np.array(["the cat sat", "a dog ran off", "the dog sat", "cats ran"] * 4, object)

SAMPLES = {}  # name: (make, observe)


def sample(observe):
    def add(make):
        SAMPLES[make.__name__] = (make, observe)
        return make

    return add


def plain(value):
    """The value as lists, dicts, arrays and Python's own values."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return np.array(value) if isinstance(value, lk.Tensor | lk.Variable) else value


def observed(name, loaded):
    lk.utils.clear_session()
    lk.utils.set_random_seed(1)
    return plain(SAMPLES[name][1](loaded))


def training_on(x, y):
    def observe(model):
        seen = {"history": model.history and dict(model.history.history)}
        seen["predictions"] = model.predict(x, batch_size=4, verbose=0)
        seen["logs"] = model.fit(x, y, batch_size=4, verbose=0, shuffle=True).history
        seen["weights"] = [(w.path, w.trainable, w.numpy()) for w in model.weights]
        seen["optimizer"] = plain(model.optimizer.variables)
        return seen

    return observe


def trained(model, x=X, y=Y, optimizer="adam", loss="mse", **options):
    model.compile(optimizer, loss, **options)
    model.fit(x, y, batch_size=4, epochs=2, verbose=0, shuffle=True)
    return model


class Scale(layers.Layer):
    """Keeps one weight in a private attribute, and one in none."""

    def __init__(self, start=2.0, **kwargs):
        super().__init__(**kwargs)
        self.start, self._notes, self._layout = start, {"seen": [1, 2]}, "mine"

    def build(self, input_shape):
        self._gain = self.add_weight(input_shape[-1:], lk.initializers.Constant(self.start))
        self.add_weight((), "ones", name="nameless")

    def call(self, x):
        return x * self._gain + self.weights[1]


class Guarded(layers.Dense):
    """Pickles itself in the way that Python's manual suggests."""

    def __init__(self, units, **kwargs):
        super().__init__(units, **kwargs)
        self.handle = io.BytesIO(b"open")

    def __getstate__(self):
        return {name: x for name, x in super().__getstate__().items() if name != "handle"}

    def __setstate__(self, state):
        self.__dict__.update(state)
        self.handle = io.BytesIO(b"open")


class Net(lk.Model):
    def __init__(self, width):
        super().__init__()
        self._blocks = {"wide": [layers.Dense(width, "tanh"), Scale(3.0)]}
        self.head, self.seen = Guarded(1), metrics.Mean(name="seen")

    def call(self, x):
        for block in self._blocks["wide"]:
            x = block(x)
        self.seen.update_state(x)
        return self.head(x)


class Momentum(optimizers.Optimizer):
    def build(self, variables):
        super().build(variables)
        self._speeds = [self.add_variable_from_reference(v, "speed") for v in variables]

    def update_step(self, gradient, variable, learning_rate):
        speed = self._speeds[self._get_variable_index(variable)]
        self.assign_sub(variable, learning_rate * speed.assign(0.5 * speed + gradient))


class Largest(metrics.Metric):
    def __init__(self):
        super().__init__(name="largest")
        self._top = self.add_weight(name="top")

    def update_state(self, y_true, y_pred, sample_weight=None):
        self._top.assign(ops.maximum(self._top, ops.max(y_pred)))

    def result(self):
        return self._top


class Quartic(losses.Loss):
    def call(self, y_true, y_pred):
        return ops.mean((y_true - y_pred) ** 4, axis=-1) / 100


class Counter(callbacks.Callback):
    def __init__(self):
        self._epochs = []

    def on_epoch_end(self, epoch, logs=None):
        self._epochs.append(epoch)


class Rows(lk.data.PyDataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return X[index::2], Y[index::2]


def halved(x):
    return x / 2


def is_even(x):
    return x % 2 == 0


def small_model():
    model = lk.Sequential([lk.Input((4,)), layers.Dense(3, "relu"), layers.Dense(1)])
    model.compile("adam", "mse")
    return model


@sample(training_on(X, Y))
def sequential():
    options = {"kernel_regularizer": "l2", "bias_constraint": "non_neg"}
    stack = [lk.Input((4,)), layers.Dense(3, "relu", **options), layers.BatchNormalization()]
    stack += [layers.Dropout(0.3), layers.Dense(2, trainable=False), layers.Dense(1)]
    return trained(lk.Sequential(stack), metrics=["mae", metrics.R2Score()])


@sample(lambda model: [model.built, model(X), model.add(layers.Dense(2, name="last")), model(X)])
def unbuilt_sequential():
    return lk.Sequential([layers.Dense(3), Scale()])


@sample(training_on({"a": X, "b": X}, [Y, LABELS]))
def functional():
    a, b, shared = lk.Input((4,), name="a"), lk.Input((4,), name="b"), layers.Dense(4, "gelu")
    x = ops.reshape(shared(a) * shared(b)[:, ::-1], (ops.shape(a)[0], 4))
    x = lk.Sequential([layers.Lambda(halved), layers.Dense(3)])(x)
    outputs = [layers.Dense(1, name="size")(x), layers.Dense(1, "sigmoid", name="sign")(x)]
    rate = optimizers.schedules.CosineDecay(0.01, 20)
    return trained(
        lk.Model({"a": a, "b": b}, outputs),
        *({"a": X, "b": X}, [Y, LABELS], optimizers.AdamW(rate, use_ema=True)),
        loss=["mse", losses.BinaryCrossentropy()],
        loss_weights=[1, 2],
        metrics={"sign": ["accuracy", metrics.AUC()]},
    )


@sample(lambda m: [training_on(X, Y)(m), m.get_config(), m.head.handle.read(), own_names(m)])
def subclassed():
    return trained(Net(3), optimizer=Momentum(0.01), loss=Quartic(), metrics=[Largest()])


def own_names(model):
    scale = model._blocks["wide"][1]
    return scale._notes, scale._layout, scale._gain is scale.weights[0], scale.get_config()


@sample(training_on(SEQUENCES, Y[:4]))
def recurrent():
    stack = [lk.Input((2, 8), batch_size=4), layers.Masking()]
    stack += [layers.LSTM(3, return_sequences=True, stateful=True, dropout=0.2)]
    stack += [layers.Bidirectional(layers.GRU(2)), layers.Dense(1)]
    return trained(lk.Sequential(stack), SEQUENCES, Y[:4], "rmsprop")


@sample(training_on(TEXTS, LABELS))
def text():
    words = layers.TextVectorization(output_sequence_length=4)
    words.adapt(TEXTS)
    stack = [lk.Input((), dtype="string"), words, layers.Embedding(12, 2, mask_zero=True)]
    stack += [layers.GlobalAveragePooling1D(), layers.Dense(1)]
    return trained(lk.Sequential(stack), TEXTS, LABELS)


def what_is_shared(objects):
    model, encoder, first, kernel, optimizer = objects
    same = [model.layers[1] is first is encoder.layers[1], first.kernel is kernel]
    tapped = lk.Model(model.input, first.output)
    return [*same, model.optimizer is optimizer, training_on(X, Y)(model), encoder(X), tapped(X)]


@sample(what_is_shared)
def shared():
    inputs, first = lk.Input((4,)), layers.Dense(3)
    code = first(inputs)
    model = trained(lk.Model(inputs, layers.Dense(1)(code)))
    return model, lk.Model(inputs, code), first, first.kernel, model.optimizer


@sample(training_on(X, Y))
def restore_pending():
    trained(Net(3)).save_weights(stream := io.BytesIO())
    model = Net(3)
    model.compile("adam", "mse")
    model.load_weights(io.BytesIO(stream.getvalue()))
    return model


@sample(training_on(X, Y))
def several_optimizers():
    choice = optimizers.OptimizerMap(optimizers.SGD(0.01, 0.9), {".*bias": optimizers.Nadam()})
    return trained(small_model(), optimizer=optimizers.MultiOptimizer(choice))


def can_be_pickled(value):
    try:
        pickle.dumps(value)
    except (AttributeError, TypeError, pickle.PicklingError):  # it holds a lambda or the like
        return False
    return True


@sample(lambda all: {name: layer(x, **call) for name, (layer, x, call) in all.items()})
def every_layer():
    found = {}
    for case in load_cases():
        layer, (inputs, call) = case.make(), batch_of(case)
        layer(inputs, **call)
        found[case.name] = (layer, inputs, call)
    return {
        name: found[name]
        for name in found
        if can_be_pickled(found[name]) and b"tests.layers" not in pickle.dumps(found[name])
    }


def instances(module, base, **arguments):
    """One of each of the module's classes, with these values for the arguments that need one."""
    classes = [getattr(module, name) for name in module.__all__]
    found = {}
    for cls in classes:
        if isinstance(cls, type) and issubclass(cls, base) and cls is not base:
            parameters = inspect.signature(cls.__init__).parameters.values()
            needed = [p.name for p in parameters if p.default is p.empty][1:]
            needed = [name for name in needed if name not in ("args", "kwargs")]
            if set(needed) <= set(arguments):
                found[cls.__name__] = cls(**{name: arguments[name] for name in needed})
    return found


def step(optimizer, weights):
    optimizer.apply([ops.sin(weight) for weight in weights], weights)
    return [weights, optimizer.variables, optimizer.get_config()]


@sample(lambda all: {name: step(*pair) for name, pair in all.items()})
def every_optimizer():
    found = {}
    for name, optimizer in instances(optimizers, optimizers.Optimizer).items():
        weights = [lk.Variable(X[:3]), lk.Variable(X[0])]
        optimizer.weight_decay = 0.1
        optimizer.exclude_from_weight_decay(weights[1:])
        step(optimizer, weights)
        found[name] = (optimizer, weights)
    return found


def scored(measure):
    """What a loss or a metric gives on the first data that suits it."""
    shares, ids = ops.softmax(X), X.argsort(axis=1)[:, 1]
    for batch in [(np.eye(4)[ids], shares), (ids, shares), (ids, ids[::-1]), (X,)]:
        try:
            return [measure(*batch), measure.get_config()]
        except (TypeError, ValueError):
            continue
    return measure.get_config()


@sample(lambda all: {name: scored(metric) for name, metric in all.items()})
def every_metric():
    bounds = dict.fromkeys(["recall", "precision", "specificity", "sensitivity"], 0.3)
    found = instances(
        metrics, metrics.Metric, num_classes=4, target_class_ids=[0, 1], fn=losses.huber, **bounds
    )
    for metric in found.values():
        scored(metric)
    return found


@sample(lambda all: {name: scored(loss) for name, loss in all.items()})
def every_loss():
    return instances(losses, losses.Loss, fn=losses.huber)


@sample(lambda all: {name: [make((3, 3)), make.get_config()] for name, make in all.items()})
def every_initializer():
    found = instances(lk.initializers, lk.initializers.Initializer)
    del found["STFT"]  # which makes no matrix
    return found


@sample(lambda all: {name: apply(lk.tensor(X)) for name, apply in all.items()})
def every_penalty_and_constraint():
    found = instances(lk.regularizers, lk.regularizers.Regularizer)
    return found | instances(lk.constraints, lk.constraints.Constraint)


@sample(lambda all: {name: schedule(7) for name, schedule in all.items()})
def every_schedule():
    steps = dict.fromkeys(["decay_steps", "first_decay_steps"], 10)
    values = {"initial_learning_rate": 1, "decay_rate": 0.5, "boundaries": [3], "values": [2, 1]}
    base = optimizers.schedules.LearningRateSchedule
    return instances(optimizers.schedules, base, **steps, **values)


def fit_with(hooks):
    history, model = dict(hooks[0].history), hooks[0].model
    states = [hook.get_checkpoint_state() for hook in hooks]
    logs = model.fit(X, Y, epochs=3, verbose=0, callbacks=hooks[1:]).history
    return [history, states, logs, hooks[1]._epochs, model.get_weights()]


@sample(fit_with)
def used_callbacks():
    """These write to the folder that they run in."""
    hooks = [Counter(), callbacks.EarlyStopping("loss", restore_best_weights=True)]
    hooks += [callbacks.ReduceLROnPlateau("loss", 0.5, 1, min_delta=9), callbacks.ProgbarLogger()]
    hooks += [callbacks.CSVLogger("log.csv"), callbacks.TerminateOnNaN()]
    hooks += [callbacks.ModelCheckpoint("best.h5", "loss", save_freq=2), callbacks.SwapEMAWeights()]
    hooks += [callbacks.BackupAndRestore("backups"), callbacks.LambdaCallback()]
    (model := small_model()).compile(optimizers.SGD(use_ema=True), "mse")
    return [model.fit(X, Y, epochs=3, verbose=0, callbacks=hooks), *hooks]


@sample(lambda history: [history.history, history.epoch, history.model(X)])
def history():
    return small_model().fit(X, Y, epochs=2, verbose=0)


def values_of(objects):
    tensor, variable, seeds, sparse, ragged, symbolic, spec, error, functions = objects
    return [
        *(tensor, tensor.dtype, variable.assign_add(1), variable.trainable, variable.name),
        *(seeds.next(), sparse.numpy(), ragged.to_list(), symbolic.shape, spec.axes, repr(error)),
        [function(X) for function in functions],
    ]


@sample(values_of)
def values():
    (seeds := lk.random.SeedGenerator(5)).next()
    return [
        *(lk.tensor([1, 2], "int64"), lk.Variable(X, trainable=False, name="table"), seeds),
        lk.SparseTensor([[0, 1], [1, 0]], [1.0, 2.0], (2, 2)),
        lk.RaggedTensor.from_row_lengths([1.0, 2.0, 3.0], [1, 2]),
        *(lk.Input((None, 3)), lk.InputSpec(axes={-1: 3}), lk.errors.ShapeError("cause")),
        [ops.tanh, lk.activations.relu, lk.utils.normalize, lk.function(halved)],
    ]


def restored(run):
    run.save(stream := io.BytesIO())
    other = lk.Checkpoint(model=small_model(), notes={})
    other.restore(io.BytesIO(stream.getvalue())).assert_existing_objects_matched()
    return [other.notes, training_on(X, Y)(other.model)]


@sample(restored)
def checkpoint():
    return lk.Checkpoint(model=trained(small_model()), notes={"epoch": 2})


@sample(lambda sources: [list(source) for source in sources])
def datasets():
    rows = lk.data.Dataset.from_tensor_slices((X, Y)).shuffle(8, seed=1).repeat(2).batch(5)
    numbers = lk.data.Dataset.range(12).filter(is_even).map(halved).skip(1).take(4).prefetch(1)
    joined = lk.data.Dataset.zip((numbers, numbers.concatenate(numbers))).batch(2).unbatch()
    unread = iter(rows)
    return [rows, numbers.cache(), joined, Rows(), *filter(can_be_pickled, [unread])]


@sample(lambda all: [[each.predict(X), each.fit(X, LABELS[:, 0]).predict(X)] for each in all])
def estimators():
    options = {"warm_start": True, "fit_kwargs": {"verbose": 0}}
    kinds = [lk.wrappers.SKLearnRegressor, lk.wrappers.SKLearnClassifier]
    (classifier := lk.Sequential([layers.Dense(2, "softmax")])).compile(
        "sgd", "categorical_crossentropy"
    )
    models = [small_model(), classifier]
    return [kind(model, **options).fit(X, LABELS[:, 0]) for kind, model in zip(kinds, models)]


class Interrupt(callbacks.Callback):
    def on_train_batch_begin(self, batch, logs=None):
        if int(self.model.optimizer.iterations) == 7:
            raise KeyboardInterrupt


def backed_up_run(*more_callbacks):
    """Fits a stateful model in the current folder, from the backup that is there if any is."""
    lk.utils.set_random_seed(0)
    stack = [lk.Input((2, 2), batch_size=4), layers.GRU(3, stateful=True), layers.Dropout(0.2)]
    model = lk.Sequential([*stack, layers.Dense(1, "sigmoid")])
    model.compile("adam", "binary_crossentropy", metrics=[metrics.AUC(5), metrics.Precision()])
    hooks = [callbacks.BackupAndRestore("backups", save_freq=3), callbacks.CSVLogger("log.csv")]
    hooks += [callbacks.ModelCheckpoint("best.h5", "loss", save_freq=5), *more_callbacks]
    logs = model.fit(X.reshape(16, 2, 2), LABELS, 4, 3, 0, hooks, shuffle=True).history
    return plain([[values[-2:] for values in logs.values()], model.weights, model.layers[0].states])
