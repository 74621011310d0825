"""Handwritten digits, 8 by 8 pixels, which ship with layerkit.

This is the test set of "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak
(1998), from the UCI Machine Learning Repository under CC BY 4.0, as scikit-learn distributes it:
https://archive.ics.uci.edu/ml/datasets/Optical+Recognition+of+Handwritten+Digits
"""

import os
from typing import Any

import numpy as np

from layerkit.core.exports import export

__all__ = ["load_data"]
export(__name__)

_TEST_IMAGES = 360


def load_data() -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Gives (x_train, y_train), (x_test, y_test): always the same 1,437 and 360 images.

    Images are uint8 of shape (n, 8, 8) with values from 0 to 16, and labels uint8 from 0 to 9.
    """
    path = os.path.join(os.path.dirname(__file__), "digits.csv.gz")
    rows = np.loadtxt(path, dtype="uint8", delimiter=",")
    np.random.RandomState(0).shuffle(rows)  # NumPy promises never to change this generator
    images, labels = rows[:, :-1].reshape(-1, 8, 8).copy(), rows[:, -1].copy()
    split = -_TEST_IMAGES
    return (images[:split], labels[:split]), (images[split:], labels[split:])
