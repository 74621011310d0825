"""The RandomFlip layer."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.layers.image.boxes import Boxes, moved_boxes
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.ops.boxes.formats import Edges

_MODES = ("horizontal", "vertical", "horizontal_and_vertical")


class RandomFlip(RandomImageLayer):
    """In training, mirrors each image with a chance of one half for each direction.

    Args:
        mode: "horizontal" for left and right, "vertical", or "horizontal_and_vertical".
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.

    Example:
        ```python
        import layerkit as keras

        flip = keras.layers.RandomFlip("horizontal", bounding_box_format="xyxy")
        boxes = {"boxes": [[[1, 2, 4, 6]]], "labels": [[0]]}
        result = flip({"images": keras.ops.ones((1, 8, 8, 3)), "bounding_boxes": boxes})
        ```
    """

    def __init__(
        self,
        mode: str = "horizontal_and_vertical",
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.mode = one_of("mode", mode, _MODES)

    def _lk_draw(self, draws: Draws) -> Any:
        keys = ["flips", "vertical_flips"][: 1 + (self.mode == "horizontal_and_vertical")]
        flips = {key: draws.each((0, 1), 1, 1, 1) < 0.5 for key in keys}
        return {**flips, "input_shape": draws.input_shape}

    def _lk_flips(self, transformation: Any) -> dict[int, Any]:
        """For each axis that may be flipped, the images that are."""
        across = transformation["flips"]
        flips = {
            "horizontal": (2, across),
            "vertical": (1, transformation.get("vertical_flips", across)),
        }
        return dict(flips[word] for word in self.mode.split("_and_"))

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        for axis, flips in self._lk_flips(transformation).items():
            images = ops.where(per_image(flips, "bool"), ops.flip(images, axis), images)
        return images

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return self._lk_images(masks, transformation)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        height, width = size = self._lk_size_in(transformation["input_shape"])

        def move(edges: Edges) -> Edges:
            for axis, flips in self._lk_flips(transformation).items():
                left, top, right, bottom = edges
                across = width - right, top, width - left, bottom
                mirrored = across if axis == 2 else (left, height - bottom, right, height - top)
                is_flipped = per_image(flips, "bool", 2)
                edges = Edges(*(ops.where(is_flipped, *pair) for pair in zip(mirrored, edges)))
            return edges

        return moved_boxes(boxes, self.bounding_box_format, size, size, move)
