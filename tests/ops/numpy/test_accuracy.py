"""Relative errors of elementwise functions over the whole range of float32, and integers' ends."""

import numpy as np
import pytest
from scipy import special

from layerkit import ops

SIZES = np.concatenate([np.geomspace(1e-37, 3e38, 1500), np.linspace(0.01, 110, 1500), [0, np.inf]])
X = np.concatenate([SIZES, -SIZES, [np.nan]]).astype("float32")
SAME_IN_NUMPY = (
    "exp expm1 exp2 log log1p log2 log10 sqrt cbrt sin cos tan tanh sinh cosh arcsin arccos arctan "
    "arcsinh arccosh arctanh floor ceil round trunc sign reciprocal"
)


def erfinv(x):
    """SciPy throws in C++ outside (-1, 1), which a preloaded AddressSanitizer cannot follow."""
    inside = abs(x) < 1
    return np.where(inside, special.erfinv(np.where(inside, x, 0)), np.arctanh(x))


REFERENCES = {
    **{name: getattr(np, name) for name in SAME_IN_NUMPY.split()},
    **{name: getattr(special, name) for name in ("erf", "erfc")},
    "erfinv": erfinv,
    "sigmoid": special.expit,
    "log_sigmoid": special.log_expit,
    "softplus": lambda x: np.logaddexp(x, 0),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "relu": lambda x: np.maximum(x, 0),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_floats(name, isa):
    with np.errstate(all="ignore"):
        expected = REFERENCES[name](X.astype("float64")).astype("float32")
    np.testing.assert_allclose(getattr(ops, name)(X), expected, rtol=1e-6, atol=2e-38)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "floor_divide", "mod", "fmod"])
def test_integers_wrap_and_never_trap(name, dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.min + 1, max(limits.min, -1), 0, 1, 7, limits.max], dtype)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x[:, None], x)
    np.testing.assert_array_equal(getattr(ops, name)(x[:, None], x), expected)
