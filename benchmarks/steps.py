"""Training steps: against the peers, at other sizes, and in other circumstances."""

import contextlib
import io
import math
import statistics
import time
from collections.abc import Container
from typing import Any

import layerkit as lk
from benchmarks import trial
from benchmarks.models import WORKLOADS

_ODD_SIZES = {"width": 100 / 128, "batch_size": 37}  # 64 units become 50, and 128 become 100


def _race(names: list[str], rounds: int, among: Container[str] = trial.PEERS, **sizes: Any) -> None:
    peers = [peer for peer in trial.installed_peers() if peer in among]
    trial.compare(
        trial.training_step, {name: {"name": name, **sizes} for name in names}, peers, rounds
    )


def race(names: list[str], rounds: int) -> None:
    """A step's time, the lead over the best peer, and peak memory beside the leanest's."""
    _race(names, rounds)


def odd(names: list[str], rounds: int) -> None:
    """The same with widths such as 50 and 100, and batches of 37."""
    _race(names, rounds, **_ODD_SIZES)


def devices(names: list[str], rounds: int) -> None:
    """A step through XLA: on a GPU if there is one, with float32 products in every framework."""
    if not lk.distribution.list_devices("xla:cpu"):
        print("This needs jax.")
    elif lk.distribution.list_devices("gpu"):
        _race(names, rounds, ("torch", "keras-jax"), device="gpu", steps=128)
    else:
        _race(names, rounds, ("keras-jax",), device="xla:cpu")


def growth(names: list[str], rounds: int) -> None:
    """How a step's time grows with ten times the batch, the width or the depth."""
    print("| model | batch | width | depth |\n|---|---|---|---|")
    for name in names:
        workload = WORKLOADS[name]
        changes = [{"batch_size": 10 * workload.batch_size}, {"width": 10}, {"depth": 10}]
        base, steps = trial.best(rounds, "layerkit", name)["ms"], max(4, workload.steps // 10)
        times = [
            trial.best(1, "layerkit", name, steps=steps, epochs=1, **change)["ms"]
            for change in changes
        ]
        print(f"| {name} | {' | '.join(f'{ms / base:.1f}x' for ms in times)} |", flush=True)


class _Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


def _in_turns(name: str, turns: int) -> list[float]:
    """Eager and chatty epochs over silent, compiled ones. They alternate, so that drift cancels."""
    workload = WORKLOADS[name]
    x, y = workload.data()
    compiled, eager = workload.compiled(lk), workload.compiled(lk, run_eagerly=True)
    chatty = {"verbose": 1, "callbacks": [lk.callbacks.EarlyStopping("loss", patience=99)]}

    def seconds(model: Any, **options: Any) -> float:
        began = time.perf_counter()
        model.fit(x, y, workload.batch_size, **{"verbose": 0, **options})
        return time.perf_counter() - began

    with contextlib.redirect_stdout(_Terminal()):
        times = [
            (seconds(eager), seconds(compiled), seconds(compiled, **chatty)) for _ in range(turns)
        ]
    return [statistics.median(turn[i] / turn[1] for turn in times[1:]) for i in (0, 2)]


def _sharing(name: str) -> float:
    """Each of two processes over one alone, for about three seconds."""
    epochs = math.ceil(3000 / WORKLOADS[name].steps / trial.best(1, "layerkit", name)["ms"])
    alone = trial.best(1, "layerkit", name, epochs=epochs)["mean_ms"]
    pair = [trial.start("layerkit", name, epochs=epochs) for _ in range(2)]
    return max(trial.finish(process)["mean_ms"] for process in pair) / alone


def circumstances(names: list[str], rounds: int) -> None:
    """A step's median time beside that of a silent, compiled `fit` with the machine to itself."""
    print("| model | eager | progress bar and a callback | two at once |\n|---|---|---|---|")
    for name in names:
        shared = statistics.median(_sharing(name) for _ in range(rounds))
        ratios = [*_in_turns(name, 8 * rounds), shared]
        print(f"| {name} | {' | '.join(f'{ratio:.2f}x' for ratio in ratios)} |", flush=True)
