"""Moving blocks of an image into its channels or into the batch, and back."""

import math
from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape, agree, is_known
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of, per_axis
from layerkit.tf_ops.conversion import size_pairs
from layerkit.tf_ops.publishing import published


def _with_channels_last(
    function: Callable[..., Tensor], x: Any, size: int, data_format: str
) -> Tensor:
    if one_of("data_format", data_format, ("NHWC", "NCHW")) == "NHWC":
        return function(x, size)
    return ops.moveaxis(function(ops.moveaxis(x, 1, -1), size), -1, 1)


@published("nn.space_to_depth")
def space_to_depth(
    input: Any, block_size: int, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """Moves each square of `block_size` pixels into the channels of one."""
    return _with_channels_last(ops.space_to_depth, input, block_size, data_format)


@published("nn.depth_to_space")
def depth_to_space(
    input: Any, block_size: int, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """The inverse of `space_to_depth`."""
    return _with_channels_last(ops.depth_to_space, input, block_size, data_format)


def _blocks(x: Tensor, block_shape: Any, widths: Any) -> tuple[Shape, list[Any]]:
    pairs = size_pairs(widths, "the paddings or crops")
    if len(pairs) >= x.ndim:
        raise ShapeError(f"expected a batch axis and {len(pairs)} more, got shape {x.shape}")
    return per_axis(block_shape, len(pairs), "block_shape"), pairs


@published("space_to_batch")
def space_to_batch(input: Any, block_shape: Any, paddings: Any, name: str | None = None) -> Tensor:
    """Pads the axes after the batch, and makes each place within a block an example of its own."""
    block, pairs = _blocks(x := as_tensor(input), block_shape, paddings)
    x, rank = ops.pad(x, [(0, 0), *pairs, *[(0, 0)] * (x.ndim - len(pairs) - 1)]), len(block)
    batch, image, rest = x._spec.shape[0], x._spec.shape[1 : rank + 1], x._spec.shape[rank + 1 :]
    if not all(agree(size % step, 0) for size, step in zip(image, block)):
        raise ShapeError(f"space_to_batch: blocks of {block} do not divide the padded {x.shape}")
    counts = [size // step for size, step in zip(image, block)]
    x = ops.reshape(x, (batch, *[n for pair in zip(counts, block) for n in pair], *rest))
    x = ops.moveaxis(x, range(2, 2 * rank + 1, 2), range(rank))
    return ops.reshape(x, (batch * math.prod(block), *counts, *rest))


@published("batch_to_space")
def batch_to_space(input: Any, block_shape: Any, crops: Any, name: str | None = None) -> Tensor:
    """The inverse of `space_to_batch`, which cuts off `crops` in place of the padding."""
    block, pairs = _blocks(x := as_tensor(input), block_shape, crops)
    rank, shape = len(block), x._spec.shape
    batch = shape[0] // math.prod(block)
    x = ops.moveaxis(
        ops.reshape(x, (*block, batch, *shape[1:])), range(rank), range(2, 2 * rank + 1, 2)
    )
    image = [size * step for size, step in zip(shape[1:], block)]
    kept = [size - before - after for size, (before, after) in zip(image, pairs)]
    if any(is_known(size) and size < 0 for size in kept):
        raise ShapeError(f"batch_to_space: cannot crop {pairs} from sizes {image}")
    starts = [0, *[before for before, _ in pairs], *[0] * len(shape[rank + 1 :])]
    return ops.slice(
        ops.reshape(x, (batch, *image, *shape[rank + 1 :])),
        starts,
        (batch, *kept, *shape[rank + 1 :]),
    )


@published("required_space_to_batch_paddings")
def required_space_to_batch_paddings(
    input_shape: Any, block_shape: Any, base_paddings: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The paddings, from `base_paddings` up, that let blocks divide a shape; and their crops."""
    sizes, block = as_tensor(input_shape, "int32"), as_tensor(block_shape, "int32")
    base = (
        ops.zeros((sizes.size, 2), "int32")
        if base_paddings is None
        else as_tensor(base_paddings, "int32")
    )
    crops = ops.pad((-(sizes + ops.sum(base, 1)) % block)[:, None], [(0, 0), (1, 0)])
    return base + crops, crops


space_to_batch_nd = space_to_batch
