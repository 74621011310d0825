"""The bases of layers that are given other layers."""

from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.core.foreign import refuse_foreign
from layerkit.layers.base.base_layer import own_weights
from layerkit.layers.base.layer import Layer


class Holder(Layer):
    """A layer whose constructor takes others, which `trainable=False` freezes along with it."""

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        if config.get("trainable", True) or not config.keys() & {"layer", "cell", "cells"}:
            return super().from_config(config)
        layer = super().from_config({**config, "trainable": True})
        layer._lk_trainable = False  # each of the others has said its own
        for weight in own_weights(layer):
            weight.trainable = False
        return layer


def freeze_parts_if_frozen(layer: Layer) -> None:
    if not layer.trainable:
        layer.trainable = False


def checked_layer(owner: Layer, layer: Any) -> Any:
    if not isinstance(layer, Layer):
        refuse_foreign(layer, "a layer")
        raise ArgumentError(f"{type(owner).__name__} wraps a layer, got {layer!r:.80}")
    return layer


class Wrapper(Holder):
    """A base for layers that change how another is used.

    Args:
        layer: The other layer, which is kept as `self.layer` and built with this one.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.
    """

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = checked_layer(self, layer)
        freeze_parts_if_frozen(self)

    def build(self, input_shape: Any = None) -> None:
        if not self.layer.built and input_shape is not None:
            self.layer.build(input_shape)
