"""Lists, labels and splits the files of a directory that has a folder for each class."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from layerkit.console.progress_bar import ProgressBar
from layerkit.core.errors import ArgumentError, DataFileError, MissingFileError
from layerkit.core.validation import one_of
from layerkit.data.dataset import AUTOTUNE, Dataset
from layerkit.distribution.group import is_chief
from layerkit.utils.arrays import to_categorical

# By folder and number of files: a subset whose other half is yet to be asked for, and its seed.
_first_halves: dict[tuple[str, int], tuple[str, int | None]] = {}


def _composed(name: str) -> str:
    """macOS may store an accent apart from its letter, which must not change names or order."""
    return unicodedata.normalize("NFC", name)


def _visible(names: Sequence[str]) -> list[str]:
    shown = (name for name in names if not name.startswith(".") and name != "__MACOSX")
    return sorted(shown, key=_composed)


def _refuse_folder(error: OSError) -> None:
    raise DataFileError(f"cannot list the folder {error.filename}: {error.strerror}") from error


def _leads_back(root: str, name: str, top: str) -> bool:
    """Whether it is a link to a folder on the way to it, whose files would then come again."""
    path = os.path.join(root, name)
    if not os.path.islink(path):
        return False
    target = os.path.realpath(path)
    while not Path(os.path.realpath(root)).is_relative_to(target):
        if len(root) <= len(top):
            return False
        root = os.path.dirname(root)
    return True


def _files_in(
    folder: str, endings: tuple[str, ...], follow_links: bool, bar: ProgressBar
) -> list[str]:
    found = []
    for root, folders, names in os.walk(folder, onerror=_refuse_folder, followlinks=follow_links):
        folders[:] = [name for name in _visible(folders) if not _leads_back(root, name, folder)]
        found += [(root, name) for name in _visible(names) if name.lower().endswith(endings)]
        bar.advance(len(names))
    return [os.path.join(*each) for each in sorted(found, key=lambda each: _composed(each[0]))]


class Listing:
    """The files of a folder, their labels, and the names of the classes."""

    def __init__(
        self,
        directory: Any,
        endings: tuple[str, ...],
        labels: Any,
        label_mode: str | None,
        class_names: Sequence[str] | None,
        follow_links: bool,
        verbose: bool = True,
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
        by_class = inferred and (label_mode or class_names)
        folders = _class_folders(directory, class_names) if by_class else {"": directory}
        with ProgressBar("Listing files", unit="file", visible=bool(verbose)) as bar:
            groups = [_files_in(each, endings, follow_links, bar) for each in folders.values()]
        paths = [path for group in groups for path in group]
        if by_class:
            labels = np.repeat(np.arange(len(groups)), list(map(len, groups)))
            self.class_names: list[str] | None = list(folders)
        else:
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
        self.paths, self._directory = np.array(paths, object), directory
        self.labels = None if labels is None else self._encoded(labels, label_mode)
        self._given_labels = labels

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
        return None if label_mode is None else _narrowed(labels)

    def _order_by_class(self) -> Any:
        """An order whose every tail has the last files of each class, in proportion."""
        groups = self._given_labels
        if groups is None or groups.ndim != 1 or groups.dtype.kind == "f":
            inner = (path[len(self._directory) :].lstrip(os.sep) for path in self.paths)
            groups = [path.partition(os.sep)[0] if os.sep in path else "" for path in inner]
        _, classes, counts = np.unique(groups, return_inverse=True, return_counts=True)
        grouped = np.argsort(classes, kind="stable")
        places = np.empty(len(classes))
        places[grouped] = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.argsort(places / counts[classes], kind="stable")

    def _check_other_half(self, subset: str, seed: int | None) -> None:
        key = os.path.realpath(self._directory), len(self.paths)
        other, other_seed = _first_halves.get(key, (subset, seed))
        if subset == "both" or (other != subset and other_seed == seed):
            _first_halves.pop(key, None)
        elif other == subset:
            _first_halves[key] = subset, seed
        else:
            raise ArgumentError(
                f"the {other} subset of {self._directory} was made with seed={other_seed}, so this "
                f"one, with seed={seed}, would share files with it. Give both the same seed, or "
                'use subset="both".'
            )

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
        batch: Callable[[Dataset, int], Dataset] = Dataset.batch,
    ) -> Any:
        order = np.arange(len(self.paths))
        parts = _subsets(len(order), validation_split, subset, bool(shuffle) and seed is None)
        if subset:
            self._check_other_half(subset, seed)
        # The split is Keras's shuffled one whatever `shuffle` is, since it may differ by subset.
        if seed is not None:  # with none, ranks would list the files differently
            np.random.RandomState(seed % 2**32).shuffle(order)
        elif subset:
            order = self._order_by_class()
        if verbose and is_chief():
            classes = f" in {len(self.class_names)} classes" if self.class_names else ""
            used = "".join(f", {len(order[part])} for {use}" for use, part in parts.items() if use)
            print(f"Found {len(order)} files{classes}{used}.")

        def read(row: Any, *label: Any) -> Any:
            """By number, since under `layerkit run` a path in a dataset is a string tensor."""
            item = load(self.paths[int(row)])
            return (item, *label) if label else item

        made = []
        for use, part in parts.items():
            rows = order[part] if shuffle else np.sort(order[part])
            paths = self.paths[rows]
            labels = () if self.labels is None else (self.labels[rows],)
            dataset: Any = Dataset.from_tensor_slices((rows, *labels))
            if shuffle and not (subset == "both" and use == "validation"):
                dataset = dataset.shuffle(len(paths), seed)
            dataset = dataset.map(read, workers)
            dataset = dataset if batch_size is None else batch(dataset, batch_size)
            dataset = dataset.prefetch(AUTOTUNE)
            dataset.class_names, dataset.file_paths = self.class_names, paths.tolist()
            made.append(dataset)
        return made if subset == "both" else made[0]


def _narrowed(labels: Any) -> Any:
    if labels.dtype.kind == "i" and np.array_equal(narrow := labels.astype("int32"), labels):
        return narrow
    return labels.astype("float32") if labels.dtype.kind == "f" else labels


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
