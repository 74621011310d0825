"""Layers that rearrange, pad, crop or repeat values."""

from layerkit.layers.reshaping.axes import *
from layerkit.layers.reshaping.borders import *
from layerkit.layers.reshaping.upsampling import *
