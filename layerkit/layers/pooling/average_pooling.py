"""The mean of each window."""

from layerkit.layers.pooling.base import BasePooling
from layerkit.ops.nn.pooling import pool_averages


class _AveragePooling(BasePooling):
    _lk_pool = staticmethod(pool_averages)


class AveragePooling1D(_AveragePooling):
    """The mean of each window, for each channel of sequences.

    Args:
        pool_size: The window's size.
        strides: How far the window moves. By default, its size.
        padding: "valid" for whole windows only, or "same" to pad the edges. Padding does not count.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        name: The layer's name.
        **kwargs: `Layer`'s other arguments.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        `(batch, new_steps, channels)`. A new size is `(size - pool_size) // stride + 1` with
        "valid", and `ceil(size / stride)` with "same".
    """

    _lk_rank = 1


class AveragePooling2D(_AveragePooling):
    """The mean of each window, for each channel of images.

    Args:
        pool_size: The window's size: one number, or `(height, width)`.
        strides: How far the window moves: one number, or `(height, width)`. By default, its size.
        padding: "valid" for whole windows only, or "same" to pad the edges. Padding does not count.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        name: The layer's name.
        **kwargs: `Layer`'s other arguments.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, new_height, new_width, channels)`. A new size is `(size - pool_size) // stride + 1`
        with "valid", and `ceil(size / stride)` with "same".
    """

    _lk_rank = 2


class AveragePooling3D(_AveragePooling):
    """The mean of each window, for each channel of volumes.

    Args:
        pool_size: The window's size: one number, or `(depth, height, width)`.
        strides: How far the window moves: one number, or `(depth, height, width)`. By default, its
            size.
        padding: "valid" for whole windows only, or "same" to pad the edges. Padding does not count.
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        name: The layer's name.
        **kwargs: `Layer`'s other arguments.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        `(batch, new_depth, new_height, new_width, channels)`. A new size is `(size - pool_size) //
        stride + 1` with "valid", and `ceil(size / stride)` with "same".
    """

    _lk_rank = 3


AvgPool1D = AveragePooling1D

AvgPool2D = AveragePooling2D

AvgPool3D = AveragePooling3D
