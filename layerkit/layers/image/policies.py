"""What the layers that pick other layers at random have in common."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.context import context
from layerkit.core.tensor import Tensor
from layerkit.core.tree import map_nest
from layerkit.layers.image.auto_contrast import AutoContrast
from layerkit.layers.image.equalization import Equalization
from layerkit.layers.image.image_layer import ImageLayer
from layerkit.layers.image.random_brightness import RandomBrightness
from layerkit.layers.image.random_color_degeneration import RandomColorDegeneration
from layerkit.layers.image.random_contrast import RandomContrast
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer
from layerkit.layers.image.random_posterization import RandomPosterization
from layerkit.layers.image.random_rotation import RandomRotation
from layerkit.layers.image.random_sharpness import RandomSharpness
from layerkit.layers.image.random_shear import RandomShear
from layerkit.layers.image.random_translation import RandomTranslation
from layerkit.layers.image.ranges import checked_range, checked_value_range
from layerkit.layers.image.solarization import Solarization

# Calls one of a layer's hooks on a value, with a transformation.
Hook = Callable[[ImageLayer, Any, Any], Any]


def on_images(layer: ImageLayer, images: Tensor, transformation: Any) -> Tensor:
    return layer._lk_images(images, transformation)


def on_boxes(layer: ImageLayer, boxes: Any, transformation: Any) -> Any:
    return layer._lk_boxes(boxes, transformation)


def on_masks(layer: ImageLayer, masks: Tensor, transformation: Any) -> Tensor:
    return layer._lk_masks(masks, transformation)


class RandomPolicy(RandomImageLayer):
    """Holds the layers to pick from, all made from one factor."""

    def __init__(
        self, value_range: Any, factor: Any, interpolation: str, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.value_range = checked_value_range(value_range)
        self.factor = factor = checked_range("factor", factor)
        self.interpolation = interpolation
        common: dict[str, Any] = {"data_format": self.data_format, "dtype": self.dtype}
        plain = {**common, "value_range": self.value_range}
        color = {**plain, "seed": self.seed}
        warp = {**common, "seed": self.seed, "interpolation": interpolation}
        warp["bounding_box_format"] = self.bounding_box_format
        self.random_shear = RandomShear(factor, factor, **warp)
        self.random_translation = RandomTranslation(factor, factor, **warp)
        self.random_rotation = RandomRotation(factor, **warp)
        self.random_brightness = RandomBrightness(factor, **color)
        self.random_color_degeneration = RandomColorDegeneration(factor, **color)
        self.random_contrast = RandomContrast(factor, **color)
        self.random_sharpness = RandomSharpness(factor, **color)
        self.random_posterization = RandomPosterization(max(int(8 * factor[1]), 1), **color)
        self.solarization = Solarization(factor, factor, **color)
        self.auto_contrast = AutoContrast(**plain)
        self.equalization = Equalization(**plain)

    def _lk_parts(self) -> dict[str, ImageLayer]:
        return {
            "random_shear": self.random_shear,
            "random_translation": self.random_translation,
            "random_rotation": self.random_rotation,
            "random_brightness": self.random_brightness,
            "random_color_degeneration": self.random_color_degeneration,
            "random_contrast": self.random_contrast,
            "random_sharpness": self.random_sharpness,
            "random_posterization": self.random_posterization,
            "solarization": self.solarization,
            "auto_contrast": self.auto_contrast,
            "equalization": self.equalization,
        }

    def build(self, input_shape: Any) -> None:
        for part in self._lk_parts().values():
            part.build(input_shape)


def draw_for(layers: Iterable[ImageLayer], draws: Draws) -> list[Any]:
    return [x._lk_draw(draws) if isinstance(x, RandomImageLayer) else None for x in layers]


def selected(is_chosen: Tensor, chosen: Any, other: Any) -> Any:
    """One of two tensors or dicts of boxes."""
    return map_nest(lambda a, b: a if a is b else ops.where(is_chosen, a, b), chosen, other)


def apply_one(
    hook: Hook, x: Any, index: Any, layers: Sequence[ImageLayer], transformations: Sequence[Any]
) -> Any:
    """Applies the layer at `index`, or none if that is past the end."""
    steps = [
        functools.partial(hook, layer, x, transformation)
        for layer, transformation in zip(layers, transformations, strict=True)
    ]
    if context.recorder is None and not context.symbolic:
        return steps[place]() if (place := int(index)) < len(steps) else x
    # A graph has no branches, so it holds every layer and keeps one result.
    result = x
    for place, step in enumerate(steps):
        if (changed := step()) is not x:
            result = selected(ops.equal(index, place), changed, result)
    return result
