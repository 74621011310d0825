"""Keras's dtype policies. A mixed one is a hint about speed, and computes in float32."""

from layerkit.compat.policies import (
    DTypePolicy as DTypePolicy,
    LossScaleOptimizer as LossScaleOptimizer,
    global_policy as global_policy,
    set_global_policy as set_global_policy,
)
from layerkit.core.exports import export as _export

Policy = DTypePolicy
dtype_policy = global_policy
set_dtype_policy = set_global_policy

_export(__name__)
