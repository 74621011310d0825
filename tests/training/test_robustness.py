"""Threads, forks, signals and memory."""

import gc
import itertools
import os
import signal
import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import layerkit as lk
from layerkit.native import lib
from tests.systems import needs_fork, press_ctrl_c_after
from tests.training.helpers import regressor, table


def test_threads_that_race_to_compile_get_the_serial_answers():
    model, (x, _) = regressor(), table(200)
    shares, start = [x[: 3 + 9 * n] for n in range(8)], threading.Barrier(8)

    def serve(share):
        start.wait()
        return [model.predict(share, verbose=0) for _ in range(12)]

    with ThreadPoolExecutor(8) as pool:
        for share, answers in zip(shares, list(pool.map(serve, shares))):
            assert all(np.array_equal(each, model.predict(share, verbose=0)) for each in answers)


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_predicts(threads):
    threads(2)
    model, (x, y) = (
        regressor(lambda: lk.layers.Dense(256), lambda: lk.layers.Dense(256)),
        table(1024),
    )
    model.fit(x, y, batch_size=256, verbose=0)
    wanted = model.predict(x, batch_size=256, verbose=0)
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        os._exit(not np.array_equal(model.predict(x, batch_size=256, verbose=0), wanted))
    assert os.waitpid(child, 0)[1] == 0


def test_ctrl_c_stops_a_compiled_epoch_and_leaves_the_model_usable():
    model, rows = regressor(), 2**22
    x, y = np.zeros((rows, 4), "uint8"), np.ones(rows, "uint8")
    model.fit(x[:8], y[:8], batch_size=1, verbose=0)
    ring = lk.callbacks.LambdaCallback(lambda *_: press_ctrl_c_after(0.1))
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, y, batch_size=1, callbacks=[ring], verbose=0)
    assert int(model.optimizer.iterations) < rows / 4
    losses = model.fit(*table(256), epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]


def test_a_dropped_model_is_freed_without_the_cycle_collector():
    x, y = table(256)
    gc.collect()
    gc.disable()
    try:
        model = regressor(metrics=["mae"])
        stop = lk.callbacks.EarlyStopping(restore_best_weights=True)
        model.fit(x, y, epochs=2, validation_split=0.5, callbacks=[stop], verbose=0)
        model.predict(x, verbose=0)
        assert len(model.history.epoch) == 2
        references = [weakref.ref(each) for each in (model, model.optimizer, model.weights[0])]
        del model, stop
        assert [reference() for reference in references] == [None] * 3
    finally:
        gc.enable()


def test_memory_is_flat_over_calls():
    model, (x, y) = regressor(), table(64)

    def work():
        for _ in range(50):
            model.predict(x[:1])
            model.fit(x, y, verbose=0)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], lib.lk_pool_read_stats().live_bytes

    tracemalloc.start()
    _, before, after = work(), work(), work()
    tracemalloc.stop()
    assert after[0] - before[0] < 5000 and after[1] == before[1]


def test_each_allocation_of_a_fit_may_fail_while_it_records_and_compiles():
    x, y = table(1000)  # in batches too large for Python to allocate itself

    def fails_and_recovers(survivors):
        model = regressor(optimizer=lk.optimizers.Adam(0.01))
        lib.lk_pool_fail_after(survivors)
        try:
            model.fit(x, y, batch_size=200, verbose=0)
            return False
        except MemoryError:
            lib.lk_pool_fail_after(-1)
            losses = model.fit(x, y, epochs=2, verbose=0).history["loss"]
            assert losses[1] < losses[0], survivors
            return True
        finally:
            lib.lk_pool_fail_after(-1)

    assert fails_and_recovers(0) and not fails_and_recovers(-1)  # these fill the caches
    gc.collect()
    before = lib.lk_pool_read_stats().live_bytes
    assert len(list(itertools.takewhile(fails_and_recovers, itertools.count()))) > 40
    gc.collect()
    assert lib.lk_pool_read_stats().live_bytes == before
