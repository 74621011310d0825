"""Functions on images, with the names and arguments of `keras.ops.image`.

Each takes one image (height, width, channels) or a batch of them.
"""

from layerkit.core.exports import export as _export
from layerkit.core.functions import publish_all as _publish_all
from layerkit.ops.image.color import (
    hsv_to_rgb as hsv_to_rgb,
    rgb_to_grayscale as rgb_to_grayscale,
    rgb_to_hsv as rgb_to_hsv,
)
from layerkit.ops.image.crop_and_pad import crop_images as crop_images, pad_images as pad_images
from layerkit.ops.image.elastic import elastic_transform as elastic_transform
from layerkit.ops.image.filters import (
    gaussian_blur as gaussian_blur,
    sobel_edges as sobel_edges,
    ssim as ssim,
)
from layerkit.ops.image.patches import (
    extract_patches as extract_patches,
    extract_patches_3d as extract_patches_3d,
    reconstruct_patches as reconstruct_patches,
)
from layerkit.ops.image.resizing import resize as resize, scale_and_translate as scale_and_translate
from layerkit.ops.image.transforms import (
    affine_transform as affine_transform,
    map_coordinates as map_coordinates,
    perspective_transform as perspective_transform,
)

_publish_all(globals(), "image.")
_export(__name__)
