"""Keras's dtype policies. What they would compute in half precision is computed in float32."""

from layerkit.core.dtype_policy import (
    DTypePolicy as DTypePolicy,
    DTypePolicyMap as DTypePolicyMap,
    FloatDTypePolicy as FloatDTypePolicy,
    get as get,
)
from layerkit.core.exports import export as _export
from layerkit.core.family import family_functions as _family_functions

_, serialize, deserialize = _family_functions("dtype_policies")

__all__ = ["DTypePolicy", "DTypePolicyMap", "FloatDTypePolicy", "deserialize", "get", "serialize"]

_export(__name__)
