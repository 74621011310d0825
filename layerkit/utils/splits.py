"""Splitting a dataset in two."""

from typing import Any

from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.pickling import note_moved_names
from layerkit.core.validation import one_of, whole_number
from layerkit.data.batching import Batch
from layerkit.data.dataset import Dataset
from layerkit.data.stage import INFINITE, UnaryStage


def split_dataset(
    dataset: Any,
    left_size: float | None = None,
    right_size: float | None = None,
    shuffle: bool = False,
    seed: int | None = None,
    preferred_backend: str | None = None,
) -> tuple[Dataset, Dataset]:
    """Two Datasets that share no example, from the two ends of a Dataset or of some arrays.

    A Dataset that does more than pick rows is read into memory. A batched one stays batched.

    Args:
        dataset: A Dataset, an array, or a tuple or dict of arrays.
        left_size: The first part's size: a number of examples, a fraction, or None for the rest.
        right_size: The second part's, in the same way.
        shuffle: Whether the examples are shuffled first, once.
        seed: Decides that order.
        preferred_backend: None, the only choice.
    """
    one_of("preferred_backend", preferred_backend, [None])
    if not isinstance(dataset, Dataset):
        several = isinstance(dataset, list) and all(hasattr(x, "__array__") for x in dataset)
        dataset = Dataset.from_tensor_slices(tuple(dataset) if several else dataset)
    if dataset.cardinality() == INFINITE:
        raise ArgumentError("cannot split a dataset that has no end")
    stage = dataset._stage
    while isinstance(stage, UnaryStage):
        stage = stage.source
    examples = (dataset.unbatch() if isinstance(stage, Batch) else dataset).cache()
    is_counted = examples._stage.table() and examples.cardinality() >= 0
    total = len(examples) if is_counted else sum(1 for _ in examples._whole())
    left, right = _count("left_size", left_size, total), _count("right_size", right_size, total)
    if left_size is None and right_size is None:
        raise ArgumentError("give left_size, right_size or both")
    if right_size is None or (isinstance(right_size, float) and (left_size or 0) + right_size == 1):
        right = total - left  # so that rounding loses no example
    left = total - right if left_size is None else left
    if min(left, right) < 1 or left + right > total:
        raise ArgumentError(f"cannot split {total} examples into {left} and {right}")
    if shuffle:
        examples = examples.shuffle(total, seed, reshuffle_each_iteration=False)
    first, last = examples.take(left), examples.skip(total - right)
    if isinstance(stage, Batch):
        return first.batch(stage.size), last.batch(stage.size)
    return first, last


def _count(name: str, size: Any, total: int) -> int:
    if isinstance(size, float) and not 0 < size < 1:
        raise DTypeError(f"{name} must be a whole number, or between 0 and 1; got {size}")
    return round(size * total) if isinstance(size, float) else whole_number(name, size or 0, 0)


note_moved_names(__name__, "timeseries_dataset_from_array")
