"""Random tensors, with the names and arguments of `keras.random`.

A function's `seed` is an int, which gives the same values at every call; a SeedGenerator, which
gives new ones; or None, for the global generator that `utils.set_random_seed` seeds.
"""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.functions import publish_all as _publish_all
from layerkit.ops.random.distributions import *
from layerkit.ops.random.seed_generator import *

__all__ = _exports_of(globals())
_publish_all(globals(), prefix="random.")
__getattr__ = _absent_names(__name__)
