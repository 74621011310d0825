"""Exports a model, and runs it in ONNX Runtime."""

import io

import numpy as np
import onnx
import onnxruntime

from layerkit.core.tree import flatten
from tests.layers.harness import assert_close

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape).astype("float32")


class Exported:
    def __init__(self, model, **options):
        stream = io.BytesIO()
        model.export(stream, format="onnx", **options)
        self.proto = onnx.load_from_string(stream.getvalue())
        onnx.checker.check_model(self.proto, full_check=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(stream.getvalue(), settings)
        self.inputs = [x.name for x in self.session.get_inputs()]
        self.outputs = [x.name for x in self.session.get_outputs()]
        self.kinds = [node.op_type for node in self.proto.graph.node]

    def __call__(self, arrays):
        return self.session.run(None, dict(zip(self.inputs, flatten(arrays), strict=True)))


def assert_exports(model, *batches, **options):
    exported = Exported(model, **options)
    for arrays in batches:
        assert_close(exported(arrays), model(arrays, training=False), 2e-5)
    return exported
