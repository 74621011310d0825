"""What `compile`'s losses and metrics share: their names, and the targets that they need."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from layerkit.core.errors import ArgumentError, LayerkitError, add_context
from layerkit.core.serialization import resolve
from layerkit.core.tree import convert_sequences, map_nest
from layerkit.losses import probabilistic as losses
from layerkit.losses.loss import Loss, function_name
from layerkit.metrics import accuracy, probabilistic
from layerkit.metrics.metric import Metric
from layerkit.metrics.reduction import MeanMetricWrapper
from layerkit.training.outputs import Outputs

# Names that stand for the binary, sparse or one-hot form, whichever suits the targets.
_ACCURACY, CROSSENTROPY_NAMES = ("accuracy", "acc", "binary_accuracy"), ("crossentropy", "ce")


def is_config(given: Any) -> bool:
    return isinstance(given, dict) and "class_name" in given


def look_up(given: Any, family: str) -> Any:
    """Resolves a nest of names and configs now, so that a typo fails in `compile`."""
    lists = convert_sequences(given, list, is_config)
    return map_nest(lambda leaf: _look_up_one(leaf, family), lists, is_leaf=is_config)


def _look_up_one(given: Any, family: str) -> Any:
    adaptive = CROSSENTROPY_NAMES + (_ACCURACY if family == "metrics" else ())
    if given is None or (isinstance(given, str) and given.lower() in adaptive):
        return given
    found = resolve(given, family)
    if family == "losses":
        return found
    if isinstance(found, Metric) and not isinstance(given, str):
        return found
    name = given if isinstance(given, str) else function_name(found)
    if not isinstance(found, Metric):
        return MeanMetricWrapper(found, name=name)
    found.name = name
    return found


class TargetForm(NamedTuple):
    """The classes that suit one form of targets."""

    loss: Callable[[], Loss]
    crossentropy: Callable[..., Metric]
    accuracy: Callable[..., Metric]


BINARY = TargetForm(
    losses.BinaryCrossentropy, probabilistic.BinaryCrossentropy, accuracy.BinaryAccuracy
)

_ONE_HOT = TargetForm(
    losses.CategoricalCrossentropy,
    probabilistic.CategoricalCrossentropy,
    accuracy.CategoricalAccuracy,
)

_SPARSE = TargetForm(
    losses.SparseCategoricalCrossentropy,
    probabilistic.SparseCategoricalCrossentropy,
    accuracy.SparseCategoricalAccuracy,
)


def form_of(y_true: Any, y_pred: Any) -> TargetForm:
    if y_pred.ndim < 2 or y_pred.shape[-1] == 1:
        return BINARY
    sparse = y_true.ndim < y_pred.ndim or y_true.shape[-1] == 1
    return _SPARSE if sparse else _ONE_HOT


def unused_name(name: str, taken: Iterable[str]) -> str:
    candidates = (f"{name}_{number}" if number else name for number in range(2**31))
    return next(candidate for candidate in candidates if candidate not in taken)


def resumed_key(totals: dict[str, Any], key: str) -> str | None:
    """The saved key for a metric, whose name has another number if a notebook's cell is rerun."""
    stem = re.sub(r"_\d+", "", key)
    alike = (saved for saved in totals if re.sub(r"_\d+", "", saved) == stem)
    return key if key in totals else next(alike, None)


def require_target(target: Any, outputs: Outputs, place: int) -> None:
    if target is None:
        which = f" {outputs.names[place] or place!r}" if len(outputs.tensors) > 1 else ""
        raise ArgumentError(
            f"the output{which} has a loss or a metric, but no target. Pass `y`, or have the "
            "dataset give (x, y)."
        ) from None


def name_the_output(error: Exception, outputs: Outputs, place: int) -> None:
    if len(outputs.tensors) > 1 and isinstance(error, LayerkitError):
        add_context(error, f"for the output {outputs.names[place] or place!r}")
