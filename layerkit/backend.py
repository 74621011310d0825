"""The names of `keras.backend`. Arithmetic is in `layerkit.ops`."""

from layerkit.core.dtypes import (
    floatx as floatx,
    is_float_dtype as is_float_dtype,
    is_int_dtype as is_int_dtype,
    set_floatx as set_floatx,
    standardize_dtype as standardize_dtype,
)
from layerkit.core.exports import export as _export
from layerkit.core.settings import (
    backend as backend,
    epsilon as epsilon,
    image_data_format as image_data_format,
    set_epsilon as set_epsilon,
    set_image_data_format as set_image_data_format,
)
from layerkit.utils.keras_tensors import is_keras_tensor as is_keras_tensor
from layerkit.utils.session import clear_session as clear_session

_export(__name__)
