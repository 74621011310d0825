import gc
import mmap
import platform
from pathlib import Path

import numpy as np
import pytest

import layerkit as lk
from layerkit import ops
from layerkit.native import lib


def test_the_last_reference_frees_a_buffer_at_once():
    gc.collect()
    before = lib.lk_pool_read_stats().live_bytes
    x = lk.tensor(np.ones(1 << 16, "float32"))
    view = np.asarray(ops.reshape(x + x, (2, -1)))
    del x
    assert lib.lk_pool_read_stats().live_bytes == before + view.nbytes
    del view
    assert lib.lk_pool_read_stats().live_bytes == before


def test_idle_memory_is_bounded_when_sizes_keep_changing():
    gc.collect()
    lib.lk_pool_trim()
    largest = 24 << 20
    for size in np.geomspace(1000, largest, 200):
        ops.zeros((int(size),), "uint8")
    stats = lib.lk_pool_read_stats()
    assert stats.idle_bytes <= stats.live_bytes + 2 * largest + (8 << 20)


@pytest.mark.parametrize("shape", [(2**45,), (2**40, 2**40), (0, 2**62, 2**62)])
def test_an_absurd_size_is_a_memory_error(shape):
    with pytest.raises(lk.errors.OutOfMemoryError):
        ops.zeros(shape)


@pytest.mark.parametrize("eager", [True, False], ids=["eager", "compiled"])
def test_each_allocation_of_a_training_step_may_fail(eager):
    layers = lk.layers
    body = [
        layers.Conv2D(4, 3),
        layers.BatchNormalization(),
        layers.MaxPooling2D(),
        layers.Flatten(),
    ]
    model = lk.Sequential([lk.Input((6, 6, 1)), *body, layers.Dropout(0.1), layers.Dense(3)])
    loss = lk.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(lk.optimizers.Adam(0.01), loss, metrics=["accuracy"], run_eagerly=eager)
    x, y = np.random.default_rng(0).random((9, 6, 6, 1), "float32"), np.arange(9) % 3

    def step():
        held = [weight.value for weight in model.weights]  # so that updates must allocate too
        return float(model.train_on_batch(x, y)[0]), len(held)

    first_loss, *_ = [step() for _ in range(6)]
    gc.collect()
    before = lib.lk_pool_read_stats()
    step()
    requests = lib.lk_pool_read_stats().requests - before.requests
    assert requests > len(model.weights)
    for survivors in range(requests):
        lib.lk_pool_fail_after(survivors)
        try:
            with pytest.raises(MemoryError, match="could not allocate"):
                step()
        finally:
            lib.lk_pool_fail_after(-1)
    assert [step() for _ in range(30)][-1] < first_loss
    gc.collect()
    assert lib.lk_pool_read_stats().live_bytes == before.live_bytes


def test_a_small_result_outside_the_pool_serves_as_any_other():
    x = lk.tensor([1.0, 2.0])
    before = lib.lk_pool_read_stats().requests
    total = ops.multiply(x + x, x)
    assert lib.lk_pool_read_stats().requests == before
    view, variable = np.asarray(total), lk.Variable(total)
    assert lk.function(ops.negative)(total).tolist() == [-2, -8]
    del total
    gc.collect()
    assert view.tolist() == variable.tolist() == [2, 8]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has malloc_trim")
def test_a_trim_gives_pages_back_though_later_buffers_are_in_use():
    def resident_megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20

    tensors = [ops.ones(25_000) + number for number in range(1000)]  # 100 MB on the C heap
    del tensors[:-1]
    before = resident_megabytes()
    lib.lk_pool_trim()
    assert resident_megabytes() < before - 50
