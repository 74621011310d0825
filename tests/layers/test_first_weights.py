"""The distribution from which each layer draws its first weights."""

import numpy as np
import pytest
from scipy import stats

import layerkit as lk
from layerkit import initializers, layers as L
from tests.layers.first_weights import FIRST_WEIGHTS, Near, Orthogonal, Uniform, built_from
from tests.layers.harness import built
from tests.layers.table import load_cases


@pytest.mark.parametrize("name", FIRST_WEIGHTS)
def test_first_weights(name):
    lk.utils.set_random_seed(0)
    make, shapes, laws = FIRST_WEIGHTS[name]
    weights = built_from(make(L), shapes).get_weights()
    for weight, law in zip(weights, laws, strict=True):
        if isinstance(law, Orthogonal):
            matrix = weight.reshape(-1, weight.shape[-1])
            matrix = matrix if len(matrix) < matrix.shape[1] else matrix.T
            np.testing.assert_allclose(matrix @ matrix.T, np.eye(len(matrix)), atol=1e-5)
        elif isinstance(law, Uniform):
            assert 1 - 12 / weight.size < np.abs(weight).max() / law.limit <= 1 + 1e-6
            assert stats.kstest(weight.ravel(), "uniform", (-law.limit, 2 * law.limit))[1] > 1e-4
        elif isinstance(law, Near):
            np.testing.assert_allclose(weight, law.values, atol=1e-6)
        elif hasattr(law, "cdf"):
            assert stats.kstest(weight.ravel(), law.cdf)[1] > 1e-4
        else:
            np.testing.assert_array_equal(weight, np.broadcast_to(law, weight.shape))
    drawn = [w.tobytes() for w, law in zip(weights, laws) if isinstance(law, Uniform | Orthogonal)]
    assert len(set(drawn)) == len(drawn)


def test_every_layer_that_learns_is_in_the_table():
    listed = {type(make(L)) for make, _, _ in FIRST_WEIGHTS.values()}
    others = [case for case in load_cases() if type(case.make()) not in listed]
    assert [case.name for case in others if built(case)[0].trainable_weights] == []


class Halved(initializers.VarianceScaling):
    def __init__(self):
        super().__init__(0.5, "fan_in", "uniform")


@pytest.mark.parametrize(
    ("initializer", "variance"),
    [
        (initializers.HeUniform(), 2 / 40),
        (initializers.VarianceScaling(1, "fan_out", "uniform"), 1 / (6 * 10)),
        (initializers.LecunUniform(input_axes=[1], output_axes=[0, 2]), 1 / 6),
        (Halved(), 0.5 / 40),
    ],
)
def test_an_einsum_kernel_has_the_fans_of_its_equation(initializer, variance):
    before = dict(vars(initializer))
    layer = L.EinsumDense("ab,bcd->acd", (6, 10), kernel_initializer=initializer)
    layer.build((None, 40))
    assert np.abs(layer.kernel).max() == pytest.approx((3 * variance) ** 0.5, rel=0.01)
    assert vars(initializer) == before
