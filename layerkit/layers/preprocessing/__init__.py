"""Preprocessing layers."""

from layerkit.core.exports import exports_of as _exports_of
from layerkit.layers.preprocessing.augmentation import *
from layerkit.layers.preprocessing.discretization import *
from layerkit.layers.preprocessing.encoding import *
from layerkit.layers.preprocessing.hashing import *
from layerkit.layers.preprocessing.images import *
from layerkit.layers.preprocessing.lookup import *
from layerkit.layers.preprocessing.pipeline import *
from layerkit.layers.preprocessing.scaling import *
from layerkit.layers.preprocessing.text_vectorization import *

__all__ = _exports_of(globals())
