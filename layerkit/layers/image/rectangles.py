"""Random rectangles, for the layers that cover a part of each image."""

from typing import Any

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.layers.image.random_image_layer import Draws
from layerkit.ops.image.data_format import as_batch


def draw_rectangles(draws: Draws, tall: Tensor, wide: Tensor, data_format: str) -> Tensor:
    """A mask of one channel for each image: true in a rectangle with these shares of its sides."""

    def span(length: Any, share: Tensor) -> Tensor:
        size, places = share[:, None] * length, ops.arange(length)
        start = draws.each((0, 1), 1) * (length - size)
        return (places >= start) & (places < start + size)

    inside = span(draws.height, tall)[:, :, None] & span(draws.width, wide)[:, None]
    return ops.expand_dims(inside, -1 if data_format == "channels_last" else 1)


def rectangles_in(transformation: Any, data_format: str) -> Tensor:
    """The masks that `draw_rectangles` gave, as (batch, height, width, 1)."""
    return as_batch(transformation["batch_masks"], data_format)[0][..., :1]
