"""Keras 2's RandomHeight and RandomWidth layers."""

import math
from typing import Any, ClassVar

from layerkit.core.context import context
from layerkit.core.dim import Dim
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.layers.image.boxes import Boxes, boxes_in_window
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer
from layerkit.layers.image.ranges import bounds_of, checked_factor
from layerkit.ops.image.resizing import Window, resample

_METHODS = (
    *("bilinear", "nearest", "bicubic", "area"),
    *("lanczos3", "lanczos5", "gaussian", "mitchellcubic"),
)


class _RandomSize(RandomImageLayer):
    _lk_axis: ClassVar[int]  # 0 for the height, 1 for the width

    def __init__(
        self, factor: Any, interpolation: str = "bilinear", seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(seed, **kwargs)
        self.factor = checked_factor("factor", factor, most=math.inf)
        self.interpolation = one_of("interpolation", interpolation, _METHODS)

    def _lk_draw(self, draws: Draws) -> Any:
        size = [draws.height, draws.width]
        if context.symbolic:
            size[self._lk_axis] = Dim.unknown()
        else:
            scale = 1 + float(draws.shared(bounds_of(self.factor)))
            size[self._lk_axis] = max(int(scale * size[self._lk_axis]), 1)
        return {"size": tuple(size), "input_shape": draws.input_shape}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return resample(images, transformation["size"], self.interpolation, antialias=False)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return resample(masks, transformation["size"], "nearest", antialias=False)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        old, new = self._lk_size_in(transformation["input_shape"]), transformation["size"]
        return boxes_in_window(boxes, self.bounding_box_format, old, Window(0, 0, *old), new)


class RandomHeight(_RandomSize):
    """Keras 2's layer that, in training, stretches each batch to a random height.

    The batches then differ in shape, so a step that holds this layer runs eagerly.

    Args:
        factor: The height is multiplied by 1 plus a number from `(lower, upper)`. One number `f`
            means `(-f, f)`.
        interpolation: "bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5",
            "gaussian" or "mitchellcubic".
        seed: Decides the draws.

    Input shape:
        `(batch, height, width, channels)`, or one image.

    Output shape:
        The same, with another height in training.
    """

    _lk_axis = 0


class RandomWidth(_RandomSize):
    """Keras 2's layer that, in training, stretches each batch to a random width.

    The batches then differ in shape, so a step that holds this layer runs eagerly.

    Args:
        factor: The width is multiplied by 1 plus a number from `(lower, upper)`. One number `f`
            means `(-f, f)`.
        interpolation: "bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5",
            "gaussian" or "mitchellcubic".
        seed: Decides the draws.

    Input shape:
        `(batch, height, width, channels)`, or one image.

    Output shape:
        The same, with another width in training.
    """

    _lk_axis = 1
