"""Optimizers, and in `schedules` their learning rates."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.family import family_functions as _family_functions
from layerkit.optimizers import schedules as schedules
from layerkit.optimizers.composed import *
from layerkit.optimizers.multi import *
from layerkit.optimizers.muon import *
from layerkit.optimizers.optimizer import Optimizer as Optimizer
from layerkit.optimizers.rules import *

get, serialize, deserialize = _family_functions("optimizers")

__all__ = [*_exports_of(globals()), "schedules"]
__getattr__ = _absent_names(__name__)
