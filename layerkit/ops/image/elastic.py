"""Elastic distortion (Simard, Steinkraus and Platt, 2003): pixels move by smoothed noise."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape, Size
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.ops.image.data_format import as_batch, float_dtype_for
from layerkit.ops.image.sampling import sample_pixels
from layerkit.ops.numpy.arithmetic import absolute, maximum, square
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.exponential import exp
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.matrix_product import matmul
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.rounding import floor
from layerkit.ops.numpy.shapes import expand_dims


def _blur_matrix(length: Size, sigma: Tensor, reach: Size) -> Tensor:
    """A Gaussian blur of one axis. As a matrix, its shape does not depend on `sigma`."""

    def bell(distances: Tensor) -> Tensor:
        weights = exp(-square(distances / maximum(sigma, 1e-6)) / 2)
        return where(absolute(distances) <= floor(3 * sigma), weights, 0)

    places = iota(length)
    return bell(expand_dims(places, 1) - places) / sum(bell(iota(2 * reach + 1) - reach))


def elastic_shifts(shape: Shape, alpha: Any, sigma: Tensor, reach: Size, seed: Any) -> Tensor:
    """The moves down and across, as (2, batch, height, width). `reach` is 3 `sigma` or more."""
    from layerkit.ops.random.distributions import normal  # which `import layerkit` does not need

    noise = normal((2, *shape), dtype=sigma.dtype, seed=seed)
    down, across = (_blur_matrix(length, sigma, reach) for length in shape[1:])
    return matmul(matmul(down * (alpha * sigma), noise), across)


def shifted(
    x: Tensor, shifts: Tensor, interpolation: str, fill_mode: str, fill_value: Any
) -> Tensor:
    """A channels-last batch in which each pixel is read from its own place plus its shift."""
    _, height, width, _ = x._spec.shape
    rows, columns = shifts[0] + expand_dims(iota(height), 1), shifts[1] + iota(width)
    return sample_pixels(x, rows, columns, interpolation, fill_mode, fill_value)


def elastic_transform(
    images: Any,
    alpha: float = 20.0,
    sigma: float = 5.0,
    interpolation: str = "bilinear",
    fill_mode: str = "reflect",
    fill_value: Any = 0.0,
    seed: Any = None,
    data_format: str | None = None,
) -> Tensor:
    """Distorts each image by a smooth random field, as if it were drawn on rubber.

    Args:
        images: One image or a batch.
        alpha: The strength. A pixel's move along an axis has a deviation of about 0.28 `alpha`.
        sigma: The deviation, in pixels, of the Gaussian that smooths the field.
        interpolation: "nearest" or "bilinear".
        fill_mode: What lies outside the image, as in `map_coordinates`.
        fill_value: The value outside, for "constant".
        seed: A whole number, a SeedGenerator, or None for the global generator.
        data_format: "channels_last" or "channels_first".

    Returns:
        Images of the same shape and dtype.
    """
    x, restore = as_batch(images, data_format)
    if not 0 <= float(sigma) <= 2**20:
        raise ArgumentError(f"sigma must be from 0 to {2**20:,}, got {sigma}")
    spread = as_tensor(sigma, float_dtype_for(x))
    shifts = elastic_shifts(x._spec.shape[:3], alpha, spread, int(3 * float(sigma)) + 1, seed)
    return restore(shifted(x, shifts, interpolation, fill_mode, fill_value))
