"""Keras's dtype policies. A mixed one is a hint about speed, and computes in float32."""

from typing import Any

from layerkit.core.dtypes import floatx, set_floatx
from layerkit.core.validation import one_of

_DTYPES = {
    "float32": "float32",
    "float64": "float64",
    "mixed_float16": "float32",
    "mixed_bfloat16": "float32",
}
_chosen = "float32"


class DTypePolicy:
    """The dtypes in which layers compute and keep their weights.

    Args:
        name: "float32" or "float64"; or "mixed_float16" or "mixed_bfloat16", which both compute in
            float32. By default the global policy's.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name: str = one_of("a dtype policy", name or global_policy().name, _DTYPES)
        self.compute_dtype = self.variable_dtype = _DTYPES[self.name]

    def __repr__(self) -> str:
        return f'<DTypePolicy "{self.name}">'


def global_policy() -> DTypePolicy:
    """The policy of layers that are made from now on."""
    return DTypePolicy(_chosen if _DTYPES[_chosen] == floatx() else floatx())


def set_global_policy(policy: DTypePolicy | str | None) -> None:
    """Sets floatx by a `policy` or its name. None is "float32"."""
    global _chosen
    _chosen = DTypePolicy(getattr(policy, "name", policy) or "float32").name  # type: ignore[arg-type]
    set_floatx(_DTYPES[_chosen])


def LossScaleOptimizer(inner_optimizer: Any, *scales: Any, **named_scales: Any) -> Any:
    """Gives `inner_optimizer` itself. In float32, no `scales` or `named_scales` are needed."""
    return inner_optimizer
