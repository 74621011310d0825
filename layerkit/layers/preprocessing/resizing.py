"""The Resizing layer."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of, whole_number
from layerkit.layers.preprocessing.image_layer import INTERPOLATIONS, ImageLayer


class Resizing(ImageLayer):
    """Resizes images to `height` by `width`. The other arguments are `ops.image.resize`'s."""

    def __init__(
        self,
        height: int,
        width: int,
        interpolation: str = "bilinear",
        crop_to_aspect_ratio: bool = False,
        pad_to_aspect_ratio: bool = False,
        fill_mode: str = "constant",
        fill_value: float = 0.0,
        antialias: bool = False,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(data_format, **kwargs)
        if crop_to_aspect_ratio and pad_to_aspect_ratio:
            raise ArgumentError("choose one of crop_to_aspect_ratio and pad_to_aspect_ratio")
        self.height, self.width = whole_number("height", height), whole_number("width", width)
        self.interpolation = one_of("interpolation", interpolation, INTERPOLATIONS)
        self.crop_to_aspect_ratio = crop_to_aspect_ratio
        self.pad_to_aspect_ratio = pad_to_aspect_ratio
        self.fill_mode = one_of("fill_mode", fill_mode, ["constant"])
        self.fill_value, self.antialias = fill_value, antialias

    def _lk_transform(self, images: Tensor, training: bool) -> Tensor:
        return ops.image.resize(
            images if self.interpolation == "nearest" else ops.cast(images, self.dtype),
            (self.height, self.width),
            self.interpolation,
            antialias=self.antialias,
            crop_to_aspect_ratio=self.crop_to_aspect_ratio,
            pad_to_aspect_ratio=self.pad_to_aspect_ratio,
            fill_value=self.fill_value,
        )
