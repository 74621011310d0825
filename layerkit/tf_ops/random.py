"""Random numbers, with TensorFlow's distributions and layerkit's own streams.

A function that takes `seed=None` draws anew at each call, even with a seed: the same program then
draws the same values in every run. A stateless one takes a seed of two integers, and always gives
the same values for it. Its `alg` may be "auto_select" or "philox".
"""

import enum
import math
import secrets
from typing import Any

from layerkit import ops, random
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import INTEGERS
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int, as_size, as_sizes
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.ops.random import seed_generator as seeding
from layerkit.ops.random.distributions import BITS
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.math.special import ndtri
from layerkit.tf_ops.publishing import published

# A Poisson draw is a binomial one with this many trials for each expected event.
_TRIALS_PER_EVENT = 2.0**24

_seed: int | None = None  # the last one given to `set_seed`


class Algorithm(enum.Enum):
    """The ways to make random bits. layerkit has only Philox."""

    PHILOX = 1
    THREEFRY = 2
    AUTO_SELECT = 3


def check_algorithm(alg: Any) -> None:
    if alg not in (None, "auto_select", "philox", 1, 3, Algorithm.PHILOX, Algorithm.AUTO_SELECT):
        raise UnsupportedError(f"the only algorithm is 'philox', got {alg!r}")


def set_seed(seed: int | None) -> None:
    """Makes all later draws, and first weights, the same in every run. None undoes that."""
    global _seed
    _seed = None if seed is None else as_int(seed, "a seed")
    seeding.set_global_seed(secrets.randbits(63) if _seed is None else _seed)


def next_key(seed: Any) -> Tensor:
    """The key for one draw. A `seed` picks the stream, and the global generator counts draws."""
    key = seeding.global_generator.next()
    if seed is None:
        return key
    stream = as_tensor([seeding.mixed(str(_seed), as_int(seed, "a seed")), 0], "int64")
    is_in_pipeline = seeding.drawing.scope is not None  # where a key says which element this is
    return key ^ stream if is_in_pipeline else ops.where([True, False], stream, key)


def as_key(seed: Any, alg: Any = None) -> Tensor:
    check_algorithm(alg)
    key = as_tensor(seed)
    if key.shape != (2,) or not key.dtype.is_integer:
        raise ShapeError(f"a stateless seed is two integers, such as [1, 2]; got {key._spec}")
    return as_tensor(key, "int64")


def bits(key: Tensor, shape: Any) -> Tensor:
    """int64 values of 63 random bits."""
    return apply(BITS, (key,), (as_sizes(shape), "int64"))


def full_range(key: Tensor, shape: Any, dtype: str) -> Tensor:
    if dtype not in INTEGERS:
        raise DTypeError(f"expected an integer dtype, got {dtype}")
    halves = bits(key, (2, *as_sizes(shape)))
    return as_tensor((halves[0] << 32) ^ halves[1], dtype)


@published("random.stateless_normal")
def stateless_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = "float32",
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Values from the normal distribution of this `mean` and `stddev`."""
    return random.normal(shape, mean, stddev, dtype_name(dtype), as_key(seed, alg))


@published("random.stateless_truncated_normal")
def stateless_truncated_normal(
    shape: Any,
    seed: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = "float32",
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Normal values, with those more than two `stddev` from the `mean` drawn again."""
    return random.truncated_normal(shape, mean, stddev, dtype_name(dtype), as_key(seed, alg))


@published("random.stateless_parameterized_truncated_normal")
def stateless_parameterized_truncated_normal(
    shape: Any,
    seed: Any,
    means: Any = 0.0,
    stddevs: Any = 1.0,
    minvals: Any = -2.0,
    maxvals: Any = 2.0,
    name: str | None = None,
) -> Tensor:
    """Values from normal distributions that are cut off at `minvals` and `maxvals`."""
    given = promote(means, stddevs, minvals, maxvals, floating=True)
    mean, stddev, low, high = (as_tensor(x, "float64") for x in given)
    side = ops.where(low > mean, -1, 1)  # the lower tail is the one that floats resolve
    first, last = (
        ops.erfc(side * (mean - end) / (stddev * math.sqrt(2))) / 2 for end in (low, high)
    )
    share = random.uniform(shape, dtype="float64", seed=as_key(seed))
    values = mean + side * stddev * ndtri(first + (last - first) * share)
    return as_tensor(ops.clip(values, low, high), given[0].dtype)


@published("random.stateless_uniform")
def stateless_uniform(
    shape: Any,
    seed: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = "float32",
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Values from `minval` up to, and not including, `maxval`, which for floats defaults to 1.

    Integers with both ends None cover the whole of their dtype.
    """
    key, dtype = as_key(seed, alg), dtype_name(dtype)
    if dtype not in INTEGERS:
        return random.uniform(shape, minval, 1 if maxval is None else maxval, dtype, key)
    if minval is None and maxval is None:
        return full_range(key, shape, dtype)
    if minval is None or maxval is None:
        raise ArgumentError(f"uniform values of dtype {dtype} need both minval and maxval")
    return random.randint(shape, minval, maxval, dtype, key)


@published("random.stateless_categorical")
def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = "int64", name: str | None = None
) -> Tensor:
    """`num_samples` classes for each row of (batch, classes), as likely as softmax(logits)."""
    if (logits := as_tensor(logits)).ndim != 2:
        raise ShapeError(f"categorical: expected logits (batch, classes), got shape {logits.shape}")
    return random.categorical(logits, num_samples, dtype_name(dtype, "int64"), as_key(seed))


@published("random.stateless_gamma")
def stateless_gamma(
    shape: Any,
    seed: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = "float32",
    name: str | None = None,
) -> Tensor:
    """Gamma-distributed values of shape `alpha` and rate `beta`, which broadcast to `shape`."""
    values = random.gamma(shape, alpha, dtype_name(dtype), as_key(seed))
    values = values if beta is None else values / as_tensor(beta, values.dtype)
    return ops.maximum(values, 1.1754944e-38 if values.dtype == "float32" else 2.3e-308)


@published("random.stateless_binomial")
def stateless_binomial(
    shape: Any,
    seed: Any,
    counts: Any,
    probs: Any,
    output_dtype: Any = "int32",
    name: str | None = None,
) -> Tensor:
    """The successes in `counts` trials of probability `probs`, which broadcast to `shape`."""
    return random.binomial(shape, counts, probs, dtype_name(output_dtype, "int32"), as_key(seed))


@published("random.stateless_poisson")
def stateless_poisson(
    shape: Any, seed: Any, lam: Any, dtype: Any = "int32", name: str | None = None
) -> Tensor:
    """Counts from Poisson distributions of mean `lam`, which broadcasts to `shape`."""
    rate = as_tensor(lam, "float64")
    trials = ops.ceil(ops.maximum(rate, 1)) * _TRIALS_PER_EVENT
    return stateless_binomial(shape, seed, trials, rate / trials, dtype)


@published("random.split")
def split(seed: Any, num: Any = 2, alg: Any = "auto_select") -> Tensor:
    """`num` new stateless seeds, as the rows of a matrix."""
    return full_range(as_key(seed, alg), (as_size(num, "num"), 2), as_tensor(seed).dtype)


@published("random.fold_in")
def fold_in(seed: Any, data: Any, alg: Any = "auto_select") -> Tensor:
    """A new stateless seed, from `seed` and one integer."""
    data = as_tensor(data)
    return ops.stack([full_range(as_key(seed, alg), (), data.dtype), data])


@published("random.normal")
def normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = "float32",
    seed: Any = None,
    name: str | None = None,
) -> Tensor:
    """Values from the normal distribution of this `mean` and `stddev`."""
    return random.normal(shape, mean, stddev, dtype_name(dtype), next_key(seed))


@published("random.truncated_normal")
def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = "float32",
    seed: Any = None,
    name: str | None = None,
) -> Tensor:
    """Normal values, with those more than two `stddev` from the `mean` drawn again."""
    return random.truncated_normal(shape, mean, stddev, dtype_name(dtype), next_key(seed))


@published("random.uniform")
def uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = "float32",
    seed: Any = None,
    name: str | None = None,
) -> Tensor:
    """Values from `minval` up to, and not including, `maxval`, which for floats defaults to 1."""
    return stateless_uniform(shape, next_key(seed), minval, maxval, dtype)


@published("random.categorical")
def categorical(
    logits: Any, num_samples: Any, dtype: Any = None, seed: Any = None, name: str | None = None
) -> Tensor:
    """`num_samples` int64 classes for each row of (batch, classes), drawn by softmax(logits)."""
    return stateless_categorical(logits, num_samples, next_key(seed), dtype)


@published("random.gamma")
def gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = "float32",
    seed: Any = None,
    name: str | None = None,
) -> Tensor:
    """`shape` values from each gamma distribution of `alpha` and `beta`, whose axes come last."""
    each = broadcast_shapes(ops.shape(alpha), () if beta is None else ops.shape(beta))
    return stateless_gamma(as_sizes(shape) + each, next_key(seed), alpha, beta, dtype)


@published("random.poisson")
def poisson(
    shape: Any, lam: Any, dtype: Any = "float32", seed: Any = None, name: str | None = None
) -> Tensor:
    """`shape` counts from each Poisson distribution of mean `lam`, whose axes come last."""
    return stateless_poisson(
        as_sizes(shape) + ops.shape(lam), next_key(seed), lam, dtype_name(dtype)
    )


@published("random.shuffle")
def shuffle(value: Any, seed: Any = None, name: str | None = None) -> Any:
    """The rows in a random order."""
    if not (x := operand(value)).ndim:
        return x
    return ops.take(x, ops.argsort(bits(next_key(seed), ops.shape(x)[0])), 0)
