"""How close the kernels come to the processor's peak."""

import functools
import os
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import layerkit as lk
from benchmarks.models import WORKLOADS
from layerkit.ops.numpy.matrix_product import product

# Rows, depth and columns: large, small, then skinny.
_SHAPES = [
    *[(1024, 1024, 1024), (2000, 2000, 2000), (128, 784, 512)],
    *[(32, 64, 64), (37, 100, 50)],
    *[(4096, 144, 16), (128, 1600, 10), (1, 512, 512), (1000, 1000, 1)],
]


@functools.cache
def peak_gflops() -> float:
    environment = {**os.environ, "OMP_NUM_THREADS": str(lk.config.get_num_threads())}
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-fopenmp", "-ffp-contract=fast"]
        subprocess.run(
            ["cc", *flags, Path(__file__).with_name("peak.c"), "-o", f"{folder}/peak"], check=True
        )
        return float(subprocess.check_output([f"{folder}/peak"], env=environment))


def _gflops(multiply: Callable[[], Any], flops: int) -> float:
    time.sleep(0.2)  # until the other library's threads have stopped spinning
    number = max(1, min(2000, int(3e9 / flops)))
    return flops * number / min(timeit.repeat(multiply, number=number, repeat=4)) / 1e9


def products(rounds: int) -> None:
    """Matrix products in GFLOP/s, and as a ratio to NumPy's BLAS."""
    print(f"peak: {peak_gflops():.0f} GFLOP/s\n\n| rows x depth x columns | A B | A Bt | At B |")
    print("|---|---|---|---|")
    rng = np.random.default_rng(0)
    for rows, depth, columns in _SHAPES:
        cells = []
        for flip_a, flip_b in ((False, False), (False, True), (True, False)):
            a = rng.random((depth, rows) if flip_a else (rows, depth), np.float32)
            b = rng.random((columns, depth) if flip_b else (depth, columns), np.float32)
            flops = 2 * rows * depth * columns
            rivals = [
                functools.partial(product, lk.tensor(a), lk.tensor(b), flip_a, flip_b),
                functools.partial(np.matmul, a.T if flip_a else a, b.T if flip_b else b),
            ]
            turns = [[_gflops(rival, flops) for rival in rivals] for _ in range(rounds)]
            ours, theirs = map(max, zip(*turns))
            cells.append(f"{ours:.0f} ({ours / theirs:.2f}x)")
        print(f"| {rows} x {depth} x {columns} | {' | '.join(cells)} |")


def shares(names: list[str]) -> None:
    """Each kernel's part of a compiled step, and how much of the peak it reaches."""
    print("| model | kernel | share of the step | share of the peak |\n|---|---|---|---|")
    for name in names:
        workload = WORKLOADS[name]
        model, data = workload.compiled(lk), workload.data()
        model.fit(*data, workload.batch_size, verbose=0)
        with lk.profile() as profile:
            model.fit(*data, workload.batch_size, epochs=3, verbose=0)
        for op, cost in profile.by_op.items():
            if cost.seconds >= 0.02 * profile.seconds:
                reached = f"{cost.gflops / peak_gflops():.0%}" if cost.flops else ""
                print(f"| {name} | {op} | {cost.seconds / profile.seconds:.0%} | {reached} |")
