"""The Resizing layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of, whole_number
from layerkit.layers.image.base import images_in
from layerkit.layers.image.boxes import Boxes, boxes_in_window
from layerkit.layers.image.image_layer import ImageLayer
from layerkit.layers.image.warp import MASK_FILL
from layerkit.ops.image.resizing import (
    INTERPOLATIONS,
    Window,
    resize_window,
    window_to_resize,
)


class Resizing(ImageLayer):
    """Resizes images to `height` by `width`. Masks are resized by "nearest".

    Args:
        height: The result's height.
        width: The result's width.
        interpolation: "bilinear", "nearest", "bicubic", "lanczos3" or "lanczos5". Only "nearest"
            keeps integers; the others give floats.
        crop_to_aspect_ratio: Whether to take the largest middle part that needs no distortion.
        pad_to_aspect_ratio: Whether to avoid distortion with margins instead.
        fill_mode: "constant", the only choice.
        fill_value: The value of the margins. Those of a mask are 0.
        antialias: Whether the kernel widens when shrinking, so that every pixel counts.
        data_format: "channels_last" or "channels_first".
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same, with the layer's `height` and `width`.

    Example:
        ```python
        import layerkit as keras

        photos = keras.random.uniform((2, 300, 400, 3), 0, 255)
        small = keras.layers.Resizing(96, 96, crop_to_aspect_ratio=True)(photos)
        ```
    """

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

    def get_random_transformation(self, data: Any, training: bool = True, seed: Any = None) -> Any:
        return self._lk_size_in(ops.shape(images_in(data)))

    def _lk_window(self, old: Shape) -> Window:
        ratio = self.crop_to_aspect_ratio, self.pad_to_aspect_ratio
        return window_to_resize(old, (self.height, self.width), *ratio)

    def _lk_resize(self, x: Tensor, interpolation: str, fill: Any) -> Tensor:
        window, size = self._lk_window(ops.shape(x)[1:3]), (self.height, self.width)
        dtype = x.dtype if interpolation == "nearest" else self.dtype
        return resize_window(x, window, size, interpolation, bool(self.antialias), dtype, fill)

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return self._lk_resize(images, self.interpolation, self.fill_value)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return self._lk_resize(masks, "nearest", MASK_FILL)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        old, new = tuple(transformation), (self.height, self.width)
        return boxes_in_window(boxes, self.bounding_box_format, old, self._lk_window(old), new)
