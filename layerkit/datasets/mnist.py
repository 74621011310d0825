"""MNIST's handwritten digits, by Yann LeCun and Corinna Cortes (CC BY-SA 3.0)."""

from layerkit.core.exports import export
from layerkit.datasets import common, download

__all__ = ["load_data"]
export(__name__)

_CHECKSUM = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"


def load_data(path: str = "mnist.npz") -> common.Parts:
    """Gives (x_train, y_train), (x_test, y_test): 60,000 and 10,000 uint8 images of 28 by 28.

    Labels are the digits, of shape (n,).

    Args:
        path: The file's name in the cache.
    """
    file = download.fetch("mnist.npz", _CHECKSUM, path)
    x, y, x_test, y_test = common.read_arrays(file, "x_train", "y_train", "x_test", "y_test")
    return (x, y), (x_test, y_test)
