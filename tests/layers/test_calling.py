"""What a layer's `call` is given."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, layers


class TakesTheLast(layers.Layer):
    def build(self, input_shape):
        self.input_spec = [layers.InputSpec(ndim=2)] * 2

    def call(self, inputs):
        return inputs.pop()


def test_a_list_of_tensors_is_checked_at_each_call_and_left_as_it_was():
    layer, given = TakesTheLast(), [lk.ops.zeros((1, 2)), lk.ops.ones((1, 2))]
    np.testing.assert_array_equal(layer(given), [[1, 1]])
    assert len(given) == 2
    with pytest.raises(errors.ShapeError, match="got shape"):
        layer([given[0], lk.ops.ones((2,))])


def test_each_tensor_in_a_list_is_cast():
    assert TakesTheLast()([lk.ops.ones((1, 2)), lk.ops.ones((1, 2), "float64")]).dtype == "float32"
