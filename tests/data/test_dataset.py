import collections
import itertools

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import layerkit as lk
from layerkit.core.tree import map_nest
from layerkit.data import Dataset, TensorSpec
from layerkit.errors import ArgumentError, DTypeError, OutOfRangeError, ShapeError


def listed(dataset):
    return [map_nest(lambda x: np.asarray(x).tolist(), each) for each in dataset]


def opaque(dataset):
    """The same elements, from a pipeline that cannot give row numbers."""
    return dataset.map(lambda *leaves: leaves if len(leaves) > 1 else leaves[0])


CASES = {
    "range": (lambda d: Dataset.range(7, 0, -3), [7, 4, 1]),
    "take": (lambda d: d.take(2), [0, 1]),
    "take more": (lambda d: d.take(9), [0, 1, 2, 3, 4]),
    "take all": (lambda d: d.take(-1), [0, 1, 2, 3, 4]),
    "take none": (lambda d: d.repeat().take(0), []),
    "skip": (lambda d: d.skip(3), [3, 4]),
    "skip all": (lambda d: d.skip(-1), []),
    "shard": (lambda d: d.repeat(2).shard(3, 1), [1, 4, 2]),
    "batch": (lambda d: d.batch(2), [[0, 1], [2, 3], [4]]),
    "drop": (lambda d: d.batch(2, drop_remainder=True), [[0, 1], [2, 3]]),
    "batch twice": (lambda d: d.take(4).batch(2).batch(2), [[[0, 1], [2, 3]]]),
    "repeat then batch": (lambda d: d.repeat(2).batch(4), [[0, 1, 2, 3], [4, 0, 1, 2], [3, 4]]),
    "batch then repeat": (lambda d: d.batch(4).repeat().take(3), [[0, 1, 2, 3], [4], [0, 1, 2, 3]]),
    "repeat nothing": (lambda d: d.take(0).repeat(), []),
    "unbatch": (lambda d: d.batch(2, True).unbatch(), [0, 1, 2, 3]),
    "map": (lambda d: d.take(2).map(lambda x: {"a": [x, x * 2]}), [{"a": (0, 0)}, {"a": (1, 2)}]),
    "parallel map": (lambda d: d.map(lambda x: x + 1, 3), [1, 2, 3, 4, 5]),
    "prefetch": (lambda d: d.prefetch(lk.data.AUTOTUNE), [0, 1, 2, 3, 4]),
    "cache": (lambda d: d.take(2).cache().repeat(2), [0, 1, 0, 1]),
    "cache batches": (lambda d: d.batch(3).cache().repeat(2), [[0, 1, 2], [3, 4]] * 2),
    "zip": (lambda d: Dataset.zip((d, {"b": Dataset.range(2)})), [(0, {"b": 0}), (1, {"b": 1})]),
    "zip arguments": (lambda d: Dataset.zip(d.skip(4), d.repeat()), [(4, 0)]),
    "enumerate": (lambda d: d.skip(3).enumerate(10), [(10, 3), (11, 4)]),
    "concatenate": (lambda d: d.take(1).concatenate(d.skip(4)), [0, 4]),
    "from_tensors": (lambda d: Dataset.from_tensors(([1, 2], "a")), [([1, 2], "a")]),
    "apply": (lambda d: d.apply(lambda same: same.take(1)), [0]),
}
UNCOUNTED = {
    "filter": (lambda d: d.filter(lambda x: x % 2 == 0), [0, 2, 4]),
    "take_while": (lambda d: d.repeat().take_while(lambda x: x < 2), [0, 1]),
    "flat_map": (lambda d: d.take(3).flat_map(Dataset.range), [0, 0, 1]),
}


@pytest.mark.parametrize("start", [lambda d: d, opaque], ids=["rows", "elements"])
@pytest.mark.parametrize("name", [*CASES, *UNCOUNTED])
def test_elements_and_count(name, start):
    build, expected = (CASES | UNCOUNTED)[name]
    dataset = build(start(Dataset.range(5)))
    assert dataset.cardinality() == (len(expected) if name in CASES else -2)
    assert listed(dataset) == listed(dataset.as_numpy_iterator()) == expected


STEPS = st.one_of(
    st.tuples(st.sampled_from(["take", "skip", "repeat"]), st.integers(0, 4)),
    st.tuples(st.just("shuffle"), st.integers(1, 30), st.integers(0, 9), st.booleans()),
    st.tuples(st.just("shard"), st.just(2), st.integers(0, 1)),
    st.tuples(st.just("prefetch"), st.just(2)),
    st.tuples(st.just("cache")),
)


def chained(dataset, steps):
    for name, *arguments in steps:
        dataset = getattr(dataset, name)(*arguments)
    return dataset


@settings(max_examples=60)
@given(st.lists(STEPS, max_size=4), st.integers(1, 5), st.lists(STEPS, max_size=2), st.data())
def test_rows_elements_resuming_and_shares_all_agree(before, size, after, data):
    steps = [*before, ("batch", size), *after]
    fast, slow = chained(Dataset.range(17), steps), chained(opaque(Dataset.range(17)), steps)
    for _ in range(2):
        expected = listed(fast)
        assert expected == listed(slow)
    assert len(fast) == len(slow) == len(expected)

    iterator = iter(fast)
    list(itertools.islice(iterator, data.draw(st.integers(0, len(expected)))))
    state, rest = iterator.get_checkpoint_state(), listed(iterator)
    following = listed(fast)
    for start in (Dataset.range(17), opaque(Dataset.range(17))):
        for rank, ranks in ((0, 1), (0, 3), (2, 3)):
            dataset = chained(start, steps)
            resumed = iter(dataset)
            resumed.set_checkpoint_state(state)
            resumed._share(rank, ranks)
            assert listed(resumed) == [batch[rank::ranks] for batch in rest]
            assert listed(dataset) == following


def test_shuffling_is_a_fresh_permutation_within_the_buffer():
    dataset = Dataset.range(70_000).shuffle(100, seed=1).batch(70_000)
    first, second = (np.asarray(next(iter(dataset.take(1)))) for _ in range(2))
    np.testing.assert_array_equal(np.sort(first), np.arange(70_000))
    assert (first - np.arange(70_000)).max() == 99 and (first != second).mean() > 0.9
    twice = listed(Dataset.range(20).shuffle(20).batch(20).repeat(2))
    assert twice[0] != twice[1]
    fixed = Dataset.range(20).shuffle(20, reshuffle_each_iteration=False).batch(20).repeat(2)
    assert listed(fixed) == listed(fixed)[:1] * 2


def test_a_full_shuffle_is_uniform():
    orders = Dataset.range(3).shuffle(3, seed=0).batch(3).repeat(1200)
    counts = collections.Counter(map(tuple, listed(orders)))
    assert len(counts) == 6 and all(150 < count < 250 for count in counts.values())


def test_the_global_seed_decides_an_unseeded_shuffle():
    def order(seed):
        lk.utils.set_random_seed(seed)
        return listed(Dataset.range(20).shuffle(20))

    assert order(1) == order(1) != order(2)


def test_peeked_rows_are_the_next_batches():
    x = np.arange(20.0).reshape(10, 2)
    build = lambda: Dataset.from_tensor_slices({"x": x}).shuffle(10, 3).batch(3).prefetch(1)  # noqa: E731
    expected, iterator = listed(build()), iter(build())
    next(iterator)
    arrays, order, first, rows, steps = iterator._peek_rows()
    assert arrays["x"] is x and (rows, steps) == (3, 2)
    assert x[order[first : first + 3]].tolist() == expected[1]["x"]
    iterator._advance(2)
    assert listed(iterator) == expected[3:] and iterator._peek_rows() is None
    assert iter(opaque(build()))._peek_rows() is None


def test_a_filled_cache_is_read_as_rows():
    calls = []
    dataset = Dataset.range(6).map(lambda x: calls.append(1) or x).cache().shuffle(6).batch(2)
    assert sorted(sum(listed(dataset), [])) == sorted(sum(listed(dataset), []))  # noqa: RUF017
    assert len(calls) == 6 and iter(dataset)._peek_rows() is not None


def test_what_is_passed_over_is_not_loaded():
    loaded = []
    source = Dataset.range(12).map(lambda x: loaded.append(int(x)) or x)
    assert listed(source.skip(4).shard(4, 1)) == loaded == [5, 9]
    loaded.clear()
    iterator = iter(source.batch(4).prefetch(2))
    iterator.set_checkpoint_state([1])
    iterator._share(0, 2)
    assert listed(iterator) == [[4, 6], [8, 10]] and loaded == [4, 6, 8, 10]


def test_what_people_have(tmp_path):
    x = np.arange(12, dtype="float32").reshape(6, 2)
    np.save(tmp_path / "x.npy", x)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1]}, index=range(9, 3, -1))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["x"] = x
        mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
        for source in (x.tolist(), lk.tensor(x), x.astype(">f2"), frame, mapped, file["x"]):
            dataset = Dataset.from_tensor_slices((source, range(6))).shuffle(6).repeat(2).batch(9)
            for rows, index in dataset:
                assert (rows.dtype, index.dtype) == ("float32", "int32")
                np.testing.assert_array_equal(rows, x[np.asarray(index)])


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_text_stays_in_numpy(kind):
    dataset = Dataset.from_tensor_slices(kind(["a", "bb", "é"]))
    assert list(dataset) == ["a", "bb", "é"] and type(next(iter(dataset))) is str
    for batches in (dataset.batch(2), dataset.map(lambda text: text).batch(2)):
        assert next(iter(batches)).dtype == object and listed(batches) == [["a", "bb"], ["é"]]
        assert list(opaque(batches).unbatch()) == ["a", "bb", "é"]


def test_generators_and_padding():
    def generate(count):
        for length in range(count):
            yield list(range(1, length + 1)), {"words": ["w"] * (length + 1), "n": length}

    dataset = Dataset.from_generator(generate, args=[3])
    assert listed(dataset.padded_batch(2)) == [
        ([[0], [1]], {"words": [["w", ""], ["w", "w"]], "n": [0, 1]}),
        ([[1, 2]], {"words": [["w", "w", "w"]], "n": [2]}),
    ]
    numbers = dataset.map(lambda numbers, _: numbers).padded_batch(3, [3], -1)
    assert listed(numbers) == [[[-1, -1, -1], [1, -1, -1], [1, 2, -1]]]
    pairs = lambda: [[[1, 2], 3]]  # noqa: E731
    signature = TensorSpec((None,), "float64"), TensorSpec((), "int64")
    for declared in (
        Dataset.from_generator(pairs, output_signature=signature),
        Dataset.from_generator(pairs, ("float64", "int64"), ((2,), ())),
    ):
        assert [x.dtype for x in next(iter(declared))] == ["float64", "int64"]
    assert int(Dataset.range(5).reduce(0, lambda total, x: total + x)) == 10


UNEVEN = Dataset.from_generator(lambda: [[1], [1, 2]])
MISTAKES = [
    (lambda: Dataset.from_tensor_slices(([1, 2], [1])), ShapeError, r"\(2,\), \(1,\)"),
    (lambda: Dataset.from_tensor_slices(3), ShapeError, "single value"),
    (lambda: Dataset.from_tensor_slices([[1], [1, 2]]), ShapeError, "pad_sequences"),
    (lambda: Dataset.from_tensor_slices(pd.DataFrame({"n": [1], "t": ["a"]})), DTypeError, "'t'"),
    (lambda: Dataset.from_tensor_slices(pd.Series([None, "a"])), DTypeError, "fillna"),
    (lambda: Dataset.from_generator(iter([1])), DTypeError, "takes a function"),
    (lambda: list(Dataset.from_generator(lambda: [[1]], "int32", (2,))), ShapeError, "signature"),
    (lambda: list(UNEVEN.batch(2)), ShapeError, "padded_batch"),
    (lambda: list(UNEVEN.padded_batch(2, [1])), ShapeError, "cannot pad"),
    (lambda: list(Dataset.from_generator(lambda: [1, 1.5]).batch(2)), DTypeError, "cast"),
    (lambda: list(Dataset.range(2).unbatch()), ShapeError, "unbatch"),
    (lambda: Dataset.range(2).batch(0), ArgumentError, "batch_size"),
    (lambda: Dataset.range(2).shard(2, 2), ArgumentError, "below"),
    (lambda: len(Dataset.range(2).repeat()), TypeError, "no end"),
    (lambda: iter(Dataset.range(0)).get_next(), OutOfRangeError, "ended"),
    (lambda: iter(Dataset.range(2)).set_checkpoint_state([0, 1, 0]), OSError, "1 shuffles"),
]


@pytest.mark.parametrize(("attempt", "error", "words"), MISTAKES)
def test_mistakes_are_explained(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()
