"""The basic layers."""

from layerkit.layers.core.dense import *
from layerkit.layers.core.embedding import *
from layerkit.layers.core.input_layer import *
