"""The order of each pass over the data: a pure function of a seed and a count."""

from typing import Any

import numpy as np

from layerkit.core.context import isolated
from layerkit.core.trackable import Kind, Trackable
from layerkit.core.variable import Variable
from layerkit.ops.random.seed_generator import fresh_seed

_UNSEEDED = -1


class Shuffling(Trackable):
    """Saved with its model, so that a loaded one goes on with the orders that were to come.

    Attributes:
        column_names: The order of the columns in the DataFrames that the model was trained on.
    """

    _lk_kind = Kind.AUXILIARY
    _lk_untracked = frozenset({"column_names"})
    column_names: dict[str, list[Any]] | None = None

    def __init__(self) -> None:
        with isolated():  # the seed, and how many passes are over
            self.state = Variable(np.array([0, _UNSEEDED]), trainable=False, name="shuffling")

    def get_checkpoint_state(self) -> Any:
        return self.column_names

    def set_checkpoint_state(self, state: Any) -> None:
        self.column_names = state and {what: list(names) for what, names in state.items()}

    def key(self) -> tuple[int, int]:
        seed, passes = self.state.numpy().tolist()
        if passes == _UNSEEDED:  # only now, so that a seed that is set just before `fit` counts
            seed, passes = fresh_seed(), 0
            self.state.assign(np.array([seed, passes]))
        return seed, passes

    def end_pass(self) -> None:
        seed, passes = self.key()
        self.state.assign(np.array([seed, passes + 1]))
