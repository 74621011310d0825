"""Finds jax's devices, and compiles graphs for them."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, make_single_device_sharding

from layerkit.core.errors import DeviceError
from layerkit.graph.engines.engine import JAX_PACKAGES
from layerkit.graph.engines.xla.program import Placement, XlaProgram
from layerkit.graph.ir import Graph
from layerkit.graph.passes.pipeline import simplify


class XlaEngine:
    def __init__(self, name: str, devices: Sequence[Any]) -> None:
        self.name = name
        if len(devices) == 1:
            self._placement = Placement(make_single_device_sharding(devices[0]), None)
        else:
            mesh = Mesh(np.array(devices), ("rows",))
            whole, split = PartitionSpec(), PartitionSpec("rows")
            self._placement = Placement(NamedSharding(mesh, whole), NamedSharding(mesh, split))

    def optimise(self, graph: Graph) -> None:
        simplify(graph)  # XLA does its own fusion

    def compile(self, graph: Graph) -> XlaProgram:
        return XlaProgram(graph, self._placement)


def devices_of_kind(kind: str) -> list[Any]:
    try:
        return list(jax.local_devices(backend=kind.removeprefix("xla:")))
    except RuntimeError as error:
        raise DeviceError(
            f'there is no device {kind!r}: jax says "{error}" If this machine has one, check its '
            f"driver, and install jax for it with `pip install {JAX_PACKAGES[kind]}`."
        ) from None


def engine_on(kind: str, numbers: Sequence[int] | None) -> XlaEngine:
    """The engine for these devices of a kind, or with None for all of them."""
    count = len(devices_of_kind(kind))
    for number in numbers or ():
        if number >= count:
            names = ", ".join(f"'{kind}:{each}'" for each in range(count))
            raise DeviceError(f"there is no device '{kind}:{number}': this host has {names}")
    return _engine_on(kind, tuple(range(count) if numbers is None else numbers))


@functools.cache
def _engine_on(kind: str, numbers: tuple[int, ...]) -> XlaEngine:
    devices = devices_of_kind(kind)
    name = kind if len(numbers) == len(devices) else f"{kind}:{','.join(map(str, numbers))}"
    return XlaEngine(name, [devices[number] for number in numbers])
