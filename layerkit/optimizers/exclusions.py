"""Which variables are spared from weight decay, and how a file says so."""

import re
from collections.abc import Sequence
from typing import Any

from layerkit.core.variable import Variable
from layerkit.optimizers.state import OptimizerState


def is_excluded(state: OptimizerState, variable: Variable) -> bool:
    named = any(re.search(pattern, variable.name) for pattern in state.undecayed_names)
    return named or variable in state.undecayed


def _label(variable: Variable) -> str:
    """The layer's name and the variable's. What comes before them depends on how it was built."""
    return "/".join(variable.path.split("/")[-2:])


def saved_exclusions(state: OptimizerState) -> dict[str, Any]:
    """A variable is known by its place in the optimizer, or -1, and by its label."""
    listed = [(state.indices.get(variable, -1), _label(variable)) for variable in state.undecayed]
    listed += state.undecayed_in_file
    if not (listed or state.undecayed_names):
        return {}
    return {"undecayed": sorted(listed), "undecayed_names": list(state.undecayed_names)}


def restore_exclusions(state: OptimizerState, saved: dict[str, Any]) -> None:
    """Exclusions that the program itself has made stand, as its other settings do."""
    if not (state.undecayed or state.undecayed_names):
        state.undecayed_names = tuple(saved.get("undecayed_names", ()))
        state.undecayed_in_file = [(place, label) for place, label in saved.get("undecayed", ())]


def find_saved_exclusions(state: OptimizerState, variables: Sequence[Variable]) -> None:
    """Finds those of the file's variables that are among the optimizer's by now."""
    by_label: dict[str, list[Variable]] = {}
    for variable in variables:
        by_label.setdefault(_label(variable), []).append(variable)
    waiting = []
    for place, label in state.undecayed_in_file:
        found = by_label.get(label, [])
        # Layers that a subclass makes may be numbered otherwise in another process.
        if len(found) != 1 and 0 <= place < len(variables):
            is_alike = variables[place].name == label.rpartition("/")[2]
            found = [variables[place]] if is_alike else found
        state.undecayed.update(found)
        if not found:
            waiting.append((-1, label))
    state.undecayed_in_file = waiting
