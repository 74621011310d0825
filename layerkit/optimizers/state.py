"""What layerkit keeps on each optimizer."""

from layerkit.core.variable import Variable
from layerkit.optimizers.fused import FusedUpdate


class OptimizerState:
    """An optimizer's `_lk_optimizer`. No walk enters it: saving one must not save its model."""

    def __init__(self) -> None:
        self.indices: dict[Variable, int] = {}  # in `_trainable_variables`
        self.slots: dict[Variable, dict[str, Variable]] = {}
        self.made: list[Variable] = []  # slots and others, in order
        self.undecayed: set[Variable] = set()
        self.undecayed_names: tuple[str, ...] = ()
        self.undecayed_in_file: list[tuple[int, str]] = []  # yet to be found
        self.checksums: set[tuple[int, int]] = set()  # see weight_copies.py
        self.warned_of: set[Variable] = set()  # for having no gradient
        self.first_learning_rate: float | None = None  # if it was a number

        # The rest is not saved. Plans are good until an attribute of the optimizer changes.
        self.plans: dict[tuple[Variable, ...], list[FusedUpdate] | None] = {}
        self.planned_at: int = 0


SAVED_FIELDS = (
    *("indices", "slots", "made", "undecayed", "undecayed_names", "warned_of"),
    *("first_learning_rate", "undecayed_in_file", "checksums"),
)
