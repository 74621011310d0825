"""Datasets from folders of text files."""

from collections.abc import Sequence
from typing import Any

from layerkit.core.validation import one_of, whole_number
from layerkit.data.text_files import check_encoding, read_text
from layerkit.utils.directories import Listing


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

    listing = Listing(directory, (".txt",), labels, label_mode, class_names, follow_links)
    return listing.datasets(
        load, None, batch_size, shuffle, seed, validation_split, subset, verbose
    )
