"""TensorFlow's ways to give a layout, strides and padding."""

from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, one_of, per_axis
from layerkit.tf_ops.conversion import size_pairs

_CHANNELS_LAST = (None, "NWC", "NHWC", "NDHWC", "N...C")
_CHANNELS_FIRST = ("NCW", "NCHW", "NCDHW", "NC...", "NC..")


def has_channels_first(data_format: str | None) -> bool:
    return one_of("data_format", data_format, _CHANNELS_LAST + _CHANNELS_FIRST) in _CHANNELS_FIRST


class Layout:
    """Where the channels are, in a batch of images that have `rank` spatial axes."""

    def __init__(self, rank: int, data_format: str | None) -> None:
        if not 1 <= rank <= 3:
            raise ShapeError(
                f"expected a batch axis, 1 to 3 spatial axes and channels; got rank {rank + 2}"
            )
        self.rank, self.channels_first = rank, has_channels_first(data_format)

    def spatial(self, values: Any) -> tuple[Any, ...]:
        """Those of a value for every axis that belong to the spatial ones."""
        return tuple(values[2:] if self.channels_first else values[1:-1])

    def _only_spatial(self, values: Any, neutral: Any, what: str) -> tuple[Any, ...]:
        if values[0] != neutral or values[1 if self.channels_first else -1] != neutral:
            raise UnsupportedError(
                f"{what} must be {neutral} for the batch and the channels, got {values}"
            )
        return self.spatial(values)

    def steps(self, value: Any, what: str) -> tuple[int, ...]:
        """A number for each spatial axis: from None, one, one for each, or one for every axis."""
        values = as_sizes(1 if value is None else value, what)
        if len(values) == self.rank + 2:
            values = self._only_spatial(values, 1, what)
        return per_axis(values, self.rank, what)

    def padding(self, value: Any) -> Any:
        """ "same", "valid", or (before, after) for each spatial axis."""
        if isinstance(value, str):
            return one_of("padding", value.upper(), ("SAME", "VALID")).lower()
        pairs = size_pairs(value, "padding")
        if len(pairs) != self.rank + 2 or min(map(min, pairs)) < 0:
            raise ArgumentError(
                f"padding must be 'SAME', 'VALID' or a pair for each axis; got {value}"
            )
        return self._only_spatial(pairs, (0, 0), "padding")

    def apply(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """Runs a function of images with one batch axis and channels last. `x` may have more."""
        if x.ndim < self.rank + 2:
            raise ShapeError(
                f"expected a batch, {self.rank} spatial axes and channels; got shape {x.shape}"
            )
        x = ops.moveaxis(x, -self.rank - 1, -1) if self.channels_first else x
        batch, image = x._spec.shape[: -self.rank - 1], x._spec.shape[-self.rank - 1 :]
        y = function(x if len(batch) == 1 else ops.reshape(x, (-1, *image)))
        y = ops.reshape(y, batch + y._spec.shape[1:])
        return ops.moveaxis(y, -1, -self.rank - 1) if self.channels_first else y
