"""Older names for the image functions of `layerkit.utils`."""

from layerkit.core.exports import absent_names
from layerkit.utils.images import array_to_img, img_to_array, load_img, save_img

__all__ = ["array_to_img", "img_to_array", "load_img", "save_img"]
__getattr__ = absent_names(__name__)
