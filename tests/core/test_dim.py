import itertools

import pytest

import layerkit as lk
from layerkit import errors, ops
from layerkit.core.dim import Dim, agree

N, M = Dim.unknown("n"), Dim.unknown("m")


@pytest.mark.parametrize(
    "formula",
    [
        lambda n, m: 3 - n + m * 2,
        lambda n, m: (n + 1) * (m - n) * -m,
        lambda n, m: (n + 4) // 3 * m,
        lambda n, m: (6 * n - 5) // 2 + (2 * n + 1) // -2,
        lambda n, m: (n * m + n + 3) // m,
        lambda n, m: (n + m) // (m + 1) + 7 // n,
        lambda n, m: (n // 2 + m) // 2 % 3 + n % m,
    ],
)
def test_formulas_agree_with_ints(formula):
    for n, m in itertools.product(range(1, 8), repeat=2):
        assert formula(N, M).evaluate({N: n, M: m}) == formula(n, m)


def test_formulas_are_simplified():
    assert [N - N, 6 * N // (2 * N), (N + 1) // (N + 1), 4 * N % 2] == [0, 3, 1, 0]
    assert (N + M) * 2 == M + N + M + N
    assert {N * M * 6 // M: 1}[6 * N] == 1
    assert repr(2 * N + 1) == "2*n + 1"


def test_an_unknown_size_agrees_with_any_and_equals_only_itself():
    assert [agree(N, 3), agree(N, M), agree(2, 3), N == M, N == 3] == [True, True] + [False] * 3


@pytest.mark.parametrize("use", [int, float, range, lambda n: n > 1])
def test_asking_for_the_value_gives_the_way_out(use):
    with pytest.raises(errors.SymbolicError, match="compute_output_shape"):
        use(N)


def test_shape_arithmetic_in_a_layer():
    class Rows(lk.Layer):
        def call(self, x):
            batch, steps, _ = ops.shape(x)
            return ops.reshape(ops.reshape(x, (batch * steps, 3)), (batch, steps, -1, 1)) / steps

    model = lk.Model(x := lk.Input((None, 3)), Rows()(x))
    assert model.output.shape == (None, None, 3, 1)
    assert model(ops.ones((1, 2, 3))).flatten().tolist() == [0.5] * 6
