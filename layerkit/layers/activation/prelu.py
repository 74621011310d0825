"""The PReLU layer."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ShapeError
from layerkit.core.serialization import resolve
from layerkit.core.tree import flatten
from layerkit.core.validation import as_axes
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer


class PReLU(Layer):
    """`x` where it is positive, and `alpha * x` elsewhere, with an alpha learnt for each feature.

    Args:
        alpha_initializer: The initial values of alpha.
        alpha_regularizer: A penalty on alpha.
        alpha_constraint: Applied to alpha after each update.
        shared_axes: The axes along which alpha is the same, such as `[1, 2]` for images.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, ...)`. Only the shared axes may vary in size.

    Output shape:
        The same.
    """

    supports_masking = True

    def __init__(
        self,
        alpha_initializer: Any = "zeros",
        alpha_regularizer: Any = None,
        alpha_constraint: Any = None,
        shared_axes: int | Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.alpha_initializer = resolve(alpha_initializer, "initializers")
        self.alpha_regularizer = resolve(alpha_regularizer, "regularizers")
        self.alpha_constraint = resolve(alpha_constraint, "constraints")
        self.shared_axes = None if shared_axes is None else flatten(shared_axes)

    def build(self, input_shape: Any) -> None:
        rank = len(input_shape)
        shared = as_axes(self.shared_axes or (), rank)
        own = {axis: input_shape[axis] for axis in range(1, rank) if axis not in shared}
        if None in own.values():
            raise ShapeError(f"an axis of unknown size must be in `shared_axes`, got {input_shape}")
        self.alpha = self.add_weight(
            [own.get(axis, 1) for axis in range(1, rank)],
            self.alpha_initializer,
            regularizer=self.alpha_regularizer,
            constraint=self.alpha_constraint,
            name="alpha",
        )
        self.input_spec = InputSpec(ndim=rank, axes=own)

    def call(self, inputs: Any) -> Any:
        return ops.leaky_relu(inputs, self.alpha)
