"""Initializers that draw random numbers.

With a whole number as its seed, an initializer gives the same values at every call. With None or a
SeedGenerator it gives fresh ones.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from layerkit import ops, random
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes
from layerkit.initializers.initializer import Initializer
from layerkit.ops.numpy.matrix_product import product

# The standard deviation of a standard normal that is cut off at -2 and 2.
_TRUNCATED_DEVIATION = 0.87962566103423978


class RandomNormal(Initializer):
    """Values from a normal distribution.

    Args:
        mean: The distribution's mean.
        stddev: Its standard deviation.
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
    """

    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: Any = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        return random.normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(Initializer):
    """Values from a normal distribution, all within two standard deviations of its mean.

    Args:
        mean: The distribution's mean.
        stddev: Its standard deviation, before it is cut off.
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
    """

    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: Any = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        return random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class RandomUniform(Initializer):
    """Values spread evenly from `minval` up to `maxval`.

    Args:
        minval: The least value.
        maxval: The upper end, which is left out.
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
    """

    def __init__(self, minval: float = -0.05, maxval: float = 0.05, seed: Any = None) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        return random.uniform(shape, self.minval, self.maxval, dtype, self.seed)


class VarianceScaling(Initializer):
    """Values with a mean of 0 and a variance of scale / fan.

    Args:
        scale: A positive factor.
        mode: Which fan: "fan_in", "fan_out" or their mean, "fan_avg".
        distribution: "truncated_normal" (or "normal"), "untruncated_normal" or "uniform".
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
        input_axes: The weight's axes whose sizes multiply to `fan_in`; by default, all but the
            last.
        output_axes: Those that give `fan_out`; by default, all but the second last. Give both or
            neither.
    """

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: Any = None,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
    ) -> None:
        distribution = str(distribution).lower()
        if distribution == "normal":
            distribution = "truncated_normal"
        if not scale > 0:
            raise ArgumentError(f"scale must be positive, got {scale}")
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ArgumentError(f"mode must be 'fan_in', 'fan_out' or 'fan_avg', got {mode!r}")
        if distribution not in ("truncated_normal", "untruncated_normal", "uniform"):
            raise ArgumentError(
                "distribution must be 'truncated_normal', 'untruncated_normal' or 'uniform', got "
                f"{distribution!r}"
            )
        if (input_axes is None) != (output_axes is None):
            raise ArgumentError("give both input_axes and output_axes, or neither")
        self.scale, self.mode, self.distribution, self.seed = scale, mode, distribution, seed
        self.input_axes, self.output_axes = input_axes, output_axes

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        fan_in, fan_out = _fans(self, tuple(shape))
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        deviation = math.sqrt(self.scale / max(1, fan))
        if self.distribution == "uniform":
            limit = math.sqrt(3) * deviation
            return random.uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return random.normal(shape, 0.0, deviation, dtype, self.seed)
        deviation /= _TRUNCATED_DEVIATION
        return random.truncated_normal(shape, 0.0, deviation, dtype, self.seed)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        # Left out when unused, since older versions of Keras do not know them.
        return {k: v for k, v in config.items() if v is not None or not k.endswith("_axes")}


def _fans(initializer: VarianceScaling, shape: tuple[int, ...]) -> tuple[int, ...]:
    if initializer.input_axes is not None:
        groups = (
            as_axes(axes, len(shape)) for axes in (initializer.input_axes, initializer.output_axes)
        )
        return tuple(math.prod(shape[axis] for axis in axes) for axes in groups)
    if len(shape) < 2:
        return (math.prod(shape),) * 2
    window = math.prod(shape[:-2])
    return window * shape[-2], window * shape[-1]


class _NamedScaling(VarianceScaling):
    _lk_recipe: ClassVar[tuple[float, str, str]]

    def __init__(
        self,
        seed: Any = None,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
    ) -> None:
        super().__init__(*self._lk_recipe, seed, input_axes, output_axes)


class GlorotNormal(_NamedScaling):
    """Truncated normal values with a variance of 2 / (fan_in + fan_out).

    Args:
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
        input_axes: The weight's axes whose sizes multiply to `fan_in`; by default, all but the
            last.
        output_axes: Those that give `fan_out`; by default, all but the second last. Give both or
            neither.
    """

    _lk_recipe = (1.0, "fan_avg", "truncated_normal")


class GlorotUniform(_NamedScaling):
    """Uniform values with a variance of 2 / (fan_in + fan_out).

    Args:
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
        input_axes: The weight's axes whose sizes multiply to `fan_in`; by default, all but the
            last.
        output_axes: Those that give `fan_out`; by default, all but the second last. Give both or
            neither.
    """

    _lk_recipe = (1.0, "fan_avg", "uniform")


class HeNormal(_NamedScaling):
    """Truncated normal values with a variance of 2 / fan_in.

    Args:
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
        input_axes: The weight's axes whose sizes multiply to `fan_in`; by default, all but the
            last.
        output_axes: Those that give `fan_out`; by default, all but the second last. Give both or
            neither.
    """

    _lk_recipe = (2.0, "fan_in", "truncated_normal")


class HeUniform(_NamedScaling):
    """Uniform values with a variance of 2 / fan_in.

    Args:
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
        input_axes: The weight's axes whose sizes multiply to `fan_in`; by default, all but the
            last.
        output_axes: Those that give `fan_out`; by default, all but the second last. Give both or
            neither.
    """

    _lk_recipe = (2.0, "fan_in", "uniform")


class LecunNormal(_NamedScaling):
    """Truncated normal values with a variance of 1 / fan_in.

    Args:
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
        input_axes: The weight's axes whose sizes multiply to `fan_in`; by default, all but the
            last.
        output_axes: Those that give `fan_out`; by default, all but the second last. Give both or
            neither.
    """

    _lk_recipe = (1.0, "fan_in", "truncated_normal")


class LecunUniform(_NamedScaling):
    """Uniform values with a variance of 1 / fan_in.

    Args:
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
        input_axes: The weight's axes whose sizes multiply to `fan_in`; by default, all but the
            last.
        output_axes: Those that give `fan_out`; by default, all but the second last. Give both or
            neither.
    """

    _lk_recipe = (1.0, "fan_in", "uniform")


class Orthogonal(Initializer):
    """`gain` times a random matrix with orthonormal rows or columns, whichever are fewer.

    All axes but the last count as rows.

    Args:
        gain: The length of each of those rows or columns.
        seed: An integer gives the same values at every call. None or a SeedGenerator gives fresh
            ones.
    """

    def __init__(self, gain: float = 1.0, seed: Any = None) -> None:
        self.gain, self.seed = gain, seed

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        if len(shape) < 2:
            raise ShapeError(f"Orthogonal needs two or more axes, but the shape is {tuple(shape)}")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        if not rows * columns:
            return ops.zeros(shape, dtype)
        draws = random.normal(sorted((rows, columns)), dtype="float64", seed=self.seed)
        basis = _orthonormal_rows(draws) * self.gain
        matrix = basis if rows < columns else ops.transpose(basis)
        return ops.cast(ops.reshape(matrix, shape), standardize_dtype(dtype))


def _orthonormal_rows(rows: Tensor) -> Tensor:
    """Gram-Schmidt by halves. LAPACK's QR would give bits that depend on its thread count."""
    half = rows.shape[0] // 2
    if not half:
        return rows * ops.rsqrt(product(rows, rows, transpose_b=True))
    done, rest = _orthonormal_rows(rows[:half]), rows[half:]
    rest = rest - product(product(rest, done, transpose_b=True), done)
    return ops.concatenate([done, _orthonormal_rows(rest)])
