"""Turns a task's strings into batches that are padded little, and have few different shapes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import whole_number
from layerkit.data.packing import pack_x_y_sample_weight, unpack_x_y_sample_weight
from layerkit.hub.backbones.backbone import Published
from layerkit.hub.layers.packing import bucket, with_packing
from layerkit.hub.preprocessing.text_preprocessors import (
    Encoded,
    TextPreprocessor,
    preprocessor_arguments,
)
from layerkit.hub.presets.preset import Location, Preset
from layerkit.hub.tasks.task import Task

_TOKENS_PER_BATCH = 1024  # in `predict`: enough to fill the cores, and few enough for their caches


class TextTask(Task):
    """A task whose raw data is text."""

    _lk_is_bucketed = True
    preprocessor: Any

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
        *hints: Any,
        **named_hints: Any,
    ) -> Any:
        if not (reads(self, x) and steps is None and callbacks is None):
            return super().predict(x, batch_size, verbose, steps, callbacks, *hints, **named_hints)
        rows = self.preprocessor._lk_encode(self.preprocessor._lk_rows(x))
        return predict_by_length(self, rows, batch_size, verbose)

    def _lk_column(self, x: Any) -> Any:
        return self.preprocessor._lk_rows(x) if reads(self, x) else x

    def _lk_prepare_batch(self, batch: Any) -> Any:
        x, *rest = unpack_x_y_sample_weight(batch)
        x = features_of(self, x)
        is_masked = isinstance(x, Mapping) and "padding_mask" in x
        return pack_x_y_sample_weight(with_packing(x) if is_masked else x, *rest)


def reads(task: TextTask, x: Any) -> bool:
    return isinstance(task.preprocessor, TextPreprocessor) and task.preprocessor._lk_reads(x)


def padded_length(task: TextTask, longest: int) -> int:
    most: int = task.preprocessor.sequence_length
    return min(bucket(longest, least_step=8), most)


def features_of(task: TextTask, x: Any) -> Any:
    """What the backbone takes, whether `x` is that already or text."""
    if isinstance(x, SymbolicTensor) and x.dtype == STRING:
        return {"token_ids": SymbolicTensor((x._spec.shape[0], None), "int32")}
    if not reads(task, x):
        return x
    rows = task.preprocessor._lk_encode(task.preprocessor._lk_rows(x))
    longest = max((len(row.ids) for row in rows), default=0)
    return task.preprocessor._lk_pad(rows, len(rows), padded_length(task, longest))


def _groups(rows: Sequence[Encoded], batch_size: int | None) -> Iterator[list[int]]:
    """The rows' numbers, from the longest down, in batches."""
    group: list[int] = []
    tokens = 0
    for number in sorted(range(len(rows)), key=lambda number: -len(rows[number].ids)):
        length = max(len(rows[number].ids), 1)
        is_full = len(group) == batch_size if batch_size else tokens + length > _TOKENS_PER_BATCH
        if group and is_full:
            yield group
            group, tokens = [], 0
        group.append(number)
        tokens += length
    yield group


def predict_by_length(
    task: TextTask, rows: Sequence[Encoded], batch_size: int | None, verbose: Any
) -> Any:
    """The outputs in the rows' own order, from batches of rows that are alike in length."""
    batch_size = None if batch_size is None else whole_number("batch_size", batch_size)
    batches, places, done = [], np.empty(len(rows), "int64"), 0
    for group in _groups(rows, batch_size):
        own = [rows[number] for number in group]
        # Rows of padding are packed away, and cost less than recording one more shape.
        count = bucket(len(own), per_octave=1)
        length = padded_length(task, len(own[0].ids) if own else 0)
        batches.append((task.preprocessor._lk_pad(own, count, length),))
        places[group] = done + np.arange(len(own))
        done += count
    return Task.predict(task, batches, verbose=verbose)[places]


def open_text_model(preset: Location | Preset, load_weights: bool, task: str) -> Published:
    published = Published(preset if isinstance(preset, Preset) else Preset(preset), load_weights)
    if not published.family.backbone._lk_reads_text:
        raise ArgumentError(f"{published.preset} is a model of images, and a {task} needs text")
    return published


def with_preprocessor(
    kwargs: dict[str, Any], kind: type[TextPreprocessor], published: Published, **options: Any
) -> dict[str, Any]:
    """The arguments that were given to `from_preset`, with the preset's preprocessor by default.

    It is made before the weights are read, since parsing a large vocabulary takes memory too.
    """
    if "preprocessor" in kwargs:
        return kwargs
    kwargs, most = dict(kwargs), published.most_tokens
    arguments = preprocessor_arguments(published.preset) | options
    length = kwargs.pop("sequence_length", None) or int(min(arguments["sequence_length"], most))
    if whole_number("sequence_length", length) > most:
        raise ArgumentError(f"sequence_length is {length}, and the model takes at most {most}")
    arguments["sequence_length"] = length
    return kwargs | {"preprocessor": kind(**arguments)}
