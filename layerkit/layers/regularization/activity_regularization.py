"""A penalty on activations."""

from typing import Any

from layerkit.layers.base.layer import Layer
from layerkit.regularizers.regularizers import L1L2


class ActivityRegularization(Layer):
    """Passes `x` on, and adds `(l1 * sum(|x|) + l2 * sum(x^2)) / batch_size` to the loss.

    Args:
        l1: The factor of the sum of magnitudes.
        l2: The factor of the sum of squares.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        Any.

    Output shape:
        The same.
    """

    supports_masking = _lk_is_stateless = True

    def __init__(self, l1: float = 0.0, l2: float = 0.0, **kwargs: Any) -> None:
        super().__init__(activity_regularizer=L1L2(l1, l2), **kwargs)
        self.l1, self.l2 = l1, l2

    def call(self, inputs: Any) -> Any:
        return inputs

    def _lk_common_config(self) -> dict[str, Any]:
        return {k: v for k, v in super()._lk_common_config().items() if k != "activity_regularizer"}
