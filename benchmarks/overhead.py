"""Fixed costs beside PyTorch's, each framework in a process of its own."""

import contextlib
import importlib
import json
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.models import WORKLOADS
from benchmarks.trial import installed_peers

_X, _Y = WORKLOADS["tabular"].data(1024)
_ADDITIONS = 100
# Each case's name, and how many operations one call of it is.
_CASES = {
    "4x4 add": _ADDITIONS,
    "the same, taped": _ADDITIONS,
    "eager step": 1,
    "predict one row": 1,
}


def _add_up(x: Any) -> None:
    total = x
    for _ in range(_ADDITIONS):
        total = total + x


def _layerkit() -> list[Callable[[], Any]]:
    lk = importlib.import_module("layerkit")
    model, square = WORKLOADS["tabular"].compiled(lk), lk.ops.ones((4, 4))
    x, y, row = lk.tensor(_X[:32]), lk.tensor(_Y[:32]), _X[:1]
    model.fit(_X, _Y, verbose=0)

    def taped() -> None:
        with lk.GradientTape() as tape:
            tape.watch(square)
            _add_up(square)

    def step() -> None:
        with lk.GradientTape() as tape:
            loss = model.loss(y, model(x, training=True))
        weights = model.trainable_weights
        model.optimizer.apply(tape.gradient(loss, weights), weights)

    return [lambda: _add_up(square), taped, step, lambda: model.predict(row, verbose=0)]


def _torch() -> list[Callable[[], Any]]:
    torch = importlib.import_module("torch")
    model, square = importlib.import_module("benchmarks.torch_models").tabular(), torch.ones(4, 4)
    optimizer, leaf = (
        torch.optim.Adam(model.parameters(), fused=True),
        square.clone().requires_grad_(),
    )
    x, y, row = torch.from_numpy(_X), torch.from_numpy(_Y), _X[:1]

    def step(x: Any = x[:32], y: Any = y[:32]) -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()

    @torch.inference_mode()
    def predict() -> Any:
        return model(torch.from_numpy(row)).numpy()

    for batch in zip(x.split(32), y.split(32)):
        step(*batch)
    return [lambda: _add_up(square), lambda: _add_up(leaf), step, predict]


def _command(framework: str) -> list[str]:
    return [sys.executable, "-m", "benchmarks.overhead", framework]


def _ask(worker: Any) -> list[float]:
    print(file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def _cold_start(framework: str) -> float:
    """Microseconds for a new process to train an epoch and predict."""
    began = time.perf_counter()
    subprocess.run(_command(framework), input="", check=True)
    return (time.perf_counter() - began) * 1e6


def fixed_costs(rounds: int) -> None:
    """What an op, an eager step, a prediction and a start cost with the `tabular` model."""
    field = ["layerkit", *{"torch"} & set(installed_peers())]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:  # many short turns, since a machine's speed drifts
        workers = [stack.enter_context(subprocess.Popen(_command(name), **pipes)) for name in field]
        warm = np.min([list(map(_ask, workers)) for _ in range(30 * rounds)], axis=0)
    cold = np.min([list(map(_cold_start, field)) for _ in range(2 * rounds)], axis=0)
    columns = ["case", *field, *["lead"] * (len(field) - 1)]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for case, (ours, *theirs) in zip([*_CASES, "cold start"], [*warm.T, cold]):
        cells = [f"{us:,.2f} us" for us in (ours, *theirs)] + [f"{us / ours:.1f}x" for us in theirs]
        print(f"| {case} | {' | '.join(cells)} |")


if __name__ == "__main__":
    calls = _layerkit() if sys.argv[1] == "layerkit" else _torch()
    calls[-1]()
    for _ in sys.stdin:
        seconds = [min(timeit.repeat(call, number=50, repeat=3)) for call in calls]
        each = [s / 50 / count * 1e6 for s, count in zip(seconds, _CASES.values())]
        print(json.dumps(each), flush=True)
