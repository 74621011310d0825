import numpy as np
import pytest
from numpy.testing import assert_array_equal

import layerkit as lk

X = np.arange(6, dtype="float32").reshape(3, 2)


class Scale(lk.Operation):
    def __init__(self, factor, name=None):
        super().__init__(name=name)
        self.factor = factor

    def call(self, x):
        return x * self.factor


def test_a_function_runs_what_lies_between_bare_tensors():
    a, b = lk.KerasTensor((None, 2)), lk.KerasTensor((None, 2))
    function = lk.Function({"a": a, "b": b}, [Scale(3, name="thrice")(a) + b, b])
    assert_array_equal(function({"a": X, "b": X})[0], 4 * X)
    assert function.compute_output_shape({"a": (5, 2), "b": (5, 2)}) == [(5, 2), (5, 2)]
    assert {"thrice", "add"} < {operation.name for operation in function.operations}
    copy = lk.Function.from_config(function.get_config(), {"Scale": Scale})
    assert_array_equal(copy({"a": X, "b": X})[0], 4 * X)


def test_an_operation_casts_nothing_and_has_a_config():
    assert Scale(2)(X.astype("float64")).dtype == "float64"
    assert Scale(2).symbolic_call(lk.Input((2,))).shape == (None, 2)
    assert Scale(2, name="twice").get_config() == {"factor": 2, "name": "twice"}


def trained():
    model = lk.Sequential([lk.Input((2,)), lk.layers.Dense(1, name="head")])
    model.compile(lk.optimizers.Adam(name="adam"), "mse")
    model.fit(X, X[:, 0], verbose=0)
    return model


def test_a_state_tree_carries_a_run_to_another_model():
    first, second = trained(), trained()
    tree = first.get_state_tree("numpy_array")
    assert_array_equal(tree["trainable_variables"]["head"]["kernel"], first.weights[0])
    second.set_state_tree(tree)
    for model in (first, second):
        model.fit(X, X[:, 0], shuffle=False, verbose=0)
    assert_array_equal(first.predict(X), second.predict(X))


@pytest.mark.parametrize("wrong", [{"scale": [1.0]}, {"kernel": [1.0]}])
def test_a_tree_that_does_not_fit_changes_nothing(wrong):
    model = trained()
    with pytest.raises(ValueError, match="head/"):
        model.set_state_tree({"trainable_variables": {"head": {"bias": [9.0], **wrong}}})
    assert float(model.weights[1]) != 9
