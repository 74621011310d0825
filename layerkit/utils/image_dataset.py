"""Datasets from folders of images."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from layerkit import ops
from layerkit.core.optional import require
from layerkit.core.validation import is_channels_first, one_of
from layerkit.data.dataset import AUTOTUNE
from layerkit.layers.preprocessing.resizing import Resizing
from layerkit.utils.directories import Listing
from layerkit.utils.image_files import COLOR_MODES, read_pixels
from layerkit.utils.images import image_size_of

_IMAGE_ENDINGS = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


def _letterboxed(pixels: Any, frame: Resizing) -> Any:
    """Resized to fit, and then padded. Resizing pads first, which blurs the picture's edge."""
    sizes, room = pixels.shape[:2], (frame.height, frame.width)
    scale = min(map(Fraction, room, sizes))
    inner = [max(int(size * scale), 1) for size in sizes]
    before = [(most - size * scale) // 2 for most, size in zip(room, sizes)]
    margins = [(first, most - first - size) for first, most, size in zip(before, room, inner)]
    image = ops.image.resize(ops.cast(pixels, "float32"), tuple(inner), frame.interpolation)
    return ops.pad(image, [*margins, (0, 0)])


def image_dataset_from_directory(
    directory: Any,
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    color_mode: str = "rgb",
    batch_size: int | None = 32,
    image_size: Any = (256, 256),
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    interpolation: str = "bilinear",
    follow_links: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    data_format: str | None = None,
    format: str = "tf",
    verbose: bool = True,
) -> Any:
    """A Dataset of (images, labels), with `class_names` and `file_paths`. Pixels are 0 to 255.

    Photos are turned upright. An image of 16 bits keeps all its levels, as fractions.

    Args:
        directory: A folder with a folder for each class. Hidden files and folders are left out.
        labels: "inferred", None for none, or one for each file in the order of their paths.
        label_mode: "int", "categorical" for one-hot rows, "binary", or None for no labels.
        class_names: The folders to use, in the order of their labels.
        color_mode: "rgb", "rgba" or "grayscale".
        batch_size: None gives single images.
        image_size, interpolation, crop_to_aspect_ratio, pad_to_aspect_ratio: As in Resizing.
        shuffle, seed: Whether each pass has a new order, and what decides the orders. The seed
            also decides the split. With none, the last files of each class are held out.
        validation_split, subset: The share held out, and "training", "validation" or "both".
        format: "tf", the only choice.
    """
    one_of("format", format, ["tf"])
    one_of("color_mode", color_mode, COLOR_MODES)
    require("PIL.Image", "image_dataset_from_directory")
    size = (image_size, image_size) if isinstance(image_size, int) else image_size
    height, width = image_size_of("image_size", size)
    options = interpolation, crop_to_aspect_ratio, pad_to_aspect_ratio
    resize = Resizing(height, width, *options, name="image_size")
    axes = (2, 0, 1) if is_channels_first(data_format) else (0, 1, 2)

    def load(path: str) -> Any:
        pixels = read_pixels(path, color_mode)
        image = _letterboxed(pixels, resize) if pad_to_aspect_ratio else resize(pixels)
        return ops.transpose(ops.cast(image, "float32"), axes)

    listing = Listing(directory, _IMAGE_ENDINGS, labels, label_mode, class_names, follow_links)
    return listing.datasets(
        load, AUTOTUNE, batch_size, shuffle, seed, validation_split, subset, verbose
    )
