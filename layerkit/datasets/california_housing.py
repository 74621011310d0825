"""California house prices from the 1990 census, by Pace and Barry (1997)."""

import numpy as np

from layerkit.core.exports import export
from layerkit.core.validation import one_of
from layerkit.datasets import common, download

__all__ = ["load_data"]
export(__name__)

_CHECKSUM = "1a2e3a52e0398de6463aebe6f4a8da34fb21fbb6b934cf88c3425e766f2a1a6f"
_ROWS = {"large": None, "small": 600}


def load_data(
    version: str = "large",
    path: str = "california_housing.npz",
    test_split: float = 0.2,
    seed: int = 113,
) -> common.Parts:
    """Gives (x_train, y_train), (x_test, y_test): rows of 8 features, and house values.

    Args:
        version: "large" for 20,640 rows, or "small" for 600.
        path: The file's name in the cache.
        test_split: The share of the samples, from 0 to below 1, that is for testing.
        seed: Decides the order of the samples, and so the split.
    """
    rows = _ROWS[one_of("version", version, _ROWS)]
    common.check_split(test_split)
    x, y = common.read_arrays(download.fetch("california_housing.npz", _CHECKSUM, path), "x", "y")
    part = common.shuffled(x[:rows], y[:rows], np.random.RandomState(seed))
    return common.split(*part, test_split)
