"""What a pipeline draws depends on the seed, the pass and the element, and on nothing else."""

import copy
import itertools
import pickle
import random
import threading
from functools import partial

import numpy as np
import pytest

import layerkit as lk
from layerkit import layers
from layerkit.data import Dataset, PyDataset


def _layer():
    noise = layers.GaussianNoise(1.0)
    return lambda: noise(lk.ops.zeros(()), training=True)


def _compiled():
    draw = lk.function(lambda: lk.random.uniform(()))
    draw(), draw()
    return lambda: draw()


def _own(make):
    generator = make(0)
    return lambda: generator.random()


def _seeded():
    generator = lk.random.SeedGenerator(3)
    return lambda: lk.random.uniform((), seed=generator)


DRAWS = {
    "layerkit": lambda: lambda: lk.random.uniform(()),
    "a layer": _layer,
    "a SeedGenerator": _seeded,
    "a compiled function": _compiled,
    "numpy": lambda: lambda: np.random.rand(),
    "python": lambda: lambda: random.random(),
    "a Generator": lambda: _own(np.random.default_rng),
    "a RandomState": lambda: _own(np.random.RandomState),
    "a Random": lambda: _own(random.Random),
}
each_draw = pytest.mark.parametrize("make", DRAWS.values(), ids=DRAWS)


def floats(dataset):
    return [float(x) for x in dataset]


def drawn(make, workers=None, seed=0):
    lk.utils.set_random_seed(seed)
    draw = make()
    return Dataset.range(8).map(lambda n: draw() if n else 0.0, workers)


@each_draw
def test_draws_do_not_depend_on_threads_or_on_what_is_skipped(make):
    dataset = drawn(make)
    first, second = floats(dataset), floats(dataset)
    assert len({*first, *second}) == 15
    parallel = drawn(make, 3).prefetch(2)
    assert [floats(parallel), floats(parallel)] == [first, second]
    assert floats(drawn(make).skip(5)) == first[5:]


@each_draw
def test_a_position_is_all_that_resuming_needs(make):
    dataset = drawn(make).shuffle(4)
    floats(dataset)
    iterator = iter(dataset)
    next(iterator), next(iterator)
    position, rest = iterator.get_checkpoint_state(), [floats(iterator), floats(dataset)]
    other = drawn(make, seed=1).shuffle(4)
    resumed = iter(other)
    resumed.set_checkpoint_state(position)
    assert [floats(resumed), floats(other)] == rest


@each_draw
def test_stages_repetitions_and_views_all_draw_anew(make):
    draw = make()
    one, other = (Dataset.range(3).map(lambda _: draw()) for _ in range(2))
    inner = Dataset.range(2).flat_map(lambda _: one)
    found = [*one.repeat(2), *other, *itertools.chain(*Dataset.zip(one, one)), *inner]
    assert len(set(floats(found))) == 21


def test_layers_of_one_seed_change_an_image_and_its_mask_alike():
    first, second = layers.RandomFlip(seed=4), layers.RandomFlip(seed=4)
    images = Dataset.from_tensor_slices(np.arange(64.0).reshape(16, 2, 2, 1))
    in_one_map = images.map(lambda x: (first(x), second(x)))
    for pairs in (in_one_map, Dataset.zip(images.map(first), images.map(second))):
        a, b = next(iter(pairs.batch(16)))
        assert a.tolist() == b.tolist() != next(iter(images.batch(16))).tolist()


def test_each_way_to_seed_repeats_a_pipeline():
    found = []
    for _ in range(2):
        np.random.seed(0)
        found.append(floats(Dataset.range(3).map(lambda _: np.random.rand())))
    dataset = Dataset.range(3).map(lambda _: lk.random.uniform(()))
    for _ in range(2):
        lk.utils.set_random_seed(0)
        found.append(floats(dataset))
    assert found[0] == found[1] and found[2] == found[3]


def test_a_generator_that_seeds_itself_keeps_its_numbers():
    def generate():
        np.random.seed(5)
        yield from (np.random.rand() for _ in range(3))

    dataset, expected = Dataset.from_generator(generate), np.random.RandomState(5).rand(3)
    for _ in range(2):
        np.testing.assert_allclose([x for x in dataset if np.random.rand() < 2], expected, 1e-6)


def test_layerkits_draws_run_in_parallel():
    names = set()

    def draw(_):
        names.add(threading.current_thread().name)
        return lk.random.uniform(()) + np.float32(1)

    floats(Dataset.range(5).map(draw, 2))
    assert len(names) > 1


class Drawing(PyDataset):
    def __init__(self, draw, **options):
        super().__init__(**options)
        self.draw = draw

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return float(self.draw())


def _from_numpy():
    return np.random.rand()


# A spawned worker is sent its dataset as a pickle, which cannot hold a lambda.
PICKLABLE_DRAWS = {
    "layerkit": lambda: partial(lk.random.uniform, ()),
    "a layer": lambda: partial(layers.GaussianNoise(1.0), lk.ops.zeros(()), training=True),
    "numpy": lambda: _from_numpy,
    "a Generator": lambda: np.random.default_rng(0).random,
}


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", PICKLABLE_DRAWS)
def test_a_py_datasets_draws_do_not_depend_on_its_workers(name):
    found = []
    for options in ({}, {"workers": 3}, {"workers": 2, "use_multiprocessing": True}):
        lk.utils.set_random_seed(0)
        source = Drawing(PICKLABLE_DRAWS[name](), **options)
        found.append([*source, *source])
    assert found[0] == found[1] == found[2] and len(set(found[0])) == 8


def test_what_has_been_read_can_be_copied():
    source, dataset = Drawing(int), Dataset.range(3).map(abs)
    assert list(source) == list(copy.deepcopy(source)) == list(pickle.loads(pickle.dumps(source)))
    assert floats(dataset) == floats(pickle.loads(pickle.dumps(dataset)))


def test_stages_made_in_a_loop_differ():
    numbers, sums, parts = Dataset.range(6), Dataset.range(1), []
    for rest in range(3):

        def belongs(n):
            return n % 3 == rest  # noqa: B023

        parts.append(numbers.filter(lambda n: belongs(n)))
    assert list(map(floats, parts)) == [[0, 3], [1, 4], [2, 5]]
    script = {"sums": sums}
    exec("for step in (1, 10, 100):\n    sums = sums.map(lambda n: n + step)", script)
    assert floats(script["sums"]) == [111]


def test_objects_and_assigned_names_are_read_afresh():
    scale, options, calls = lk.Variable(1.0), {"shift": 0}, 0

    def change(n):
        nonlocal calls
        calls += 1
        return scale * float(n) + options["shift"] + later

    dataset = Dataset.range(2).map(change, 2).prefetch(2)
    scale.assign(3.0)
    options["shift"], later = 10, 100
    assert floats(dataset) == [110, 113] and calls == 2


SPLITS = {
    "take and skip": lambda d: (d.take(30), d.skip(30)),
    "in three": lambda d: (d.take(20), d.skip(20).take(10), d.skip(20).skip(10)),
    "of batches": lambda d: (d.batch(5).take(6).unbatch(), d.batch(5).skip(6).unbatch()),
    "after maps": lambda d: (d.map(abs).take(30), d.map(abs).prefetch(1).skip(30)),
    "repeated": lambda d: (d.take(30).repeat(2), d.skip(30).cache()),
    "shards": lambda d: (d.shard(2, 0), d.shard(2, 1)),
}


@pytest.mark.parametrize("split", SPLITS.values(), ids=SPLITS)
def test_cuts_of_a_shuffled_dataset_share_nothing(split):
    whole = Dataset.range(40).shuffle(40)
    seen = [{x for _ in range(3) for x in floats(part)} for part in split(whole)]
    assert sorted(itertools.chain(*seen)) == list(range(40))
    assert floats(whole) != floats(whole)


def test_a_lone_take_samples_anew():
    for sample in (lambda d: d.take(5), lambda d: d.skip(5).take(5)):
        dataset = sample(Dataset.range(99).shuffle(99, seed=0))
        assert floats(dataset) != floats(dataset)


@pytest.mark.parametrize("off", [False, np.False_, 0])
def test_reshuffling_is_switched_off(off):
    dataset = Dataset.range(20).shuffle(20, reshuffle_each_iteration=off)
    assert floats(dataset) == floats(dataset)


def test_a_pattern_may_negate_a_class(tmp_path):
    for name in "ab^":
        (tmp_path / name).touch()
    assert [path[-1] for path in Dataset.list_files(tmp_path / "[^a]", False)] == ["^", "b"]
