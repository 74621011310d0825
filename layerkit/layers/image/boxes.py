"""The dicts of boxes and labels that go with images."""

from collections.abc import Callable
from typing import Any, TypeAlias

from layerkit import ops
from layerkit.core.dim import Shape, agree, shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.boxes.formats import Edges, boxes_from, edges_of
from layerkit.ops.boxes.geometry import NO_BOX, labels_where
from layerkit.ops.image.resizing import Window
from layerkit.ops.sparse.ragged_tensor import RaggedTensor

Boxes: TypeAlias = dict[str, Any]


def _dense(value: Any, filler: Any) -> Tensor:
    """Images may have different numbers of boxes, in a ragged tensor or in lists."""
    if isinstance(value, RaggedTensor):
        return value.to_tensor(ops.min(filler))
    if isinstance(value, list | tuple) and all(isinstance(x, list | tuple | Tensor) for x in value):
        most = max(map(len, value), default=0)
        if any(len(row) < most for row in value):
            value = [[*row, *[filler] * (most - len(row))] for row in value]
    return ops.convert_to_tensor(value)


def as_boxes(given: Any, batch: Shape | None = None) -> Boxes:
    """Checks a dict of boxes, and makes its entries tensors. `batch` is the images' outer shape."""
    if not (isinstance(given, dict) and given.keys() >= {"boxes", "labels"}):
        raise ArgumentError(
            f'bounding_boxes must be a dict of "boxes" and "labels", got {given!r:.60}'
        )
    boxes, labels = _dense(given["boxes"], [0] * 4), _dense(given["labels"], NO_BOX)
    if boxes.shape[-1:] == (0,):  # no image has a box
        boxes, labels = ops.zeros((*ops.shape(labels), 4)), ops.cast(labels, "int32")
    outer = boxes._spec.shape[:-1]
    fits_images = batch is None or shapes_agree(outer[:-1], batch)
    if not (len(outer) in (1, 2) and agree(boxes._spec.shape[-1], 4) and fits_images):
        raise ShapeError(
            f"expected boxes of shape (batch, boxes, 4), or (boxes, 4) for one image; got "
            f"{boxes.shape}" + ("" if batch is None else f" for images with a batch of {batch}")
        )
    if not shapes_agree(labels._spec.shape[: len(outer)], outer):
        if labels._spec.size != boxes._spec.size // 4:
            raise ShapeError(f"expected a label for each of {boxes.shape} boxes: {labels.shape}")
        labels = ops.reshape(labels, outer)
    boxes = boxes if boxes._spec.is_float else ops.cast(boxes, "float32")
    return {**given, "boxes": boxes, "labels": labels}


def map_per_box(function: Callable[[Tensor], Tensor], boxes: Boxes) -> Boxes:
    """Applies a function to each entry that has a row for each box, such as "confidences"."""
    outer = boxes["boxes"]._spec.shape[:-1]
    return {
        key: function(x)
        if isinstance(x, Tensor) and shapes_agree(x._spec.shape[: len(outer)], outer)
        else x
        for key, x in boxes.items()
    }


def is_real(boxes: Boxes) -> Tensor:
    """False for each box that is only padding."""
    labels = boxes["labels"]
    return ops.any(ops.cast(labels, "float32") != NO_BOX, tuple(range(2, labels.ndim)))


def moved_boxes(
    boxes: Boxes, format: str | None, old: Shape, new: Shape, move: Callable[[Edges], Edges]
) -> Boxes:
    """Moves the boxes of images of size `old`, and cuts them to `new`. Padding stays as it is."""
    if format is None:
        raise ArgumentError(
            'to move boxes, give the layer their format, such as bounding_box_format="xyxy"'
        )
    before = edges_of(boxes["boxes"], format, *old)
    after, is_moved = move(before).clipped(*new), before.has_area & is_real(boxes)
    numbers = ops.where(is_moved[..., None], boxes_from(after, format, *new), boxes["boxes"])
    labels = labels_where(is_moved & after.has_area, boxes["labels"])
    return {**boxes, "boxes": numbers, "labels": labels}


def boxes_in_window(
    boxes: Boxes, format: str | None, old: Shape, window: Window, new: Shape
) -> Boxes:
    """The boxes after a window of their images is resized to `new`."""
    top, left, height, width = (ops.cast(each, boxes["boxes"].dtype) for each in window)
    tall, wide = ops.divide(new[0], height), ops.divide(new[1], width)
    return moved_boxes(boxes, format, old, new, lambda x: x.shifted(-top, -left).scaled(tall, wide))
