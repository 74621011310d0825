import numpy as np
import pytest
from scipy import stats

import layerkit as lk
from layerkit import ops, random

COUNT = 20_000


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("name", "parameters", "distribution"),
    [
        ("uniform", (-1, 3), stats.uniform(-1, 4)),
        ("normal", (1, 2), stats.norm(1, 2)),
        ("truncated_normal", (1, 2), stats.truncnorm(-2, 2, 1, 2)),
        ("gamma", (0.3,), stats.gamma(0.3)),
        ("gamma", (40,), stats.gamma(40)),
        ("beta", (0.5, 3), stats.beta(0.5, 3)),
    ],
)
def test_continuous_distributions(name, parameters, distribution, dtype):
    x = getattr(random, name)((COUNT,), *parameters, dtype=dtype, seed=1).numpy()
    assert x.dtype == dtype
    assert stats.kstest(x, distribution.cdf).pvalue > 1e-3
    assert abs(np.corrcoef(x[1:], x[:-1])[0, 1]) < 0.03


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda: random.randint((COUNT,), -2, 5, seed=1), stats.randint(-2, 5)),
        (lambda: random.binomial((COUNT,), 9, 0.3, seed=1), stats.binom(9, 0.3)),
        (lambda: random.binomial((COUNT,), 5000, 0.8, seed=1), stats.binom(5000, 0.8)),
        (lambda: random.categorical(np.log([[1, 2, 1]]), COUNT, seed=1)[0], stats.binom(2, 0.5)),
        (lambda: random.dropout(ops.ones(COUNT), 0.3, seed=1) > 0, stats.bernoulli(0.7)),
    ],
)
def test_discrete_distributions(draw, distribution):
    values, counts = np.unique(draw().numpy().astype(int), return_counts=True)
    assert np.abs(counts.cumsum() / COUNT - distribution.cdf(values)).max() < 2 / COUNT**0.5


def test_an_int_repeats_a_generator_moves_on_and_the_global_seed_restarts():
    def twice(seed):
        return [random.normal((3,), seed=seed).tolist() for _ in range(2)]

    first, second = twice(random.SeedGenerator(5))
    assert first != second
    assert twice(5) == [first, first]
    lk.utils.set_random_seed(1)
    unseeded = twice(None)
    lk.utils.set_random_seed(1)
    assert twice(None) == unseeded != twice(None)


def test_a_noise_shape_shares_the_mask():
    y = random.dropout(ops.ones((50, 4)), 0.5, noise_shape=(None, 1), seed=1)
    assert {tuple(row) for row in y.tolist()} == {(0,) * 4, (2,) * 4}
