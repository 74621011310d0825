"""The MixUp layer."""

from typing import Any

from layerkit import ops, random
from layerkit.core.tensor import Tensor
from layerkit.layers.image.boxes import Boxes
from layerkit.layers.image.mixing import blended, draw_partners, mixable, of_partners, with_partners
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_alpha


class MixUp(RandomImageLayer):
    """In training, blends each image and its label with another's (Zhang and others, 2018).

    It needs the labels, so use it in `Dataset.map` on a dict. They must be one-hot, or floats. An
    image gets the boxes of both. Masks of floats are blended, and those of integers are taken from
    the image that shows more.

    Args:
        alpha: The shares come from Beta(`alpha`, `alpha`). Small values keep most near 0 or 1.
        data_format: "channels_last" or "channels_first".
        seed: Decides the draws. By default they follow the global seed.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.

    Example:
        ```python
        import layerkit as keras

        images = keras.random.uniform((4, 8, 8, 3), 0, 255)
        labels = keras.ops.one_hot([0, 1, 2, 1], 3)
        mixed = keras.layers.MixUp()({"images": images, "labels": labels})
        ```
    """

    def __init__(
        self,
        alpha: float = 0.2,
        data_format: str | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.alpha = checked_alpha(alpha)

    def _lk_draw(self, draws: Draws) -> Any:
        shares = random.beta((draws.count,), self.alpha, self.alpha, self.dtype, draws.seed)
        return {"mix_weight": shares, "permutation_order": draw_partners(draws)}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return blended(images, transformation)

    def _lk_labels_of(self, labels: Tensor, transformation: Any) -> Tensor:
        return blended(mixable(labels, self.dtype), transformation)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        return with_partners(boxes, transformation)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        if masks._spec.is_float:
            return blended(masks, transformation)
        shows_more = per_image(transformation["mix_weight"], self.dtype) >= 0.5
        return ops.where(shows_more, masks, of_partners(masks, transformation))
