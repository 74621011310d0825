"""The model that trains a student on its teacher's outputs."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.distillation.losses import DistillationLoss
from layerkit.layers.base.arguments import number_in
from layerkit.metrics.reduction import Mean
from layerkit.models.model import Model
from layerkit.training.compile import compiled_of, outputs_of
from layerkit.training.compiled_loss import mean_of
from layerkit.training.data_adapters.columns import rows_of


class Distiller(Model):
    """Trains a student on the labels and on what a frozen teacher makes of the same inputs.

    The loss is w * the compiled loss + (1 - w) * the distillation losses + the student's own
    penalties, for w = `student_loss_weight`. Calling the distiller calls the student.

    As in Keras, a loss that names a layer of the student runs the student a second time in each
    step. Sample and class weights apply to the compiled loss alone.

    Args:
        teacher: A trained model, which is frozen.
        student: The model to train, with inputs and outputs of the teacher's shapes.
        distillation_losses: A `DistillationLoss`, or a list of them.
        distillation_loss_weights: What each of those is multiplied by; 1 by default.
        student_loss_weight: From 0, where no labels are needed, to 1, where the teacher is unused.
        name: A name for display.

    Example:
        ```python
        import numpy as np
        import layerkit as keras
        from layerkit.layers import Dense

        teacher = keras.Sequential([keras.Input((4,)), Dense(32, activation="relu"), Dense(3)])
        student = keras.Sequential([keras.Input((4,)), Dense(3)])
        soft = keras.distillation.LogitsDistillation(temperature=2.0)
        distiller = keras.distillation.Distiller(teacher, student, soft)
        distiller.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        distiller.fit(np.random.rand(64, 4), np.random.randint(3, size=64), verbose=0)
        ```
    """

    _lk_family = "distillation"
    # They hold only the layers of the two models, and so need no place of their own in a file.
    _lk_untracked = frozenset({"_lk_teacher_taps", "_lk_student_taps"})

    def __init__(
        self,
        teacher: Model,
        student: Model,
        distillation_losses: DistillationLoss | Sequence[DistillationLoss],
        distillation_loss_weights: Sequence[float] | None = None,
        student_loss_weight: float = 0.5,
        name: str = "distiller",
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        _check_alike(teacher, student)
        given = distillation_losses
        losses = list(given) if isinstance(given, Sequence) else [given]
        if not losses or not all(isinstance(loss, DistillationLoss) for loss in losses):
            raise ArgumentError(f"expected a DistillationLoss or a list of them, got {given!r:.80}")
        weights = (
            [1.0] * len(losses) if distillation_loss_weights is None else distillation_loss_weights
        )
        if len(weights) != len(losses):
            raise ArgumentError(f"got {len(weights)} weights for {len(losses)} distillation losses")
        for loss in losses:
            loss.validate_model_compatibility(teacher, student)
        self.student_loss_weight = number_in(student_loss_weight, "student_loss_weight", 0, 1)
        self.teacher, self.student = teacher, student
        self.distillation_losses, self.distillation_loss_weights = losses, list(weights)
        self._lk_teacher_taps = _tapped(teacher, [loss.teacher_layer_name for loss in losses])
        self._lk_student_taps = _tapped(student, [loss.student_layer_name for loss in losses])
        teacher.trainable = False
        self.student_loss_tracker = Mean(name="student_loss")
        self.distillation_loss_tracker = Mean(name="distillation_loss")
        self.total_loss_tracker = Mean(name="total_loss")

    def compile(  # type: ignore[override]
        self, optimizer: Any = "adam", loss: Any = None, metrics: Any = None, **kwargs: Any
    ) -> None:
        """As `Model.compile`, with the student's loss on the labels as `loss`."""
        if loss is None and self.student_loss_weight:
            raise ArgumentError("pass the student's `loss`, or set student_loss_weight=0")
        super().compile(optimizer, loss, metrics=metrics, **kwargs)

    def call(self, inputs: Any, training: bool | None = None) -> Any:  # type: ignore[override]
        return self.student(inputs, training=training)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        y_pred = self(x, training=training) if y_pred is None else y_pred
        share, penalties = self.student_loss_weight, self.student.losses
        hard: Any = 0.0
        if share and y is not None:
            hard = mean_of(
                compiled_of(self).loss(outputs_of(self.student, y_pred), y, sample_weight)
            )
        soft = _distance_from_teacher(self, x, y_pred, training) if share < 1 else 0.0
        total = sum(map(ops.sum, penalties), share * hard + (1 - share) * soft)
        self.student_loss_tracker.update_state(hard, sample_weight=rows_of(x))
        self.distillation_loss_tracker.update_state(soft, sample_weight=rows_of(x))
        self.total_loss_tracker.update_state(total, sample_weight=rows_of(x))
        return total


def _check_alike(teacher: Any, student: Any) -> None:
    if not (isinstance(teacher, Model) and isinstance(student, Model)):
        raise ArgumentError(f"expected two models, got {teacher!r:.60} and {student!r:.60}")
    if teacher._lk_network is None or student._lk_network is None:
        return
    ends = (
        ("inputs", teacher.inputs, student.inputs),
        ("outputs", teacher.outputs, student.outputs),
    )
    for what, theirs, own in ends:
        if len(theirs) != len(own) or not all(
            a.dtype == b.dtype and shapes_agree(a._spec.shape, b._spec.shape)
            for a, b in zip(theirs, own)
        ):
            raise ShapeError(f"the teacher's {what} are {theirs}, but the student's are {own}")


def _tapped(model: Model, names: Sequence[str | None]) -> Model | None:
    """A model that gives, for each name, that layer's output or for None the model's own."""
    if not any(names):
        return None
    outputs = [model.output if name is None else model.get_layer(name).output for name in names]
    return Model(model.input, dict(enumerate(outputs)), name=f"{model.name}_features")


def _distance_from_teacher(distiller: Distiller, x: Any, y_pred: Any, training: bool) -> Any:
    teacher_taps, student_taps = distiller._lk_teacher_taps, distiller._lk_student_taps
    taught = (teacher_taps or distiller.teacher)(x, training=False)
    learnt = {} if student_taps is None else student_taps(x, training=training)
    total: Any = 0.0
    for place, loss in enumerate(distiller.distillation_losses):
        target = taught if teacher_taps is None else taught[place]
        output = y_pred if loss.student_layer_name is None else learnt[place]
        loss.validate_outputs(target, output)
        if ops.ndim(value := loss.compute_loss(target, output)):
            raise ShapeError(
                f"{type(loss).__name__}.compute_loss must give one number, got shape {value.shape}"
            )
        total += distiller.distillation_loss_weights[place] * value
    return total
