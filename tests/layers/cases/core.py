import numpy as np

from layerkit import layers
from tests.layers.table import case, floats, integers

case(
    "dense",
    lambda: layers.Dense(4, activation="relu"),
    floats(3, 5),
    reference=lambda x, kernel, bias: np.maximum(x @ kernel + bias, 0),
    mask="keeps",
)
case("embedding", lambda: layers.Embedding(7, 3), integers(7, 4), reference=lambda x, w: w[x])
