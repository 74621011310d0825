"""Ways of making a variable's first value."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export
from layerkit.initializers.constant_initializers import (
    Constant as Constant,
    Identity as Identity,
    Ones as Ones,
    Zeros as Zeros,
)
from layerkit.initializers.initializer import Initializer as Initializer
from layerkit.initializers.random_initializers import (
    GlorotNormal as GlorotNormal,
    GlorotUniform as GlorotUniform,
    HeNormal as HeNormal,
    HeUniform as HeUniform,
    LecunNormal as LecunNormal,
    LecunUniform as LecunUniform,
    Orthogonal as Orthogonal,
    RandomNormal as RandomNormal,
    RandomUniform as RandomUniform,
    TruncatedNormal as TruncatedNormal,
    VarianceScaling as VarianceScaling,
)
from layerkit.initializers.serialization import (
    deserialize as deserialize,
    get as get,
    serialize as serialize,
)

IdentityInitializer = Identity
OrthogonalInitializer = Orthogonal
constant = Constant
glorot_normal = GlorotNormal
glorot_uniform = GlorotUniform
he_normal = HeNormal
he_uniform = HeUniform
identity = Identity
lecun_normal = LecunNormal
lecun_uniform = LecunUniform
ones = Ones
orthogonal = Orthogonal
random_normal = RandomNormal
random_uniform = RandomUniform
truncated_normal = TruncatedNormal
variance_scaling = VarianceScaling
zeros = Zeros

if TYPE_CHECKING:  # imported on first use
    from layerkit.initializers.stft_initializer import STFT as STFT

    STFTInitializer = STFT
    stft = STFT

_export(__name__)
