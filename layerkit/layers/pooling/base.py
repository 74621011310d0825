"""What the layers that pool over windows have in common."""

from collections.abc import Callable
from typing import Any, ClassVar

from layerkit.core.conversion import as_float
from layerkit.core.tensor import Tensor
from layerkit.core.validation import data_format_of
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.ops.nn.pooling import pool_window
from layerkit.ops.nn.windows import Window, from_channels_last, to_channels_last


class BasePooling(Layer):
    _lk_is_stateless = True
    _lk_mixes_steps = True
    _lk_rank: ClassVar[int]
    _lk_pool: Callable[[Tensor, Window], Tensor]

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: str = "valid",
        data_format: str | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.pool_size, self.strides, self.padding, _ = pool_window(
            self._lk_rank, pool_size, strides, padding
        )
        self.data_format = data_format_of(data_format)
        self.input_spec = InputSpec(ndim=self._lk_rank + 2)

    def call(self, inputs: Any) -> Tensor:
        window = Window(self.pool_size, self.strides, self.padding, (1,) * self._lk_rank)
        x = to_channels_last(as_float(inputs), self.data_format)
        return from_channels_last(self._lk_pool(x, window), self.data_format)
