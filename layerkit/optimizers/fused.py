"""The op that applies an update rule to any number of variables at once."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.optimizers.gradients import Rows

# The rules in the kernel's order, and the numbers of slots that each can have.
_SLOT_COUNTS = {
    "sgd": (0, 1),
    "rmsprop": (1, 2, 3),
    "adam": (2, 3),
    "adamax": (2,),
    "adagrad": (1,),
    "adadelta": (2,),
    "lion": (1,),
}


class Rule(NamedTuple):
    """A rule of the kernel, with its constants. `first` and `second` are decay rates."""

    name: str
    first: float = 0.0
    second: float = 0.0
    epsilon: float = 0.0
    variant: bool = False


class Setting(NamedTuple):
    rule: Rule
    slots: int
    decays: tuple[bool, ...]  # for each variable
    weight_decay: float
    period: int  # the rule runs on every period-th call
    advances: bool  # whether the op adds one to the count of calls


def _entries(specs: Sequence[Spec], setting: Setting, by_rows: tuple[int, ...]) -> list[int]:
    """Checks the operands, and gives the kernel's table."""
    width, count = 1 + setting.slots, len(setting.decays)
    if setting.slots not in _SLOT_COUNTS[setting.rule.name] or setting.period < 1:
        raise ArgumentError(f"cannot update with {setting}")
    if len(specs) != 2 + count * (width + 1) + len(set(by_rows) & set(range(count))):
        raise ArgumentError(f"expected slots and a gradient for each of {count} variables")
    calls, rate, *_ = specs[0], *(inputs := specs[1 + count * width :])
    if (calls.dtype, calls.size, rate.dtype, rate.size) != ("int64", 1, "float64", 1):
        raise ShapeError(f"expected a scalar step count and learning rate, got {calls} and {rate}")
    table, gradients = [], iter(inputs[1:])
    for index, decays in enumerate(setting.decays):
        variable, *slots = specs[1 + index * width : 1 + (index + 1) * width]
        gradient, wanted, rows, row_size = next(gradients), variable.shape, 0, 0
        fits = all(slot.shape == variable.shape for slot in slots)
        if index in by_rows:
            ids = next(gradients)
            rows, row_size, wanted = ids.size, math.prod(wanted[1:]), (ids.size, *wanted[1:])
            fits &= ids.dtype == "int64" and variable.ndim > 0 and variable.size > 0
        fits &= all(spec.dtype == specs[1].dtype for spec in (variable, gradient, *slots))
        if not (fits and shapes_agree(gradient.shape, wanted)):
            raise ShapeError(f"cannot update {variable} and slots {slots} from {gradient}")
        table += [variable.size, decays, rows, row_size]
    return table


def _rule(*specs: Spec, setting: Setting, by_rows: tuple[int, ...]) -> tuple[()]:
    _entries(specs, setting, by_rows)
    return ()


def _kernel(_: Any, *specs: Spec, setting: Setting, by_rows: tuple[int, ...]) -> Kernel:
    rule = setting.rule
    return Kernel(
        "optimizer_update",
        specs[1].dtype,
        rule=list(_SLOT_COUNTS).index(rule.name),
        variant=bool(rule.variant),
        variables=len(setting.decays),
        slots=setting.slots,
        period=setting.period,
        advances=setting.advances,
        skips_rows=rule.name == "adagrad" or not setting.slots,
        first=rule.first,
        second=rule.second,
        epsilon=rule.epsilon,
        weight_decay=setting.weight_decay,
        table=_entries(specs, setting, by_rows),
    )


# Inputs: the count of calls, each variable followed by its slots, the learning rate, and the
# gradients. Those whose places are in `by_rows` hold some rows, and are followed by their ids.
UPDATE = Op(
    "optimizer_update", attributes=["setting", "by_rows"], rule=_rule, kernel=_kernel, writes=True
)


class FusedUpdate:
    """The update of some variables of one dtype, with all that does not change worked out."""

    def __init__(self, cells: Sequence[Variable], places: Sequence[int], setting: Setting) -> None:
        self._cells, self._places, self._setting = tuple(cells), places, setting

    def __call__(self, gradients: Sequence[Tensor | Rows], learning_rate: Tensor) -> None:
        """Takes its own gradients from `gradients`, by their places."""
        inputs: list[Any] = [*self._cells, learning_rate]
        by_rows: tuple[int, ...] = ()
        for index, place in enumerate(self._places):
            gradient = gradients[place]
            if type(gradient) is Rows:
                inputs += [gradient.values, as_tensor(gradient.ids, "int64")]
                by_rows += (index,)
            else:
                inputs.append(gradient)
        apply(UPDATE, tuple(inputs), (self._setting, by_rows))
