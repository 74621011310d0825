"""The RandomCrop layer."""

from typing import Any

from layerkit import ops, random
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.preprocessing.center_crop import central_part, is_smaller
from layerkit.layers.preprocessing.random_image_layer import RandomImageLayer


class RandomCrop(RandomImageLayer):
    """A window of `height` by `width` at one random place for the batch. Otherwise CenterCrop."""

    def __init__(
        self,
        height: int,
        width: int,
        seed: int | None = None,
        data_format: str | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, name=name, **kwargs)
        self.height, self.width = whole_number("height", height), whole_number("width", width)

    def _lk_transform(self, images: Tensor, training: bool) -> Tensor:
        if not training or is_smaller(images, self.height, self.width):
            return central_part(ops.cast(images, self.dtype), self.height, self.width)
        for axis, size in ((1, self.height), (2, self.width)):
            places = ops.shape(images)[axis] - size + 1
            start = ops.cast(
                random.uniform((), dtype="float64", seed=self.generator) * places, "int32"
            )
            images = ops.take(images, start + ops.arange(size), axis)
        return ops.cast(images, self.dtype)
