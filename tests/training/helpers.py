import numpy as np

import layerkit as lk
from layerkit import layers


def column(*values):
    return np.array(values, "float32")[:, None]


def table(rows=64, columns=4, seed=0):
    x = np.random.default_rng(seed).standard_normal((rows, columns), "float32")
    return x, x[:, :1] - x[:, 1:2]


def scale(factor, units=1, **options):
    start = lk.initializers.Constant(factor)
    return layers.Dense(units, use_bias=False, kernel_initializer=start, **options)


def echo(shape, loss, rate=0.0, **options):
    """A model that predicts its input, so that a test can choose the predictions."""
    model = lk.Sequential([lk.Input(shape), layers.Dense(shape[-1], use_bias=False)])
    model.set_weights([np.eye(shape[-1])])
    model.compile(lk.optimizers.SGD(rate), loss, **options)
    return model


def regressor(*middle, optimizer="adam", seed=0, **options):
    lk.utils.set_random_seed(seed)
    made = [layer() for layer in middle]
    model = lk.Sequential([lk.Input((4,)), layers.Dense(8, "tanh"), *made, layers.Dense(1)])
    model.compile(optimizer, "mse", **options)
    return model


def counter(size):
    """A step on the one-hot row i with target 1000 adds 1 to weight i."""
    model = lk.Sequential([lk.Input((size,)), scale(0.0)])
    model.compile(lk.optimizers.SGD(1.0), lk.losses.MeanAbsoluteError(reduction="sum"))
    return model, np.eye(size, dtype="float32"), np.full((size, 1), 1000, "float32")


def counts(model):
    return model.get_weights()[0].ravel().tolist()


def last_logs(model, *data, **options):
    history = model.fit(*data, verbose=0, **options).history
    return {key: values[-1] for key, values in history.items()}


def scores(model, *data, **options):
    return model.evaluate(*data, verbose=0, return_dict=True, **options)


def assert_same_weights(first, second, tolerance=0):
    for a, b in zip(first.get_weights(), second.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)
