"""Low-rank adaptation (LoRA) of a layer's main weight."""

from typing import Any, ClassVar

from layerkit.core.context import isolated
from layerkit.core.errors import ArgumentError, StateError
from layerkit.core.lora import Lora, factor_names
from layerkit.layers.base.arguments import number_in, whole_number
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.transaction import is_being_built, lock_of, transaction


def adaptable_weight(name: str) -> Any:
    """The property for the weight that LoRA adapts. The variable is kept under the same name."""

    def get(layer: "LoraLayer") -> Any:
        if (lora := layer._lk_lora if layer.lora_enabled else None) is not None:
            return lora.merged()
        try:
            return layer.__dict__[name]
        except KeyError:
            raise AttributeError(
                f"{type(layer).__name__} has no {name} until it is built"
            ) from None

    def put(layer: "LoraLayer", value: Any) -> None:
        layer.__dict__[name] = value

    def delete(layer: "LoraLayer") -> None:
        del layer.__dict__[name]

    return property(get, put, delete, "The variable; or with LoRA, its sum with the update.")


class LoraLayer(Layer):
    """A layer with one large weight, which `enable_lora` freezes and gives a low-rank update."""

    _lk_adapted: ClassVar[str] = "kernel"  # the name of that weight
    lora_enabled = False
    lora_rank: int | None = None
    lora_alpha: float | None = None

    def enable_lora(
        self,
        rank: int,
        lora_alpha: float | None = None,
        a_initializer: Any = "he_uniform",
        b_initializer: Any = "zeros",
    ) -> None:
        """Freezes the kernel or table `W`, and computes with `W + lora_alpha / rank * A @ B`.

        `A` and `B` are new trainable weights: `lora_kernel_a` and `lora_kernel_b`, or in an
        Embedding `lora_embeddings_a` and `lora_embeddings_b`. `W` gets no gradient, and stays
        frozen when `trainable` is set. The layer must be built, and its model may be compiled.

        Args:
            rank: The last size of `A`, and the first of `B`.
            lora_alpha: Scales the update. By default the rank.
            a_initializer: The first values of `A`.
            b_initializer: The first values of `B`. With zeros, the output is at first unchanged.

        Example:
            ```python
            import layerkit as keras

            layer = keras.layers.Dense(256, use_bias=False)
            layer.build((None, 512))
            layer.enable_lora(4)
            assert [w.shape for w in layer.trainable_weights] == [(512, 4), (4, 256)]
            ```
        """
        name = self._lk_adapted
        if name not in vars(self):
            raise StateError(f"build the layer {self.name!r}, or call it, before enable_lora")
        if self.lora_enabled:
            raise StateError(f"LoRA is already enabled on the layer {self.name!r}")
        weight = vars(self)[name]
        if weight.constraint is not None:
            raise ArgumentError(f"LoRA cannot keep to a constraint: remove `{name}_constraint`")
        *rows, columns = weight.shape
        rank = whole_number(rank, "rank")
        shapes = ((*rows, rank), (rank, columns))

        def add_factors() -> None:
            set_lora_options(self, rank, lora_alpha)
            for label, shape, first in zip(
                factor_names(name), shapes, (a_initializer, b_initializer)
            ):
                factor = self.add_weight(
                    shape, first, weight.dtype, regularizer=weight.regularizer, name=label
                )
                setattr(self, label, factor)
            self.lora_enabled, weight.trainable = True, False

        if is_being_built(self):
            return add_factors()
        with lock_of(self), transaction(self), isolated():
            add_factors()

    @property
    def _lk_lora(self) -> Lora | None:
        if not self.lora_enabled:
            return None
        own, name = self.__dict__, self._lk_adapted
        a, b = factor_names(name)
        return Lora(own[name], own[a], own[b], own["lora_alpha"])

    def _lk_common_config(self) -> dict[str, Any]:
        config = super()._lk_common_config()
        if self.lora_rank:
            config.update(lora_rank=self.lora_rank, lora_alpha=self.lora_alpha)
        return config

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments, from which `from_config` makes an equal layer."""
        config = super().get_config()
        return {k: v for k, v in config.items() if v is not None or not k.startswith("lora_")}


def set_lora_options(layer: LoraLayer, rank: int | None, alpha: float | None) -> None:
    """Keeps a rank and an alpha, for `enable_lora_if_asked` at the end of `build`."""
    if alpha is not None:
        layer.lora_alpha = number_in(alpha, "lora_alpha")
    if rank:
        layer.lora_rank = whole_number(rank, "lora_rank")
        if alpha is None:
            layer.lora_alpha = float(layer.lora_rank)


def enable_lora_if_asked(layer: LoraLayer) -> None:
    if layer.lora_rank and not layer.lora_enabled:
        layer.enable_lora(layer.lora_rank, layer.lora_alpha)
