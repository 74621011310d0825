"""`ops.eig` on the matrices that trouble the QR algorithm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import layerkit as lk

MATRICES = {
    "random": np.random.default_rng(0).normal(size=(3, 30, 30)),
    "cycle": np.roll(np.eye(6), 1, 0),
    "jordan": np.eye(40) + np.eye(40, k=1),
    "nilpotent": np.eye(5, k=-1),
    "rank one": np.ones((7, 7)),
    "zeros": np.zeros((3, 3)),
    "huge": np.array([[0, -1e30], [1e30, 0]]),
    "single": np.array([[-2.0]]),
}


@pytest.mark.parametrize("name", MATRICES)
def test_each_vector_is_stretched_by_its_value(name):
    x = MATRICES[name]
    values, vectors = map(np.asarray, lk.ops.eig(x))
    tolerance = 1e-5 * np.abs(x).max()
    assert_allclose(x @ vectors, vectors * values[..., None, :], atol=tolerance)
    assert_allclose(np.linalg.norm(vectors, axis=-2), 1, rtol=1e-5)
    assert_allclose(values.sum(-1), np.trace(x, 0, -2, -1), atol=tolerance)


def test_values_rise_and_real_ones_are_exactly_real():
    values = lk.ops.eig(MATRICES["random"])[0].numpy()
    expected = np.sort(np.linalg.eigvals(MATRICES["random"]))
    assert_allclose(values, expected, rtol=1e-6)
    assert np.array_equal(values.imag == 0, expected.imag == 0)


def test_a_matrix_that_is_not_finite_gives_nan():
    values, _ = lk.ops.eig(np.array([[[np.inf, 1], [1, 1]], [[2, 0], [0, 3]]]))
    assert np.isnan(values[0]).all() and values[1].tolist() == [2, 3]
