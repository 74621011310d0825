"""Functions on bounding boxes. `convert_format` describes the formats."""

from layerkit.core.exports import export as _export
from layerkit.ops.boxes.deltas import (
    decode_deltas_to_boxes as decode_deltas_to_boxes,
    encode_box_to_deltas as encode_box_to_deltas,
)
from layerkit.ops.boxes.formats import convert_format as convert_format
from layerkit.ops.boxes.geometry import (
    affine_transform as affine_transform,
    clip_to_image_size as clip_to_image_size,
    crop as crop,
    pad as pad,
)
from layerkit.ops.boxes.overlap import compute_ciou as compute_ciou, compute_iou as compute_iou

_export(__name__)
