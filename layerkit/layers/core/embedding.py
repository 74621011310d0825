"""A table of vectors, looked up by id."""

from typing import Any

from layerkit import ops
from layerkit.core.serialization import resolve
from layerkit.core.tree import flatten
from layerkit.layers.base.arguments import number_in, refuse_quantization, whole_number
from layerkit.layers.base.calling import attach_masks
from layerkit.layers.base.lora_layer import (
    LoraLayer,
    adaptable_weight,
    enable_lora_if_asked,
    set_lora_options,
)
from layerkit.ops.numpy.gather import embedding_lookup
from layerkit.ops.numpy.matrix_product import product


class Embedding(LoraLayer):
    """The row of a table for each id.

    The gradient costs what the batch touches, whatever the table's size.

    Args:
        input_dim: The number of ids. One outside [0, input_dim) raises.
        output_dim: The size of each vector.
        embeddings_initializer: The first values of the table.
        embeddings_regularizer: A penalty on the table, added to the loss.
        embeddings_constraint: Applied to the table after each update.
        mask_zero: Whether id 0 is padding, which the layers that follow skip.
        weights: The table's first values, as an array or a list of one.
        lora_rank: If given, `enable_lora` is called with it as the layer is built.
        lora_alpha: Scales LoRA's update by `lora_alpha / lora_rank`. By default the rank.
        **kwargs: Also Keras 2's `input_length`, which gives a first layer
            `input_shape=(input_length,)`.

    Input shape:
        Ids of any shape, such as `(batch, steps)`.

    Output shape:
        That shape with `output_dim` added, such as `(batch, steps, output_dim)`.

    Example:
        ```python
        import layerkit as keras

        layer = keras.layers.Embedding(1000, 16, mask_zero=True)
        assert layer(keras.ops.array([[4, 25, 0]])).shape == (1, 3, 16)
        ```
    """

    _lk_adapted = "embeddings"
    embeddings = adaptable_weight("embeddings")

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        weights: Any = None,
        lora_rank: int | None = None,
        lora_alpha: float | None = None,
        **kwargs: Any,
    ) -> None:
        refuse_quantization(kwargs)
        length = kwargs.pop("input_length", None)
        super().__init__(**{"autocast": False, **kwargs})
        if length is not None and self._lk_layer.input_shape_argument is None:
            self._lk_layer.input_shape_argument = (None, *flatten(length))
        self.input_dim = whole_number(input_dim, "input_dim")
        self.output_dim = whole_number(output_dim, "output_dim")
        self.embeddings_initializer = resolve(embeddings_initializer, "initializers")
        self.embeddings_regularizer = resolve(embeddings_regularizer, "regularizers")
        self.embeddings_constraint = resolve(embeddings_constraint, "constraints")
        self.mask_zero = self.supports_masking = bool(mask_zero)
        if weights is not None:
            self.build()
            self.set_weights(weights if isinstance(weights, list | tuple) else [weights])
        set_lora_options(self, lora_rank, lora_alpha)
        if self.built:
            enable_lora_if_asked(self)

    def build(self, input_shape: Any = None) -> None:
        if not self.built:
            self.embeddings = self.add_weight(
                (self.input_dim, self.output_dim),
                self.embeddings_initializer,
                regularizer=self.embeddings_regularizer,
                constraint=self.embeddings_constraint,
                name="embeddings",
            )
            enable_lora_if_asked(self)

    def call(self, inputs: Any) -> Any:
        if inputs.dtype not in ("int32", "int64"):
            inputs = ops.cast(inputs, "int32")
        if self.lora_enabled and (lora := self._lk_lora) is not None:
            narrow = lora.scaled(embedding_lookup(lora.a, inputs))
            return embedding_lookup(lora.weight, inputs) + ops.matmul(narrow, lora.b)
        return embedding_lookup(self.embeddings, inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return ops.not_equal(inputs, 0) if self.mask_zero else None

    def _lk_common_config(self) -> dict[str, Any]:
        return {k: v for k, v in super()._lk_common_config().items() if k != "autocast"}

    def _lk_config_value(self, name: str) -> Any:
        return None if name == "weights" else super()._lk_config_value(name)


class ReversibleEmbedding(Embedding):
    """An Embedding that, called with `reverse=True`, turns vectors into a logit for each id.

    Args:
        input_dim: The number of ids. One outside [0, input_dim) raises.
        output_dim: The size of each vector.
        tie_weights: Whether the way back uses the same table, transposed, or one of its own.
        embeddings_initializer: The first values of the table.
        embeddings_regularizer: A penalty on the table, added to the loss.
        embeddings_constraint: Applied to the table after each update.
        mask_zero: Whether id 0 is padding, which the layers that follow skip.
        reverse_dtype: The dtype of the way back, if not the layer's.
        logit_soft_cap: If given, logits become cap * tanh(logits / cap).

    Call arguments:
        inputs: Ids, or for the way back vectors.
        reverse: Whether to go back.

    Input shape:
        Ids of any shape; or with `reverse`, `(..., output_dim)`.

    Output shape:
        `(..., output_dim)`; or with `reverse`, `(..., input_dim)`.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        tie_weights: bool = True,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        reverse_dtype: Any = None,
        logit_soft_cap: float | None = None,
        **kwargs: Any,
    ) -> None:
        options = (embeddings_initializer, embeddings_regularizer, embeddings_constraint, mask_zero)
        super().__init__(input_dim, output_dim, *options, **kwargs)
        self.tie_weights, self.reverse_dtype = bool(tie_weights), reverse_dtype
        self.logit_soft_cap = logit_soft_cap and number_in(logit_soft_cap, "logit_soft_cap")

    def build(self, input_shape: Any = None) -> None:
        if not self.built:
            super().build(input_shape)
            if not getattr(self, "tie_weights", True):
                shape, initializer = (self.output_dim, self.input_dim), self.embeddings_initializer
                self.reverse_embeddings = self.add_weight(
                    shape, initializer, name="reverse_embeddings"
                )

    def call(self, inputs: Any, reverse: bool = False) -> Any:
        if not reverse:
            return attach_masks(super().call(inputs), super().compute_mask(inputs))
        dtype, lora = self.reverse_dtype or self.dtype, self._lk_lora

        def times(x: Any, weight: Any) -> Any:
            return product(ops.cast(x, dtype), ops.cast(weight, dtype), False, self.tie_weights)

        if self.tie_weights and lora is not None:
            logits = times(inputs, lora.weight) + times(lora.scaled(times(inputs, lora.b)), lora.a)
        else:
            logits = times(inputs, self.embeddings if self.tie_weights else self.reverse_embeddings)
        cap = self.logit_soft_cap
        return cap * ops.tanh(logits / cap) if cap else logits

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return None  # only `call` knows which way it went
