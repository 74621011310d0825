"""Random graphs of objects, with sharing, cycles and odd keys, come back as they were."""

import collections
import io
import random

import h5py
import numpy as np
import pytest

import layerkit as lk
from tests.checkpoint.helpers import file_of, manifest_of

NAMES = ["a", "b", "a/b", ".", "..", "", "größe", "%2F", "\0", "#1", "1", ".layerkit", "x" * 200]
KEYS = [*NAMES, "x" * 201, "\ud800", 1, -7, 2.5, None, b"a", ("a", 1), ("a", "1"), ()]
DTYPES = ["float32", "float64", "int32", "int64", "uint8", "bool"]


class Thing(lk.Trackable):
    pass


def graph(seed, values_seed):
    """The seed fixes the links. The other fixes the values and the order of dicts' entries."""
    chance, numbers = random.Random(seed), np.random.default_rng(values_seed)

    def array():
        shape = [chance.randrange(4) for _ in range(chance.randrange(4))]
        return np.asarray(numbers.integers(100, size=shape), chance.choice(DTYPES))

    leaves = [lk.Variable(array(), trainable=False) for _ in range(chance.randint(1, 12))]
    leaves += [array() for _ in range(chance.randrange(3))]
    kinds = [Thing, list, dict, collections.deque]
    holders = [Thing(), *(chance.choice(kinds)() for _ in range(chance.randrange(10)))]
    links = [(chance.choice(holders[:at]), x) for at, x in enumerate(holders) if at]
    links += [(chance.choice(holders), leaf) for leaf in leaves]
    links += [(holder, chance.choice(leaves[:1] + holders[:1])) for holder in holders]
    links += [(chance.choice(holders), chance.choice(holders + leaves)) for _ in range(8)]
    for holder in holders:
        items = [(x,) if chance.random() < 0.2 else x for owner, x in links if owner is holder]
        if isinstance(holder, list | collections.deque):
            holder.extend(items)
            continue
        keys = [
            *(KEYS if isinstance(holder, dict) else NAMES),
            *(f"k{n}" for n in range(len(items))),
        ]
        entries = list(zip(chance.sample(keys, len(items)), items))
        numbers.shuffle(entries)
        (holder if isinstance(holder, dict) else vars(holder)).update(entries)
    return holders[0], leaves


def contents(leaves):
    return [(array.dtype, array.shape, array.tobytes()) for array in map(np.asarray, leaves)]


@pytest.mark.parametrize("seed", range(150))
def test_round_trip(seed):
    (source, wanted), (target, leaves) = graph(seed, 1), graph(seed, 2)
    content = file_of(lk.Checkpoint(source))
    lk.Checkpoint(target).restore(io.BytesIO(content)).assert_consumed()
    assert contents(leaves) == contents(wanted)
    values = manifest_of(content)["values"]
    with h5py.File(io.BytesIO(content)) as file:
        stored = contents(file[value["dataset"]][()] for value in values)
    assert collections.Counter(stored) == collections.Counter(contents(wanted))


def test_a_long_chain_needs_no_recursion():
    def chain(value):
        link = end = lk.Variable(value)
        for _ in range(1500):
            (outer := Thing()).inner = link
            link = outer
        return link, end

    root, end = chain(0.0)
    lk.Checkpoint(root).restore(io.BytesIO(file_of(lk.Checkpoint(chain(3.0)[0]))))
    assert float(end) == 3
