"""Models, with the names and arguments of `keras.models`."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.models.cloning import *
from layerkit.models.loading import *
from layerkit.models.model import *
from layerkit.models.saving import *
from layerkit.models.sequential import *

__all__ = _exports_of(globals())
__getattr__ = _absent_names(__name__)
