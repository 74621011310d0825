"""Fashion-MNIST's pictures of clothes, by Zalando SE (MIT licence)."""

import gzip
import os
import zlib
from typing import Any

import numpy as np

from layerkit.core.errors import DataFileError
from layerkit.core.exports import export
from layerkit.datasets import common, download

__all__ = ["load_data"]
export(__name__)

_CACHE_SUBDIR = os.path.join("datasets", "fashion-mnist")
_DEBIAN_FOLDER = "/usr/share/datasets/fashion-mnist"
_CHECKSUMS = {  # in the order of the results
    "train-images-idx3": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "train-labels-idx1": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "t10k-images-idx3": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "t10k-labels-idx1": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
}
_FILES = {f"{stem}-ubyte.gz": checksum for stem, checksum in _CHECKSUMS.items()}


def load_data() -> common.Parts:
    """Gives (x_train, y_train), (x_test, y_test): 60,000 and 10,000 uint8 images of 28 by 28.

    The files come from the cache, from Debian's dataset-fashion-mnist package, or by download.
    """
    x, y, x_test, y_test = (_read_idx(_find(*file)) for file in _FILES.items())
    return (x, y), (x_test, y_test)


def _find(name: str, checksum: str) -> str:
    # Copies differ in how they are compressed, so gzip's own check is the one for those at hand.
    for folder in (download.cache_folder(_CACHE_SUBDIR), _DEBIAN_FOLDER):
        if os.path.isfile(path := os.path.join(folder, name)):
            return path
    try:
        return download.fetch(name, checksum, cache_subdir=_CACHE_SUBDIR)
    except DataFileError as error:
        raise DataFileError(
            f"{error}. That folder needs all of {', '.join(_FILES)}. On Debian and Ubuntu, "
            "`apt install dataset-fashion-mnist` also serves."
        ) from error


def _read_idx(path: str) -> Any:
    try:
        with gzip.open(path) as file:
            data = bytearray(file.read())
        shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
        return np.frombuffer(data, "uint8", offset=4 + shape.nbytes).reshape(shape)
    except (OSError, EOFError, zlib.error, ValueError, IndexError) as error:
        raise DataFileError(f"{path} is damaged ({error}): delete it, and try again") from error
