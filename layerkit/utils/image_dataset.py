"""Datasets from folders of images."""

import functools
from collections.abc import Sequence
from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.optional import require
from layerkit.core.validation import is_channels_first, one_of, whole_number
from layerkit.data.dataset import Dataset
from layerkit.data.mapping import Map
from layerkit.ops.image.resizing import INTERPOLATIONS
from layerkit.utils.directories import Listing
from layerkit.utils.image_batches import ImageBatches, ImageFormat, read_one, useful_workers
from layerkit.utils.image_files import COLOR_MODES
from layerkit.utils.images import image_size_of

_IMAGE_ENDINGS = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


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
    """A Dataset of the images in a folder, resized to one size, with their labels.

    Photos are turned upright. An image of 16 bits keeps all its levels, as fractions.

    Args:
        directory: A folder with a folder for each class. Hidden files and folders are left out.
        labels: "inferred", None for none, or one for each file in the order of their paths.
        label_mode: "int", "categorical" for one-hot rows, "binary", or None for no labels.
        class_names: The folders to use, in the order of their labels.
        color_mode: "rgb", "rgba" or "grayscale".
        batch_size: None gives single images.
        image_size: The (height, width) to resize to.
        shuffle: Whether each pass has a new order.
        seed: Decides the orders, and the split. With none, the last files of each class are held
            out.
        validation_split: The share of the files that is held out.
        subset: "training", "validation", or "both" for a list of the two datasets.
        interpolation: "bilinear", "nearest", "bicubic", "lanczos3" or "lanczos5".
        follow_links: Whether to look in folders that are symbolic links.
        crop_to_aspect_ratio: Whether to take the largest middle part that needs no distortion.
        pad_to_aspect_ratio: Whether to avoid distortion with black margins instead.
        data_format: "channels_last" or "channels_first".
        format: "tf", the only choice.
        verbose: Whether to say how many files were found.

    Returns:
        A Dataset of `(images, labels)`, or of images alone, with the attributes `class_names` and
        `file_paths`. Pixels are float32, from 0 to 255.

    Example:
        ```python
        import os

        import layerkit as keras

        for name in ("cats", "dogs"):
            os.makedirs(f"pets/{name}")
            keras.utils.save_img(f"pets/{name}/1.jpg", keras.random.uniform((40, 60, 3)))
        pets = keras.utils.image_dataset_from_directory("pets", image_size=(32, 32))
        ```
    """
    one_of("format", format, ["tf"])
    one_of("color_mode", color_mode, COLOR_MODES)
    require("PIL.Image", "image_dataset_from_directory")
    size = (image_size, image_size) if isinstance(image_size, int) else image_size
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise ArgumentError("choose one of crop_to_aspect_ratio and pad_to_aspect_ratio")
    wanted = ImageFormat(
        *image_size_of("image_size", size),
        color_mode,
        one_of("interpolation", interpolation, INTERPOLATIONS),
        bool(crop_to_aspect_ratio),
        bool(pad_to_aspect_ratio),
        is_channels_first(data_format),
    )

    def batched(images: Dataset, size: int) -> Dataset:
        assert isinstance(images._stage, Map)
        return Dataset(
            ImageBatches(images._stage, whole_number("batch_size", size), listing.paths, wanted)
        )

    listing = Listing(
        directory, _IMAGE_ENDINGS, labels, label_mode, class_names, follow_links, verbose
    )
    load, split = functools.partial(read_one, wanted), (validation_split, subset)
    workers = useful_workers(listing.paths, wanted)
    return listing.datasets(load, workers, batch_size, shuffle, seed, *split, verbose, batched)
