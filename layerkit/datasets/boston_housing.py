"""Boston house prices of the 1970s, by Harrison and Rubinfeld (1978).

One feature encodes its authors' assumption about race and prices. Prefer `california_housing`.
"""

import numpy as np

from layerkit.core.exports import export
from layerkit.datasets import common, download

__all__ = ["load_data"]
export(__name__)

_CHECKSUM = "f553886a1f8d56431e820c5b82552d9d95cfcb96d1e678153f8839538947dff5"


def load_data(
    path: str = "boston_housing.npz", test_split: float = 0.2, seed: int = 113
) -> common.Parts:
    """Gives (x_train, y_train), (x_test, y_test): 506 rows of 13 features, shuffled by `seed`.

    Args:
        path: The file's name in the cache.
        test_split: The share of the samples, from 0 to below 1, that is for testing.
        seed: Decides the order of the samples, and so the split.
    """
    common.check_split(test_split)
    x, y = common.read_arrays(download.fetch("boston_housing.npz", _CHECKSUM, path), "x", "y")
    return common.split(*common.shuffled(x, y, np.random.RandomState(seed)), test_split)
