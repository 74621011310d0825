"""The TimeDistributed layer."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import public_shape, shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest
from layerkit.layers.base import calling
from layerkit.layers.core.wrapper import Wrapper
from layerkit.layers.normalization.batch_normalization import BatchNormalization
from layerkit.layers.recurrent.rnn import SequenceLayer


class TimeDistributed(Wrapper, SequenceLayer):
    """Applies one layer to every step of a sequence, as one batch of `batch * steps` rows.

    Args:
        layer: The layer, whose weights all the steps share.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Input shape:
        `(batch, steps, ...)`, with at least three axes.

    Output shape:
        `(batch, steps, ...)`, ending in the layer's output shape for one step.
    """

    def build(self, input_shape: Any = None) -> None:
        def of_one_step(shape: tuple[Any, ...]) -> tuple[Any, ...]:
            if len(shape) < 3:
                raise ShapeError(f"expected (batch, time, ...) with at least 3 axes, got {shape}")
            return (None, *shape[2:])

        super().build(calling.map_shapes(of_one_step, input_shape))

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if type(inputs) is not Tensor and rules_for(inputs) is not None:
            from layerkit.layers.recurrent.ragged_sequences import checked_rows

            return checked_rows(inputs, mask).with_values(self.layer(inputs.values))
        batch, steps, *step_shape = ops.shape(flatten(inputs)[0])

        def join(x: Tensor) -> Tensor:
            if not shapes_agree(ops.shape(x)[:2], (batch, steps)):
                wanted = public_shape((batch, steps))
                raise ShapeError(f"expected a shape that starts {wanted}, got {x.shape}")
            return ops.reshape(x, (batch * steps, *ops.shape(x)[2:]))

        options = {}
        # A mask of whole steps says nothing about what is inside one, but only which rows count.
        takes_rows = len(step_shape) == 1 or isinstance(self.layer, BatchNormalization)
        if isinstance(mask, Tensor) and mask.ndim > 1:
            rows = join(mask)  # which also checks its shape
            if (mask.ndim > 2 or takes_rows) and "mask" in self.layer._lk_methods.call.names:
                options["mask"] = rows
        outputs = self.layer(map_nest(join, inputs), **options)
        return map_nest(lambda y: ops.reshape(y, (batch, steps, *ops.shape(y)[1:])), outputs)
