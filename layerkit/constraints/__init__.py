"""Projections that an optimizer applies to a weight after each update."""

from layerkit.constraints.projections import Constraint as Constraint
from layerkit.constraints.projections import MaxNorm, MinMaxNorm, NonNeg, UnitNorm
from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.family import family_functions as _family_functions
from layerkit.core.serialization import register_built_in as _register_built_in

max_norm, min_max_norm, non_neg, unit_norm = MaxNorm, MinMaxNorm, NonNeg, UnitNorm
_register_built_in("constraints", {name: globals()[name] for name in _exports_of(globals())})
get, serialize, deserialize = _family_functions("constraints")

__all__ = _exports_of(globals())
__getattr__ = _absent_names(__name__)
