"""Activation functions as layers."""

from layerkit.layers.activation.activations import *
