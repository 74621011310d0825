"""Penalties on weights and activations, which are added to the loss."""

from layerkit.core.exports import export as _export
from layerkit.core.family import register_family as _register_family
from layerkit.regularizers.penalties import (
    L1 as L1,
    L1L2 as L1L2,
    L2 as L2,
    OrthogonalRegularizer as OrthogonalRegularizer,
    Regularizer as Regularizer,
)
from layerkit.regularizers.serialization import (
    deserialize as deserialize,
    get as get,
    serialize as serialize,
)

l1 = L1
l1_l2 = L1L2
l2 = L2
orthogonal_regularizer = OrthogonalRegularizer

_register_family("regularizers", globals())
_export(__name__)
