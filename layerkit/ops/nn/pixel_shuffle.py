"""Moves between blocks of pixels and channels."""

from typing import Any

from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_positive, check_choice
from layerkit.ops.numpy.rearranging import rearrange


def _block_patterns(data_format: str) -> tuple[str, str]:
    check_choice(data_format, ("channels_last", "channels_first"), "data_format")
    if data_format == "channels_last":
        return "b h w (i j c)", "b (h i) (w j) c"
    return "b (c i j) h w", "b c (h i) (w j)"


def depth_to_space(x: Any, block_size: int, data_format: str = "channels_last") -> Tensor:
    """Spreads each pixel's channels over a square block of pixels.

    Args:
        x: Shape `(batch, height, width, channels * block_size^2)`.
        block_size: The side of a block.
        data_format: "channels_last" or "channels_first".

    Returns:
        Shape `(batch, height * block_size, width * block_size, channels)`.
    """
    (deep, wide), size = _block_patterns(data_format), as_positive(block_size, "block_size")
    return rearrange(x, f"{deep} -> {wide}", i=size, j=size)


def space_to_depth(x: Any, block_size: int, data_format: str = "channels_last") -> Tensor:
    """Gathers each square block of pixels into one: the inverse of `depth_to_space`.

    Args:
        x: Shape `(batch, height * block_size, width * block_size, channels)`.
        block_size: The side of a block.
        data_format: "channels_last" or "channels_first".

    Returns:
        Shape `(batch, height, width, channels * block_size^2)`.
    """
    (deep, wide), size = _block_patterns(data_format), as_positive(block_size, "block_size")
    return rearrange(x, f"{wide} -> {deep}", i=size, j=size)
