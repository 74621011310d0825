"""TensorFlow's common ops join a model as ops that Keras 3 has too, so that it opens the file."""

import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit.saving.keras_files.tensorflow_ops import TensorFlowOp

X = np.random.default_rng(0).random((2, 4, 4, 4), "float32")
SAME = object()  # stands for the input
CALLS = [
    *[
        (f"math.{name}", {})
        for name in ["abs", "erf", "log1p", "reciprocal", "rsqrt", "sigmoid", "softplus", "tanh"]
    ],
    *[
        (f"nn.{name}", {})
        for name in [
            "elu",
            "gelu",
            "leaky_relu",
            "log_softmax",
            "relu6",
            "selu",
            "silu",
            "softmax",
            "softsign",
        ]
    ],
    *[
        (f"math.reduce_{name}", {"axis": 1})
        for name in ["logsumexp", "max", "mean", "prod", "std", "sum", "variance"]
    ],
    *[
        (f"math.{name}", {"y": SAME})
        for name in ["divide_no_nan", "floordiv", "floormod", "pow", "squared_difference"]
    ],
    ("math.argmax", {"axis": 1}),
    ("math.l2_normalize", {"axis": -1}),
    ("clip_by_value", {"clip_value_min": 0.2, "clip_value_max": 0.7}),
    ("gather", {"indices": [2, 0], "axis": 1}),
    ("image.resize", {"size": [6, 5]}),
    ("image.resize", {"size": [8, 8], "method": "nearest"}),
    ("linalg.matmul", {"b": SAME}),
    ("linalg.matmul", {"b": SAME, "transpose_b": True}),
    ("nn.bias_add", {"bias": [1.0, 2.0, 3.0, 4.0]}),
    ("nn.depth_to_space", {"block_size": 2}),
    ("nn.space_to_depth", {"block_size": 2}),
    ("pad", {"paddings": [[0, 0], [1, 2], [0, 0], [0, 0]]}),
    ("reverse", {"axis": [1]}),
    ("split", {"num_or_size_splits": [1, -1], "axis": 1}),
    ("tile", {"multiples": [1, 2, 1, 1]}),
    ("transpose", {"perm": [0, 2, 1, 3]}),
    ("unstack", {"axis": 1}),
]


@pytest.mark.parametrize(("path", "options"), CALLS, ids=[path for path, _ in CALLS])
def test_a_common_op_needs_no_function_of_tensorflows(path, options):
    def given(x):
        return {name: x if value is SAME else value for name, value in options.items()}

    x = lk.Input(X.shape[1:])
    model = lk.Model(x, TensorFlowOp("TFOpLambda", {"function": path})(x, **given(x)))
    assert not [node for node in model._lk_network.nodes if str(node.operation).startswith("tf.")]
    function = tf
    for name in path.split("."):
        function = getattr(function, name)
    for got, wanted in zip(
        lk.tree.flatten(model(X)), lk.tree.flatten(function(X, **given(X))), strict=True
    ):
        np.testing.assert_allclose(got, wanted, 1e-5, 1e-6)
