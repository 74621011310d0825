"""Tensors of random values."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_array, as_float, as_tensor, scalar
from layerkit.core.dim import Shape, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import FLOATS, INTEGERS, standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.functions import publish
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_size, as_sizes, check_shape
from layerkit.ops.numpy.elementwise import Elementwise, broadcast_shapes
from layerkit.ops.numpy.sorting import BISECT
from layerkit.ops.random.seed_generator import check_key, draw_key

_NUMBERS = (int, float, np.number)


def _sampler(name: str, dtypes: tuple[str, ...], build: str = "", per_element: bool = False) -> Op:
    """An op on a key and any parameters, which are scalars or have a value for each element."""

    def rule(key: Spec, *parameters: Spec, shape: Shape, dtype: str) -> Spec:
        check_key(key)
        if dtype not in dtypes:
            raise DTypeError(f"dtype must be one of {', '.join(dtypes)}; got {dtype}")
        wanted = Spec(shape if per_element else (), dtype)
        for given in parameters:
            if given.dtype != dtype or not shapes_agree(given.shape, wanted.shape):
                raise ShapeError(f"expected a parameter of {wanted}, got {given}")
        return Spec(check_shape(shape), dtype)

    def kernel(output: Spec, *_: Spec, **__: Any) -> Kernel:
        return Kernel(name, build or output.dtype, count=output.size)

    return Op(name, attributes=["shape", "dtype"], rule=rule, kernel=kernel)


UNIFORM = _sampler("random_uniform", FLOATS)
NORMAL = _sampler("random_normal", FLOATS)
TRUNCATED_NORMAL = _sampler("random_truncated_normal", FLOATS)
BITS = _sampler("random_bits", ("int64",), "any")
LOG_GAMMA = _sampler("random_log_gamma", ("float64",), "any", per_element=True)
BINOMIAL = _sampler("random_binomial", ("float64",), "any", per_element=True)
# 0 at the given rate, and 1 / (1 - rate) elsewhere.
DROPOUT_MASK = _sampler("dropout_mask", FLOATS)
MASKED_SCALE: Elementwise = Elementwise(
    "masked_scale", lambda g, y, x, mask: apply(MASKED_SCALE, (g, mask)), None
)


def _draw(op: Op, shape: Any, dtype: Any, seed: Any, *parameters: Tensor) -> Tensor:
    attributes = (as_sizes(shape), standardize_dtype(dtype))
    return apply(op, (draw_key(seed), *parameters), attributes)


def _parameter(value: Any, dtype: str) -> Any:
    if isinstance(value, _NUMBERS):
        return value if type(value) is float else float(as_array(value))
    return as_tensor(value, dtype)


def _stretched(x: Tensor, scale: Any, shift: Any) -> Tensor:
    scale, shift = _parameter(scale, x.dtype), _parameter(shift, x.dtype)
    if type(scale) is not float or scale != 1:
        x = x * scale
    return x if type(shift) is float and shift == 0 else x + shift


def normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Values from a normal distribution. `mean` and `stddev` may be tensors, and get gradients.

    Args:
        shape: The result's sizes.
        mean: A number, or a tensor that broadcasts to `shape`.
        stddev: The standard deviation, in the same way.
        dtype: By default, floatx.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.

    Example:
        ```python
        import layerkit as keras

        seeds = keras.random.SeedGenerator(7)
        noise = keras.random.normal((2, 3), stddev=0.1, seed=seeds)
        ```
    """
    return _stretched(_draw(NORMAL, shape, dtype, seed), stddev, mean)


def truncated_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Normal values, with those more than two `stddev` from the mean drawn again.

    Args:
        shape: The result's sizes.
        mean: A number, or a tensor that broadcasts to `shape`.
        stddev: The standard deviation before any is drawn again, in the same way.
        dtype: By default, floatx.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.
    """
    return _stretched(_draw(TRUNCATED_NORMAL, shape, dtype, seed), stddev, mean)


def uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Floats from `minval` up to, and not including, `maxval`.

    Args:
        shape: The result's sizes.
        minval: A number, or a tensor that broadcasts to `shape`.
        maxval: The upper end, in the same way.
        dtype: By default, floatx.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.
    """
    dtype = standardize_dtype(dtype)
    low, high = _parameter(minval, dtype), _parameter(maxval, dtype)
    x = _stretched(_draw(UNIFORM, shape, dtype, seed), high - low, low)
    if type(low) is type(high) is float and low != 0 and low < high:  # the sum may round up
        number = np.dtype(x.dtype).type
        x = ops.minimum(x, float(np.nextafter(number(high), number(low))))
    return x


def randint(shape: Any, minval: Any, maxval: Any, dtype: Any = "int32", seed: Any = None) -> Tensor:
    """Whole numbers from `minval` up to, and not including, `maxval`.

    Args:
        shape: The result's sizes.
        minval: The least value.
        maxval: One more than the greatest.
        dtype: An integer dtype.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.
    """
    if (dtype := standardize_dtype("int32" if dtype is None else dtype)) not in INTEGERS:
        raise DTypeError(f"randint: dtype must be one of {', '.join(INTEGERS)}; got {dtype}")
    if isinstance(minval, _NUMBERS) and isinstance(maxval, _NUMBERS):
        limits, first, end = np.iinfo(dtype), as_array(minval).item(), as_array(maxval).item()
        if not (limits.min <= first and end <= limits.max + 1 and 0 < end - first <= 2**63):
            raise ArgumentError(
                f"randint: expected minval < maxval, both within {dtype}; got {minval} and {maxval}"
            )
    low, high = as_tensor(minval, "int64"), as_tensor(maxval, "int64")
    return as_tensor(_draw(BITS, shape, "int64", seed) % (high - low) + low, dtype)


def categorical(logits: Any, num_samples: int, dtype: Any = "int32", seed: Any = None) -> Tensor:
    """Classes drawn with the probabilities softmax(logits).

    Args:
        logits: Shape `(batch, classes)`.
        num_samples: How many to draw for each row.
        dtype: That of the result.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.

    Returns:
        Shape `(batch, num_samples)`.
    """
    logits = as_tensor(logits, "float64")
    if not logits.ndim or logits.shape[-1] == 0:
        raise ShapeError(f"categorical: expected logits (batch, classes), got shape {logits.shape}")
    *batch, classes = logits._spec.shape
    bounds = ops.cumsum(ops.softmax(ops.stop_gradient(logits)), axis=-1)
    points = _draw(UNIFORM, (*batch, as_size(num_samples)), "float64", seed) * bounds[..., -1:]
    chosen = ops.minimum(apply(BISECT, (bounds, points), (True,)), classes - 1)
    return ops.cast(chosen, "int32" if dtype is None else dtype)


def shuffle(x: Any, axis: int = 0, seed: Any = None) -> Tensor:
    """`x` with the slices along an axis in a random order.

    Args:
        x: A tensor.
        axis: The axis to shuffle.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.
    """
    x = as_tensor(x)
    length = x._spec.shape[as_axis(axis, x.ndim)]
    return ops.take(x, ops.argsort(_draw(BITS, length, "int64", seed)), axis)


def _per_element(shape: Shape, *parameters: Any) -> list[Tensor]:
    return [ops.broadcast_to(as_tensor(each, "float64"), shape) for each in parameters]


def gamma(shape: Any, alpha: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    """Values from the gamma distribution of scale 1. A negative `alpha` gives NaN.

    Args:
        shape: The result's sizes.
        alpha: The shape parameter: a number, or a tensor that broadcasts to `shape`.
        dtype: By default, floatx.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.
    """
    logs = _draw(LOG_GAMMA, shape, "float64", seed, *_per_element(shape, alpha))
    return ops.cast(ops.exp(logs), dtype)


def beta(shape: Any, alpha: Any, beta: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    """Values from the beta distribution. A negative parameter gives NaN.

    Args:
        shape: The result's sizes.
        alpha: The first parameter: a number, or a tensor that broadcasts to `shape`.
        beta: The second, in the same way.
        dtype: By default, floatx.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.
    """
    both = ops.stack(_per_element(shape, alpha, beta))
    logs = _draw(LOG_GAMMA, both._spec.shape, "float64", seed, both)
    return ops.cast(ops.sigmoid(logs[0] - logs[1]), dtype)


def binomial(
    shape: Any, counts: Any, probabilities: Any, dtype: Any = None, seed: Any = None
) -> Tensor:
    """The number of successes in some trials. Impossible parameters give NaN.

    Args:
        shape: The result's sizes.
        counts: The number of trials, or a tensor of them that broadcasts to `shape`.
        probabilities: The chance of a success, in the same way.
        dtype: By default, floatx.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.
    """
    parameters = _per_element(shape, counts, probabilities)
    return ops.cast(_draw(BINOMIAL, shape, "float64", seed, *parameters), dtype)


def _dropout(inputs: Any, rate: Any, noise_shape: Any = None, seed: Any = None) -> Tensor:
    """Zeroes each value with probability `rate`, and divides the others by 1 - rate.

    Args:
        inputs: A tensor.
        rate: From 0 to 1.
        noise_shape: The shape of the mask, which is broadcast. None in it is the input's size.
        seed: An integer, which gives the same values every time; a SeedGenerator, which moves on;
            or None for the global generator.
    """
    x = as_float(inputs)
    shape, dtype = x._spec.shape, x._spec.dtype
    if isinstance(rate, _NUMBERS):
        if not 0 <= rate <= 1:
            raise ArgumentError(f"dropout: the rate must be from 0 to 1, got {rate}")
        if rate == 0:
            return x
        rate = scalar(float(rate), dtype)
    if noise_shape is not None:
        given = tuple(noise_shape) if isinstance(noise_shape, list) else noise_shape
        given = given if isinstance(given, tuple) else as_sizes(given)
        sizes = zip(given, shape[len(shape) - len(given) :])
        shape = as_sizes([own if size is None else size for size, own in sizes])
        if len(given) > x.ndim or not shapes_agree(
            broadcast_shapes(shape, x._spec.shape), x._spec.shape
        ):
            raise ShapeError(
                f"dropout: noise_shape {public_shape(given)} does not broadcast to {x.shape}"
            )
    mask = apply(DROPOUT_MASK, (draw_key(seed), as_tensor(rate, dtype)), (shape, dtype))
    return apply(MASKED_SCALE, (x, mask))


# Published here, since sparse and ragged tensors have rules for it.
dropout = publish("random.dropout", _dropout, "layerkit.random")
