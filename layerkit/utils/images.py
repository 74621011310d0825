"""Image files, Pillow's images and arrays."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.dtypes import floatx
from layerkit.core.errors import ShapeError
from layerkit.core.validation import is_channels_first, one_of, whole_number
from layerkit.utils.image_files import pillow, read_image

_FILTERS = ("nearest", "bilinear", "bicubic", "hamming", "box", "lanczos")


def image_size_of(name: str, size: Any) -> tuple[int, int]:
    if np.shape(size) != (2,):
        raise ShapeError(f"{name} must be (height, width), got {size!r}")
    return whole_number(name, size[0]), whole_number(name, size[1])


def load_img(
    path: Any,
    color_mode: str = "rgb",
    target_size: Any = None,
    interpolation: str = "nearest",
    keep_aspect_ratio: bool = False,
) -> Any:
    """An image file as a Pillow image, turned upright as its EXIF tag says.

    Args:
        path: A path, or a binary file that is open.
        color_mode: "rgb", "rgba" or "grayscale". Only the last keeps values of more than 8 bits.
        target_size: The (height, width) to resize to.
        interpolation: "nearest", "bilinear", "bicubic", "hamming", "box" or "lanczos".
        keep_aspect_ratio: Whether to crop the middle first, so that resizing does not stretch.
    """
    one_of("interpolation", interpolation, _FILTERS)
    image = read_image(path, color_mode)
    if target_size is None:
        return image
    height, width = image_size_of("target_size", target_size[:2])
    box = None
    if keep_aspect_ratio:
        rows = max(min(image.height, image.width * height // width), 1)
        columns = max(min(image.width, image.height * width // height), 1)
        left, top = (image.width - columns) // 2, (image.height - rows) // 2
        box = left, top, left + columns, top + rows
    options = (width, height), pillow().Resampling[interpolation.upper()], box
    if image.mode != "I;16":
        return image.resize(*options)
    resized = np.asarray(image.convert("I").resize(*options))  # Pillow 10 cannot resize 16 bits
    return pillow().fromarray(resized.clip(0, 2**16 - 1).astype("uint16"))


def img_to_array(img: Any, data_format: str | None = None, dtype: Any = None) -> NDArray[Any]:
    """A Pillow image as an array. A grey one gets an axis of one channel.

    Args:
        img: The image.
        data_format: "channels_last" or "channels_first".
        dtype: The array's dtype, by default floatx.

    Returns:
        A NumPy array of rank 3.
    """
    x = np.array(img, dtype or floatx())
    if x.ndim not in (2, 3):
        raise ShapeError(f"expected one image, got shape {x.shape}")
    x = x if x.ndim == 3 else x[..., None]
    return x.transpose(2, 0, 1) if is_channels_first(data_format) else x


def array_to_img(
    x: Any, data_format: str | None = None, scale: bool = True, dtype: Any = None
) -> Any:
    """An array as a Pillow image.

    Args:
        x: One image with 1, 3 or 4 channels.
        data_format: "channels_last" or "channels_first".
        scale: Whether to stretch its values to fill 0 to 255.
        dtype: The dtype in which to compute, by default floatx.

    Returns:
        The image. A grey one whose values pass 255 has 16 or 32 bits.
    """
    x = np.asarray(x, dtype or floatx())
    x = np.moveaxis(x, 0, -1) if is_channels_first(data_format) and x.ndim else x
    if x.ndim != 3 or x.shape[-1] not in (1, 3, 4):
        raise ShapeError(
            f"expected (height, width, channels) with 1, 3 or 4 channels, got {x.shape}"
        )
    if scale:
        x = x - x.min()
        x = x / (x.max() or 1) * 255
    x = x[..., 0] if x.shape[-1] == 1 else x
    levels = "uint8"
    if x.ndim == 2 and x.max() > 255:
        levels = "uint16" if x.max() < 2**16 else "int32"
    return pillow().fromarray(x.clip(0, np.iinfo(levels).max).astype(levels))


def save_img(
    path: Any,
    x: Any,
    data_format: str | None = None,
    file_format: str | None = None,
    scale: bool = True,
    **kwargs: Any,
) -> None:
    """Writes an array to an image file. JPEG has no alpha channel, so there one is dropped.

    Args:
        path: A path, or a binary file that is open.
        x: One image with 1, 3 or 4 channels.
        data_format: "channels_last" or "channels_first".
        file_format: Such as "png". By default, that of the path's extension.
        scale: Whether to stretch its values to fill 0 to 255.
        **kwargs: For Pillow's `save`, such as `quality`.
    """
    image = array_to_img(x, data_format, scale)
    named = isinstance(path, str | os.PathLike)
    if (file_format or (os.path.splitext(path)[1][1:] if named else "")).lower() in ("jpg", "jpeg"):
        image, file_format = image.convert("RGB") if image.mode == "RGBA" else image, "jpeg"
    image.save(path, file_format, **kwargs)
