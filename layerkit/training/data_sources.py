"""Chooses the feed for what was passed to `fit`, `evaluate` or `predict`."""

import math
from typing import Any

import numpy as np

from layerkit.core.conversion import is_array_like
from layerkit.core.errors import ArgumentError, ShapeError, warn
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, is_nest
from layerkit.core.validation import one_of, whole_number
from layerkit.data.packing import pack_x_y_sample_weight, unpack_x_y_sample_weight
from layerkit.training.compile import Compilable, compiled_of
from layerkit.training.data_adapters import columns, frames
from layerkit.training.data_adapters.columns import Arity
from layerkit.training.data_adapters.feeds import (
    ArrayFeed,
    Feed,
)

DEFAULT_BATCH_SIZE = 32


def arity_of(model: Compilable) -> Arity:
    """A model that was built from symbolic tensors lists them. A subclass may have no lists."""
    ends = (getattr(model, "inputs", None), getattr(model, "outputs", None))
    inputs, outputs = (len(each) if isinstance(each, list) else None for each in ends)
    return Arity(inputs, outputs, model)


def is_batches(x: Any) -> bool:
    """Whether `x` gives whole batches, rather than holding rows."""
    if isinstance(x, list) and x:
        return all(type(item) is tuple and any(map(is_array_like, flatten(item))) for item in x)
    return not (is_nest(x) or is_array_like(x) or isinstance(x, str | bytes | range))


def as_one_batch(x: Any) -> tuple[Any, int]:
    """`x` as a batch and its rows, if it is arrays of numbers that need no reading; or 0 rows."""
    kind = type(x)
    if kind is np.ndarray:
        return x, len(x) if x.ndim and x.dtype.kind in "iuf" else 0
    if kind is Tensor and not x._notes:
        return as_one_batch(x._view())
    if kind in (list, tuple, dict) and x:
        arrays = x.values() if kind is dict else x
        if all(type(array) is np.ndarray for array in arrays):
            rows, *others = {as_one_batch(array)[1] for array in arrays}
            return pack_x_y_sample_weight(x), 0 if others else rows
    return x, 0


def make_feed(
    model: Compilable,
    x: Any,
    y: Any = None,
    sample_weight: Any = None,
    batch_size: int | None = None,
    steps: int | None = None,
    shuffle: Any = False,
) -> Feed:
    one_of("shuffle", shuffle, (True, False, None, "batch"))
    shuffling = model._lk_shuffling if shuffle else None
    if batch_size is not None:
        batch_size = whole_number("batch_size", batch_size)
    if is_batches(x) and not (isinstance(x, list) and y is not None):
        from layerkit.training.data_adapters.batch_feeds import batch_feed

        return batch_feed(x, y, sample_weight, shuffling, arity_of(model))
    parts = columns.to_columns(arity_of(model), x, y, sample_weight)
    rows = columns.count_rows(parts)
    if batch_size is None:
        batch_size = max(1, -(-rows // steps)) if steps else DEFAULT_BATCH_SIZE
    batch = pack_x_y_sample_weight(*parts)
    feed = ArrayFeed(batch, range(rows), batch_size, shuffling, shuffle == "batch")
    feed.text_columns = columns.text_column_names(x)
    feed.column_names = frames.names_in(x, "x") | frames.names_in(y, "y")
    feed.memory = model._lk_shuffling
    return feed


def validation_feed(
    model: Compilable, given: Any, batch_size: int | None, steps: int | None
) -> Feed:
    x, y, weights = (given, None, None) if is_batches(given) else unpack_x_y_sample_weight(given)
    return require_rows(make_feed(model, x, y, weights, batch_size, steps), "validation_data")


def require_rows(feed: Feed, what: str) -> Feed:
    """Checks a feed for `fit`, and readies it."""
    if isinstance(feed, ArrayFeed) and not feed.span:
        raise ShapeError(f"{what} has no rows")
    feed.prepare_to_fit()
    return feed


def split_off_tail(
    model: Compilable, feed: Feed, fraction: Any, batch_size: int | None
) -> ArrayFeed:
    """Moves the last rows of `feed` to a new one, for validation. Nothing is copied."""
    if not isinstance(feed, ArrayFeed):
        raise ArgumentError(
            "validation_split needs arrays, whose rows can be counted. Split the batches yourself "
            "and pass validation_data."
        )
    if not isinstance(fraction, float | np.floating) or not 0 < fraction < 1:
        raise ArgumentError(f"validation_split must lie between 0 and 1, got {fraction!r}")
    rows = len(feed.span)
    cut = math.floor(rows * (1.0 - fraction))
    if not 0 < cut < rows:
        raise ArgumentError(
            f"validation_split={fraction} of {rows} rows leaves none for training or for validation"
        )
    if any(
        word in name for name in compiled_of(model).loss.names() for word in ("entropy", "hinge")
    ):
        for labels in flatten(unpack_x_y_sample_weight(feed.data)[1]):
            _warn_of_unseen_classes(labels, cut)
    feed.keep(range(cut))
    return ArrayFeed(feed.data, range(cut, rows), batch_size or DEFAULT_BATCH_SIZE)


def _classes_in(labels: Any) -> set[int]:
    """Empty unless each row is one class, as a number or one-hot."""
    if labels.ndim == 2 and labels.shape[1] > 1:
        is_one_hot = np.isin(labels[:64], (0, 1)).all()
        return set(np.flatnonzero(labels.any(axis=0)).tolist()) if is_one_hot else set()
    if labels.size != len(labels) or np.mod(labels[:64], 1).any():
        return set()
    return {int(label) for label in np.unique(labels) if label % 1 == 0}


def _warn_of_unseen_classes(labels: Any, cut: int) -> None:
    if isinstance(labels, np.ndarray):
        trained = _classes_in(labels[:cut])
        if trained and (unseen := sorted(_classes_in(labels[cut:]) - trained)):
            warn(
                f"validation_split takes the last rows, and only those have the classes "
                f"{unseen[:10]}, so the model will never train on them. Shuffle the rows first."
            )
