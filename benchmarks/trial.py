"""One timed training run in a process of its own, so that no framework disturbs another."""

import contextlib
import importlib
import importlib.util
import json
import os
import resource
import subprocess
import sys
import time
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


def start(framework: str, workload: str, **options: Any) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "benchmarks.trial", json.dumps([framework, workload, options])]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process: subprocess.Popen[str]) -> dict[str, float]:
    """Milliseconds a step, in the best and the mean epoch, and the peak of resident megabytes."""
    output, errors = process.communicate()
    if process.returncode:
        raise RuntimeError(f"the trial ended with status {process.returncode}\n{errors}")
    return json.loads(output.splitlines()[-1])


def best(rounds: int, framework: str, workload: str, **options: Any) -> dict[str, float]:
    results = [finish(start(framework, workload, **options)) for _ in range(rounds)]
    return min(results, key=lambda result: result["ms"])


def _keras_epoch(
    framework: str, name: str, x: Any, y: Any, batch_size: int, device: str, **options: Any
) -> Callable[[], Any]:
    os.environ["LAYERKIT_DEVICE"] = device
    os.environ["JAX_PLATFORMS"] = "cuda" if device == "gpu" else "cpu"
    if framework == "keras-jax":
        os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
    os.environ["KERAS_BACKEND"] = "jax" if framework == "keras-jax" else "tensorflow"
    k = importlib.import_module("layerkit" if framework == "layerkit" else "keras")
    model = WORKLOADS[name].compiled(k, **options)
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


def _measure(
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
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"ms": min(milliseconds), "mean_ms": sum(milliseconds) / epochs, "mb": megabytes}


if __name__ == "__main__":
    framework, workload, options = json.loads(sys.argv[1])
    print(json.dumps(_measure(framework, workload, **options)))
