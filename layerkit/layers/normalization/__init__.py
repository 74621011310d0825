"""Normalization layers."""

from layerkit.layers.normalization.batch import *
from layerkit.layers.normalization.per_sample import *
from layerkit.layers.normalization.spectral import *
