"""Layers that make one tensor of several."""

from layerkit.layers.merging.elementwise import *
from layerkit.layers.merging.joining import *
