"""The RandomColorJitter layer."""

from collections.abc import Callable
from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_brightness import RandomBrightness
from layerkit.layers.image.random_contrast import RandomContrast
from layerkit.layers.image.random_hue import RandomHue
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer
from layerkit.layers.image.random_saturation import RandomSaturation
from layerkit.layers.image.ranges import checked_value_range


class RandomColorJitter(RandomImageLayer):
    """In training, changes each image's brightness, contrast, saturation and hue, in that order.

    Args:
        value_range: The least and the greatest value that a pixel may have. Results are clipped
            to it.
        brightness_factor: RandomBrightness's `factor`, or None to leave the brightness alone.
        contrast_factor: RandomContrast's, or None.
        saturation_factor: RandomSaturation's, or None.
        hue_factor: RandomHue's, or None.
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        value_range: Any = (0, 255),
        brightness_factor: Any = None,
        contrast_factor: Any = None,
        saturation_factor: Any = None,
        hue_factor: Any = None,
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.value_range = checked_value_range(value_range)
        self.brightness_factor, self.contrast_factor = brightness_factor, contrast_factor
        self.saturation_factor, self.hue_factor = saturation_factor, hue_factor

        def part(kind: Callable[..., RandomImageLayer], factor: Any) -> RandomImageLayer | None:
            options = {"seed": seed, "data_format": self.data_format, "dtype": self.dtype}
            return None if factor is None else kind(factor, value_range, **options)

        self.random_brightness = part(RandomBrightness, brightness_factor)
        self.random_contrast = part(RandomContrast, contrast_factor)
        self.random_saturation = part(RandomSaturation, saturation_factor)
        self.random_hue = part(RandomHue, hue_factor)

    def _lk_parts(self) -> list[RandomImageLayer]:
        parts = (
            self.random_brightness,
            self.random_contrast,
            self.random_saturation,
            self.random_hue,
        )
        return [part for part in parts if part is not None]

    def build(self, input_shape: Any) -> None:
        for part in self._lk_parts():
            part.build(input_shape)

    def _lk_draw(self, draws: Draws) -> Any:
        return [part._lk_draw(draws) for part in self._lk_parts()]

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        for part, its_own in zip(self._lk_parts(), transformation):
            images = part._lk_images(images, its_own)
        return images
