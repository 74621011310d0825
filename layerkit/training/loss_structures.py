"""Losses that are not one to an output: several on one output, or one on a group of outputs."""

import itertools
from typing import Any

from layerkit.core.pickling import is_built_in
from layerkit.core.tree import Path, is_nest, sorted_keys
from layerkit.losses.loss import Loss
from layerkit.training.outputs import Joint


def simple_structures(given: Any, outputs: Any) -> list[Any]:
    """`given` as the sum of nests that each have at most one loss for an output.

    Args:
        given: A nest of `compile`'s losses, or of their weights, with a list for every sequence.
        outputs: The model's outputs, nested as it gives them.
    """
    is_for_other_outputs = isinstance(given, list) and not is_nest(outputs)
    return [given] if is_for_other_outputs else _split(given, outputs, ())


def _split(given: Any, outputs: Any, path: Path) -> list[Any]:
    if not is_nest(given):
        return [Joint(given, path) if is_nest(outputs) and _is_users(given) else given]
    if isinstance(given, dict):
        parts = outputs if isinstance(outputs, dict) else {}  # or else the keys are layers' names
        columns = [_split(item, parts.get(key), (*path, key)) for key, item in given.items()]
        return [dict(zip(given, row)) for row in itertools.zip_longest(*columns)] or [given]
    if _are_several(given, outputs):
        return [each for item in given for each in _split(item, outputs, path)] or [given]
    if len(given) != len(outputs):
        return [given]  # whoever matches it to the outputs says what is wrong
    keys = sorted_keys(outputs)
    columns = [_split(item, outputs[key], (*path, key)) for key, item in zip(keys, given)]
    return [list(row) for row in itertools.zip_longest(*columns)]


def _are_several(given: list[Any], outputs: Any) -> bool:
    """Whether each item is for all of `outputs`, as in Keras when they are not a list too."""
    if not is_nest(outputs):
        return True
    if isinstance(outputs, list):
        return False
    parts = [outputs[key] for key in sorted_keys(outputs)]
    is_deeper = (is_nest(x) and len(x) > 1 and not is_nest(y) for x, y in zip(given, parts))
    keys = set(sorted_keys(outputs))
    return any(is_deeper) or any(isinstance(x, dict) and x.keys() <= keys for x in given)


def _is_users(loss: Any) -> bool:
    """Built-in losses take one tensor, and so serve each output of a group in turn."""
    function = getattr(loss, "fn", type(loss)) if isinstance(loss, Loss) else loss
    return callable(function) and not is_built_in(getattr(function, "func", function))
