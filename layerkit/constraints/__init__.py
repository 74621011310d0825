"""Projections that an optimizer applies to a weight after each update."""

from layerkit.constraints.projections import (
    Constraint as Constraint,
    MaxNorm as MaxNorm,
    MinMaxNorm as MinMaxNorm,
    NonNeg as NonNeg,
    UnitNorm as UnitNorm,
)
from layerkit.constraints.serialization import (
    deserialize as deserialize,
    get as get,
    serialize as serialize,
)
from layerkit.core.exports import export as _export
from layerkit.core.family import register_family as _register_family

max_norm = MaxNorm
min_max_norm = MinMaxNorm
non_neg = NonNeg
unit_norm = UnitNorm

_register_family("constraints", globals())
_export(__name__)
