"""Layers that hand their input on: as it is, with a mask, or to another layer."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.layers.calling import attach_masks
from layerkit.layers.layer import Layer

__all__ = ["Identity", "Masking", "Wrapper"]


class Identity(Layer):
    """Gives its input back."""

    supports_masking = True

    def call(self, inputs: Any) -> Any:
        return inputs


class Masking(Layer):
    """Masks and zeroes each step whose features all equal `mask_value`."""

    def __init__(self, mask_value: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mask_value = mask_value

    def call(self, inputs: Any) -> Any:
        mask = self.compute_mask(inputs)
        return attach_masks(ops.where(ops.expand_dims(mask, -1), inputs, 0), mask)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return ops.any(ops.not_equal(inputs, self.mask_value), axis=-1)

    supports_masking = False  # `call` has attached the mask, so it is not worked out twice


class Wrapper(Layer):
    """A base for layers that change how another, `layer`, is used."""

    def __init__(self, layer: Layer, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise ArgumentError(f"{type(self).__name__} wraps a layer, got {layer!r:.80}")
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Any = None) -> None:
        if not self.layer.built and input_shape is not None:
            self.layer.build(input_shape)
