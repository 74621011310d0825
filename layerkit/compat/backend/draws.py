"""Random values. As in TensorFlow, each call gives new ones, whether or not it has a `seed`."""

from typing import Any

from layerkit import ops, tf
from layerkit.compat.backend.variables import variable
from layerkit.core.dtypes import floatx


def random_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Any:
    """Normal values of `shape`, `mean`, `stddev` and `dtype`, from the stream of `seed`."""
    return tf.random.normal(shape, mean, stddev, dtype or floatx(), seed)


def truncated_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Any:
    """`random_normal(shape, mean, stddev, dtype, seed)`, all within two deviations of the mean."""
    return tf.random.truncated_normal(shape, mean, stddev, dtype or floatx(), seed)


def random_uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> Any:
    """Values of `shape` and `dtype` from `minval` up to `maxval`, from the stream of `seed`."""
    return tf.random.uniform(shape, minval, maxval, dtype or floatx(), seed)


def random_bernoulli(shape: Any, p: Any = 0.0, dtype: Any = None, seed: int | None = None) -> Any:
    """Values of `shape` and `dtype` that are 1 with the chance `p`, from the stream of `seed`."""
    return ops.cast(random_uniform(shape, seed=seed) < p, dtype or floatx())


def random_normal_variable(
    shape: Any, mean: Any, scale: Any, dtype: Any = None, name: Any = None, seed: Any = None
) -> Any:
    """A variable with this `name`, of `random_normal(shape, mean, scale, dtype, seed)`."""
    return variable(random_normal(shape, mean, scale, dtype, seed), dtype, name)


def random_uniform_variable(
    shape: Any, low: Any, high: Any, dtype: Any = None, name: Any = None, seed: Any = None
) -> Any:
    """A variable with this `name`, of `random_uniform(shape, low, high, dtype, seed)`."""
    return variable(random_uniform(shape, low, high, dtype, seed), dtype, name)


def dropout(x: Any, level: Any, noise_shape: Any = None, seed: int | None = None) -> Any:
    """`x` with the fraction `level` made 0, by a mask of `noise_shape` from `seed`'s stream."""
    return tf.nn.dropout(x, level, noise_shape, seed)
