"""Training steps: against the peers, at other sizes, and in other circumstances."""

from typing import Any

from benchmarks import trial
from benchmarks.models import WORKLOADS

_ODD_SIZES = {"width": 100 / 128, "batch_size": 37}  # 64 units become 50, and 128 become 100


def _race(names: list[str], rounds: int, **sizes: Any) -> None:
    peers = trial.installed_peers()
    columns = ["model", "layerkit", *peers, *["lead", "memory"] * bool(peers)]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for name in names:
        ours, *theirs = [trial.best(rounds, each, name, **sizes) for each in ["layerkit", *peers]]
        cells = [f"{result['ms']:.3g} ms" for result in (ours, *theirs)]
        if theirs:
            cells.append(f"{min(result['ms'] for result in theirs) / ours['ms']:.2f}x")
            cells.append(f"{ours['mb'] / min(result['mb'] for result in theirs):.0%}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def race(names: list[str], rounds: int) -> None:
    """A step's time, the lead over the best peer, and peak memory beside the leanest's."""
    _race(names, rounds)


def odd(names: list[str], rounds: int) -> None:
    """The same with widths such as 50 and 100, and batches of 37."""
    _race(names, rounds, **_ODD_SIZES)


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


def circumstances(names: list[str], rounds: int) -> None:
    """A step's time beside that of a silent, compiled `fit` that has the machine to itself."""
    print("| model | eager | progress bar and a callback | two at once |\n|---|---|---|---|")
    for name in names:
        alone = trial.best(rounds, "layerkit", name, epochs=8)
        eager = trial.best(rounds, "layerkit", name, run_eagerly=True)
        chatty = trial.best(rounds, "layerkit", name, epochs=8, chatty=True)
        pair = [trial.start("layerkit", name, epochs=12) for _ in range(2)]
        shared = max(trial.finish(process)["mean_ms"] for process in pair)
        ratios = [eager["ms"] / alone["ms"], chatty["ms"] / alone["ms"], shared / alone["mean_ms"]]
        print(f"| {name} | {' | '.join(f'{ratio:.2f}x' for ratio in ratios)} |", flush=True)
