"""Saving and loading: against a plain write, against PyTorch, and as the variables multiply."""

import argparse
import contextlib
import importlib
import importlib.util
import os
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import layerkit as lk

_LAYERS = 16
Action = Callable[[], Any]


def _rows(megabytes: int) -> int:
    return megabytes * 2**20 // (4 * 1024 * _LAYERS)


def _kernels(megabytes: int) -> list[Any]:
    shape = (_rows(megabytes), 1024)
    return [np.random.default_rng(n).random(shape, "float32") for n in range(_LAYERS)]


def _model(megabytes: int) -> Any:
    x = lk.Input((_rows(megabytes),))
    return lk.Model(x, [lk.layers.Dense(1024, use_bias=False)(x) for _ in range(_LAYERS)])


def _plain_write(path: str, megabytes: int) -> Action:
    kernels = _kernels(megabytes)

    def write() -> None:
        with open(path, "wb") as file:
            file.writelines(kernels)
            file.flush()
            os.fsync(file.fileno())

    return write


def _save(path: str, megabytes: int) -> Action:
    model = _model(megabytes)
    return lambda: model.save(path)


def _load(path: str, megabytes: int) -> Action:
    (model := _model(megabytes)).save(path)
    return lambda: model.load_weights(path)


def _load_part(path: str, megabytes: int) -> Action:
    (model := _model(megabytes)).save(path)
    return lambda: lk.Checkpoint(model.layers[1]).restore(path, part="layers/0")


def _torch_load(path: str, megabytes: int) -> Action:
    torch = importlib.import_module("torch")
    model = torch.nn.ParameterList(map(torch.from_numpy, _kernels(megabytes)))
    with open(path, "wb") as file:
        torch.save(model.state_dict(), file)
        file.flush()
        os.fsync(file.fileno())
    return lambda: model.load_state_dict(torch.load(path))


def _counter(file: str, field: str) -> float:
    """One of Linux's figures for this process, or NaN elsewhere."""
    with contextlib.suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+)", Path("/proc/self", file).read_text()):
            return float(found[1])
    return float("nan")


def _trial(prepare: Callable[[str, int], Action], path: str, megabytes: int) -> tuple[float, ...]:
    """The first call's seconds, the megabytes that it added to the peak, and those that it read."""
    action = prepare(path, megabytes)
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # starts the peak again from here
    resident, read = _counter("status", "VmRSS"), _counter("io", "rchar")
    seconds = _seconds(action)
    added, read = _counter("status", "VmHWM") - resident, _counter("io", "rchar") - read
    os.unlink(path)
    return seconds, added / 2**10, read / 2**20


def _seconds(action: Action) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _large_files(folder: str, rounds: int, megabytes: int) -> None:
    cases = {
        "plain write and fsync": (_plain_write, "plain"),
        "save .h5": (_save, "model.h5"),
        "save .keras": (_save, "model.keras"),
        "torch.load and load_state_dict": (_torch_load, "model.pt"),
        "load_weights .h5": (_load, "model.h5"),
        "load_weights .keras": (_load, "model.keras"),
        f"restore 1 layer of {_LAYERS}": (_load_part, "model.h5"),
    }
    if not importlib.util.find_spec("torch"):
        del cases["torch.load and load_state_dict"]
    trials: dict[str, list[tuple[float, ...]]] = {name: [] for name in cases}
    for _ in range(rounds):  # in turns, since a disk's speed drifts
        for name, (prepare, file) in cases.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                path = os.path.join(folder, file)
                trials[name].append(process.submit(_trial, prepare, path, megabytes).result())
    print(f"| {megabytes} MB | ms | against the peer | extra memory, MB | read, MB |")
    print("|---|---|---|---|---|")
    for name, results in trials.items():
        peer = "plain write and fsync" if "save" in name else "torch.load and load_state_dict"
        seconds, added, read = min(results)
        has_peer = name.startswith(("save", "load")) and peer in trials
        ratio = f"{seconds / min(trials[peer])[0]:.2f}x the time" if has_peer else ""
        print(f"| {name} | {1000 * seconds:.0f} | {ratio} | {added:.0f} | {read:.0f} |")


def _save_and_restore_seconds(path: str, rounds: int, count: int) -> list[float]:
    checkpoint = lk.Checkpoint(variables=[lk.Variable(np.ones(16, "f4")) for _ in range(count)])
    actions = (lambda: checkpoint.save(path), lambda: checkpoint.restore(path))
    return [min(_seconds(action) for _ in range(rounds)) for action in actions]


def _many_variables(folder: str, rounds: int) -> None:
    path = os.path.join(folder, "many.h5")
    few, many = (_save_and_restore_seconds(path, rounds, count) for count in (1_000, 10_000))
    print("\n| | 1,000 variables, ms | 10,000 variables, ms | ratio |\n|---|---|---|---|")
    for name, short, long in zip(("save", "restore"), few, many):
        print(f"| {name} | {1000 * short:.0f} | {1000 * long:.0f} | {long / short:.1f} |")


def save_and_load(rounds: int, megabytes: int = 256) -> None:
    """Each large case is a first call in a new process. Loads verify, and read from the cache."""
    with tempfile.TemporaryDirectory(dir=".") as folder:  # the system's own may be in memory
        _large_files(folder, rounds, megabytes)
        _many_variables(folder, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabytes", type=int, default=256)
    save_and_load(**vars(parser.parse_args()))
