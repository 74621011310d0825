"""What layerkit keeps on each optimizer."""

from dataclasses import dataclass, field

from layerkit.core.variable import Variable
from layerkit.optimizers.fused import FusedUpdate


@dataclass(slots=True, eq=False, repr=False)
class OptimizerState:
    """An optimizer's `_lk_optimizer`. No walk enters it: saving one must not save its model."""

    indices: dict[Variable, int] = field(default_factory=dict)  # in `_trainable_variables`
    slots: dict[Variable, dict[str, Variable]] = field(default_factory=dict)
    made: list[Variable] = field(default_factory=list)  # slots and others, in order
    undecayed: set[Variable] = field(default_factory=set)
    undecayed_names: tuple[str, ...] = ()
    undecayed_in_file: list[tuple[int, str]] = field(default_factory=list)  # yet to be found
    checksums: set[tuple[int, int]] = field(default_factory=set)  # see weight_copies.py
    warned_of: set[Variable] = field(default_factory=set)  # for having no gradient
    first_learning_rate: float | None = None  # if it was a number

    # The rest is not saved. Plans are good until an attribute of the optimizer changes.
    plans: dict[tuple[Variable, ...], list[FusedUpdate] | None] = field(default_factory=dict)
    planned_at: int = 0


SAVED_FIELDS = (
    *("indices", "slots", "made", "undecayed", "undecayed_names", "warned_of"),
    *("first_learning_rate", "undecayed_in_file", "checksums"),
)
