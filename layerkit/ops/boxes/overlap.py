"""How much boxes overlap."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.boxes.formats import Edges, edges_of, size_in

_TINY = 1e-7  # keeps empty boxes from dividing by zero


def _size(edges: Edges) -> tuple[Tensor, Tensor]:
    return edges.bottom - edges.top, edges.right - edges.left


def _iou(a: Edges, b: Edges) -> Tensor:
    shared = Edges(*map(ops.maximum, a[:2], b[:2]), *map(ops.minimum, a[2:], b[2:]))
    both = ops.multiply(*map(ops.relu, _size(shared)))
    return both / (ops.multiply(*_size(a)) + ops.multiply(*_size(b)) - both + _TINY)


def _is_negative(edges: Edges) -> Tensor:
    return ops.max(ops.stack(edges), 0) < 0


def compute_iou(
    boxes1: Any,
    boxes2: Any,
    bounding_box_format: str,
    use_masking: bool = False,
    mask_val: float = -1,
    image_shape: Any = None,
) -> Tensor:
    """The intersection over the union, of each box in one set with each in another.

    Args:
        boxes1: (M, 4) or (batch, M, 4).
        boxes2: (N, 4) or (batch, N, 4).
        bounding_box_format: One of `convert_format`'s formats.
        use_masking: Whether a box whose corners are all negative counts as padding.
        mask_val: The result for a pair that has such a box.
        image_shape: (height, width, channels), for a relative format.

    Returns:
        ([batch,] M, N).
    """
    a, b = (edges_of(x, bounding_box_format, *size_in(image_shape)) for x in (boxes1, boxes2))
    if not {a.left.ndim, b.left.ndim} <= {1, 2}:
        shapes = [(*each.left.shape, 4) for each in (a, b)]
        raise ShapeError(f"expected boxes of shape ([batch,] boxes, 4), got {shapes}")
    a, b = (Edges(*(ops.expand_dims(x, axis) for x in each)) for each, axis in ((a, -1), (b, -2)))
    iou = _iou(a, b)
    return ops.where(_is_negative(a) | _is_negative(b), mask_val, iou) if use_masking else iou


def compute_ciou(
    boxes1: Any, boxes2: Any, bounding_box_format: str, image_shape: Any = None
) -> Tensor:
    """The complete IoU (Zheng and others, 2020) of pairs of boxes.

    It is the IoU, less penalties for the distance between the centres and for unlike proportions.

    Args:
        boxes1: A tensor with a last axis of 4.
        boxes2: The boxes to pair them with, which broadcast against them.
        bounding_box_format: One of `convert_format`'s formats.
        image_shape: (height, width, channels), for a relative format.

    Returns:
        A number for each pair, which is 1 for equal boxes.
    """
    a, b = (edges_of(x, bounding_box_format, *size_in(image_shape)) for x in (boxes1, boxes2))
    iou = _iou(a, b)
    tall, wide = _size(Edges(*map(ops.minimum, a[:2], b[:2]), *map(ops.maximum, a[2:], b[2:])))
    down, across = a.top + a.bottom - b.top - b.bottom, a.left + a.right - b.left - b.right
    distance = (down * down + across * across) / 4 / (tall * tall + wide * wide + _TINY)
    first, second = (ops.arctan(width / (height + _TINY)) for height, width in map(_size, (a, b)))
    unlikeness = ops.square((first - second) * (2 / math.pi))
    return iou - distance - unlikeness * unlikeness / (unlikeness - iou + (1 + _TINY))
