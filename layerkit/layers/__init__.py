"""Layers, with the names and arguments of `keras.layers`."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.layers.activation import *
from layerkit.layers.attention import *
from layerkit.layers.convolutional import *
from layerkit.layers.core import *
from layerkit.layers.input_spec import *
from layerkit.layers.layer import *
from layerkit.layers.merging import *
from layerkit.layers.normalization import *
from layerkit.layers.pooling import *
from layerkit.layers.preprocessing import *
from layerkit.layers.recurrent import *
from layerkit.layers.regularization import *
from layerkit.layers.reshaping import *
from layerkit.layers.serialization import *

__all__ = _exports_of(globals())
__getattr__ = _absent_names(__name__)
