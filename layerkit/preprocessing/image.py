"""Older names for the image functions of `layerkit.utils`."""

from layerkit.core.exports import export as _export
from layerkit.utils.images import (
    array_to_img as array_to_img,
    img_to_array as img_to_array,
    load_img as load_img,
    save_img as save_img,
)

_export(__name__)
