"""Measures of how far a student's outputs are from its teacher's."""

import functools
import numbers
from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError, UnsupportedError
from layerkit.core.pickling import is_built_in
from layerkit.core.serialization import Configurable, resolve
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable
from layerkit.core.tree import describe, flatten, flatten_with_paths, is_nest, map_nest
from layerkit.losses.loss import function_name, option_of
from layerkit.models.model import Model

_ON_DISTRIBUTIONS = ("kl_divergence", "categorical_crossentropy")


class DistillationLoss(Trackable, Configurable):
    """The base of what a `Distiller` minimises. Subclasses define `compute_loss`.

    Attributes:
        teacher_layer_name: The teacher's layer whose output is compared, or None for the model's.
        student_layer_name: The same for the student.
    """

    _lk_family = "distillation"
    teacher_layer_name: str | None = None
    student_layer_name: str | None = None

    def __init__(self) -> None:
        pass

    def compute_loss(self, teacher_outputs: Any, student_outputs: Any, **kwargs: Any) -> Any:
        """One number for the batch.

        Args:
            teacher_outputs: A tensor, or a list or dict of them.
            student_outputs: The student's, nested alike.
        """
        raise UnsupportedError(f"{type(self).__name__} must define compute_loss")

    def validate_outputs(self, teacher_outputs: Any, student_outputs: Any) -> None:
        """Raises unless `compute_loss` can compare these.

        Args:
            teacher_outputs: A tensor, or a list or dict of them.
            student_outputs: The student's, which must be nested alike.
        """
        paths = [
            {path for path, _ in flatten_with_paths(x)} for x in (teacher_outputs, student_outputs)
        ]
        if paths[0] != paths[1]:
            raise ArgumentError(
                f"the teacher gives {describe(teacher_outputs)} and the student "
                f"{describe(student_outputs)}, which must be nested alike"
            )

    def validate_model_compatibility(self, teacher: Model, student: Model) -> None:
        """Raises unless the models have the layers that this loss names.

        Args:
            teacher: The model that is learnt from.
            student: The model that is trained.
        """
        for model, name in ((teacher, self.teacher_layer_name), (student, self.student_layer_name)):
            if name is not None:
                if model._lk_network is None:
                    raise ArgumentError(
                        f"the output of the layer {name!r} can be read only in a model that starts "
                        f"with an Input, and {model.name!r} does not"
                    )
                model.get_layer(name)


class FeatureDistillation(DistillationLoss):
    """The mean of a loss between the outputs of a layer of the teacher and one of the student.

    Args:
        loss: A loss or its name, or a list or dict with one for each output. None skips an output.
        teacher_layer_name: The teacher's layer. By default, the model's own output is compared.
        student_layer_name: The same for the student. Both outputs must have one shape.
    """

    def __init__(
        self,
        loss: Any = "mse",
        teacher_layer_name: str | None = None,
        student_layer_name: str | None = None,
    ) -> None:
        self.loss = _resolved(loss)
        self.teacher_layer_name, self.student_layer_name = teacher_layer_name, student_layer_name

    def compute_loss(self, teacher_outputs: Any, student_outputs: Any, **kwargs: Any) -> Tensor:
        def measure(loss: Any, target: Any, output: Any) -> Tensor:
            return ops.mean(loss(target, output))

        return _summed(measure, self.loss, teacher_outputs, student_outputs)


class LogitsDistillation(DistillationLoss):
    """temperature^2 * loss(softmax(teacher / temperature), softmax(student / temperature))

    Both models must give logits. The factor keeps the gradient's size as the temperature changes.

    Args:
        temperature: Above 1, it softens both distributions, so that unlikely classes count more.
        loss: "kl_divergence" or "categorical_crossentropy". Any other, such as "mse", compares the
            divided logits themselves, with no factor. Several outputs take a list or a dict.
    """

    def __init__(self, temperature: float = 3.0, loss: Any = "kl_divergence") -> None:
        if not (isinstance(temperature, numbers.Real) and temperature > 0):
            raise ArgumentError(f"temperature must be a positive number, got {temperature!r}")
        self.temperature: float = float(temperature)
        self.loss: Any = _resolved(loss)
        for name in map(_built_in_name, flatten(self.loss)):
            if name.endswith("crossentropy") and name not in _ON_DISTRIBUTIONS:
                raise ArgumentError(
                    f"{name} cannot take a teacher's logits as its targets: use one of "
                    f"{_ON_DISTRIBUTIONS}"
                )

    def compute_loss(self, teacher_outputs: Any, student_outputs: Any, **kwargs: Any) -> Tensor:
        def measure(loss: Any, *logits: Any) -> Tensor:
            target, output = (ops.divide(x, self.temperature) for x in logits)
            if _built_in_name(loss) not in _ON_DISTRIBUTIONS:
                return ops.mean(loss(target, output))
            output = output if option_of(loss, "from_logits") else ops.softmax(output)
            return ops.mean(loss(ops.softmax(target), output)) * self.temperature**2

        return _summed(measure, self.loss, teacher_outputs, student_outputs)


def _resolved(losses: Any) -> Any:
    if all(loss is None for loss in flatten(losses)):
        raise ArgumentError(f"expected at least one loss, got {losses!r}")
    return map_nest(lambda loss: resolve(loss, "losses"), losses)


def _built_in_name(loss: Any) -> str:
    function = getattr(loss, "fn", loss)
    return function_name(function) if is_built_in(function) else ""


def _summed(measure: Callable[..., Tensor], losses: Any, teacher: Any, student: Any) -> Tensor:
    """The sum of `measure(loss, teacher's output, student's)` over the outputs that have a loss."""
    if not is_nest(losses):
        losses = map_nest(lambda _: losses, teacher)
    terms = map_nest(lambda loss, *pair: loss and measure(loss, *pair), losses, teacher, student)
    return functools.reduce(ops.add, [term for term in flatten(terms) if term is not None])
