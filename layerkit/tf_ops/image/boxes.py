"""Choosing among boxes, and drawing them. A box is (top, left, bottom, right)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.tf_ops.image.geometry import as_whole_batch
from layerkit.tf_ops.publishing import published


class CombinedNonMaxSuppression(NamedTuple):
    nmsed_boxes: Tensor
    nmsed_scores: Tensor
    nmsed_classes: Tensor
    valid_detections: Tensor


def _boxes_and_scores(boxes: Any, scores: Any, least_rank: int = 1) -> tuple[Tensor, Tensor]:
    boxes, scores = as_tensor(boxes, "float32"), as_tensor(scores, "float32")
    fits = shapes_agree(boxes._spec.shape, (*scores._spec.shape, 4))
    if not fits or scores.ndim < 1 or (least_rank == 1 and scores.ndim > 1):
        raise ShapeError(f"expected boxes (n, 4) and scores (n,): {boxes.shape}, {scores.shape}")
    return boxes, scores


def _overlaps_among(boxes: Tensor) -> Callable[[int], Tensor]:
    """A function from a box's index to its intersection over union with each."""
    low, high = (end(boxes[:, :2], boxes[:, 2:]).T for end in (ops.minimum, ops.maximum))
    areas = ops.prod(high - low, 0)

    def overlaps(index: int) -> Tensor:
        one = ops.convert_to_tensor([index])
        sides = ops.minimum(high, high[:, one]) - ops.maximum(low, low[:, one])
        shared = ops.prod(ops.relu(sides), 0)
        return ops.divide_no_nan(shared, areas + areas[one] - shared)

    return overlaps


def _greedy(
    scores: Tensor,
    overlaps: Callable[[int], Tensor],
    most: Any,
    limit: Any,
    floor: Any,
    sigma: float,
) -> tuple[list[int], list[float]]:
    """Takes the best, drops it and those that overlap it (or lowers their scores), and so on."""
    most, limit = whole_number("the number of boxes", most, 0), as_tensor(limit, "float32")
    floor = float(as_tensor(floor, "float32"))
    left, places = ops.where(scores > floor, scores, -math.inf), ops.arange(len(scores))
    chosen, found = [], []
    for _ in range(min(most, len(scores))):
        if not (score := float(ops.max(left))) > floor:
            break
        chosen.append(best := int(ops.argmax(left)))
        found.append(score)
        overlap, dropped = overlaps(best), (places == best) | (left == -math.inf)
        if sigma:
            left = left * ops.exp(-0.5 / sigma * overlap * overlap)
        left = ops.where(dropped if sigma else dropped | (overlap > limit), -math.inf, left)
    return chosen, found


def _check_fraction(threshold: Any) -> Any:
    if not 0 <= float(threshold) <= 1:
        raise ArgumentError(f"iou_threshold must be from 0 to 1, got {threshold}")
    return threshold


@published("image.non_max_suppression_with_scores")
def non_max_suppression_with_scores(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    soft_nms_sigma: Any = 0.0,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """What `non_max_suppression` gives, and those boxes' scores.

    With a `soft_nms_sigma`, an overlap multiplies a score by exp(-iou ** 2 / (2 * sigma)) instead.
    """
    boxes, scores = _boxes_and_scores(boxes, scores)
    if SymbolicTensor in map(type, (boxes, scores)):
        indices = SymbolicTensor((None,), "int32")
        return indices, SymbolicTensor(indices._spec.shape, "float32")
    if (sigma := float(soft_nms_sigma)) < 0:
        raise ArgumentError(f"soft_nms_sigma cannot be negative, got {sigma}")
    limits = max_output_size, _check_fraction(iou_threshold), score_threshold
    chosen, found = _greedy(scores, _overlaps_among(boxes), *limits, sigma)
    return as_tensor(chosen, "int32"), as_tensor(found, "float32")


@published("image.non_max_suppression")
def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes, best first, less each that overlaps a better one.

    Args:
        boxes, scores: (n, 4) and (n,).
        iou_threshold: The most intersection over union that two boxes may have.
        score_threshold: A box must score above this.
    """
    limits = max_output_size, iou_threshold, score_threshold
    return non_max_suppression_with_scores(boxes, scores, *limits)[0]


@published("image.non_max_suppression_overlaps")
def non_max_suppression_overlaps(
    overlaps: Any,
    scores: Any,
    max_output_size: Any,
    overlap_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """`non_max_suppression`, given the (n, n) overlaps in place of the boxes."""
    table, scores = as_tensor(overlaps, "float32"), as_tensor(scores, "float32")
    if scores.ndim != 1 or not shapes_agree(table._spec.shape, scores._spec.shape * 2):
        raise ShapeError(f"expected overlaps (n, n) and scores (n,): {table.shape}, {scores.shape}")
    if SymbolicTensor in map(type, (table, scores)):
        return SymbolicTensor((None,), "int32")
    limits = max_output_size, overlap_threshold, score_threshold
    return as_tensor(_greedy(scores, lambda index: table[:, index], *limits, 0)[0], "int32")


@published("image.non_max_suppression_padded")
def non_max_suppression_padded(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
    sorted_input: bool = False,
    canonicalized_coordinates: bool = False,
    tile_size: int = 512,
) -> tuple[Tensor, Tensor]:
    """What `non_max_suppression` gives, and how many indices that is.

    With `pad_to_max_output_size` zeros follow them, and the inputs may be batches. The last three
    arguments are hints about speed.
    """
    boxes, scores = _boxes_and_scores(boxes, scores, 2 if pad_to_max_output_size else 1)
    most, batch = whole_number("max_output_size", max_output_size, 0), scores._spec.shape[:-1]
    if SymbolicTensor in map(type, (boxes, scores)):
        shape = (*batch, most if pad_to_max_output_size else None)
        return SymbolicTensor(shape, "int32"), SymbolicTensor(batch, "int32")
    flat = (math.prod(batch), scores.shape[-1])
    pairs = zip(ops.reshape(boxes, (*flat, 4)), ops.reshape(scores, flat))
    rows = [non_max_suppression(*pair, most, iou_threshold, score_threshold) for pair in pairs]
    counts = ops.reshape(as_tensor(list(map(len, rows)), "int32"), batch)
    if not pad_to_max_output_size:
        return rows[0], counts
    padded = as_tensor([ops.pad(row, (0, most - len(row))) for row in rows], "int32")
    return ops.reshape(padded, (*batch, most)), counts


@published("image.combined_non_max_suppression")
def combined_non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size_per_class: Any,
    max_total_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> CombinedNonMaxSuppression:
    """For each image, the best boxes after `non_max_suppression` within each class.

    It gives their corners, scores and classes, padded with zeros, and how many there are.

    Args:
        boxes, scores: (images, n, 1 or classes, 4) and (images, n, classes).
        pad_per_class: Whether to pad no further than the classes' limits together.
        clip_boxes: Whether to bring the corners within 0 to 1.
    """
    boxes, scores = as_tensor(boxes, "float32"), as_tensor(scores, "float32")
    fitting = ((*scores._spec.shape[:2], n, 4) for n in (1, *scores._spec.shape[-1:]))
    if scores.ndim != 3 or not any(shapes_agree(boxes._spec.shape, each) for each in fitting):
        raise ShapeError(f"boxes of shape {boxes.shape} do not fit scores of shape {scores.shape}")
    images, _, classes = scores._spec.shape
    each = whole_number("max_output_size_per_class", max_output_size_per_class)
    size = whole_number("max_total_size", max_total_size)
    size = min(size, each * classes) if pad_per_class else size
    if SymbolicTensor in map(type, (boxes, scores)):
        floats = [SymbolicTensor((images, size, *more), "float32") for more in ((4,), (), ())]
        return CombinedNonMaxSuppression._make([*floats, SymbolicTensor((images,), "int32")])
    limits = min(each, size), iou_threshold, score_threshold
    tables, counts = [], []
    for image_boxes, image_scores in zip(boxes, scores):
        parts = []
        for label in range(classes):
            likely = ops.nonzero(image_scores[:, label] > score_threshold)[0]
            corners = image_boxes[likely, min(label, boxes.shape[2] - 1)]
            kept, found = non_max_suppression_with_scores(
                corners, image_scores[likely, label], *limits
            )
            parts.append(ops.column_stack([corners[kept], found, ops.full_like(found, label)]))
        table = ops.concatenate(parts)
        table = table[ops.argsort(-table[:, 4])[:size]]
        tables.append(ops.pad(table, [(0, size - len(table)), (0, 0)]))
        counts.append(len(table))
    table = ops.reshape(as_tensor(tables, "float32"), (images, size, 6))
    corners = ops.clip(table[..., :4], 0, 1) if clip_boxes else table[..., :4]
    return CombinedNonMaxSuppression(
        corners, table[..., 4], table[..., 5], as_tensor(counts, "int32")
    )


@published("image.draw_bounding_boxes")
def draw_bounding_boxes(images: Any, boxes: Any, colors: Any, name: str | None = None) -> Tensor:
    """A batch with the outlines of `boxes`, which are (images, n, 4) and run from 0 to 1.

    The rows of `colors`, each with at least as many channels as the images, are used in turn.
    """
    x, corners = as_whole_batch(images), as_tensor(boxes, "float32")
    count, height, width, channels = x._spec.shape
    if corners.ndim != 3 or not shapes_agree(corners._spec.shape[::2], (count, 4)):
        raise ShapeError(f"expected boxes (images, n, 4) for shape {x.shape}, got {corners.shape}")
    if colors is None:
        raise ArgumentError("give colors, such as [[1.0, 1.0, 0.0]]")
    palette = as_tensor(colors, x.dtype)
    if palette.ndim != 2 or not len(palette) or palette.shape[1] < channels:
        raise ShapeError(f"expected colors of shape (n, {channels}), got {palette.shape}")
    if SymbolicTensor in map(type, (x, corners)):
        return SymbolicTensor(x._spec.shape, x.dtype)
    rows, columns = ops.arange(height)[:, None, None], ops.arange(width)[:, None]
    pixels = as_tensor(corners * [height - 1, width - 1, height - 1, width - 1], "int32")
    for index in range(corners.shape[1]):
        top, left, bottom, right = ops.unstack(pixels[:, index, :, None, None, None], axis=1)
        within = (rows >= top) & (rows <= bottom) & (columns >= left) & (columns <= right)
        edge = (rows == top) | (rows == bottom) | (columns == left) | (columns == right)
        x = ops.where(within & edge, palette[index % len(palette), :channels], x)
    return x
