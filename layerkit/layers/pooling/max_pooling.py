"""The largest value in each window."""

from layerkit.layers.pooling.base import BasePooling
from layerkit.ops.nn.pooling import pool_maxima


class _MaxPooling(BasePooling):
    _lk_pool = staticmethod(pool_maxima)


class MaxPooling1D(_MaxPooling):
    """The largest value in each window, for each channel of sequences.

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


class MaxPooling2D(_MaxPooling):
    """The largest value in each window, for each channel of images.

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

    Example:
        ```python
        import layerkit as keras

        x = keras.ops.ones((1, 28, 28, 3))
        assert keras.layers.MaxPooling2D(2)(x).shape == (1, 14, 14, 3)
        ```
    """

    _lk_rank = 2


class MaxPooling3D(_MaxPooling):
    """The largest value in each window, for each channel of volumes.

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


MaxPool1D = MaxPooling1D

MaxPool2D = MaxPooling2D

MaxPool3D = MaxPooling3D
