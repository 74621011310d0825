"""Timed runs, each in a process of its own, so that no framework disturbs another."""

import contextlib
import importlib
import importlib.util
import json
import math
import os
import resource
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

from benchmarks.models import WORKLOADS

PEERS = {
    "torch": ["torch"],
    "torch-compile": ["torch"],
    "keras-jax": ["keras", "jax"],
    "keras-tf": ["keras", "tensorflow"],
}
_TIMED_EPOCHS = 3


def installed_peers() -> list[str]:
    return [name for name, needs in PEERS.items() if all(map(importlib.util.find_spec, needs))]


def launch(function: Callable[..., Any], *args: Any, **options: Any) -> subprocess.Popen[str]:
    """Calls a function of this package in a new process."""
    call = json.dumps([function.__module__, function.__name__, args, options])
    command = [sys.executable, "-m", "benchmarks.trial", call]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def start(framework: str, workload: str, **options: Any) -> subprocess.Popen[str]:
    return launch(training_step, framework, workload, **options)


def finish(process: subprocess.Popen[str]) -> dict[str, float]:
    """Milliseconds a step, in the best and the mean epoch, and the peak of resident megabytes."""
    output, errors = process.communicate()
    if process.returncode:
        raise RuntimeError(f"the trial ended with status {process.returncode}\n{errors}")
    return json.loads(output.splitlines()[-1])


def best(rounds: int, framework: str, workload: str, **options: Any) -> dict[str, float]:
    results = [finish(start(framework, workload, **options)) for _ in range(rounds)]
    return min(results, key=lambda result: result["ms"])


def compare(
    measure: Callable[..., Any], cases: dict[str, Any], peers: list[str], rounds: int
) -> None:
    """Prints a row for each case, from `measure(framework, *case)` in processes that take turns."""
    columns = ["", "layerkit", *peers, *["lead", "memory"] * bool(peers)]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for title, case in cases.items():
        turns = [
            [_attempt(measure, each, case) for each in ("layerkit", *peers)] for _ in range(rounds)
        ]
        ours, *theirs = [min(results, key=lambda result: result["ms"]) for results in zip(*turns)]
        cells = [_milliseconds(result["ms"]) for result in (ours, *theirs)]
        if theirs:
            cells.append(f"{min(result['ms'] for result in theirs) / ours['ms']:.2f}x")
            cells.append(f"{ours['mb'] / min(result['mb'] for result in theirs):.0%}")
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


def _milliseconds(value: float) -> str:
    return (
        "failed" if math.isinf(value) else f"{value:,.0f} ms" if value >= 100 else f"{value:.3g} ms"
    )


def _attempt(measure: Callable[..., Any], framework: str, case: Any) -> dict[str, float]:
    try:
        return finish(launch(measure, framework, **case))
    except RuntimeError as error:
        if framework == "layerkit":
            raise
        print(f"{framework} on {case}: {error}", file=sys.stderr)
        return {"ms": math.inf, "mb": math.inf}


def keras_module(framework: str) -> Any:
    os.environ["KERAS_BACKEND"] = "jax" if framework == "keras-jax" else "tensorflow"
    return importlib.import_module("layerkit" if framework == "layerkit" else "keras")


def fastest(call: Callable[[], Any], warm_up: int, per: int = 1) -> dict[str, float]:
    """The best of at least three calls and half a second, for each of `per` items in a call."""
    for _ in range(warm_up):
        call()
    seconds: list[float] = []
    while len(seconds) < 3 or sum(seconds) < 0.5:
        seconds.append(timeit.timeit(call, number=1))
    return {"ms": min(seconds) / per * 1e3, "mb": _peak_megabytes()}


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _keras_epoch(
    framework: str, name: str, x: Any, y: Any, batch_size: int, device: str, **options: Any
) -> Callable[[], Any]:
    os.environ["LAYERKIT_DEVICE"] = device
    os.environ["JAX_PLATFORMS"] = "cuda" if device == "gpu" else "cpu"
    if framework == "keras-jax":
        os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
    model = WORKLOADS[name].compiled(keras_module(framework), **options)
    if framework == "keras-tf":
        model.steps_per_execution = min(64, len(x) // batch_size)
    return lambda: model.fit(x, y, batch_size, verbose=0)


def _torch_epoch(
    framework: str, name: str, x: Any, y: Any, batch_size: int, device: str, **sizes: Any
) -> Callable[[], Any]:
    torch = importlib.import_module("torch")
    torch.set_flush_denormal(True)
    gpu = device == "gpu"
    model = getattr(importlib.import_module("benchmarks.torch_models"), name)(**sizes)
    model = model.to("cuda" if gpu else "cpu", memory_format=torch.channels_last)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    model = torch.compile(model) if framework == "torch-compile" else model
    x, y = torch.from_numpy(x), torch.from_numpy(y)

    def step(rows: Any) -> Any:
        batch, labels = x[rows], y[rows]
        if gpu:
            batch, labels = (each.pin_memory().cuda(non_blocking=True) for each in (batch, labels))
        scores = model(batch.movedim(-1, 1) if batch.ndim == 4 else batch)
        loss = torch.nn.functional.cross_entropy(scores, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach(), scores.argmax(-1).eq(labels).sum()

    def epoch() -> list[float]:
        logs = [step(rows) for rows in torch.randperm(len(x)).split(batch_size)]
        return [torch.stack(column).sum().item() for column in zip(*logs)]

    return epoch


def training_step(
    framework: str,
    name: str,
    batch_size: int = 0,
    steps: int = 0,
    epochs: int = _TIMED_EPOCHS,
    device: str = "cpu",
    **options: Any,
) -> dict[str, float]:
    workload = WORKLOADS[name]
    batch_size, steps = batch_size or workload.batch_size, steps or workload.steps
    make = _torch_epoch if framework.startswith("torch") else _keras_epoch
    epoch, milliseconds = (
        make(framework, name, *workload.data(batch_size * steps), batch_size, device, **options),
        [],
    )
    with contextlib.redirect_stdout(sys.stderr):
        epoch()  # tracing and compiling are not timed
        for _ in range(epochs):
            began = time.perf_counter()
            epoch()
            milliseconds.append((time.perf_counter() - began) / steps * 1e3)
    return {"ms": min(milliseconds), "mean_ms": sum(milliseconds) / epochs, "mb": _peak_megabytes()}


if __name__ == "__main__":
    module, function, args, options = json.loads(sys.argv[1])
    print(json.dumps(getattr(importlib.import_module(module), function)(*args, **options)))
