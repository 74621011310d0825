"""Conversions between text and bytes, and the names of TensorFlow's two major versions."""

from typing import TYPE_CHECKING

from layerkit import tf as v2  # noqa: F401
from layerkit.core.exports import export as _export
from layerkit.tf.compat.conversions import (
    as_bytes as as_bytes,
    as_str_any as as_str_any,
    as_text as as_text,
    bytes_or_text_types as bytes_or_text_types,
    complex_types as complex_types,
    dimension_at_index as dimension_at_index,
    dimension_value as dimension_value,
    integral_types as integral_types,
    path_to_str as path_to_str,
    real_types as real_types,
)

if TYPE_CHECKING:  # imported on first use
    from layerkit.tf.compat import v1 as v1

as_str = as_text

_export(__name__)
