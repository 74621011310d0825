"""Layers that enlarge sequences, images and volumes by whole factors."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.errors import ArgumentError
from layerkit.core.tree import flatten
from layerkit.layers.base.arguments import whole_number
from layerkit.layers.reshaping.base import SpatialLayer, for_every_axis, several

_INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5", "legacy_bilinear")


class _UpSampling(SpatialLayer):
    def __init__(self, size: Any = 2, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        factors = tuple(whole_number(n, "size") for n in several(size, self._lk_rank, "size"))
        self.size = factors[0] if self._lk_rank == 1 else factors

    def call(self, inputs: Any) -> Any:
        """One broadcast repeats along every axis, through a new axis after each."""
        axes = list(zip(ops.shape(inputs), for_every_axis(self, flatten(self.size), 1)))
        narrow = flatten([(size, 1) if factor > 1 else size for size, factor in axes])
        wide = flatten([(size, factor) if factor > 1 else size for size, factor in axes])
        repeated = ops.broadcast_to(ops.reshape(inputs, narrow), wide)
        return ops.reshape(repeated, [size * factor for size, factor in axes])


def _toward_the_next(x: Any, axis: int, factor: int) -> Any:
    """Follows each value with even steps toward the next one. The last is repeated."""
    before, shape = (slice(None),) * axis, list(ops.shape(x))
    following = ops.concatenate([x[(*before, slice(1, None))], x[(*before, slice(-1, None))]], axis)
    shares = ops.reshape(ops.arange(factor, dtype=x.dtype), (-1, *[1] * (x.ndim - axis - 1)))
    start, rise = (ops.expand_dims(part, axis + 1) for part in (x, following - x))
    shape[axis] *= factor
    return ops.reshape(start + rise * (shares / factor), shape)


class UpSampling1D(_UpSampling):
    """Enlarges sequences by repeating each value.

    Args:
        size: The factor.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        `(batch, new_steps, channels)`, each size times its factor.
    """

    _lk_rank = 1

    def __init__(self, size: int = 2, **kwargs: Any) -> None:
        super().__init__(size, **kwargs)


class UpSampling2D(_UpSampling):
    """Enlarges images by whole factors.

    Args:
        size: The factor: one number, or `(height, width)`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        interpolation: "nearest", "bilinear", "bicubic", "lanczos3" or "lanczos5". Models from the
            files of Keras before 2.4 have "legacy_bilinear", which lines up first pixels and not
            centres.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, new_height, new_width, channels)`, each size times its factor.
    """

    _lk_rank = 2

    def __init__(
        self,
        size: Any = (2, 2),
        data_format: str | None = None,
        interpolation: str = "nearest",
        **kwargs: Any,
    ) -> None:
        super().__init__(size, data_format, **kwargs)
        self.interpolation = str(interpolation).lower()
        if self.interpolation not in _INTERPOLATIONS:
            raise ArgumentError(
                f"`interpolation` must be one of {_INTERPOLATIONS}, got {interpolation!r}"
            )

    def call(self, inputs: Any) -> Any:
        if self.interpolation == "nearest":
            return super().call(inputs)
        inputs = as_float(inputs)
        if self.interpolation == "legacy_bilinear":
            for axis, factor in enumerate(for_every_axis(self, flatten(self.size), 1)):
                inputs = _toward_the_next(inputs, axis, factor) if factor > 1 else inputs
            return inputs
        sizes = ops.shape(inputs)
        sizes = sizes[1:3] if self.data_format == "channels_last" else sizes[2:]
        target = [size * factor for size, factor in zip(sizes, flatten(self.size))]
        return ops.image.resize(inputs, target, self.interpolation, data_format=self.data_format)


class UpSampling3D(_UpSampling):
    """Enlarges volumes by repeating each value.

    Args:
        size: The factor: one number, or `(depth, height, width)`.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        `(batch, new_depth, new_height, new_width, channels)`, each size times its factor.
    """

    _lk_rank = 3
