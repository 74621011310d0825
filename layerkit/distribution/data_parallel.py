"""The one line that spreads a script over a host's devices, or the ranks of an MPI job."""

import contextlib
import random
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from layerkit.core import settings
from layerkit.core.errors import ArgumentError, LayerkitWarning, UnsupportedError
from layerkit.core.protocols import is_metric, is_optimizer
from layerkit.core.trackable import walk
from layerkit.core.validation import refuse
from layerkit.core.variable import Variable
from layerkit.distribution.group import Group, current
from layerkit.distribution.launch import join_job
from layerkit.graph.devices import checked_devices, names_of_kind, split_batches
from layerkit.ops.random import seed_generator as seeding

_chosen: "DataParallel | None" = None


def variables_of(*holders: Any) -> list[Variable]:
    """All that the holders reach, with optimizers' slots and without metrics' totals."""
    found: dict[int, Variable] = {}
    for node, _, _ in walk(holders, lambda node: not is_metric(node)):
        some: Sequence[Any] = node.variables if is_optimizer(node) else [node]
        found.update({id(each): each for each in some if isinstance(each, Variable)})
    return list(found.values())


class DataParallel:
    """Every device, or every rank of an MPI job, holds the model and takes its share of a batch.

    In a process that no launcher started, batches are split over all the host's devices of the
    kind that `layerkit.device` chose. On the CPU nothing changes there.

    Args:
        device_mesh: Must be None, since batches are split along their first axis alone.
        devices: Names of some devices of one kind, as `list_devices` gives them. They are then
            used with no need for `layerkit.device`.
        auto_shard_dataset: Must be True. Every rank is given all the data.

    Attributes:
        rank: This process's number, from 0.
        size: The number of ranks.
    """

    def __init__(
        self,
        device_mesh: None = None,
        devices: Sequence[str] | None = None,
        auto_shard_dataset: bool = True,
    ) -> None:
        if device_mesh is not None:
            raise UnsupportedError("DataParallel takes no device_mesh: give `devices`, or nothing")
        self._devices = None if devices is None else checked_devices(devices)
        if not auto_shard_dataset:
            raise UnsupportedError(
                "auto_shard_dataset=False is not supported: give every rank all the data"
            )
        ranks = join_job()
        self._group = None if ranks is None else Group(ranks)
        self.rank, self.size = (0, 1) if ranks is None else (ranks.rank, ranks.size)

    def broadcast(self, *holders: Any) -> None:
        """Gives these models, optimizers and variables rank 0's values. `fit` does it by itself."""
        if self._group is not None:
            self._group.agree_on(variables_of(*holders))

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """A `with` block in which this is the distribution, as `set_distribution` makes it."""
        outer = distribution()
        set_distribution(self)
        try:
            yield
        finally:
            set_distribution(outer)

    def __repr__(self) -> str:
        return f"<DataParallel rank={self.rank}, size={self.size}>"


def set_distribution(value: DataParallel | None) -> None:
    """Chooses how training is shared from now on. Call it on every rank, early.

    The random generators of layerkit, NumPy and Python take rank 0's state, so that a script
    without a seed still makes the same model and the same data everywhere.

    Args:
        value: A DataParallel, or None for each rank to train alone.
    """
    global _chosen
    if not isinstance(value, DataParallel | None):
        raise ArgumentError(f"expected a DataParallel or None, got {value!r:.60}")
    _chosen = value
    group = current.group = None if value is None else value._group
    # Ranks that share a host must not each take all its devices.
    split_batches(None if value is None else value._devices or (None if group else ()))
    seeding.key_filter = None if group is None else group.own_key
    if group is None:
        return
    isa = f"{settings.isa()} (set LAYERKIT_ISA to one that every host has)"
    group.require_same("their instruction sets, and so in their rounding", [isa])
    states = seeding._fresh_seeds.getstate(), random.getstate(), np.random.get_state()
    ours, pythons, numpys = group.ranks.broadcast("set_distribution", states)
    seeding._fresh_seeds.setstate(ours)
    random.setstate(pythons)
    np.random.set_state(numpys)
    group.agree_on([seeding.global_generator.state])
    if group.rank:
        warnings.filterwarnings("ignore", category=LayerkitWarning)


def distribution() -> DataParallel | None:
    """What `set_distribution` was given."""
    return _chosen


def list_devices(device_type: str | None = None) -> list[str]:
    """The names of this host's devices, such as ["gpu:0", "gpu:1"].

    Args:
        device_type: "cpu", "gpu", "tpu" or "xla:cpu". By default the GPUs or the TPUs, and where
            there are none, the CPU.
    """
    if device_type is not None:
        return names_of_kind(device_type)
    return names_of_kind("gpu") or names_of_kind("tpu") or names_of_kind("cpu")


def get_device_count(device_type: str | None = None) -> int:
    """How many devices `list_devices` gives.

    Args:
        device_type: As for `list_devices`.
    """
    return len(list_devices(device_type))


def initialize(
    job_addresses: str | None = None,
    num_processes: int | None = None,
    process_id: int | None = None,
) -> None:
    """Joins the job that `mpiexec` or `srun` started, as making a `DataParallel` also does.

    Args:
        job_addresses: Must be None, since it is the launcher that connects the processes.
        num_processes: The number of ranks that the job must have, or None for any.
        process_id: The rank that this process must have, or None for any.
    """
    refuse(
        "job_addresses", job_addresses, "start the processes with `mpiexec -n 4 python train.py`"
    )
    ranks = join_job()
    rank, size = (0, 1) if ranks is None else (ranks.rank, ranks.size)
    if num_processes not in (None, size) or process_id not in (None, rank):
        raise ArgumentError(
            f"expected process {process_id} of {num_processes}, but this is {rank} of {size}. "
            "Start the processes with `mpiexec -n`."
        )
