"""How many cores this process may really use."""

import ctypes
import math
import os

from layerkit.native import extension, system

_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def _words_in(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read().split()
    except OSError:
        return []


def cgroup_quota(root: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> float:
    """The tightest CPU quota on this process's cgroup and those above it, in cores."""
    own = next((line[3:] for line in _words_in(membership) if line.startswith("0::")), "/")
    names = [name for name in own.split("/") if name]
    quota = math.inf
    for depth in range(len(names) + 1):
        folder = os.path.join(root, *names[:depth])
        for files in _QUOTA_FILES:
            words = [word for name in files for word in _words_in(os.path.join(folder, name))]
            if len(words) == 2 and all(word.isdigit() and int(word) for word in words):
                quota = min(quota, int(words[0]) / int(words[1]))
    return quota


def _cpus_of_openmp_places() -> set[int]:
    """With OMP_PROC_BIND or the like, OpenMP pins the main thread to one of these as it loads."""
    if not {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"} & os.environ.keys():
        return set()
    openmp, cpus = ctypes.CDLL(extension.path), set[int]()
    for place in range(openmp.omp_get_num_places() if extension.lib.lk_has_openmp() else 0):
        found = (ctypes.c_int * openmp.omp_get_place_num_procs(place))()
        openmp.omp_get_place_proc_ids(place, found)
        cpus.update(found)
    return cpus


def usable_cores() -> int:
    """Physical cores within the affinity mask and the cgroup quota, which OpenMP cannot see."""
    if not hasattr(os, "sched_getaffinity"):
        return system.physical_cores() or os.cpu_count() or 1
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cpus = _cpus_of_openmp_places() or os.sched_getaffinity(0)
    cores = {tuple(_words_in(topology.format(cpu))) or cpu for cpu in cpus}
    return max(1, int(min(len(cores), cgroup_quota())))
