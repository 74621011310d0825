"""Products whose sizes lie on either side of each block's edge."""

import itertools

import numpy as np
import pytest

import layerkit as lk
from layerkit.core.settings import available_isas
from layerkit.ops.numpy.matrix_product import product

pytestmark = pytest.mark.parametrize("isa", available_isas(), indirect=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(385, 33, 1025), (193, 257, 65), (50, 512, 530), (400, 512, 513), (2, 17, 131), (400, 0, 70)],
)
def test_small_integers_multiply_exactly(rows, depth, columns, dtype, isa, threads):
    rng = np.random.default_rng(0)
    a = rng.integers(-4, 5, (rows, depth)).astype(dtype)
    b = rng.integers(-4, 5, (depth, columns)).astype(dtype)
    wanted = a @ b
    for count, flip_a, flip_b in itertools.product((1, 3), (False, True), (False, True)):
        threads(count)
        left, right = lk.tensor(a.T if flip_a else a), lk.tensor(b.T if flip_b else b)
        np.testing.assert_array_equal(product(left, right, flip_a, flip_b), wanted)


@pytest.mark.parametrize("rows", [1, 2, 7, 60])
def test_a_row_has_the_same_bits_in_any_batch(rows, isa):
    layer = lk.layers.Dense(531, "relu", bias_initializer="random_normal")
    x = np.random.default_rng(0).standard_normal((400, 512), "float32")
    np.testing.assert_array_equal(layer(x[:rows]), np.asarray(layer(x))[:rows])
