"""Layers that rearrange, pad, crop or repeat values."""

from layerkit.layers.reshaping.axes import *
