"""Keras's mixed precision. Programs that ask for it run, with the arithmetic in float32."""

from layerkit.core.dtype_policy import (
    DTypePolicy as DTypePolicy,
    global_policy as global_policy,
    set_global_policy as set_global_policy,
)
from layerkit.core.exports import export as _export
from layerkit.optimizers.loss_scale_optimizer import LossScaleOptimizer as LossScaleOptimizer

Policy = DTypePolicy
dtype_policy = global_policy
set_dtype_policy = set_policy = set_global_policy

_export(__name__)
