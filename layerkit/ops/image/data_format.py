"""Brings images to (batch, height, width, channels), and results back to their layout."""

from collections.abc import Callable
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import floatx
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import is_channels_first
from layerkit.ops.numpy.shapes import expand_dims, moveaxis, squeeze


def as_batch(
    images: Any, data_format: str | None, spatial: int = 2
) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The images as a channels-last batch, and the function that undoes this."""
    x = as_tensor(images)
    if x.ndim not in (spatial + 1, spatial + 2):
        raise ShapeError(
            f"expected one image of rank {spatial + 1} or a batch of rank {spatial + 2}, channels "
            f"included; got shape {x.shape}"
        )
    is_single, channels_first = x.ndim == spatial + 1, is_channels_first(data_format)

    def restore(y: Tensor) -> Tensor:
        y = moveaxis(y, -1, 1) if channels_first else y
        return squeeze(y, 0) if is_single else y

    x = expand_dims(x, 0) if is_single else x
    return moveaxis(x, 1, -1) if channels_first else x, restore


def float_dtype_for(x: Tensor) -> str:
    """The dtype in which to compute on these images."""
    return x.dtype if x._spec.is_float else floatx()
