"""The basic layers."""

from layerkit.layers.core.dense import *
from layerkit.layers.core.einsum_dense import *
from layerkit.layers.core.embedding import *
from layerkit.layers.core.input_layer import *
from layerkit.layers.core.lambda_layer import *
from layerkit.layers.core.passing import *
