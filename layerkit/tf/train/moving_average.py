"""`tf.train.ExponentialMovingAverage`."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import DTypeError
from layerkit.core.trackable import Kind, Trackable
from layerkit.core.variable import Variable


class ExponentialMovingAverage(Trackable):
    """Keeps `average -= (1 - decay) * (average - variable)` for variables. Checkpoints save it.

    Args:
        decay: A number or a scalar variable, a little below 1.
        num_updates: If it is given, the decay is at most (1 + num_updates) / (10 + num_updates).
        zero_debias: Concerns averages of tensors. A variable's starts from its own value.
        name: A label.
    """

    _lk_kind = Kind.AUXILIARY
    _lk_untracked = frozenset({"_places"})

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.decay, self.num_updates, self.name = decay, num_updates, name
        self.averages: list[Variable] = []
        self._places: dict[Variable, int] = {}

    def apply(self, var_list: Sequence[Variable]) -> None:
        """Moves the average of each float variable in `var_list` one step."""
        decay = self.decay
        if self.num_updates is not None:
            count = ops.cast(self.num_updates, "float32")
            decay = ops.minimum(decay, (1 + count) / (10 + count))
        for variable in var_list:
            if not isinstance(variable, Variable) or not variable._spec.is_float:
                raise DTypeError(f"expected a variable of floats, got {variable!r:.60}")
        if new := [x for x in dict.fromkeys(var_list) if x not in self._places]:
            self._places |= {x: at for at, x in enumerate(new, len(self.averages))}
            made = [Variable(x, trainable=False, name=f"{x.name}/{self.name}") for x in new]
            self.averages = self.averages + made  # an assignment, which a waiting restore sees
        for variable in var_list:
            average = self.averages[self._places[variable]]
            average.assign_sub((average - variable) * (1 - decay))

    def average(self, var: Variable) -> Variable | None:
        """The average of `var`, or None if it has not been applied to."""
        return self.averages[self._places[var]] if var in self._places else None
