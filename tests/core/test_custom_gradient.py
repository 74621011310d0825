import numpy as np
import pytest

import layerkit as lk
from layerkit import errors, ops


@lk.custom_gradient
def log1pexp(x):
    return ops.log(1 + ops.exp(x)), lambda upstream: upstream * ops.sigmoid(x)


def test_the_given_gradient_replaces_the_automatic_one_to_any_order():
    assert ops.grad(log1pexp)(200.0) == 1
    assert ops.grad(ops.grad(log1pexp))(0.0) == 0.25
    assert log1pexp(np.zeros(1)).item() == pytest.approx(np.log(2))


def test_several_inputs_and_outputs_with_options_between():
    @lk.custom_gradient
    def pair(a, factor, b, offset=0):
        return (a * factor + offset, b), lambda by_a, by_b: (7 * by_a, by_b + 1)

    gradients = ops.grad(lambda a, b: pair(a, 2, b, offset=1)[0], (0, 1))(1.0, 1.0)
    assert gradients == (7, 1)


def test_an_input_that_is_returned_as_it_is_keeps_its_other_uses():
    reversed_gradient = lk.custom_gradient(lambda x: (x, lambda upstream: -upstream))
    x = lk.Variable(1.0)
    with lk.GradientTape() as tape:
        y = 5 * reversed_gradient(x) + x
    assert tape.gradient(y, x) == -4


def test_the_spelling_that_runs_on_every_keras_backend():
    @ops.custom_gradient
    def doubled(x):
        def backward(*args, upstream=None):
            return 2 * (args[0] if upstream is None else upstream)

        return x, backward

    assert ops.grad(doubled)(1.0) == 2


def test_variables_that_the_function_reads():
    weight = lk.Variable(3.0, name="gain")

    def slope(backward):
        with lk.GradientTape() as tape:
            y = lk.custom_gradient(lambda x: (x * weight, backward))(ops.ones(()))
        return tape.gradient(y, weight)

    assert slope(lambda upstream, variables: (upstream, [9 * upstream for _ in variables])) == 9
    with pytest.raises(errors.GradientError, match=r"gain.*`variables=`"):
        slope(lambda upstream: upstream)
    with pytest.raises(errors.GradientError, match=r"\(input_gradients, variable_gradients\)"):
        slope(lambda upstream, variables: upstream)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: (x, lambda g: (g, g)), "each of its 1 inputs, but gave 2"),
        (lambda x: (x, lambda g: g[:1]), r"shape \(1,\) for an input of shape \(2,\)"),
        (lambda x: x, r"must return \(result, backward"),
    ],
)
def test_a_wrong_gradient_raises(function, message):
    with pytest.raises(errors.GradientError, match=message):
        ops.grad(lk.custom_gradient(function))(ops.ones(2))
