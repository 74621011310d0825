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
    """A Dataset of `(texts, labels)` from the .txt files in a folder, one text a file.

    Args:
        directory: The folder. For inferred labels, it has a subfolder for each class.
        labels: "inferred" for the subfolders' numbers, a list with a label for each file in the
            order of their paths, or None for texts alone.
        label_mode: "int" for numbers, "categorical" for one-hot rows, "binary" for a float 0 or 1
            of shape `(1,)`, or None for no labels.
        class_names: The subfolders to use, in the order of their labels; by default, all by name.
        batch_size: The texts in a batch, or None for single ones.
        max_length: The most characters to keep of each text.
        shuffle: Whether each pass has a new order.
        seed: Decides those orders and the split. A shuffled split needs one.
        validation_split: The fraction of the files that is for validation.
        subset: With a split, "training", "validation", or "both" for a list of the two.
        follow_links: Whether to look in folders that are symbolic links.
        format: "tf", the only choice.
        verbose: Whether to print how many files were found.
        encoding: How the files are encoded, as `open` takes it.

    Returns:
        A Dataset, which also has `class_names` and `file_paths`.
    """
    one_of("format", format, ["tf"])
    check_encoding(encoding)
    if max_length is not None:
        whole_number("max_length", max_length)

    def load(path: str) -> str:
        return read_text(path, encoding)[:max_length]

    listing = Listing(directory, (".txt",), labels, label_mode, class_names, follow_links, verbose)
    return listing.datasets(
        load, None, batch_size, shuffle, seed, validation_split, subset, verbose
    )
