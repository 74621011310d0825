import numpy as np
import pytest

import layerkit as lk
from layerkit import utils
from layerkit.errors import ArgumentError

STEPS = np.arange(10)


@pytest.mark.parametrize(
    "make",
    [
        lambda: STEPS,
        lambda: lk.data.Dataset.range(10).batch(4),
        lambda: lk.data.Dataset.range(10).shuffle(10),
        lambda: lk.data.Dataset.from_generator(lambda: range(10)).shuffle(10).batch(3).prefetch(1),
    ],
)
@pytest.mark.parametrize("shuffle", [False, True])
def test_the_parts_of_a_split_never_mix(make, shuffle):
    parts = utils.split_dataset(make(), 0.7, shuffle=shuffle)
    passes = [[sorted(np.hstack(list(p.as_numpy_iterator()))) for p in parts] for _ in range(2)]
    left, right = passes[0]
    assert passes[0] == passes[1] and len(left) == 7 and sorted(left + right) == list(range(10))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: utils.split_dataset(STEPS), "left_size, right_size or both"),
        (lambda: utils.split_dataset(STEPS, 8, 3), "10 examples into 8 and 3"),
        (lambda: utils.split_dataset(lk.data.Dataset.range(2).repeat(), 1), "no end"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ArgumentError, match=cause):
        call()
