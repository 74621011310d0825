"""Keras 2's windows over a time series, and its pairs of words for word2vec."""

import itertools
import json
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.errors import ArgumentError, OutOfRangeError, ShapeError
from layerkit.core.validation import whole_number
from layerkit.data.py_dataset import PyDataset

_EULERS_CONSTANT = 0.577  # to Keras's three places


class TimeseriesGenerator(PyDataset):
    """Batches of (the `length` steps of `data` before a step, that step's target).

    Args:
        data: An array (steps, ...).
        targets: An array with a row for each step.
        length: How many steps a window spans.
        sampling_rate: The gap between the steps that are taken from a window.
        stride: The gap between windows.
        start_index, end_index: The first and the last step that may be used.
        shuffle: Whether each epoch has the windows in a new order.
        reverse: Whether a window's steps are backwards.
        batch_size: Windows in a batch, of shape (batch, length / sampling_rate, ...).
        **kwargs: For `PyDataset`.
    """

    def __init__(
        self,
        data: Any,
        targets: Any,
        length: int,
        sampling_rate: int = 1,
        stride: int = 1,
        start_index: int = 0,
        end_index: int | None = None,
        shuffle: bool = False,
        reverse: bool = False,
        batch_size: int = 128,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if len(data) != len(targets):
            raise ShapeError(f"data has {len(data)} steps, but targets has {len(targets)}")
        self.data, self.targets = np.asarray(data), np.asarray(targets)
        self.length, self.stride = whole_number("length", length), whole_number("stride", stride)
        self.sampling_rate = whole_number("sampling_rate", sampling_rate)
        self.start_index = whole_number("start_index", start_index, least=0) + self.length
        self.end_index = len(data) - 1 if end_index is None else end_index
        if not self.start_index <= self.end_index < len(data):
            raise ArgumentError(
                f"no window of {length} steps and its target fit from step {start_index} to step "
                f"{self.end_index} of {len(data)}"
            )
        self.shuffle, self.reverse = shuffle, reverse
        self.batch_size = whole_number("batch_size", batch_size)
        self.index_array = np.arange(self.start_index, self.end_index + 1, self.stride)
        TimeseriesGenerator.on_epoch_end(self)

    def __len__(self) -> int:
        return -(-len(self.index_array) // self.batch_size)

    def __getitem__(self, index: int) -> tuple[NDArray[Any], NDArray[Any]]:
        if not -len(self) <= index < len(self):
            raise OutOfRangeError(f"there is no batch {index} among {len(self)}")
        first = index % len(self) * self.batch_size
        ends = self.index_array[first : first + self.batch_size]
        steps = np.arange(-self.length, 0, self.sampling_rate)[:: -1 if self.reverse else 1]
        return self.data[ends[:, None] + steps], self.targets[ends]

    def on_epoch_end(self) -> None:
        if self.shuffle:
            self.index_array = np.random.permutation(np.sort(self.index_array))

    def get_checkpoint_state(self) -> Any:
        """The order of the windows."""
        return self.index_array

    def set_checkpoint_state(self, state: Any) -> None:
        """Takes back the `state` that `get_checkpoint_state` gave."""
        self.index_array = np.array(state)

    def get_config(self) -> dict[str, Any]:
        """The arguments, with the data and the targets as JSON."""
        names = ("length", "sampling_rate", "stride", "end_index", "shuffle", "reverse")
        config = {name: getattr(self, name) for name in (*names, "batch_size")}
        arrays = {name: json.dumps(getattr(self, name).tolist()) for name in ("data", "targets")}
        return {**arrays, **config, "start_index": self.start_index - self.length}

    def to_json(self, **kwargs: Any) -> str:
        """The config as text. `kwargs` go to `json.dumps`."""
        entry = {"class_name": type(self).__name__, "config": self.get_config()}
        return json.dumps(entry, **kwargs)


def make_sampling_table(size: int, sampling_factor: float = 1e-5) -> NDArray[Any]:
    """For each of `size` words by rank, the chance that `skipgrams` should use it.

    It is min(1, sqrt(`sampling_factor` / frequency)), with the frequencies of Zipf's law.
    """
    ranks = np.arange(whole_number("size", size)).clip(1)
    rarity = ranks * (np.log(ranks) + _EULERS_CONSTANT) + 1 / 2 - 1 / (12 * ranks)
    return np.sqrt(sampling_factor * rarity).clip(None, 1)


def skipgrams(
    sequence: Sequence[int],
    vocabulary_size: int,
    window_size: int = 4,
    negative_samples: float = 1.0,
    shuffle: bool = True,
    categorical: bool = False,
    sampling_table: Any = None,
    seed: int | None = None,
) -> tuple[list[list[int]], list[Any]]:
    """Pairs [word, another word] from a `sequence`, each with 1 if the two are near and 0 if not.

    Args:
        sequence: Words' numbers, among which 0 is no word.
        vocabulary_size: One more than the highest number.
        window_size: How far apart near words may be.
        negative_samples: How many pairs with a random word to add for each near pair.
        shuffle: Whether the pairs come in a random order.
        categorical: Whether the labels are [0, 1] and [1, 0].
        sampling_table: For each word, the chance that it is used as the first of a pair.
        seed: By default Python's `random` gives one.
    """
    draws = random.Random(random.getrandbits(63) if seed is None else int(seed))
    words, near = np.asarray(sequence).tolist(), []
    for at, word in enumerate(words):
        if word and (sampling_table is None or draws.random() <= sampling_table[word]):
            others = words[max(at - window_size, 0) : at] + words[at + 1 : at + 1 + window_size]
            near += [[word, other] for other in others if other]
    firsts = itertools.cycle(draws.sample([word for word, _ in near], len(near)))
    count = int(len(near) * max(negative_samples, 0))
    far = [[next(firsts), draws.randrange(1, vocabulary_size)] for _ in range(count)]
    rows = [(pair, 1) for pair in near] + [(pair, 0) for pair in far]
    if shuffle:
        draws.shuffle(rows)
    return [pair for pair, _ in rows], [[1 - y, y] if categorical else y for _, y in rows]
