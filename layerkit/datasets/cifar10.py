"""CIFAR-10's small photographs, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton."""

from layerkit.core.exports import export
from layerkit.datasets import common, download

__all__ = ["load_data"]
export(__name__)

_CHECKSUM = "6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce"


def load_data() -> common.Parts:
    """Gives (x_train, y_train), (x_test, y_test): 50,000 and 10,000 uint8 images of 32x32x3.

    Labels have shape (n, 1).
    """
    file = download.fetch("cifar-10-python.tar.gz", _CHECKSUM)
    train = [f"data_batch_{number}" for number in range(1, 6)]
    return common.read_cifar(file, train, "test_batch", b"labels", "uint8")
