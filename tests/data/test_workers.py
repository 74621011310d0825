import multiprocessing
import os
import random
import subprocess
import sys
import threading

import numpy as np
import pytest

from layerkit.data import Dataset, PyDataset
from layerkit.data.py_dataset import batches_in_order


def workers():
    return [thread for thread in threading.enumerate() if thread.name.startswith("layerkit")]


def fail_at_three(x):
    if x == 3:
        raise KeyError("three")
    return x


PIPELINES = {
    "in a worker": lambda d: d.map(fail_at_three, 2),
    "in a prefetch": lambda d: d.map(fail_at_three).prefetch(4),
    "before the workers": lambda d: d.map(fail_at_three).map(abs, 2).prefetch(1),
    "after the workers": lambda d: d.map(abs, 2).prefetch(2).map(fail_at_three),
}


@pytest.mark.parametrize("build", PIPELINES.values(), ids=PIPELINES)
def test_an_exception_arrives_in_its_turn_and_ends_the_threads(build):
    iterator = iter(build(Dataset.range(99)))
    assert [int(next(iterator)) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(KeyError, match="three") as caught:
        next(iterator)
    assert caught.traceback and not workers()


def test_an_abandoned_iterator_leaves_no_thread():
    for x in Dataset.range(9).repeat().map(abs, 2).prefetch(2).batch(2).prefetch(2):
        if x[0] == 5:
            assert workers()
            break
    assert not workers()


def test_a_parallel_map_overlaps_its_calls():
    both = threading.Barrier(2, timeout=20)
    dataset = Dataset.range(5).map(lambda x: x if x == 0 or both.wait() >= 0 else None, 2)
    assert list(dataset.as_numpy_iterator()) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("draw", [random.random, np.random.rand])
def test_shared_generators_do_not_run_ahead(draw):
    iterator = iter(Dataset.range(9).map(lambda _: draw(), 4).prefetch(4))
    assert len({float(next(iterator)) for _ in range(4)}) == 4 and not workers()


class Numbered(PyDataset):
    def __len__(self):
        return 5

    def __getitem__(self, index):
        if index > 4:
            raise KeyError("past the end")
        return index, os.getpid(), np.random.rand()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("count", "processes"), [(1, False), (3, False), (2, True)])
def test_py_dataset_workers(count, processes):
    source = Numbered(workers=count, use_multiprocessing=processes, max_queue_size=2)
    indices, owners, draws = zip(*source, *source)
    assert indices == (0, 1, 2, 3, 4) * 2 and len(set(draws)) == 10
    assert (os.getpid() not in owners) == processes
    with pytest.raises(KeyError, match="past the end"):
        list(batches_in_order(source, [4, 5]))
    assert not workers() and not multiprocessing.active_children()


SPAWNING = """
import multiprocessing, numpy as np, layerkit as lk

class Noisy(lk.utils.PyDataset):
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return np.random.rand(), float(lk.random.uniform(()))

def draws(**options):
    lk.utils.set_random_seed(1)
    return list(Noisy(**options))

multiprocessing.set_start_method("spawn", force=True)
if GUARD:
    print(draws(workers=1, use_multiprocessing=True) == draws())
"""


def spawning(folder, guard):
    (script := folder / "train.py").write_text(SPAWNING.replace("GUARD", guard))
    return subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=200)


def test_spawned_workers_make_the_same_batches(tmp_path):
    done = spawning(tmp_path, '__name__ == "__main__"')
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_a_program_that_cannot_be_imported_again_is_told_why(tmp_path):
    assert 'under `if __name__ == "__main__":`' in spawning(tmp_path, "True").stderr
