import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, ops
from layerkit.graph.user_op import register_op


def same_as_input(x, **_):
    return x.shape, x.dtype


power = register_op(
    "numpy_power",
    lambda x, by: x**by,
    same_as_input,
    lambda upstream, y, x, by: upstream * by * power(x, by=by - 1),
)
halves = register_op(
    "halves",
    lambda x: np.split(x, 2),
    lambda x: [((x.shape[0] // 2,), x.dtype)] * 2,
    lambda upstream, y, x: ops.concatenate(upstream),
)


def cube(x):
    return power(x, by=3)


def test_gradients_of_any_order():
    assert [f(2.0).item() for f in (cube, ops.grad(cube), ops.grad(ops.grad(cube)))] == [
        8,
        12,
        12,
    ]


def test_several_outputs_of_which_one_is_used():
    assert ops.grad(lambda x: 2 * halves(x)[1])(ops.ones(4)).tolist() == [0, 0, 2, 2]


def test_in_a_graph():
    compiled = lk.function(lambda x: (cube(x) + 1, ops.grad(cube)(x)))
    for value in (1.0, 2.0, 3.0):
        assert [y.item() for y in compiled(lk.tensor(value))] == [value**3 + 1, 3 * value**2]
    assert "compiled" in compiled.explain()


def test_between_an_input_and_a_model():
    inputs = lk.Input((2,))
    outputs = power(inputs, by=2)
    assert outputs.shape == (None, 2)
    assert lk.Model(inputs, outputs)(np.array([[2.0, 3.0]])).tolist() == [[4, 9]]


def test_broken_promises_are_named():
    with pytest.raises(errors.ShapeError, match=r"shorter promised \[float32\[3\]\]"):
        register_op("shorter", lambda x: x[1:], same_as_input)(ops.ones(3))
    with pytest.raises(errors.ArgumentError, match=r"must give \(shape, dtype\)"):
        register_op("shapeless", np.copy, lambda x: None)(1.0)
    with pytest.raises(errors.GradientError, match="no gradient"):
        ops.grad(register_op("flat", np.copy, same_as_input))(1.0)
