"""State of the whole process: seeds and default names."""

import gc
import random

import numpy as np

from layerkit.core.naming import reset_names
from layerkit.core.validation import whole_number
from layerkit.ops.random.seed_generator import set_global_seed


def set_random_seed(seed: int) -> None:
    """Seeds Python's `random`, NumPy's global generator and layerkit, so that a run repeats.

    Args:
        seed: A whole number from 0.
    """
    seed = whole_number("seed", seed, least=0)
    random.seed(seed)
    np.random.seed(seed % 2**32)
    set_global_seed(seed)


def clear_session(free_memory: bool = True) -> None:
    """Numbers default names, such as "dense_1", from the start again.

    Args:
        free_memory: Whether to collect garbage too.
    """
    reset_names()
    if free_memory:
        gc.collect()
