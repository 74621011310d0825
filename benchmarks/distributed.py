"""Data-parallel training: two ranks measured against one, and a cost model for clusters."""

import functools
import itertools
import json
import math
import os
import shutil
import subprocess
import sys
import time

import layerkit as lk
from benchmarks.models import WORKLOADS

_TIMED_EPOCHS, _MOST_STEPS = 4, 32
_CLUSTER_SIZES = (4, 16, 32)
# What the cost model assumes: each link's bytes a second and seconds a message, and a core's
# bytes a second in each of its three passes over the gradients (joining, weighting, splitting).
_LINKS = {"10 Gbit/s": (10e9 / 8, 25e-6), "100 Gbit/s": (100e9 / 8, 2e-6)}
_COPY_RATE = 10e9


def _step_seconds(name: str, batch_size: int) -> float:
    """In the best epoch after the first, which compiles."""
    workload, ends = WORKLOADS[name], []
    steps = min(workload.steps, _MOST_STEPS)
    clock = lk.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model, data = workload.compiled(lk), workload.data(batch_size * steps)
    model.fit(*data, batch_size, epochs=1 + _TIMED_EPOCHS, callbacks=[clock], verbose=0)
    return min(end - start for start, end in itertools.pairwise(ends)) / steps


def _mpiexec() -> str | None:
    folders = [os.path.dirname(sys.executable), os.environ.get("PATH", "")]
    return shutil.which("mpiexec", path=os.pathsep.join(folders))


def _job(ranks: int, name: str, *batch_sizes: int) -> list[float]:
    """Seconds a step at each batch size, on ranks of one thread."""
    program = [sys.executable, "-m", "benchmarks.distributed", name, *map(str, batch_sizes)]
    launcher = [str(_mpiexec()), "-n", str(ranks)] if ranks > 1 else []
    environment = {**os.environ, "LAYERKIT_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([*launcher, *program], env=environment))


def two_ranks(names: list[str], rounds: int) -> None:
    """A step on two ranks of one thread beside one rank of one thread, at the same global batch."""
    if _mpiexec() is None:
        print("Skipped, since there is no mpiexec.")
        return
    print("| model | 1 rank | 2 ranks | speed-up |\n|---|---|---|---|")
    for name in names:
        size = WORKLOADS[name].batch_size
        trials = [_job(1, name, size) + _job(2, name, size) for _ in range(rounds)]
        one, two = map(min, zip(*trials))
        print(
            f"| {name} | {one * 1e3:.3g} ms | {two * 1e3:.3g} ms | {one / two:.2f}x |", flush=True
        )


def _exchange_seconds(fixed: float, gradient_bytes: int, ranks: int, link: str) -> float:
    rate, latency = _LINKS[link]
    messages = 4 * math.ceil(math.log2(ranks))  # two trees to meet, and two to sum
    sent = 2 * gradient_bytes * (ranks - 1) / ranks
    return fixed + 3 * gradient_bytes / _COPY_RATE + messages * latency + sent / rate


def cost_model(names: list[str], rounds: int) -> None:
    """A model, not a measurement: the speed-up of one-thread ranks at 10 and at 100 Gbit/s."""
    if _mpiexec() is None:
        print("Skipped, since there is no mpiexec.")
        return
    fixed, most = min(_job(2, "tabular", 2)[0] for _ in range(rounds)), _CLUSTER_SIZES[-1]
    columns = ["model", "gradients", *(f"{ranks} ranks" for ranks in _CLUSTER_SIZES)]
    columns.append(f"{most} ranks, {most} times the batch")
    print(f"An exchange's fixed cost, measured on this host: {fixed * 1e6:.0f} us.\n")
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for name in names:
        workload = WORKLOADS[name]
        size = 4 * workload.build(lk).count_params()
        shares = [math.ceil(workload.batch_size / ranks) for ranks in (1, *_CLUSTER_SIZES)]
        whole, *parts = map(min, zip(*[_job(1, name, *shares) for _ in range(rounds)]))
        exchange = functools.partial(_exchange_seconds, fixed, size)
        cases = [(ranks, whole, part) for ranks, part in zip(_CLUSTER_SIZES, parts)]
        cells = [
            " / ".join(f"{alone / (part + exchange(ranks, link)):.2f}x" for link in _LINKS)
            for ranks, alone, part in [*cases, (most, most * whole, whole)]
        ]
        print(f"| {name} | {size / 1e6:.2f} MB | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    lk.distribution.set_distribution(parallel := lk.distribution.DataParallel())
    seconds = [_step_seconds(sys.argv[1], int(size)) for size in sys.argv[2:]]
    if parallel.rank == 0:
        print(json.dumps(seconds))
