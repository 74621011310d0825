"""Drawing boxes and masks onto images."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.optional import require
from layerkit.core.validation import is_channels_first
from layerkit.layers.image.boxes import as_boxes
from layerkit.layers.image.ranges import BYTES, checked_value_range, rescaled
from layerkit.ops.boxes.formats import convert_format
from layerkit.ops.boxes.geometry import NO_BOX

_FONT_PIXELS = 30  # at a font_scale of 1
_CLASS_COLOR_STEP = (1, 127, 31)  # from each class's colour to the next, modulo 255


def as_bytes(images: Any, data_format: str | None, value_range: Any = BYTES) -> NDArray[Any]:
    """A batch as (batch, height, width, 3 or 4) of uint8."""
    x = ops.cast(images, "float32")
    x = ops.moveaxis(x, 1, -1) if x.ndim == 4 and is_channels_first(data_format) else x
    if x.ndim != 4 or x.shape[-1] not in (1, 3, 4):
        raise ShapeError(f"expected a batch of images with 1, 3 or 4 channels, got {x.shape}")
    x = ops.round(ops.clip(rescaled(x, checked_value_range(value_range), BYTES), *BYTES))
    return np.array(ops.cast(ops.repeat(x, 3, -1) if x.shape[-1] == 1 else x, "uint8"))


def draw_bounding_boxes(
    images: Any,
    bounding_boxes: dict[str, Any],
    bounding_box_format: str,
    class_mapping: Mapping[int, str] | None = None,
    color: tuple[int, int, int] = (128, 128, 128),
    line_thickness: int = 2,
    text_thickness: int | None = 1,
    font_scale: float = 1.0,
    data_format: str | None = None,
) -> NDArray[Any]:
    """Outlines boxes on images, and names their classes. Boxes with the label -1 are left out.

    Args:
        images: A batch, from 0 to 255. Floats that are all at most 1 are taken to be from 0 to 1.
        bounding_boxes: A dict of "boxes", "labels" and, to be shown with the names, "confidences".
        bounding_box_format: One of the formats of `utils.bounding_boxes.convert_format`.
        class_mapping: The name for each label. Labels that it lacks get no text.
        color: The red, green and blue of the lines and the text.
        line_thickness: In pixels.
        text_thickness: The strokes' weight. None means `line_thickness`.
        font_scale: The text's size, where 1 is 30 pixels.
        data_format: "channels_last" or "channels_first".

    Returns:
        A NumPy array of uint8, as (batch, height, width, channels).
    """
    pillow, pens, fonts = (
        require(f"PIL.{name}", "draw_bounding_boxes")
        for name in ("Image", "ImageDraw", "ImageFont")
    )
    x = ops.convert_to_tensor(images)
    is_fractional = x._spec.is_float and x.size and float(ops.max(x)) <= 1
    pixels = as_bytes(x, data_format, (0, 1) if is_fractional else BYTES)
    count, height, width, _ = pixels.shape
    given = as_boxes(bounding_boxes, (count,))
    boxes = np.asarray(convert_format(given["boxes"], bounding_box_format, "xyxy", height, width))
    labels, names = np.asarray(given["labels"]).reshape(boxes.shape[:2]), class_mapping or {}
    font, ink = fonts.load_default(_FONT_PIXELS * font_scale), tuple(map(int, color))
    bold = (text_thickness or line_thickness) // 2
    outside = line_thickness // 2  # a line is centred on its edge
    for i in range(count):
        picture = pillow.fromarray(pixels[i])
        pen = pens.Draw(picture)
        for j in np.flatnonzero((labels[i] != NO_BOX) & np.isfinite(boxes[i]).all(-1)):
            corners = boxes[i, j].reshape(2, 2).clip(-(2**20), 2**20).astype(int)
            (left, top), (right, bottom) = np.sort(corners, 0).tolist()
            frame = left - outside, top - outside, right + outside, bottom + outside
            pen.rectangle(frame, outline=ink, width=line_thickness)
            if (label := int(labels[i, j])) in names:
                text = str(names[label])
                if "confidences" in given:
                    text += f" | {float(given['confidences'][i][j]):.2f}"
                above = top - line_thickness - font.size
                place = (left, above) if above >= 0 else (left + line_thickness, top)
                pen.text(place, text, ink, font, stroke_width=bold)
        pixels[i] = np.asarray(picture)
    return pixels


def draw_segmentation_masks(
    images: Any,
    segmentation_masks: Any,
    num_classes: int | None = None,
    color_mapping: Any = None,
    alpha: float = 0.8,
    blend: bool = True,
    ignore_index: int = -1,
    data_format: str | None = None,
) -> NDArray[Any]:
    """Paints each class's pixels in its colour.

    Args:
        images: A batch, from 0 to 255.
        segmentation_masks: A class for each pixel, as integers with one channel or none.
        num_classes: The number of classes that are painted. By default all that occur.
        color_mapping: The red, green and blue for each class, as a dict or a list.
        alpha: How much the paint covers, from 0 to 1.
        blend: False covers wholly, whatever `alpha` is.
        ignore_index: A class that is not painted.
        data_format: "channels_last" or "channels_first".

    Returns:
        A NumPy array of uint8, as (batch, height, width, channels).
    """
    pixels, masks = as_bytes(images, data_format), np.asarray(segmentation_masks)
    if masks.dtype.kind not in "iub":
        raise DTypeError(f"expected masks of integers, got {masks.dtype}: cast them, or use argmax")
    axis = 1 if is_channels_first(data_format) else -1
    masks = masks.squeeze(axis) if masks.ndim == 4 and masks.shape[axis] == 1 else masks
    if masks.shape != pixels.shape[:3]:
        raise ShapeError(f"expected a class for each of {pixels.shape[:3]} pixels: {masks.shape}")
    masks = masks.astype("int64")
    is_painted = (masks >= 0) & (masks != ignore_index) & (masks < (num_classes or np.inf))
    classes, places = np.unique(masks[is_painted], return_inverse=True)
    if color_mapping is None:
        colors = classes[:, None] * _CLASS_COLOR_STEP % 255
    else:
        colors = np.reshape([color_mapping[each] for each in classes.tolist()], (-1, 3))
    cover = alpha if blend else 1
    pixels[is_painted, :3] = np.rint(
        pixels[is_painted, :3] * (1.0 - cover) + colors[places] * cover
    )
    return pixels
