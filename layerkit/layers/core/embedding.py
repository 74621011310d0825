"""A table of vectors, looked up by id."""

from typing import Any

from layerkit import ops
from layerkit.core.nest import flatten
from layerkit.core.serialization import resolve
from layerkit.layers.arguments import refuse_adapters, whole_number
from layerkit.layers.layer import Layer
from layerkit.ops.gathering import embedding_lookup

__all__ = ["Embedding"]


class Embedding(Layer):
    """embeddings[ids]. The gradient costs what the batch touches, whatever the table's size.

    Args:
        input_dim: The number of ids. One outside [0, input_dim) raises.
        output_dim: The size of each vector.
        embeddings_initializer, embeddings_regularizer, embeddings_constraint: For the table.
        mask_zero: Whether id 0 is padding, which the layers that follow skip.
        weights: The table's first values, as an array or a list of one.
        input_length: Keras 2's way to give a first layer `input_shape=(input_length,)`.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        weights: Any = None,
        **kwargs: Any,
    ) -> None:
        refuse_adapters(kwargs)
        length = kwargs.pop("input_length", None)
        super().__init__(**{"autocast": False, **kwargs})
        if length is not None and self._input_shape_argument is None:
            self._input_shape_argument = (None, *flatten(length))
        self.input_dim = whole_number(input_dim, "input_dim")
        self.output_dim = whole_number(output_dim, "output_dim")
        self.embeddings_initializer = resolve(embeddings_initializer, "initializers")
        self.embeddings_regularizer = resolve(embeddings_regularizer, "regularizers")
        self.embeddings_constraint = resolve(embeddings_constraint, "constraints")
        self.mask_zero = self.supports_masking = bool(mask_zero)
        if weights is not None:
            self.build()
            self.set_weights(weights if isinstance(weights, list | tuple) else [weights])

    def build(self, input_shape: Any = None) -> None:
        if not self.built:
            self.embeddings = self.add_weight(
                (self.input_dim, self.output_dim),
                self.embeddings_initializer,
                regularizer=self.embeddings_regularizer,
                constraint=self.embeddings_constraint,
                name="embeddings",
            )

    def call(self, inputs: Any) -> Any:
        if inputs.dtype not in ("int32", "int64"):
            inputs = ops.cast(inputs, "int32")
        return embedding_lookup(self.embeddings, inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return ops.not_equal(inputs, 0) if self.mask_zero else None

    def _common_config(self) -> dict[str, Any]:
        return {k: v for k, v in super()._common_config().items() if k != "autocast"}

    def _config_value(self, name: str) -> Any:
        return None if name == "weights" else super()._config_value(name)
