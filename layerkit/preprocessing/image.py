"""Keras 2's ImageDataGenerator, and older names for the image functions of `layerkit.utils`."""

from layerkit.compat.image.generator import (
    ImageDataGenerator as ImageDataGenerator,
)
from layerkit.compat.image.iterators import (
    DataFrameIterator as DataFrameIterator,
    DirectoryIterator as DirectoryIterator,
    Iterator as Iterator,
    NumpyArrayIterator as NumpyArrayIterator,
)
from layerkit.compat.image.transforms import (
    apply_affine_transform as apply_affine_transform,
    apply_brightness_shift as apply_brightness_shift,
    apply_channel_shift as apply_channel_shift,
    random_brightness as random_brightness,
    random_channel_shift as random_channel_shift,
    random_rotation as random_rotation,
    random_shear as random_shear,
    random_shift as random_shift,
    random_zoom as random_zoom,
    smart_resize as smart_resize,
)
from layerkit.core.exports import export as _export
from layerkit.utils.images import (
    array_to_img as array_to_img,
    img_to_array as img_to_array,
    load_img as load_img,
    save_img as save_img,
)

_export(__name__)
