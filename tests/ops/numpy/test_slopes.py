"""A value that is left out has a gradient of 0, whatever its slope."""

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops

# (function, where it or its slope is not finite, its slope at 0.5)
CASES = {
    "sqrt": (ops.sqrt, [0, -1], 0.5**0.5),
    "rsqrt": (ops.rsqrt, [0, -1], -(2**0.5)),
    "log": (ops.log, [0, -1], 2),
    "log1p": (ops.log1p, [-1, -2], 2 / 3),
    "x log x": (lambda x: x * ops.log(x), [0, -1], 1 + np.log(0.5)),
    "reciprocal": (lambda x: 1 / x, [0, np.nan], -4),
    "sinc": (lambda x: ops.sin(x) / x, [0, np.inf], 2 * np.cos(0.5) - 4 * np.sin(0.5)),
    "power": (lambda x: x**0.25, [0, -1], 0.25 * 0.5**-0.75),
    "exp": (ops.exp, [1e3, np.inf], np.exp(0.5)),
    "square": (ops.square, [np.nan, np.inf], 1),
    "abs": (ops.abs, [np.nan, np.inf], 1),
    "arccos": (ops.arccos, [1, 2], -(0.75**-0.5)),
    "arctanh": (ops.arctanh, [1, 2], 4 / 3),
}
KEPT = np.array([True, False, False])


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("choose", [lambda y: ops.where(KEPT, y, 0.0), lambda y: y[:1]])
def test_values_that_are_left_out_have_no_gradient(name, choose):
    function, bad, slope = CASES[name]
    gradient = ops.grad(lambda x: ops.sum(choose(function(x))))
    compiled, x = lk.function(lambda x: gradient(x)), lk.tensor([0.5, *bad])
    for each in (gradient, compiled, compiled):
        np.testing.assert_allclose(each(x), [slope, 0, 0], rtol=1e-5)


def test_a_value_that_is_used_keeps_its_slope():
    slopes = ops.grad(lambda x: ops.sum(ops.sqrt(x)))(lk.tensor([0.0, -1.0]))
    np.testing.assert_array_equal(slopes, [np.inf, np.nan])


def test_second_derivatives_pass_through_a_gradient_of_zero():
    slope = ops.grad(lambda x: ops.square(ops.log(x)))  # at 1, the logarithm's upstream is 0
    assert float(ops.grad(slope)(1.0)) == 2
