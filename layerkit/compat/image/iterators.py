"""Endless batches of augmented images, from arrays, from folders or from a table."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.compat.image.augmenter import Augmenter, augmented, checked_batch
from layerkit.core.dtypes import floatx
from layerkit.core.errors import (
    ArgumentError,
    DTypeError,
    MissingFileError,
    OutOfRangeError,
    ShapeError,
    warn,
)
from layerkit.core.validation import data_format_of, is_channels_first, one_of, whole_number
from layerkit.data.py_dataset import PyDataset
from layerkit.distribution.group import is_chief
from layerkit.ops.random.seed_generator import drawing, mixed
from layerkit.utils.images import array_to_img, image_size_of, img_to_array, load_img

_CHANNELS = {"grayscale": 1, "rgb": 3, "rgba": 4}
_CLASS_MODES = ("categorical", "binary", "sparse", "input", None)
_STATE = ("seed", "batch_index", "total_batches_seen", "index_array", "_lk_orders")

_lock = threading.Lock()  # not an iterator's own, so that one can be pickled for a worker
_batch = threading.local()  # has the seed of the batch that this thread is making


class Iterator(PyDataset):
    """Batches by index, as `fit` takes them, or without end from `next` and `for`.

    Two of one seed give their images in the same order with the same transforms, as images and
    their masks need. A subclass defines `_get_batches_of_transformed_samples(index_array)`.

    Args:
        n: The number of images.
        batch_size: How many are in each batch but the last of an epoch.
        shuffle: Whether each epoch has them in a new order.
        seed: By default NumPy's global generator gives one.
        **kwargs: For `PyDataset`.

    Attributes:
        index_array: The order of the images in this epoch.
    """

    white_list_formats = ("png", "jpg", "jpeg", "bmp", "ppm", "tif", "tiff")

    index_array: NDArray[Any]

    def __init__(self, n: int, batch_size: int, shuffle: bool, seed: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.n, self.batch_size, self.shuffle = n, whole_number("batch_size", batch_size), shuffle
        self.seed = int(np.random.randint(2**31) if seed is None else seed)
        self.batch_index = self.total_batches_seen = self._lk_orders = 0
        _reorder(self)

    def __len__(self) -> int:
        return -(-self.n // self.batch_size)

    def __getitem__(self, idx: int) -> Any:
        if drawing.scope is not None:  # in `fit`, where a batch must not depend on the workers
            return _make(self, _rows(self, idx), self._lk_orders, idx, *drawing.scope.place)
        with _lock:
            seen = self.total_batches_seen = self.total_batches_seen + 1
        return _make(self, _rows(self, idx), seen)

    def __iter__(self) -> "Iterator":
        return self

    def __next__(self) -> Any:
        with _lock:
            if not self.batch_index:
                _reorder(self)
            rows = _rows(self, self.batch_index)
            self.batch_index = (self.batch_index + 1) % len(self)
            seen = self.total_batches_seen = self.total_batches_seen + 1
        return _make(self, rows, seen)

    def next(self) -> Any:
        """The same as `next(self)`."""
        return next(self)

    def reset(self) -> None:
        """Makes `next` start a new epoch."""
        self.batch_index = 0

    def on_epoch_end(self) -> None:
        _reorder(self)

    def get_checkpoint_state(self) -> Any:
        """The seed, the order, and the place in it."""
        return {name.removeprefix("_lk_"): getattr(self, name) for name in _STATE}

    def set_checkpoint_state(self, state: Any) -> None:
        """Takes back the `state` that `get_checkpoint_state` gave."""
        if len(state["index_array"]) != self.n:
            raise ShapeError(
                f"{len(state['index_array'])} images were saved, but there are {self.n}"
            )
        vars(self).update({name: state[name.removeprefix("_lk_")] for name in _STATE})

    def _get_batches_of_transformed_samples(self, index_array: NDArray[Any]) -> Any:
        raise NotImplementedError("a subclass of Iterator says how its batches are made")


def _reorder(iterator: Iterator) -> None:
    iterator._lk_orders += 1
    iterator.index_array = np.arange(iterator.n)
    if iterator.shuffle:
        seed = mixed(iterator.seed, "order", iterator._lk_orders)
        np.random.default_rng(seed).shuffle(iterator.index_array)


def _rows(iterator: Iterator, index: int) -> NDArray[Any]:
    if not iterator.n:
        raise MissingFileError("no images were found. A folder needs a subfolder for each class.")
    if not -len(iterator) <= index < len(iterator):
        raise OutOfRangeError(f"there is no batch {index} among {len(iterator)}")
    first = index % len(iterator) * iterator.batch_size
    return iterator.index_array[first : first + iterator.batch_size]


def _make(iterator: Iterator, rows: NDArray[Any], *place: int) -> Any:
    _batch.seed = mixed(iterator.seed, *map(int, place))
    return iterator._get_batches_of_transformed_samples(rows)


def _finished(iterator: Any, images: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Augments a batch, and saves a copy of each image if that was asked for."""
    seed = vars(_batch).pop("seed", None) or int(np.random.randint(2**31))
    images = augmented(iterator.image_data_generator, images, seed)
    if iterator.save_to_dir:
        os.makedirs(iterator.save_to_dir, exist_ok=True)
        for row, image in zip(rows, images):
            name = f"{iterator.save_prefix}_{row}_{seed % 10**12}.{iterator.save_format}"
            array_to_img(image, iterator.data_format).save(os.path.join(iterator.save_to_dir, name))
    return images


def _subset(count: int, source: Augmenter | None, subset: str | None) -> slice:
    """Validation has the first part, and training the rest."""
    if one_of("subset", subset, (None, "training", "validation")) is None:
        return slice(None)
    end = int(count * source._validation_split) if source is not None else 0
    return slice(end) if subset == "validation" else slice(end, None)


class NumpyArrayIterator(Iterator):
    """What `ImageDataGenerator.flow` gives. That has the meaning of `x`, `y`, `batch_size`,
    `shuffle`, `sample_weight`, `seed`, `save_to_dir`, `save_prefix`, `save_format`, `subset` and
    `ignore_class_split`; and `image_data_generator` that of `data_format` and `dtype`.
    """

    def __init__(
        self,
        x: Any,
        y: Any,
        image_data_generator: Augmenter | None,
        batch_size: int = 32,
        shuffle: bool = False,
        sample_weight: Any = None,
        seed: int | None = None,
        data_format: str | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        subset: str | None = None,
        ignore_class_split: bool = False,
        dtype: Any = None,
    ) -> None:
        others = []
        if isinstance(x, list | tuple) and len(x) > 1 and np.ndim(x[0]) == 4:
            x, others = x[0], x[1] if isinstance(x[1], list) else list(x[1:])
        x = checked_batch(x)
        columns = [
            None if each is None else np.asarray(each) for each in (y, sample_weight, *others)
        ]
        if wrong := [len(each) for each in columns if each is not None and len(each) != len(x)]:
            raise ShapeError(f"got {len(x)} images, but {wrong[0]} rows to go with them")
        part = _subset(len(x), image_data_generator, subset)
        if subset and columns[0] is not None and not ignore_class_split:
            _check_classes(columns[0], _subset(len(x), image_data_generator, "validation").stop)
        self.x = x[part]
        self.y, self.sample_weight, *self.x_misc = (c if c is None else c[part] for c in columns)
        self.image_data_generator, self.dtype = image_data_generator, dtype or floatx()
        self.data_format = data_format_of(data_format)
        self.save_to_dir, self.save_prefix, self.save_format = save_to_dir, save_prefix, save_format
        super().__init__(len(self.x), batch_size, shuffle, seed)

    def _get_batches_of_transformed_samples(self, index_array: NDArray[Any]) -> Any:
        images = _finished(self, self.x[index_array].astype(self.dtype, copy=False), index_array)
        others = [each[index_array] for each in self.x_misc]  # type: ignore[index]
        inputs = [images, *others] if others else images
        if self.y is None:
            return inputs
        weights = () if self.sample_weight is None else (self.sample_weight[index_array],)
        return inputs, self.y[index_array], *weights


def _check_classes(labels: NDArray[Any], end: int) -> None:
    if labels.dtype.kind == "f" and (labels != np.floor(labels)).any():
        return  # they are amounts
    if end and not np.array_equal(np.unique(labels[:end]), np.unique(labels[end:])):
        raise ArgumentError(
            "the two subsets would not have the same classes. If the images are sorted by class, "
            "shuffle them first; otherwise pass ignore_class_split=True."
        )


class FileIterator(Iterator):
    """The base of those that read files."""

    filepaths: list[str]
    dtype: str
    num_classes: int
    class_indices: dict[Any, int]
    class_mode: str | None
    labels: Any = None
    sample_weight: Any = None

    def set_processing_attrs(
        self,
        image_data_generator: Augmenter | None,
        target_size: Sequence[int],
        color_mode: str,
        data_format: str | None,
        save_to_dir: Any,
        save_prefix: str,
        save_format: str,
        subset: str | None,
        interpolation: str,
        keep_aspect_ratio: bool = False,
    ) -> None:
        """Keeps each argument in an attribute of its name, and sets `image_shape`."""
        self.image_data_generator, self.subset = image_data_generator, subset
        self.target_size = image_size_of("target_size", tuple(target_size)[:2])
        self.color_mode = one_of("color_mode", color_mode, _CHANNELS)
        self.data_format = data_format_of(data_format)
        size, channels = self.target_size, _CHANNELS[color_mode]
        self.image_shape = (
            (channels, *size) if is_channels_first(data_format) else (*size, channels)
        )
        self.save_to_dir, self.save_prefix, self.save_format = save_to_dir, save_prefix, save_format
        self.interpolation, self.keep_aspect_ratio = interpolation, keep_aspect_ratio

    def _get_batches_of_transformed_samples(self, index_array: NDArray[Any]) -> Any:
        how = self.color_mode, self.target_size, self.interpolation, self.keep_aspect_ratio
        images = np.empty((len(index_array), *self.image_shape), self.dtype)
        for image, row in zip(images, index_array):
            image[...] = img_to_array(load_img(self.filepaths[row], *how), self.data_format)
        images = _finished(self, images, index_array)
        if self.class_mode is None:
            return images
        weights = () if self.sample_weight is None else (self.sample_weight[index_array],)
        return images, _targets(self, images, index_array), *weights


def _targets(iterator: Any, images: NDArray[Any], rows: NDArray[Any]) -> Any:
    match iterator.class_mode:
        case "input":
            return images.copy()
        case "raw":
            return iterator.labels[rows]
        case "multi_output":
            return [column[rows] for column in iterator.labels]
        case "categorical":
            targets = np.zeros((len(rows), len(iterator.class_indices)), iterator.dtype)
            for target, row in zip(targets, rows):
                target[iterator.classes[row]] = 1
            return targets
    return np.array([iterator.classes[row] for row in rows], iterator.dtype)


def _visible(names: Sequence[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith(".") and name != "__MACOSX")


def _images_in(folder: str, endings: tuple[str, ...], follow_links: bool) -> list[str]:
    found = []
    for root, folders, names in os.walk(folder, followlinks=follow_links):
        folders[:] = _visible(folders)
        found += [(root, name) for name in _visible(names) if name.lower().endswith(endings)]
    return [os.path.relpath(os.path.join(*each), folder) for each in sorted(found)]


class DirectoryIterator(FileIterator):
    """What `ImageDataGenerator.flow_from_directory` gives. That has the meaning of `directory`,
    `target_size`, `color_mode`, `classes`, `class_mode`, `batch_size`, `shuffle`, `seed`,
    `save_to_dir`, `save_prefix`, `save_format`, `follow_links`, `subset`, `interpolation` and
    `keep_aspect_ratio`; and `image_data_generator` that of `data_format` and `dtype`.

    Attributes:
        filenames, filepaths: The images' paths, within the directory and with it.
        classes, labels: Their classes' numbers, in the same order, which no shuffle changes.
        class_indices: The number of each class's name.
        samples, num_classes: How many images and classes there are.
    """

    def __init__(
        self,
        directory: Any,
        image_data_generator: Augmenter | None,
        target_size: Sequence[int] = (256, 256),
        color_mode: str = "rgb",
        classes: Sequence[str] | None = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        data_format: str | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        follow_links: bool = False,
        subset: str | None = None,
        interpolation: str = "nearest",
        keep_aspect_ratio: bool = False,
        dtype: Any = None,
    ) -> None:
        self.set_processing_attrs(
            *(image_data_generator, target_size, color_mode, data_format, save_to_dir),
            *(save_prefix, save_format, subset, interpolation, keep_aspect_ratio),
        )
        self.class_mode = one_of("class_mode", class_mode, _CLASS_MODES)
        self.directory, self.dtype = directory, dtype or floatx()
        if not os.path.isdir(directory):
            raise MissingFileError(f"there is no folder {os.fspath(directory)!r}")
        if classes is None or not len(classes):
            names = _visible(os.listdir(directory))
            classes = [name for name in names if os.path.isdir(os.path.join(directory, name))]
        self.class_indices = {name: number for number, name in enumerate(dict.fromkeys(classes))}
        self.filenames, numbers = [], []
        for name, number in self.class_indices.items():
            files = _images_in(os.path.join(directory, name), self.white_list_formats, follow_links)
            files = files[_subset(len(files), image_data_generator, subset)]
            self.filenames += [os.path.join(name, file) for file in files]
            numbers += [number] * len(files)
        self.filepaths = [os.path.join(directory, name) for name in self.filenames]
        self.classes = self.labels = np.array(numbers, "int32")
        self.samples, self.num_classes = len(numbers), len(self.class_indices)
        if is_chief():
            print(f"Found {self.samples} images belonging to {self.num_classes} classes.")
        super().__init__(self.samples, batch_size, shuffle, seed)


class DataFrameIterator(FileIterator):
    """What `ImageDataGenerator.flow_from_dataframe` gives. That has the meaning of `dataframe`,
    `directory`, `x_col`, `y_col`, `weight_col`, `target_size`, `color_mode`, `classes`,
    `class_mode`, `batch_size`, `shuffle`, `seed`, `save_to_dir`, `save_prefix`, `save_format`,
    `subset`, `interpolation`, `keep_aspect_ratio` and `validate_filenames`; and
    `image_data_generator` that of `data_format` and `dtype`. The attributes are as on a
    `DirectoryIterator`.
    """

    def __init__(
        self,
        dataframe: Any,
        directory: Any = None,
        image_data_generator: Augmenter | None = None,
        x_col: Any = "filename",
        y_col: Any = "class",
        weight_col: Any = None,
        target_size: Sequence[int] = (256, 256),
        color_mode: str = "rgb",
        classes: Sequence[Any] | None = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        data_format: str | None = None,
        save_to_dir: Any = None,
        save_prefix: str = "",
        save_format: str = "png",
        subset: str | None = None,
        interpolation: str = "nearest",
        keep_aspect_ratio: bool = False,
        dtype: Any = None,
        validate_filenames: bool = True,
    ) -> None:
        self.set_processing_attrs(
            *(image_data_generator, target_size, color_mode, data_format, save_to_dir),
            *(save_prefix, save_format, subset, interpolation, keep_aspect_ratio),
        )
        self.class_mode = one_of("class_mode", class_mode, (*_CLASS_MODES, "raw", "multi_output"))
        self.directory, self.dtype = directory or "", dtype or floatx()
        names = _column(dataframe, x_col).tolist()
        if wrong := [name for name in names if not isinstance(name, str | os.PathLike)]:
            raise DTypeError(f"the column {x_col!r} must hold files' names, got {wrong[0]!r:.60}")
        paths = [os.path.join(self.directory, name) for name in names]
        rows = _rows_with_files(self, paths) if validate_filenames else list(range(len(paths)))
        has_classes = class_mode in ("categorical", "binary", "sparse")
        if has_classes:
            numbers = _numbered(self, _column(dataframe, y_col).tolist(), rows, classes)
            rows = list(numbers)
        held_out = {
            paths[row] for row in rows[_subset(len(rows), image_data_generator, "validation")]
        }
        rows = rows[_subset(len(rows), image_data_generator, subset)]
        if subset == "training":  # a table that was oversampled names a file several times
            rows = [row for row in rows if paths[row] not in held_out]
        if has_classes:
            self.classes = self.labels = [numbers[row] for row in rows]
        elif class_mode == "raw":
            self.labels = _values(dataframe, y_col)[rows]
        elif class_mode == "multi_output":
            if not isinstance(y_col, list):
                raise DTypeError(f'for "multi_output", y_col must be a list, got {y_col!r}')
            self.labels = [_values(dataframe, name)[rows] for name in y_col]
        if weight_col is not None:
            self.sample_weight = _values(dataframe, weight_col)[rows]
        self.filenames, self.filepaths = [names[row] for row in rows], [paths[row] for row in rows]
        self.samples = len(rows)
        if is_chief():
            kind = "validated" if validate_filenames else "non-validated"
            rest = f" belonging to {self.num_classes} classes" if has_classes else ""
            print(f"Found {self.samples} {kind} image filenames{rest}.")
        super().__init__(self.samples, batch_size, shuffle, seed)


def _column(table: Any, name: Any) -> Any:
    try:
        return table[name]
    except KeyError:
        raise ArgumentError(f"the table has no column {name!r}, only {list(table)}") from None


def _values(table: Any, name: Any) -> NDArray[Any]:
    values = np.asarray(_column(table, name))
    return np.array(values.tolist()) if values.dtype == object else values


def _rows_with_files(iterator: FileIterator, paths: list[str]) -> list[int]:
    endings = iterator.white_list_formats
    found = [path.lower().endswith(endings) and os.path.isfile(path) for path in paths]
    if not all(found):
        count, example = found.count(False), paths[found.index(False)]
        warn(f"{count} of the table's images, such as {example}, are not there and are left out")
    return [row for row, is_there in enumerate(found) if is_there]


def _numbered(iterator: Any, labels: list[Any], rows: list[int], classes: Any) -> dict[int, Any]:
    """Numbers the classes. Gives the number, or the list of them, of each row that has any."""
    lists = {row: x if isinstance(x := labels[row], list | tuple) else [x] for row in rows}
    names = {name for each in lists.values() for name in each}
    if wrong := [x for x in names if not isinstance(x, str | int | np.integer)]:
        raise DTypeError(f"a class is a string or a whole number, got {wrong[0]!r}")
    names = dict.fromkeys(sorted(names) if classes is None or not len(classes) else classes)  # type: ignore[assignment]
    if iterator.class_mode == "binary" and len(names) != 2:
        raise ArgumentError(f'class_mode="binary" needs 2 classes, got {list(names)!r:.200}')
    indices = iterator.class_indices = {name: number for number, name in enumerate(names)}
    iterator.num_classes, numbers = len(indices), {}
    for row, each in lists.items():
        known = [indices[name] for name in each if name in indices]
        if known or (not each and classes is None):
            numbers[row] = known if each is labels[row] else known[0]
    return numbers
