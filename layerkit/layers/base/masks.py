"""Fitting masks to tensors, and keeping a layer's settings about masks in its files."""

from typing import Any, ClassVar

from layerkit import ops
from layerkit.core.dim import Shape, agree, public_shape
from layerkit.core.errors import ShapeError
from layerkit.layers.base.layer import Layer


def over_features(mask: Any, rank: int) -> Any:
    """A mask of the leading axes, with axes of size 1 after them up to `rank`."""
    return ops.expand_dims(mask, tuple(range(mask.ndim, rank))) if mask.ndim < rank else mask


def mask_over_features(x: Any) -> Any:
    """The tensor's own mask in a shape that broadcasts to it, or None."""
    mask = getattr(x, "_keras_mask", None)
    return None if mask is None else over_features(ops.cast(mask, "bool"), x.ndim)


def fitted(mask: Any, shape: Shape) -> Any:
    """The mask as booleans. It must broadcast to `shape`, and not the other way round."""
    mask = ops.convert_to_tensor(mask, "bool")
    pairs = zip(reversed(ops.shape(mask)), reversed(shape))
    if mask.ndim > len(shape) or not all(size == 1 or agree(size, full) for size, full in pairs):
        raise ShapeError(
            f"expected a mask that broadcasts to {public_shape(shape)}, got shape {mask.shape}"
        )
    return mask


class SavesMaskSettings(Layer):
    """A layer whose way with masks a file can set, since it differed between releases of Keras.

    The settings go in the build config, where Keras overlooks what it does not know.
    """

    _lk_mask_settings: ClassVar[tuple[str, ...]] = ("supports_masking",)

    def get_build_config(self) -> dict[str, Any] | None:
        config, settings = super().get_build_config(), mask_settings(self)
        return {**(config or {}), **settings} if settings else config

    def build_from_config(self, config: dict[str, Any]) -> None:
        config = dict(config)
        for name in config.keys() & self._lk_mask_settings:
            setattr(self, name, bool(config.pop(name)))
        super().build_from_config(config)

    def _lk_ends_mask(self, inputs: Any, outputs: Any) -> bool:
        return not mask_settings(self) and super()._lk_ends_mask(inputs, outputs)


def mask_settings(layer: Layer) -> dict[str, bool]:
    """Those that are not the class's own."""
    names = layer._lk_mask_settings if isinstance(layer, SavesMaskSettings) else ()
    return {x: getattr(layer, x) for x in names if getattr(layer, x) != getattr(type(layer), x)}
