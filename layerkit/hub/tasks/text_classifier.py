"""Classifying a text or a pair of texts."""

from collections.abc import Sequence
from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.validation import one_of, whole_number
from layerkit.hub.backbones.backbone import POOLER, Backbone
from layerkit.hub.backbones.decoder import DecoderBackbone
from layerkit.hub.layers.packing import Tokens
from layerkit.hub.layers.pooling import pool
from layerkit.hub.preprocessing.text_preprocessors import TextPreprocessor
from layerkit.hub.presets.preset import Location
from layerkit.hub.tasks.task import (
    class_objective,
    classifier_arguments,
    head_layer,
    sequence_output,
)
from layerkit.hub.tasks.text_task import (
    TextTask,
    features_of,
    open_text_model,
    with_preprocessor,
)
from layerkit.layers.regularization.dropout import Dropout

_PROBLEMS = ("single_label_classification", "multi_label_classification", "regression")


class TextClassifier(TextTask):
    """Gives a logit for each class, for a text or for a pair such as a query and a passage.

    Its head reads the first token's vector, or in a model that generates, the last one's.

    Args:
        backbone: A `Backbone` for text.
        num_classes: The size of the output.
        preprocessor: A `TextPreprocessor`. With None, it takes the backbone's dict of arrays.
        activation: For the output, by name, such as "softmax". By default it is logits.
        dropout: The rate before the last layer.
        hidden_activation: If given, the head has a hidden layer with this activation, by name.
        class_names: What each output stands for.
        problem_type: Decides the default loss: "single_label_classification",
            "multi_label_classification" or "regression". By default the first, or for one output
            the last.

    Input shape:
        A list of strings, a list of pairs, or a tuple of two lists.

    Output shape:
        (batch, num_classes).
    """

    def __init__(
        self,
        backbone: Backbone,
        num_classes: int,
        preprocessor: TextPreprocessor | None = None,
        activation: str | None = None,
        dropout: float = 0.1,
        *,
        hidden_activation: str | None = None,
        class_names: Sequence[str] | None = None,
        problem_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(backbone, preprocessor, **kwargs)
        self.num_classes, size = whole_number("num_classes", num_classes), backbone.hidden_dim
        self.activation, self.hidden_activation = activation, hidden_activation
        self.dropout, self.class_names = dropout, class_names
        usual = "regression" if num_classes == 1 else _PROBLEMS[0]
        self.problem_type = one_of("problem_type", problem_type or usual, _PROBLEMS)
        self.pooled_dense = None
        if hidden_activation:
            self.pooled_dense = head_layer(self, "pooled_dense", size, size, hidden_activation)
        self.output_dropout = Dropout(dropout, name="output_dropout", dtype=self.dtype)
        self.output_dense = head_layer(self, "logits", size, num_classes, activation)

    @classmethod
    @with_short_traceback
    def from_preset(
        cls,
        preset: Location,
        load_weights: bool = True,
        num_classes: int | None = None,
        **kwargs: Any,
    ) -> "TextClassifier":
        """A published classifier, or a published backbone with a new head.

        Args:
            preset: "hf://OWNER/NAME", perhaps with "@REVISION", or a folder.
            load_weights: False gives the same architecture with new random weights.
            num_classes: Makes a new last layer, unless the preset has one of just this size.
            **kwargs: Arguments of the class, or the preprocessor's `sequence_length`.
        """
        published = open_text_model(preset, load_weights, cls.__name__)
        config, head = published.config, published.family.head
        kwargs = with_preprocessor(kwargs, TextPreprocessor, published)
        arguments = classifier_arguments(published, num_classes, "SequenceClassification")
        is_published = "class_names" in arguments
        has_pooler = f"{head.hidden}.weight" == POOLER and published.has(POOLER)
        backbone = published.backbone([POOLER] * has_pooler)
        arguments["dropout"] = next((config.number(x) for x in head.dropout if x in config), 0)
        arguments["hidden_activation"] = None if has_pooler else head.activation
        if is_published:
            arguments["problem_type"] = config.text("problem_type") or None
        model = cls(backbone, **arguments | kwargs)
        if model.pooled_dense and head.hidden:
            if is_published or published.has(f"{head.hidden}.weight"):
                published.fill(model.pooled_dense, head.hidden)
        if is_published:
            published.fill(model.output_dense, head.output, head.has_bias)
        published.finish()
        return model

    def call(self, inputs: Any) -> Tensor:  # type: ignore[override]
        inputs = features_of(self, inputs)
        vectors, x = sequence_output(self.backbone, inputs)
        if x is None:
            mode = "lasttoken" if isinstance(self.backbone, DecoderBackbone) else "cls"
            x = pool(mode, vectors, Tokens(inputs).mask)
        x = x if self.pooled_dense is None else self.pooled_dense(x)
        return self.output_dense(self.output_dropout(x))

    def _lk_objective(self) -> tuple[Any, Any]:
        from layerkit.losses.probabilistic import BinaryCrossentropy

        if self.problem_type == "regression":
            return "mean_squared_error", None
        if self.problem_type == "multi_label_classification":
            return BinaryCrossentropy(from_logits=self.activation is None), ["binary_accuracy"]
        return class_objective(self.activation)
