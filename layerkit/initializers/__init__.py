"""Ways of making a variable's first value."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.family import family_functions as _family_functions
from layerkit.core.serialization import register_built_in as _register_built_in
from layerkit.initializers.initializer import Constant, Identity, Ones, Zeros
from layerkit.initializers.initializer import Initializer as Initializer
from layerkit.initializers.sampling import (
    GlorotNormal,
    GlorotUniform,
    HeNormal,
    HeUniform,
    LecunNormal,
    LecunUniform,
    Orthogonal,
    RandomNormal,
    RandomUniform,
    TruncatedNormal,
    VarianceScaling,
)

constant, ones, zeros = Constant, Ones, Zeros
glorot_normal, glorot_uniform = GlorotNormal, GlorotUniform
he_normal, he_uniform = HeNormal, HeUniform
lecun_normal, lecun_uniform = LecunNormal, LecunUniform
random_normal, random_uniform = RandomNormal, RandomUniform
truncated_normal, variance_scaling = TruncatedNormal, VarianceScaling
identity = IdentityInitializer = Identity
orthogonal = OrthogonalInitializer = Orthogonal
_register_built_in(
    "initializers", {"normal": RandomNormal, "uniform": RandomUniform, "one": Ones, "zero": Zeros}
)
_register_built_in("initializers", {name: globals()[name] for name in _exports_of(globals())})
get, serialize, deserialize = _family_functions("initializers")

__all__ = _exports_of(globals())
__getattr__ = _absent_names(__name__)
