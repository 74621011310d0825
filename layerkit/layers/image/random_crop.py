"""The RandomCrop layer."""

from typing import Any

from layerkit import ops, random
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.image.boxes import Boxes, boxes_in_window
from layerkit.layers.image.center_crop import central_part, central_window, is_smaller
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer
from layerkit.ops.image.data_format import as_batch
from layerkit.ops.image.resizing import Window


class _Corner(tuple[Any, Any]):
    """A window's first row and column, as in Keras, and the size of the images it is for."""

    image_size: Shape


class RandomCrop(RandomImageLayer):
    """A window of `height` by `width`, at one random place for the whole batch.

    Outside training, and for images that are too small, it does what CenterCrop does.

    Args:
        height: The result's height.
        width: The result's width.
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".
        name: The layer's name.
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same, with the layer's `height` and `width`.
    """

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

    def _lk_acts(self, transformation: Any, training: bool) -> bool:
        return True

    def get_random_transformation(self, data: Any, training: bool = True, seed: Any = None) -> Any:
        draws = Draws(self, data, seed)
        old, new = (draws.height, draws.width), (self.height, self.width)
        if training and not is_smaller(old, new):
            corner = _Corner(
                ops.cast(
                    random.uniform((), dtype="float64", seed=draws.seed) * (a - b + 1), "int32"
                )
                for a, b in zip(old, new)
            )
        else:
            corner = _Corner(central_window(old, new)[:2])
        corner.image_size = old
        return corner

    def transform_images(
        self, images: Any, transformation: Any = None, training: bool = True
    ) -> Tensor:
        """Casts last, when there are fewer pixels."""
        batch, restore = as_batch(images, self.data_format)
        return restore(self._lk_crop(batch, transformation, "bilinear", self.dtype))

    def _lk_crop(self, x: Tensor, corner: Any, interpolation: str, dtype: str) -> Tensor:
        size = self.height, self.width
        if corner is None or is_smaller(ops.shape(x)[1:3], size):
            return central_part(x, size, interpolation, dtype)
        for axis, start, length in zip((1, 2), corner, size):
            x = ops.take(x, start + ops.arange(length), axis)
        return ops.cast(x, dtype)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return self._lk_crop(masks, transformation, "nearest", masks.dtype)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        old: Shape = (None, None)
        new = self.height, self.width
        window = Window(transformation[0], transformation[1], *new)
        if isinstance(transformation, _Corner):
            old = transformation.image_size
            window = central_window(old, new) if is_smaller(old, new) else window
        return boxes_in_window(boxes, self.bounding_box_format, old, window, new)
