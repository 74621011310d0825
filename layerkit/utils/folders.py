"""Datasets from folders of files, with a folder for each class."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.errors import ArgumentError, MissingFileError
from layerkit.core.optional import require
from layerkit.data import AUTOTUNE, Dataset
from layerkit.data.arguments import is_channels_first, one_of, whole_number
from layerkit.data.text_files import check_encoding, read_text
from layerkit.distribution.group import is_chief
from layerkit.layers.preprocessing.images import Resizing
from layerkit.utils.arrays import to_categorical
from layerkit.utils.images import COLOR_MODES, image_size_of, read_image

_IMAGE_ENDINGS = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


def _composed(name: str) -> str:
    """macOS may store an accent apart from its letter, which must not change names or order."""
    return unicodedata.normalize("NFC", name)


def _visible(names: Sequence[str]) -> list[str]:
    shown = (name for name in names if not name.startswith(".") and name != "__MACOSX")
    return sorted(shown, key=_composed)


def _files_in(folder: str, endings: tuple[str, ...], follow_links: bool) -> list[str]:
    found = []
    for root, folders, names in os.walk(folder, followlinks=follow_links):
        folders[:] = _visible(folders)
        found += [(root, name) for name in _visible(names) if name.lower().endswith(endings)]
    return [os.path.join(*each) for each in sorted(found, key=lambda each: _composed(each[0]))]


class _Listing:
    """The files of a folder, their labels, and the names of the classes."""

    def __init__(
        self,
        directory: Any,
        endings: tuple[str, ...],
        labels: Any,
        label_mode: str | None,
        class_names: Sequence[str] | None,
        follow_links: bool,
    ) -> None:
        one_of("label_mode", label_mode, ("int", "categorical", "binary", None))
        directory = os.fspath(directory)
        if class_names is not None:
            class_names = list(map(str, class_names))
        if not os.path.isdir(directory):
            raise MissingFileError(f"there is no folder {directory!r}")
        inferred = isinstance(labels, str) and one_of("labels", labels, ["inferred"])
        if class_names is not None and not inferred:
            raise ArgumentError('class_names is only for labels="inferred"')
        if inferred and (label_mode or class_names):
            folders = _class_folders(directory, class_names)
            groups = [_files_in(folder, endings, follow_links) for folder in folders.values()]
            paths = [path for group in groups for path in group]
            labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
            self.class_names: list[str] | None = list(folders)
        else:
            paths = _files_in(directory, endings, follow_links)
            labels = np.asarray(labels) if labels is not None and label_mode else None
            self.class_names = None if labels is None else list(map(str, np.unique(labels)))
        if not paths:
            raise MissingFileError(
                f"found no {', '.join(endings)} files in {directory}"
                + (
                    ", which needs a folder for each class. With none, pass labels=None."
                    * bool(inferred)
                )
            )
        self.paths = np.array(paths, object)
        self.labels = None if labels is None else self._encoded(labels, label_mode)

    def _encoded(self, labels: Any, label_mode: str | None) -> Any:
        classes = len(self.class_names or ())
        if labels.shape[:1] != self.paths.shape:
            raise ArgumentError(f"got {labels.size} labels for {len(self.paths)} files")
        if label_mode == "binary":
            if classes != 2:
                raise ArgumentError(f'label_mode="binary" needs 2 classes, got {self.class_names}')
            return labels.astype("float32").reshape(-1, 1)
        if label_mode == "categorical":
            return to_categorical(labels, max(classes, int(labels.max()) + 1)).astype("float32")
        return None if label_mode is None else labels.astype(_narrowed(labels.dtype))

    def datasets(
        self,
        load: Callable[[str], Any],
        workers: int | None,
        batch_size: int | None,
        shuffle: bool,
        seed: int | None,
        validation_split: float | None,
        subset: str | None,
        verbose: bool,
    ) -> Any:
        order = np.arange(len(self.paths))
        parts = _subsets(len(order), validation_split, subset, bool(shuffle) and seed is None)
        if shuffle and seed is not None:  # with none, ranks would list the files differently
            np.random.RandomState(seed % 2**32).shuffle(order)  # the split that Keras makes
        if verbose and is_chief():
            classes = f" in {len(self.class_names)} classes" if self.class_names else ""
            used = "".join(f", {len(order[part])} for {use}" for use, part in parts.items() if use)
            print(f"Found {len(order)} files{classes}{used}.")
        made = []
        for use, part in parts.items():
            paths = self.paths[order[part]]
            labels = () if self.labels is None else (self.labels[order[part]],)
            dataset: Any = Dataset.from_tensor_slices((paths, *labels))
            if shuffle and not (subset == "both" and use == "validation"):
                dataset = dataset.shuffle(len(paths), seed)
            dataset = dataset.map(lambda x, *y: (load(x), *y) if y else load(x), workers)
            dataset = (dataset if batch_size is None else dataset.batch(batch_size)).prefetch(
                AUTOTUNE
            )
            dataset.class_names, dataset.file_paths = self.class_names, paths.tolist()
            made.append(dataset)
        return made if subset == "both" else made[0]


def _narrowed(dtype: np.dtype[Any]) -> Any:
    return {"i": "int32", "f": "float32"}.get(dtype.kind, dtype)


def _class_folders(directory: str, wanted: Sequence[str] | None) -> dict[str, str]:
    paths = {
        _composed(name): os.path.join(directory, name) for name in _visible(os.listdir(directory))
    }
    folders = {name: path for name, path in paths.items() if os.path.isdir(path)}
    if wanted is None:
        return folders
    if not set(map(_composed, wanted)) <= folders.keys():
        raise ArgumentError(f"class_names must be among the folders {list(folders)}, got {wanted}")
    return {name: folders[_composed(name)] for name in wanted}


def _subsets(
    count: int, share: float | None, subset: str | None, unseeded: bool
) -> dict[str, slice]:
    one_of("subset", subset, (None, "training", "validation", "both"))
    if bool(share) != bool(subset):
        raise ArgumentError("give both validation_split and subset, or neither")
    if not share:
        return {"": slice(None)}
    if unseeded:
        raise ArgumentError("validation_split needs a seed, or the two subsets would overlap")
    end = count - int(share * count)
    if not 0 < end < count:
        raise ArgumentError(f"validation_split={share} of {count} files leaves a subset empty")
    parts = {"training": slice(end), "validation": slice(end, None)}
    return {use: part for use, part in parts.items() if subset in (use, "both")}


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

    Args:
        directory: A folder with a folder for each class. Hidden files and folders are left out.
        labels: "inferred", None for none, or one for each file in the order of their paths.
        label_mode: "int", "categorical" for one-hot rows, "binary", or None for no labels.
        class_names: The folders to use, in the order of their labels.
        color_mode: "rgb", "rgba" or "grayscale".
        batch_size: None gives single images.
        image_size, interpolation, crop_to_aspect_ratio, pad_to_aspect_ratio: As in Resizing.
        shuffle, seed: Whether each pass has a new order, and what decides the orders and the split.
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
        pixels = np.atleast_3d(np.asarray(read_image(path, color_mode)))
        image = _letterboxed(pixels, resize) if pad_to_aspect_ratio else resize(pixels)
        return ops.transpose(ops.cast(image, "float32"), axes)

    listing = _Listing(directory, _IMAGE_ENDINGS, labels, label_mode, class_names, follow_links)
    return listing.datasets(
        load, AUTOTUNE, batch_size, shuffle, seed, validation_split, subset, verbose
    )


def text_dataset_from_directory(
    directory: Any,
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    batch_size: int | None = 32,
    max_length: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    follow_links: bool = False,
    format: str = "tf",
    verbose: bool = True,
    *,
    encoding: str = "utf-8",
) -> Any:
    """A Dataset of (texts, labels) from .txt files, as `image_dataset_from_directory` makes.

    Args:
        max_length: The most characters to keep of each text.
        encoding: How the files are encoded, as `open` takes it.
    """
    one_of("format", format, ["tf"])
    check_encoding(encoding)
    if max_length is not None:
        whole_number("max_length", max_length)

    def load(path: str) -> str:
        return read_text(path, encoding)[:max_length]

    listing = _Listing(directory, (".txt",), labels, label_mode, class_names, follow_links)
    return listing.datasets(
        load, None, batch_size, shuffle, seed, validation_split, subset, verbose
    )
