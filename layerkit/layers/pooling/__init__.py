"""Pooling layers."""

from layerkit.layers.pooling.adaptive import *
from layerkit.layers.pooling.whole import *
from layerkit.layers.pooling.windowed import *
