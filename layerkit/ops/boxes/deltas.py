"""Boxes as offsets from anchors, which is what a detector predicts."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.ops.boxes.formats import convert_format, size_in

_ENCODINGS = ("center_xywh", "center_yxhw")
_LEAST_SIZE = 1e-7


def _centres_and_sizes(boxes: Any, source: str, encoding: str, image_shape: Any) -> list[Tensor]:
    one_of("the encoding's format", encoding, _ENCODINGS)
    return list(ops.split(convert_format(boxes, source, encoding, *size_in(image_shape)), 2, -1))


def _divisors(variance: Any) -> Tensor:
    divisors = ops.cast([1] * 4 if variance is None else variance, "float32")
    if divisors.shape[-1:] != (4,):
        raise ShapeError(f"variance must have 4 numbers, got shape {divisors.shape}")
    return divisors


def encode_box_to_deltas(
    anchors: Any,
    boxes: Any,
    anchor_format: str,
    box_format: str,
    encoding_format: str = "center_yxhw",
    variance: Any = None,
    image_shape: Any = None,
) -> Tensor:
    """Each centre's offset in its anchor's sizes, and the logarithms of the ratios of the sizes.

    Args:
        anchors: A tensor with a last axis of 4.
        boxes: A box for each anchor.
        anchor_format: The anchors' format, one of `convert_format`'s.
        box_format: The boxes' format.
        encoding_format: "center_yxhw" or "center_xywh": the order of the results.
        variance: Four numbers by which the results are divided.
        image_shape: (height, width, channels), for a relative format.

    Returns:
        Four deltas for each box.
    """
    origins, units = _centres_and_sizes(anchors, anchor_format, encoding_format, image_shape)
    centres, sizes = _centres_and_sizes(boxes, box_format, encoding_format, image_shape)
    units, sizes = ops.maximum(units, _LEAST_SIZE), ops.maximum(sizes, _LEAST_SIZE)
    deltas = ops.concatenate([(centres - origins) / units, ops.log(sizes / units)], -1)
    return deltas / _divisors(variance)


def decode_deltas_to_boxes(
    anchors: Any,
    boxes_delta: Any,
    anchor_format: str,
    box_format: str,
    encoded_format: str = "center_yxhw",
    variance: Any = None,
    image_shape: Any = None,
) -> Any:
    """The inverse of `encode_box_to_deltas`.

    Args:
        anchors: A tensor with a last axis of 4, or a dict with one for each level of a pyramid.
        boxes_delta: Four deltas for each anchor, or a dict with the same keys.
        anchor_format: The anchors' format, one of `convert_format`'s.
        box_format: The format wanted.
        encoded_format: "center_yxhw" or "center_xywh": the order of the deltas.
        variance: The four numbers by which the deltas were divided.
        image_shape: (height, width, channels), for a relative format.

    Returns:
        A box for each anchor, or a dict of them.
    """
    if isinstance(anchors, dict):
        options = anchor_format, box_format, encoded_format, variance, image_shape
        return {
            level: decode_deltas_to_boxes(each, boxes_delta[level], *options)
            for level, each in anchors.items()
        }
    origins, units = _centres_and_sizes(anchors, anchor_format, encoded_format, image_shape)
    offsets, growths = ops.split(ops.cast(boxes_delta, "float32") * _divisors(variance), 2, -1)
    boxes = ops.concatenate([origins + offsets * units, ops.exp(growths) * units], -1)
    return convert_format(boxes, encoded_format, box_format, *size_in(image_shape))
