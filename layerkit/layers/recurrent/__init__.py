"""Recurrent layers, their cells, and the layers that wrap another over time."""

from layerkit.core.exports import exports_of as _exports_of
from layerkit.layers.recurrent.cells import *
from layerkit.layers.recurrent.conv_lstm import *
from layerkit.layers.recurrent.rnn import *
from layerkit.layers.recurrent.standard import *
from layerkit.layers.recurrent.wrappers import *

__all__ = _exports_of(globals())
