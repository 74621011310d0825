"""IMDB film reviews labelled by sentiment, by Andrew Maas and others (2011)."""

import numpy as np

from layerkit.core.exports import export
from layerkit.datasets import common, download

__all__ = ["get_word_index", "load_data"]
export(__name__)

_CHECKSUM = "69664113be75683a8fe16e3ed0ab59fda8886cb3cd7ada244f7d9544e4676b9f"
_INDEX_CHECKSUM = "bfafd718b763782e994055a2d397834f"


def load_data(
    path: str = "imdb.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    seed: int = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
) -> common.Parts:
    """Gives (x_train, y_train), (x_test, y_test): 25,000 reviews each, as lists of numbers.

    A label is 1 for a favourable review, and 0 otherwise.

    Args:
        path: The file's name in the cache.
        num_words: Only numbers below this are kept. By default, all but the largest.
        skip_top: Only numbers from this on are kept, which leaves out the commonest words.
        maxlen: Only texts shorter than this are kept.
        seed: Decides the order of the reviews.
        start_char: What each text starts with, or None for nothing.
        oov_char: What stands for a number that is not kept. With None it is dropped.
        index_from: What is added to a word's rank to give its number.
    """
    file = download.fetch("imdb.npz", _CHECKSUM, path)
    generator = np.random.RandomState(seed)
    parts = []
    for name in ("train", "test"):
        x, y = common.read_arrays(file, f"x_{name}", f"y_{name}")
        parts.append(
            common.numbered(common.shuffled(x, y, generator), start_char, index_from, maxlen)
        )
    num_words = num_words or common.largest_number(*parts)
    train, test = (common.limited(part, skip_top, num_words, oov_char) for part in parts)
    return train, test


def get_word_index(path: str = "imdb_word_index.json") -> dict[str, int]:
    """Each word's rank, from 1 for the commonest.

    Args:
        path: The file's name in the cache.
    """
    return common.read_json(download.fetch("imdb_word_index.json", _INDEX_CHECKSUM, path))
