"""What input pipelines cost in time, and what data on disk costs in memory."""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any

import numpy as np

import layerkit as lk
from benchmarks.models import WORKLOADS

_TABULAR = WORKLOADS["tabular"]
_ROWS_ON_DISK = 400_000  # 51 MB


def pipelines(rounds: int) -> None:
    """Microseconds a step of `fit` on the tabular model, by how the same rows are given."""
    x, y = _TABULAR.data()
    size, rows = _TABULAR.batch_size, lk.data.Dataset.from_tensor_slices((x, y))
    batches = rows.shuffle(len(x)).batch(size)
    ways: dict[str, dict[str, Any]] = {
        "arrays": {"x": x, "y": y, "batch_size": size},
        "`shuffle(all).batch`": {"x": batches},
        "`shuffle(1000).batch.prefetch`": {"x": rows.shuffle(1000).batch(size).prefetch(2)},
        "`shuffle(all).batch.map`": {"x": batches.map(lambda x, y: (x, y))},
    }
    model, best = _TABULAR.compiled(lk), dict.fromkeys(ways, float("inf"))
    for _ in range(rounds + 1):  # the first round compiles
        for way, data in ways.items():
            began = time.perf_counter()
            model.fit(**data, epochs=5, verbose=0)
            best[way] = min(best[way], (time.perf_counter() - began) / (5 * _TABULAR.steps))
    print("| data | us a step | times arrays |\n|---|---|---|")
    for way, seconds in best.items():
        print(f"| {way} | {seconds * 1e6:.1f} | {seconds / best['arrays']:.2f} |")


def _anonymous_megabytes() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("RssAnon")) / 1e3


def _peak_while_training(paths: list[str], as_dataset: bool) -> float:
    x, y = (np.load(path, mmap_mode="r") for path in paths)
    model, peak = _TABULAR.compiled(lk), 0.0
    data: tuple[Any, ...] = x, y, _TABULAR.batch_size
    if as_dataset:
        data = (lk.data.Dataset.from_tensor_slices((x, y)).shuffle(10_000).batch(data[2]),)
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(model.fit, *data, verbose=0)
        while not training.done():
            peak = max(peak, _anonymous_megabytes())
            time.sleep(0.002)
        training.result()
    return peak


def memory(rows: int = _ROWS_ON_DISK) -> None:
    """Peak anonymous memory in MB, in a shuffled epoch from memory-mapped files. Linux only."""
    if not os.path.exists("/proc/self/status"):
        return
    print("| rows | MB on disk | `fit` on arrays | `fit` on a Dataset |\n|---|---|---|---|")
    for count in (rows, 10 * rows):
        with tempfile.TemporaryDirectory() as folder:
            paths = [os.path.join(folder, name) for name in ("x.npy", "y.npy")]
            for path, array in zip(paths, _TABULAR.data(count)):
                np.save(path, array)
            figures = [sum(map(os.path.getsize, paths)) / 1e6]
            for as_dataset in (False, True):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    figures.append(fresh.submit(_peak_while_training, paths, as_dataset).result())
        print(f"| {count:,} | {' | '.join(f'{figure:.0f}' for figure in figures)} |", flush=True)
