"""The MaxNumBoundingBoxes layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import is_known
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.image.boxes import Boxes, is_real, map_per_box
from layerkit.layers.image.image_layer import ImageLayer


class MaxNumBoundingBoxes(ImageLayer):
    """Gives every image exactly `max_number` boxes, so that they can be batched.

    Where there are too many, those with the label -1 are dropped first, and then the last.

    Args:
        max_number: The number of boxes.
        fill_value: The coordinates and the label of the boxes that are added.

    Input shape:
        A dict of "images" and "bounding_boxes", for one image or a batch.

    Output shape:
        The same, with "boxes" of shape `([batch,] max_number, 4)`.
    """

    def __init__(self, max_number: int, fill_value: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_number = whole_number("max_number", max_number)
        self.fill_value = int(fill_value)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        count = boxes["boxes"]._spec.shape[1]
        if not is_known(count) or count > self.max_number:
            order = ops.argsort(ops.cast(~is_real(boxes), "int32"), 1)
            boxes = map_per_box(
                lambda x: ops.take_along_axis(
                    x, ops.expand_dims(order, tuple(range(2, x.ndim))), 1
                ),
                boxes,
            )

        def fitted(x: Tensor) -> Tensor:
            x = ops.cast(x, "int32") if x.dtype == "uint8" else x
            margins = [(0, 0), (0, self.max_number), *[(0, 0)] * (x.ndim - 2)]
            padded = ops.pad(x, margins, constant_values=self.fill_value)
            return ops.take(padded, ops.arange(self.max_number), 1)

        return map_per_box(fitted, boxes)
