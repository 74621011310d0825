"""The names of `keras.backend`. Arithmetic is in `layerkit.ops`."""

from typing import Any

from layerkit.core.dtypes import FLOATS, floatx, set_floatx, standardize_dtype
from layerkit.core.exports import absent_names
from layerkit.core.settings import (
    backend,
    epsilon,
    image_data_format,
    set_epsilon,
    set_image_data_format,
)
from layerkit.utils.session import clear_session
from layerkit.utils.symbols import is_keras_tensor

__all__ = [
    "backend",
    "clear_session",
    "epsilon",
    "floatx",
    "image_data_format",
    "is_float_dtype",
    "is_int_dtype",
    "is_keras_tensor",
    "set_epsilon",
    "set_floatx",
    "set_image_data_format",
    "standardize_dtype",
]
__getattr__ = absent_names(__name__)


def is_float_dtype(dtype: Any) -> bool:
    """Whether this is float32 or float64."""
    return standardize_dtype(dtype) in FLOATS


def is_int_dtype(dtype: Any) -> bool:
    """Whether this is uint8, int32 or int64."""
    return "int" in standardize_dtype(dtype)
