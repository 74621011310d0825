"""Layers that regularize: dropout, noise and penalties."""

from layerkit.layers.regularization.activity import *
from layerkit.layers.regularization.dropout import *
from layerkit.layers.regularization.noise import *
