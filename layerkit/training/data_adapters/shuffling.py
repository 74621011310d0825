"""The order of each pass over the data: a pure function of a seed and a count."""

import numpy as np

from layerkit.core.context import isolated
from layerkit.core.trackable import Kind, Trackable
from layerkit.core.variable import Variable
from layerkit.ops.random.seed_generator import fresh_seed

_UNSEEDED = -1


class Shuffling(Trackable):
    """Saved with its model, so that a loaded one goes on with the orders that were to come."""

    _lk_kind = Kind.AUXILIARY

    def __init__(self) -> None:
        with isolated():  # the seed, and how many passes are over
            self.state = Variable(np.array([0, _UNSEEDED]), trainable=False, name="shuffling")

    def key(self) -> tuple[int, int]:
        seed, passes = self.state.numpy().tolist()
        if passes == _UNSEEDED:  # only now, so that a seed that is set just before `fit` counts
            seed, passes = fresh_seed(), 0
            self.state.assign(np.array([seed, passes]))
        return seed, passes

    def end_pass(self) -> None:
        seed, passes = self.key()
        self.state.assign(np.array([seed, passes + 1]))
