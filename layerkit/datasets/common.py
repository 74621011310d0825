"""What the datasets share. Some files hold pickles, which are read only after their checksum."""

import json
import pickle
import tarfile
from typing import Any, TypeAlias

import numpy as np

from layerkit.core.errors import ArgumentError

Part: TypeAlias = tuple[Any, Any]
Parts: TypeAlias = tuple[Part, Part]


def read_arrays(path: str, *names: str) -> list[Any]:
    with np.load(path, allow_pickle=True) as file:
        return [file[name] for name in names]


def read_json(path: str) -> dict[str, int]:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def read_cifar(path: str, train: list[str], test: str, labels: bytes, dtype: str) -> Parts:
    with tarfile.open(path) as archive:
        batches = {
            name: pickle.load(archive.extractfile(member), encoding="bytes")  # type: ignore[arg-type]
            for member in archive
            if (name := member.name.rpartition("/")[2]) in (*train, test)
        }

    def joined(names: list[str]) -> Part:
        planes = np.concatenate([batches[name][b"data"] for name in names]).reshape(-1, 3, 32, 32)
        classes = np.concatenate([batches[name][labels] for name in names]).astype(dtype)
        return np.ascontiguousarray(planes.transpose(0, 2, 3, 1)), classes[:, None]

    return joined(train), joined([test])


def shuffled(x: Any, y: Any, generator: np.random.RandomState) -> Part:
    order = generator.permutation(len(x))
    return x[order], y[order]


def check_split(test_split: float) -> None:
    if not 0 <= test_split < 1:
        raise ArgumentError(f"test_split must be from 0 to below 1, got {test_split}")


def split(x: Any, y: Any, test_split: float) -> Parts:
    end = int(len(x) * (1 - test_split))
    return (x[:end], y[:end]), (x[end:], y[end:])


def numbered(part: Part, start_char: int | None, index_from: int, maxlen: int | None) -> Part:
    """Texts of word ranks as lists of numbers, less those that are not shorter than `maxlen`."""
    start = [] if start_char is None else [start_char]
    texts = [start + [rank + index_from for rank in text] for text in part[0]]
    kept = [place for place, text in enumerate(texts) if not maxlen or len(text) < maxlen]
    if not kept:
        raise ArgumentError(f"no text is shorter than maxlen={maxlen}")
    return [texts[place] for place in kept], part[1][kept]


def largest_number(*parts: Part) -> int:
    return max(max(text, default=0) for texts, _ in parts for text in texts)


def limited(part: Part, skip_top: int, num_words: int, oov_char: int | None) -> Part:
    """Numbers outside [skip_top, num_words) become `oov_char`, or with None are dropped."""
    texts = np.empty(len(part[0]), object)
    for place, text in enumerate(part[0]):
        words = (word if skip_top <= word < num_words else oov_char for word in text)
        texts[place] = [word for word in words if word is not None]
    return texts, part[1]
