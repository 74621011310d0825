"""Pooling over all the spatial axes at once."""

from collections.abc import Callable
from typing import Any, ClassVar

from layerkit import ops
from layerkit.core.conversion import as_float
from layerkit.core.tensor import Tensor
from layerkit.core.validation import data_format_of
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.masks import fitted


class _GlobalPooling(Layer):
    _lk_is_stateless = True
    _lk_mixes_steps = True
    _lk_rank: ClassVar[int]
    _lk_reduce: Callable[..., Tensor]

    def __init__(
        self, data_format: str | None = None, keepdims: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.data_format, self.keepdims = data_format_of(data_format), bool(keepdims)
        self.input_spec = InputSpec(ndim=self._lk_rank + 2)

    def call(self, inputs: Any) -> Tensor:
        first = 1 if self.data_format == "channels_last" else 2
        return self._lk_reduce(inputs, tuple(range(first, first + self._lk_rank)), self.keepdims)


class _GlobalMaxPooling(_GlobalPooling):
    _lk_reduce = staticmethod(ops.max)


class _GlobalAveragePooling(_GlobalPooling):
    _lk_reduce = staticmethod(ops.mean)


class GlobalMaxPooling1D(_GlobalMaxPooling):
    """Each channel's largest value over the steps.

    Masked steps count like any other.

    Args:
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        keepdims: Whether the pooled axis stays, with size 1.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        `(batch, channels)`, or with `keepdims` `(batch, 1, channels)`.
    """

    _lk_rank = 1


class GlobalMaxPooling2D(_GlobalMaxPooling):
    """Each channel's largest value over the whole image.

    Args:
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, channels)`, or with `keepdims` `(batch, 1, 1, channels)`.
    """

    _lk_rank = 2


class GlobalMaxPooling3D(_GlobalMaxPooling):
    """Each channel's largest value over the whole volume.

    Args:
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        `(batch, channels)`, or with `keepdims` `(batch, 1, 1, 1, channels)`.
    """

    _lk_rank = 3


class GlobalAveragePooling1D(_GlobalAveragePooling):
    """Each channel's mean over the steps that are not masked, or zero if all are.

    Args:
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        keepdims: Whether the pooled axis stays, with size 1.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, channels)`.

    Output shape:
        `(batch, channels)`, or with `keepdims` `(batch, 1, channels)`.
    """

    _lk_rank = 1

    def call(self, inputs: Any, mask: Any = None) -> Tensor:
        if mask is None:
            return super().call(inputs)
        x, steps = as_float(inputs), 1 if self.data_format == "channels_last" else 2
        places = (ops.shape(x)[0], ops.shape(x)[steps])
        kept, weights = (
            ops.expand_dims(ops.broadcast_to(each, places), 3 - steps)
            for each in (fitted(mask, places), ops.cast(mask, x.dtype))
        )
        total = ops.sum(ops.where(kept, x, 0) * weights, steps, self.keepdims)  # padding may be NaN
        return ops.divide_no_nan(total, ops.sum(weights, steps, self.keepdims))

    def compute_mask(self, inputs: Any, mask: Any = None) -> None:
        return None


class GlobalAveragePooling2D(_GlobalAveragePooling):
    """Each channel's mean over the whole image.

    Args:
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, channels)`, or with `keepdims` `(batch, 1, 1, channels)`.
    """

    _lk_rank = 2


class GlobalAveragePooling3D(_GlobalAveragePooling):
    """Each channel's mean over the whole volume.

    Args:
        data_format: "channels_last", the default, or "channels_first", in which the channels follow
            the batch in every shape.
        keepdims: Whether the pooled axes stay, with size 1.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, depth, height, width, channels)`.

    Output shape:
        `(batch, channels)`, or with `keepdims` `(batch, 1, 1, 1, channels)`.
    """

    _lk_rank = 3


GlobalMaxPool1D = GlobalMaxPooling1D
GlobalMaxPool2D = GlobalMaxPooling2D
GlobalMaxPool3D = GlobalMaxPooling3D
GlobalAvgPool1D = GlobalAveragePooling1D
GlobalAvgPool2D = GlobalAveragePooling2D
GlobalAvgPool3D = GlobalAveragePooling3D
