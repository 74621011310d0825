"""`class_weight` as a weight for each label, worked out within the step."""

import math
import numbers
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tree import is_nest
from layerkit.training.compile import Compilable, compiled_of, outputs_of

_MOST_CLASSES = 2**24


class ClassWeights:
    """One output's weights by class. A class that is not listed weighs 1."""

    def __init__(self, given: dict[Any, Any]) -> None:
        for key, weight in given.items():
            is_number = isinstance(key, numbers.Real | np.bool_) and 0 <= float(key) < _MOST_CLASSES
            if not is_number or key != int(key):
                raise ArgumentError(
                    f"class_weight has the key {key!r}, which is not a class. Classes are whole "
                    "numbers from 0. For several outputs, give one dict for each."
                )
            if not isinstance(weight, numbers.Real) or not math.isfinite(weight):
                raise ArgumentError(f"class_weight[{key!r}] must be a number, got {weight!r:.60}")
        self._weights = {int(key): float(weight) for key, weight in given.items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClassWeights) and self._weights == other._weights

    def of(self, y: Any, like: tuple[Any, ...], binary: bool) -> Any:
        """The weight of each label in `y`, which goes with an output of shape `like`."""
        classes = like[-1] if len(like) > 1 and like[-1] != 1 else 2 if binary else None
        listed = max(self._weights, default=0) + 1
        if classes is not None and listed > classes:
            raise ArgumentError(
                f"class_weight has the key {listed - 1}, but the classes are 0 to {classes - 1}"
            )
        if y.ndim == len(like) > 1:
            y = ops.squeeze(y, -1) if y.shape[-1] == 1 else ops.argmax(y, axis=-1)
        labels = ops.cast(ops.round(y) if y.dtype.startswith("float") else y, "int32")
        table = np.ones(listed + 2)  # with a 1 at each end for all other labels
        table[[key + 1 for key in self._weights]] = list(self._weights.values())
        places = ops.clip(ops.add(labels, 1), 0, listed + 1)
        return ops.take(ops.convert_to_tensor(table.tolist()), places)


def read_class_weight(given: Any) -> Any:
    """A nest of ClassWeights, or None."""
    if given is None:
        return None
    if hasattr(given, "to_dict"):  # a Series
        given = given.to_dict()
    if isinstance(given, dict) and not any(isinstance(item, dict) for item in given.values()):
        return ClassWeights(given) if given else None
    if isinstance(given, dict):
        return {key: read_class_weight(item) for key, item in given.items()}
    if is_nest(given) and all(item is None or isinstance(item, dict) for item in given):
        return [read_class_weight(item) for item in given]
    raise ArgumentError(
        f"class_weight must be a dict from classes to weights, got {given!r:.60}. "
        "Make one from a list with dict(enumerate(weights))."
    )


def weights_by_class(model: Compilable, class_weights: Any, y: Any, y_pred: Any) -> Any:
    """Sample weights in the structure of `y_pred`, which need only have the outputs' shapes."""
    outputs = outputs_of(model, y_pred)
    binary = all("binary" in name for name in compiled_of(model).loss.names() or [""])
    found = []
    for output, target, weights in zip(
        outputs.tensors,
        outputs.targets(y, compiled_of(model).loss.given),
        outputs.spread(class_weights, "class_weight"),
    ):
        if weights is not None and (target is None or is_nest(target)):
            raise ArgumentError("class_weight needs the labels: pass them as `y`")
        found.append(weights and weights.of(target, output.shape, binary))
    return outputs.pack(found)
