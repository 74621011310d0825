"""Random tensors, with the names and arguments of `keras.random`.

A function's `seed` is an int, which gives the same values at every call; a SeedGenerator, which
gives new ones; or None, for the global generator that `utils.set_random_seed` seeds.
"""

from layerkit.core.exports import export as _export
from layerkit.core.functions import publish_all as _publish_all
from layerkit.ops.random.distributions import (
    beta as beta,
    binomial as binomial,
    categorical as categorical,
    dropout as dropout,
    gamma as gamma,
    normal as normal,
    randint as randint,
    shuffle as shuffle,
    truncated_normal as truncated_normal,
    uniform as uniform,
)
from layerkit.ops.random.seed_generator import SeedGenerator as SeedGenerator

_publish_all(globals(), "random.")
_export(__name__)
