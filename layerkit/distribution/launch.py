"""Joining an MPI job: finding the launcher, sharing out cores, and ending the job on a failure."""

import atexit
import faulthandler
import functools
import os
import sys
import time
from typing import Any

from layerkit.core import settings
from layerkit.core.errors import ArgumentError, StateError
from layerkit.core.optional import require
from layerkit.distribution.ranks import Ranks
from layerkit.native.cores import cgroup_quota, usable_cores

_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_OWNER = "LAYERKIT_MPI_PROCESS"  # a rank's children inherit its environment, but are no ranks
_SECONDS_TO_JOIN, _STANDARD_ERROR = "300", 2
_SECONDS_FOR_OUTPUT = 0.2  # an abort drops whatever the launcher has not yet forwarded


def _launched_size() -> int:
    sizes = (os.environ.get(name, "") for name in _SIZE_VARIABLES)
    return next((int(size) for size in sizes if size.isdecimal()), 1)


@functools.cache
def join_job() -> Ranks | None:
    """The job's ranks, or None for a process on its own, which then needs no mpi4py."""
    size, process = _launched_size(), str(os.getpid())
    may_be_rank = size > 1 or "PMIX_RANK" in os.environ or "mpi4py.MPI" in sys.modules
    if not may_be_rank or os.environ.setdefault(_OWNER, process) != process:
        return None
    mpi = _wait_for_every_rank_to_start()
    if mpi.COMM_WORLD.size == 1:
        if size > 1:
            raise StateError(
                f"{size} processes were launched, but MPI sees each alone, so the launcher does "
                f"not belong to mpi4py's library ({mpi.get_vendor()[0]}). Use that library's "
                "mpiexec, or srun with --mpi=pmix or --mpi=pmi2."
            )
        return None
    ranks = Ranks(mpi)
    _end_job_on_failure(ranks)
    _divide_cores(ranks.on_this_host(_own_cpus()))
    return ranks


def _wait_for_every_rank_to_start() -> Any:
    """MPI would wait for ever for a rank that failed before it joined, and holds the GIL."""
    seconds = os.environ.get("LAYERKIT_JOIN_SECONDS", _SECONDS_TO_JOIN)
    if not seconds.isdecimal() or not int(seconds):
        raise ArgumentError(
            f"LAYERKIT_JOIN_SECONDS must be a whole number above 0, got {seconds!r}"
        )
    faulthandler.dump_traceback_later(int(seconds), exit=True, file=_STANDARD_ERROR)
    try:
        return require("mpi4py.MPI", "Training under mpiexec")
    finally:
        faulthandler.cancel_dump_traceback_later()


def _own_cpus() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}


def share_of_cores(cores: int, quota: float, own: set[int], on_host: list[set[int]]) -> int:
    """Ranks that were bound to cores of their own keep them all."""
    rivals = sum(bool(own & cpus) for cpus in on_host)
    return max(1, int(min(cores / rivals, quota / len(on_host))))


def _divide_cores(on_host: list[set[int]]) -> None:
    cores = usable_cores()
    if settings.threads_from_environment() is None and settings.get_num_threads() == cores:
        settings.set_num_threads(share_of_cores(cores, cgroup_quota(), _own_cpus(), on_host))


def _end_job_on_failure(ranks: Ranks) -> None:
    """Left alone, a failed rank would wait in MPI_Finalize for ranks that wait for it."""
    earlier_hook, process = sys.excepthook, os.getpid()

    def abort(kind: Any, error: BaseException, traceback: Any) -> None:
        try:
            earlier_hook(kind, error, traceback)
        finally:
            if os.getpid() == process:
                sys.stdout.flush()
                print(f"Rank {ranks.rank} failed, so the job ends.", file=sys.stderr, flush=True)
                time.sleep(_SECONDS_FOR_OUTPUT)
                ranks.abort()

    def leave() -> None:
        try:
            if os.getpid() == process and ranks.is_open():
                ranks.meet("the end of the script")
        except StateError as error:
            abort(type(error), error, None)

    sys.excepthook = abort
    atexit.register(leave)
