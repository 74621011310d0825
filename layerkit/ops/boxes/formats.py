"""The ways of writing a box as four numbers."""

from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.dim import agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of

FORMATS = (
    *("xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw"),
    *("rel_xyxy", "rel_yxyx", "rel_xywh", "rel_center_xywh"),
)


class Edges(NamedTuple):
    """Boxes in pixels from the image's top left corner. Pixel i reaches from i to i + 1."""

    left: Tensor
    top: Tensor
    right: Tensor
    bottom: Tensor

    @property
    def has_area(self) -> Tensor:
        return (self.right > self.left) & (self.bottom > self.top)

    def shifted(self, down: Any, across: Any) -> "Edges":
        return Edges(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def scaled(self, tall: Any, wide: Any) -> "Edges":
        return Edges(self.left * wide, self.top * tall, self.right * wide, self.bottom * tall)

    def clipped(self, height: Any, width: Any) -> "Edges":
        return Edges(*(ops.clip(x, 0, most) for x, most in zip(self, (width, height) * 2)))


def box_format(value: Any, name: str = "bounding_box_format") -> str:
    return str(one_of(name, value.lower() if isinstance(value, str) else value, FORMATS))


def is_relative(format: str) -> bool:
    return box_format(format).startswith("rel_")


def size_in(image_shape: Any) -> tuple[Any, Any]:
    return (None, None) if image_shape is None else (image_shape[0], image_shape[1])


def _check_size(format: str, height: Any, width: Any) -> None:
    if height is None or width is None:
        raise ArgumentError(f"boxes in the format {format!r} need the image's height and width")


def _as_boxes(boxes: Any, dtype: Any) -> Tensor:
    x = ops.convert_to_tensor(boxes)
    if not (x.ndim and agree(x._spec.shape[-1], 4)):
        raise ShapeError(f"expected boxes with a last axis of 4, got shape {x.shape}")
    return ops.cast(x, dtype or (x.dtype if x._spec.is_float else "float32"))


def edges_of(
    boxes: Any, format: str, height: Any = None, width: Any = None, dtype: Any = None
) -> Edges:
    format = box_format(format)
    x, y, u, v = ops.unstack(_as_boxes(boxes, dtype), 4, -1)
    if format.endswith(("yxyx", "yxhw")):
        x, y, u, v = y, x, v, u
    if "center" in format:
        edges = Edges(x - u / 2, y - v / 2, x + u / 2, y + v / 2)
    else:
        edges = Edges(x, y, x + u, y + v) if format.endswith("wh") else Edges(x, y, u, v)
    if not is_relative(format):
        return edges
    _check_size(format, height, width)
    return edges.scaled(ops.cast(height, x.dtype), ops.cast(width, x.dtype))


def boxes_from(edges: Edges, format: str, height: Any = None, width: Any = None) -> Tensor:
    format = box_format(format)
    x, y, u, v = edges
    if "center" in format:
        x, y, u, v = (x + u) / 2, (y + v) / 2, u - x, v - y
    elif format.endswith("wh"):
        u, v = u - x, v - y
    if is_relative(format):
        _check_size(format, height, width)
        height, width = ops.cast(height, x.dtype), ops.cast(width, x.dtype)
        x, y, u, v = x / width, y / height, u / width, v / height
    return ops.stack([y, x, v, u] if format.endswith(("yxyx", "yxhw")) else [x, y, u, v], -1)


def convert_format(
    boxes: Any,
    source: str,
    target: str,
    height: Any = None,
    width: Any = None,
    dtype: Any = "float32",
) -> Any:
    """Writes boxes in another format. In a format's name, x runs across and y down.

    | Format | The four numbers |
    |---|---|
    | "xyxy", "yxyx" | The top left corner, and the bottom right one. |
    | "xywh" | The top left corner, the width and the height. |
    | "center_xywh", "center_yxhw" | The centre, and the size. |
    | "rel_xyxy", "rel_yxyx", "rel_xywh", "rel_center_xywh" | As shares of the image's size. |

    Args:
        boxes: A tensor with a last axis of 4, or a dict that has one under "boxes".
        source: The format that they are in.
        target: The format wanted.
        height: The image's height, which is needed between pixels and shares.
        width: The image's width, likewise.
        dtype: The result's dtype.

    Returns:
        Boxes of the same shape, or a new dict that holds them.

    Example:
        ```python
        import layerkit as keras

        boxes = keras.utils.bounding_boxes.convert_format([[10, 20, 30, 60]], "xyxy", "xywh")
        assert boxes.tolist() == [[10, 20, 20, 40]]
        ```
    """
    if isinstance(boxes, dict):
        converted = convert_format(boxes["boxes"], source, target, height, width, dtype)
        return {**boxes, "boxes": converted}
    source, target = box_format(source, "source"), box_format(target, "target")
    if source == target:
        return _as_boxes(boxes, dtype)
    if is_relative(source) and is_relative(target):
        height = width = 1
    edges = edges_of(boxes, source, height, width, "float64" if dtype == "float64" else "float32")
    return ops.cast(boxes_from(edges, target, height, width), dtype)
