"""The CutMix layer."""

from typing import Any

from layerkit import ops, random
from layerkit.core.tensor import Tensor
from layerkit.layers.image.boxes import Boxes, moved_boxes
from layerkit.layers.image.image_layer import in_every_channel
from layerkit.layers.image.mixing import blended, draw_partners, mixable, of_partners, with_partners
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer
from layerkit.layers.image.ranges import checked_range
from layerkit.layers.image.rectangles import draw_rectangles, rectangles_in
from layerkit.ops.boxes.formats import Edges


def _span(inside: Tensor, dtype: str) -> tuple[Tensor, Tensor]:
    """Where the run of true values in each row starts and ends, as columns."""
    counted = ops.cast(inside, dtype)
    start = ops.cast(ops.argmax(counted, 1, keepdims=True), dtype)
    return start, start + ops.sum(counted, 1, keepdims=True)


def _uncovered(box: Edges, patch: Edges) -> Edges:
    """What shows of each box. It shrinks only where the patch covers a whole side."""
    covers_rows = (patch.top <= box.top) & (box.bottom <= patch.bottom)
    covers_columns = (patch.left <= box.left) & (box.right <= patch.right)

    def trimmed(covers: Tensor, start: Tensor, end: Tensor, low: Tensor, high: Tensor) -> Any:
        new_start = ops.where(
            covers & (low <= start) & (start < high), ops.minimum(high, end), start
        )
        return new_start, ops.where(
            covers & (low < end) & (end <= high), ops.maximum(low, new_start), end
        )

    left, right = trimmed(covers_rows, box.left, box.right, patch.left, patch.right)
    top, bottom = trimmed(covers_columns, box.top, box.bottom, patch.top, patch.bottom)
    return Edges(left, top, right, bottom)


def _within(box: Edges, patch: Edges) -> Edges:
    lows, highs = patch[:2] * 2, patch[2:] * 2
    return Edges(*map(ops.clip, box, lows, highs))


class CutMix(RandomImageLayer):
    """In training, pastes a rectangle of another image into each (Yun and others, 2019).

    Labels are mixed by area, so use it in `Dataset.map` on a dict. They must be one-hot, or floats.
    An image gets what shows of its own boxes, and then of the other's.

    Args:
        factor: The `(lower, upper)` of `alpha`, which is drawn for each batch. The rectangles'
            shares of the area come from Beta(`alpha`, `alpha`). One number `f` means `(0, f)`.
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        factor: Any = 1.0,
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.factor = checked_range("factor", factor)

    def _lk_draw(self, draws: Draws) -> Any:
        alpha = draws.shared(self.factor) + 1e-6
        side = ops.sqrt(random.beta((draws.count,), alpha, alpha, self.dtype, draws.seed))
        patches = draw_rectangles(draws, side, side, self.data_format)
        return {
            "permutation_order": draw_partners(draws),
            "batch_masks": patches,
            "mix_weight": 1 - ops.mean(ops.cast(patches, self.dtype), (1, 2, 3), keepdims=True),
        }

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        patches = in_every_channel(rectangles_in(transformation, self.data_format), images)
        return ops.where(patches, of_partners(images, transformation), images)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return self._lk_images(masks, transformation)

    def _lk_labels_of(self, labels: Tensor, transformation: Any) -> Tensor:
        return blended(mixable(labels, self.dtype), transformation)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        inside, dtype = rectangles_in(transformation, self.data_format), boxes["boxes"].dtype
        top, bottom = _span(ops.any(inside, (2, 3)), dtype)
        left, right = _span(ops.any(inside, (1, 3)), dtype)
        patch, size = Edges(left, top, right, bottom), ops.shape(inside)[1:3]
        count = ops.shape(boxes["boxes"])[1]
        is_own = ops.arange(2 * count) < count

        def move(edges: Edges) -> Edges:
            pairs = zip(_uncovered(edges, patch), _within(edges, patch))
            return Edges(*(ops.where(is_own, *pair) for pair in pairs))

        both = with_partners(boxes, transformation)
        return moved_boxes(both, self.bounding_box_format, size, size, move)
