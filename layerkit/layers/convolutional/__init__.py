"""Convolution layers."""

from layerkit.layers.convolutional.conv import *
from layerkit.layers.convolutional.depthwise import *
from layerkit.layers.convolutional.transposed import *
