"""What the four tasks share."""

from collections.abc import Callable
from typing import Any, ClassVar

from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.hub.backbones.backbone import Backbone, Published
from layerkit.hub.layers import parts
from layerkit.layers.base.layer import Layer
from layerkit.layers.core.dense import Dense
from layerkit.models.model import Model


class Task(Model):
    """A backbone with a head, and with the preprocessing that lets it take raw data.

    `fit` and `evaluate` first call `compile()`, if nothing has.

    Args:
        backbone: A `Backbone`.
        preprocessor: Turns raw data into the backbone's input. With None, the task takes that.
    """

    _lk_family = "hub"
    _lk_learning_rate: ClassVar[float] = 5e-5

    def __init__(self, backbone: Backbone, preprocessor: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(backbone, Backbone):
            raise ArgumentError(f"expected a hub.Backbone, got {backbone!r:.60}")
        self.preprocessor, self.backbone, self.built = preprocessor, backbone, True

    def compile(  # type: ignore[override]
        self, optimizer: Any = "auto", loss: Any = "auto", *, metrics: Any = "auto", **kwargs: Any
    ) -> None:
        """`Model.compile`, with defaults for fine-tuning.

        Args:
            optimizer: By default Adam, with a rate that suits training all the weights.
            loss: By default the one that suits the task's outputs.
            metrics: By default the accuracy, where the task has one.
            **kwargs: The other arguments of `Model.compile`.
        """
        if _is_auto(optimizer):
            from layerkit.optimizers.adam import Adam  # which a model that only serves never needs

            optimizer = Adam(self._lk_learning_rate)
        usual_loss, usual_metrics = self._lk_objective()
        loss = usual_loss if _is_auto(loss) else loss
        if _is_auto(metrics):
            metrics = None if kwargs.get("weighted_metrics") else usual_metrics
        super().compile(optimizer, loss, metrics=metrics, **kwargs)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(given := kwargs.get("validation_data"), tuple) and given:
            kwargs["validation_data"] = (self._lk_column(given[0]), *given[1:])
        return _compiled(self, super().fit)(self._lk_column(x), *args, **kwargs)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        return _compiled(self, super().evaluate)(self._lk_column(x), *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return super().predict(self._lk_column(x), *args, **kwargs)

    def train_on_batch(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return _compiled(self, super().train_on_batch)(self._lk_column(x), *args, **kwargs)

    def test_on_batch(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        return _compiled(self, super().test_on_batch)(self._lk_column(x), *args, **kwargs)

    def predict_on_batch(self, x: Any) -> Any:
        return super().predict_on_batch(self._lk_column(x))

    def _lk_column(self, x: Any) -> Any:
        """Raw data as an array with a row for each example. A list would be several inputs."""
        return x

    def _lk_objective(self) -> tuple[Any, Any]:
        """The default loss and metrics."""
        return None, None


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _compiled(task: Task, method: Callable[..., Any]) -> Callable[..., Any]:
    if not task.compiled:
        task.compile()
    return method


def head_layer(task: Task, name: str, inputs: int, units: int, activation: Any) -> Dense:
    layer = parts.dense(task, name, inputs, units, activation)
    layer.trainable = task.trainable
    return layer


def class_objective(activation: Any) -> tuple[Any, Any]:
    from layerkit.losses.probabilistic import SparseCategoricalCrossentropy

    return SparseCategoricalCrossentropy(from_logits=activation is None), ["accuracy"]


def classifier_arguments(
    published: Published, num_classes: int | None, kind: str
) -> dict[str, Any]:
    """The preset's own classes, or `num_classes` new ones. Only the former have `class_names`.

    Args:
        kind: How the names of transformers' classes for this task end.
    """
    config, head = published.config, published.family.head
    architectures = config.get("architectures", [], list)
    is_classifier = not architectures or any(str(x).endswith(kind) for x in architectures)
    count = published.outputs_of(head.output) if is_classifier else None
    if num_classes is None and count is None:
        raise ArgumentError(
            f"{published.preset} has no head for {kind}. Pass num_classes to give it a new one, "
            "and train that."
        )
    if num_classes not in (None, count):
        return {"num_classes": num_classes}
    labels = config.section("id2label").values
    names = config.get("label_names", [], list) or [labels.get(str(n)) for n in range(len(labels))]
    return {"num_classes": count, "class_names": names if len(names) == count else None}


def sequence_output(backbone: Layer, inputs: Any) -> tuple[Tensor, Tensor | None]:
    """A text backbone's vector for each token, and its pooled vector if it gives one."""
    outputs = backbone(inputs)
    if isinstance(outputs, dict):
        return outputs["sequence_output"], outputs.get("pooled_output")
    return outputs, None
