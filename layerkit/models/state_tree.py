"""A model's variables as nested dicts, by their paths."""

from collections.abc import Mapping
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tree import flatten_with_paths
from layerkit.core.validation import one_of
from layerkit.core.variable import Variable
from layerkit.training.compile import Compilable


def _by_path(model: Compilable) -> dict[str, dict[str, Variable]]:
    groups = {
        "trainable_variables": model.trainable_variables,
        "non_trainable_variables": model.non_trainable_variables,
        "optimizer_variables": [] if model.optimizer is None else model.optimizer.variables,
        "metrics_variables": model.metrics_variables,
    }
    found: dict[str, dict[str, Variable]] = {group: {} for group in groups}
    for group, variables in groups.items():
        for variable in variables:
            if found[group].setdefault(variable.path, variable) is not variable:
                raise ArgumentError(
                    f"two variables have the path {variable.path!r}. Give them, or their layers, "
                    "different names."
                )
    return found


def state_tree_of(model: Compilable, value_format: str) -> dict[str, Any]:
    one_of("value_format", value_format, ("backend_tensor", "numpy_array"))
    tree: dict[str, Any] = {}
    for group, variables in _by_path(model).items():
        tree[group] = {}
        for path, variable in variables.items():
            *folders, name = path.split("/")
            branch = tree[group]
            for folder in folders:
                branch = branch.setdefault(folder, {})
            branch[name] = variable.numpy() if value_format == "numpy_array" else variable.value
    return tree


def assign_state_tree(model: Compilable, tree: Mapping[str, Any]) -> None:
    known, pairs = _by_path(model), []
    for group, branch in tree.items():
        variables = known[one_of("a state tree's key", group, known)]
        for keys, given in flatten_with_paths(branch, lambda x: not isinstance(x, dict)):
            if (variable := variables.get(path := "/".join(keys))) is None:
                raise ArgumentError(
                    f"the model's {group} have no {path!r}. Its paths start {list(variables)[:3]}; "
                    "an optimizer and metrics make their variables in the first step."
                )
            if (value := as_tensor(given, variable.dtype)).shape != variable.shape:
                raise ShapeError(f"{path} has shape {variable.shape}, but got {value.shape}")
            pairs.append((variable, value))
    for variable, value in pairs:
        variable.assign(value)
