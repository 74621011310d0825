"""Attention layers."""

from layerkit.core.exports import exports_of as _exports_of
from layerkit.layers.attention.multi_head import *
from layerkit.layers.attention.single_head import *

__all__ = _exports_of(globals())
