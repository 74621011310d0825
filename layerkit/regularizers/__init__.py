"""Penalties on weights and activations, which are added to the loss."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.family import family_functions as _family_functions
from layerkit.core.serialization import register_built_in as _register_built_in
from layerkit.regularizers.penalties import L1, L1L2, L2, OrthogonalRegularizer
from layerkit.regularizers.penalties import Regularizer as Regularizer

l1, l2, l1_l2, orthogonal_regularizer = L1, L2, L1L2, OrthogonalRegularizer
_register_built_in("regularizers", {name: globals()[name] for name in _exports_of(globals())})
get, serialize, deserialize = _family_functions("regularizers")

__all__ = _exports_of(globals())
__getattr__ = _absent_names(__name__)
