"""The ways in which the families want their pixels scaled: their `preprocess_input` functions.

Each has a name of its own, by which a saved Lambda layer finds it again.
"""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.dtypes import floatx
from layerkit.core.errors import ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import is_channels_first

# The statistics of ImageNet's channels.
RGB_MEAN, RGB_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BGR_PIXEL_MEAN = (103.939, 116.779, 123.68)


def center_as_bgr(x: Any, data_format: str | None = None) -> Any:
    """Puts the channels in BGR order, and subtracts ImageNet's mean of each.

    Args:
        x: An RGB image or a batch of them, from 0 to 255.
        data_format: "channels_last" or "channels_first". By default the global setting.

    Returns:
        New floats of the same shape: an array for an array, and otherwise a tensor.
    """
    x = _as_floats(x)
    axis = _channel_axis(x, data_format)
    x = np.flip(x, axis) if isinstance(x, np.ndarray) else ops.flip(x, axis)
    x -= _along(_BGR_PIXEL_MEAN, x, axis)
    return x


def scale_to_signed_unit(x: Any, data_format: str | None = None) -> Any:
    """Scales pixels to lie between -1 and 1.

    Args:
        x: An image or a batch of them, from 0 to 255.
        data_format: "channels_last" or "channels_first", which give the same result.

    Returns:
        New floats of the same shape: an array for an array, and otherwise a tensor.
    """
    is_channels_first(data_format)
    x = _as_floats(x)
    x /= 127.5
    x -= 1.0
    return x


def standardize_rgb(x: Any, data_format: str | None = None) -> Any:
    """Scales pixels so that over ImageNet each channel has a mean of 0 and a deviation of 1.

    Args:
        x: An RGB image or a batch of them, from 0 to 255.
        data_format: "channels_last" or "channels_first". By default the global setting.

    Returns:
        New floats of the same shape: an array for an array, and otherwise a tensor.
    """
    x = _as_floats(x)
    axis = _channel_axis(x, data_format)
    x /= 255.0
    x -= _along(RGB_MEAN, x, axis)
    x /= _along(RGB_DEVIATION, x, axis)
    return x


def keep_pixels(x: Any, data_format: str | None = None) -> Any:
    """Changes nothing, since these models scale their pixels themselves.

    Args:
        x: An image or a batch of them, from 0 to 255.
        data_format: "channels_last" or "channels_first", which give the same result.

    Returns:
        `x`.
    """
    is_channels_first(data_format)
    return x


FUNCTIONS = (center_as_bgr, scale_to_signed_unit, standardize_rgb, keep_pixels)


def _as_floats(x: Any) -> Any:
    """A copy of an array, or a tensor, for which `-=` makes a new one.

    Keras overwrites an array of floats, so a slice of a dataset is scaled again in every epoch.
    """
    if isinstance(x, np.ndarray):
        return x.astype(x.dtype if x.dtype.kind == "f" else floatx())
    if isinstance(x, SymbolicTensor):
        return x if x._spec.is_float else ops.cast(x, floatx())
    return as_float(x)


def _channel_axis(x: Any, data_format: str | None) -> int:
    axis = -3 if is_channels_first(data_format) else -1
    if x.ndim < -axis or x.shape[axis] not in (3, None):
        raise ShapeError(
            f"expected RGB images, with 3 channels on the axis {axis}; got shape {x.shape}"
        )
    return axis


def _along(values: tuple[float, ...], x: Any, axis: int) -> Any:
    return np.array(values, str(x.dtype)).reshape(3, *[1] * (-axis - 1))
