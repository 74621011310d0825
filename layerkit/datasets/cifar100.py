"""CIFAR-100's small photographs, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton."""

from layerkit.core.exports import export
from layerkit.core.validation import one_of
from layerkit.datasets import common, download

__all__ = ["load_data"]
export(__name__)

_CHECKSUM = "85cd44d02ba6437773c5bbd22e183051d648de2e7d6b014e1ef29b855ba677a7"


def load_data(label_mode: str = "fine") -> common.Parts:
    """Gives (x_train, y_train), (x_test, y_test): 50,000 and 10,000 uint8 images of 32x32x3.

    Labels have shape (n, 1).

    Args:
        label_mode: "fine" for 100 classes, or "coarse" for 20.
    """
    labels = one_of("label_mode", label_mode, ("fine", "coarse")) + "_labels"
    file = download.fetch("cifar-100-python.tar.gz", _CHECKSUM)
    return common.read_cifar(file, ["train"], "test", labels.encode(), "int64")
