import numpy as np

from layerkit import layers
from tests.layers.table import case, floats, integers, text, uniform

IMAGE = uniform(0.3, 0.7, 5, 6, 2)
WORDS = text(["a", "b", "c"], 2)

case(
    "Rescaling",
    lambda: layers.Rescaling([2, 3], 1),
    floats(3, 2),
    reference=lambda x: x * [2, 3] + 1,
)
case("Normalization", layers.Normalization, floats(3), reference=lambda x, *_: x, gradients=False)
case(
    "Normalization given",
    lambda: layers.Normalization(1, mean=[1, 2, 3], variance=4, invert=True),
    floats(3, 2),
    reference=lambda x: x * 2 + [[1], [2], [3]],
    keras=False,
)
case(
    "Pipeline",
    lambda: layers.Pipeline([layers.Rescaling(2), layers.RandomFlip(), layers.CenterCrop(2, 3)]),
    IMAGE,
    reference=lambda x: 2 * x[:, 1:3, 1:4],
    random=True,
)

CATEGORICAL = {"gradients": False}
UNEXPORTED = {"gradients": False, "onnx": False}  # ONNX has neither our hashes nor our text rules
case(
    "Discretization",
    lambda: layers.Discretization([-1, 0.5]),
    floats(3),
    reference=lambda x: np.digitize(x, [-1, 0.5]),
    **CATEGORICAL,
)
case(
    "CategoryEncoding",
    lambda: layers.CategoryEncoding(4, "count"),
    integers(4, 5),
    reference=lambda x: np.eye(4)[x].sum(1),
    **CATEGORICAL,
)
case("Hashing", lambda: layers.Hashing(5, mask_value=0), integers(9, 3), **UNEXPORTED)
case("Hashing text", lambda: layers.Hashing(5, output_mode="one_hot"), WORDS, **UNEXPORTED)
case(
    "IntegerLookup",
    lambda: layers.IntegerLookup(vocabulary=[3, 1]),
    integers(4, 5),
    reference=lambda x: np.array([0, 2, 0, 1])[x],
    **CATEGORICAL,
)
case(
    "StringLookup",
    lambda: layers.StringLookup(vocabulary=["b", "a"]),
    WORDS,
    reference=lambda x: 2 * (x == "a") + (x == "b"),
    **UNEXPORTED,
)
case(
    "TextVectorization",
    lambda: layers.TextVectorization(vocabulary=["b", "a"], output_sequence_length=3),
    text(["A b!", "c", "b b a c"], 1),
    **UNEXPORTED,
)
case("HashedCrossing", lambda: layers.HashedCrossing(7), [integers(9, 1)] * 2, **UNEXPORTED)
case(
    "HashedCrossing text",
    lambda: layers.HashedCrossing(5, "one_hot"),
    [text(["a", "b", "c"], 1), integers(9, 1)],
    **UNEXPORTED,
)
