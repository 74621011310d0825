"""Moving boxes as their image is moved."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.ops.boxes.formats import Edges, boxes_from, edges_of, is_relative

NO_BOX = -1  # the label of a box that is only padding


def corners_of(edges: Edges) -> tuple[Tensor, Tensor]:
    """The x and the y of each box's four corners, along a new last axis."""
    left, top, right, bottom = edges
    return ops.stack([left, right, left, right], -1), ops.stack([top, top, bottom, bottom], -1)


def edges_around(x: Tensor, y: Tensor) -> Edges:
    """The smallest boxes that hold the points along the last axis."""
    return Edges(ops.min(x, -1), ops.min(y, -1), ops.max(x, -1), ops.max(y, -1))


def labels_where(is_kept: Tensor, labels: Any) -> Tensor:
    """The labels, with NO_BOX for the boxes that are not kept."""
    labels = ops.convert_to_tensor(labels)
    if labels.dtype in ("uint8", "bool"):
        labels = ops.cast(labels, "int32")
    is_kept = ops.expand_dims(is_kept, tuple(range(is_kept.ndim, labels.ndim)))
    return ops.where(is_kept, labels, NO_BOX)


def clip_to_image_size(
    bounding_boxes: dict[str, Any],
    height: Any = None,
    width: Any = None,
    bounding_box_format: str = "xyxy",
) -> dict[str, Any]:
    """Cuts boxes to their image. One that has no area left gets the label -1.

    Args:
        bounding_boxes: A dict of "boxes" and, if there are any, "labels".
        height: The image's height. A relative format needs none.
        width: The image's width, likewise.
        bounding_box_format: One of `convert_format`'s formats.

    Returns:
        A new dict with the same keys.
    """
    if is_relative(bounding_box_format):
        height = width = 1
    elif height is None or width is None:
        raise ArgumentError("boxes in pixels cannot be clipped without a height and a width")
    edges = edges_of(bounding_boxes["boxes"], bounding_box_format, height, width)
    edges = edges.clipped(height, width)
    result = {**bounding_boxes, "boxes": boxes_from(edges, bounding_box_format, height, width)}
    if result.get("labels") is not None:
        result["labels"] = labels_where(edges.has_area, result["labels"])
    return result


def crop(
    boxes: Any, top: Any, left: Any, height: Any, width: Any, bounding_box_format: str = "xyxy"
) -> Tensor:
    """The boxes within a window that is cut from their image.

    Args:
        boxes: A tensor with a last axis of 4.
        top: The window's first row.
        left: Its first column.
        height: Its height.
        width: Its width.
        bounding_box_format: One of `convert_format`'s formats in pixels.

    Returns:
        Boxes of the same shape, cut to the window.
    """
    edges = edges_of(boxes, bounding_box_format).shifted(-top, -left)
    return boxes_from(edges.clipped(height, width), bounding_box_format)


def pad(
    boxes: Any,
    top: Any,
    left: Any,
    height: Any = None,
    width: Any = None,
    bounding_box_format: str = "xyxy",
) -> Tensor:
    """The boxes after margins are added to their image.

    Args:
        boxes: A tensor with a last axis of 4.
        top: The rows added at the top.
        left: The columns added at the left.
        height: The padded image's height, on which boxes in pixels do not depend.
        width: The padded image's width, likewise.
        bounding_box_format: One of `convert_format`'s formats in pixels.

    Returns:
        Boxes of the same shape.
    """
    return boxes_from(edges_of(boxes, bounding_box_format).shifted(top, left), bounding_box_format)


def affine_transform(
    boxes: Any,
    angle: Any,
    translate_x: Any,
    translate_y: Any,
    scale: Any,
    shear_x: Any,
    shear_y: Any,
    height: Any,
    width: Any,
    center_x: Any = None,
    center_y: Any = None,
    bounding_box_format: str = "xyxy",
) -> Tensor:
    """The upright boxes around boxes that are moved, and then turned, sheared and scaled.

    Args:
        boxes: (batch, boxes, 4).
        angle: The turn in degrees. This and the next five have a number for each image.
        translate_x: The move across, as a share of `width - 1`.
        translate_y: The move down, as a share of `height - 1`.
        scale: The factor by which they grow.
        shear_x: The shear across, in degrees.
        shear_y: The shear down, in degrees.
        height: The image's height.
        width: The image's width.
        center_x: The fixed point, as a share of `width - 1`. By default 0.5.
        center_y: The same, as a share of `height - 1`.
        bounding_box_format: One of `convert_format`'s formats.

    Returns:
        Boxes of the same shape, which may reach outside the image.
    """
    x, y = corners_of(edges_of(boxes, bounding_box_format, height, width))

    def per_image(value: Any) -> Tensor:
        return ops.reshape(ops.cast(0.5 if value is None else value, x.dtype), (-1, 1, 1))

    turn, slant_x, slant_y = (ops.deg2rad(per_image(each)) for each in (angle, shear_x, shear_y))
    cosine, sine, slope_x, slope_y = ops.cos(turn), ops.sin(turn), *map(ops.tan, (slant_x, slant_y))
    y_from_x, y_from_y = cosine * slope_y - sine, cosine + sine * slope_y
    x_from_x, x_from_y = cosine - slope_x * y_from_x, sine + slope_x * y_from_y
    fixed_x, fixed_y = per_image(center_x) * (width - 1), per_image(center_y) * (height - 1)
    x = (x - fixed_x + per_image(translate_x) * (width - 1)) * per_image(scale)
    y = (y - fixed_y + per_image(translate_y) * (height - 1)) * per_image(scale)
    edges = edges_around(
        x_from_x * x + x_from_y * y + fixed_x, y_from_x * x + y_from_y * y + fixed_y
    )
    return boxes_from(edges, bounding_box_format, height, width)
