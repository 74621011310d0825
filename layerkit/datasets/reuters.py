"""Reuters newswires in 46 topics, from the Reuters-21578 collection by David D. Lewis."""

import numpy as np

from layerkit.core.exports import export
from layerkit.datasets import common, download

__all__ = ["get_label_names", "get_word_index", "load_data"]
export(__name__)

_CHECKSUM = "d6586e694ee56d7a4e65172e12b3e987c03096cb01eab99753921ef915959916"
_INDEX_CHECKSUM = "4d44cc38712099c9e383dc6e5f11a921"
_TOPICS = """cocoa grain veg-oil earn acq wheat copper housing money-supply coffee sugar trade
reserves ship cotton carcass crude nat-gas cpi money-fx interest gnp meal-feed alum oilseed gold tin
strategic-metal livestock retail ipi iron-steel rubber heat jobs lei bop zinc orange pet-chem dlr
gas silver wpi hog lead"""


def load_data(
    path: str = "reuters.npz",
    num_words: int | None = None,
    skip_top: int = 0,
    maxlen: int | None = None,
    test_split: float = 0.2,
    seed: int = 113,
    start_char: int | None = 1,
    oov_char: int | None = 2,
    index_from: int = 3,
) -> common.Parts:
    """Gives (x_train, y_train), (x_test, y_test): 11,228 newswires, as lists of numbers.

    A label is a topic, from 0 to 45.

    Args:
        path: The file's name in the cache.
        num_words: Only numbers below this are kept. By default, all but the largest.
        skip_top: Only numbers from this on are kept, which leaves out the commonest words.
        maxlen: Only texts shorter than this are kept.
        test_split: The share of the samples, from 0 to below 1, that is for testing.
        seed: Decides the order of the samples, and so the split.
        start_char: What each text starts with, or None for nothing.
        oov_char: What stands for a number that is not kept. With None it is dropped.
        index_from: What is added to a word's rank to give its number.
    """
    common.check_split(test_split)
    x, y = common.read_arrays(download.fetch("reuters.npz", _CHECKSUM, path), "x", "y")
    part = common.shuffled(x, y, np.random.RandomState(seed))
    part = common.numbered(part, start_char, index_from, maxlen)
    part = common.limited(part, skip_top, num_words or common.largest_number(part), oov_char)
    return common.split(*part, test_split)


def get_word_index(path: str = "reuters_word_index.json") -> dict[str, int]:
    """Each word's rank, from 1 for the commonest.

    Args:
        path: The file's name in the cache.
    """
    return common.read_json(download.fetch("reuters_word_index.json", _INDEX_CHECKSUM, path))


def get_label_names() -> tuple[str, ...]:
    """The name of each topic, by its label."""
    return tuple(_TOPICS.split())
