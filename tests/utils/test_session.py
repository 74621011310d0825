import random

import numpy as np

import layerkit as lk
from layerkit import utils


def test_one_seed_serves_every_generator():
    def draws():
        utils.set_random_seed(3)
        return random.random(), np.random.rand(), float(lk.random.normal(()))

    assert draws() == draws()
