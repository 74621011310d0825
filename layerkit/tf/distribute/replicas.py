"""MPI ranks as TensorFlow's replicas."""

import contextlib
import functools
import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.distribution.data_parallel import DataParallel, set_distribution
from layerkit.distribution.group import Group


class Replicas(Group):
    """Ranks whose gradients are added up inside `Strategy.run`, and averaged elsewhere.

    A step that is written for TensorFlow divides its loss by the size of the whole batch itself.
    """

    _adds = False

    @contextlib.contextmanager
    def adding(self) -> Iterator[None]:
        outer, self._adds = self._adds, True
        try:
            yield
        finally:
            self._adds = outer

    def divisor(self, count: Tensor | None, dtype: str) -> Tensor:
        if not self._adds:
            return super().divisor(count, dtype)
        return as_tensor(1, dtype) if count is None else count

    def reduce_gradients(self, optimizer: Any, gradients: Sequence[Any], variables: Any) -> Any:
        if self._adds:  # the mean weighs each rank by its share
            shares = {dtype: self.share(dtype) for dtype in sorted({g.dtype for g in gradients})}
            gradients = [ops.divide_no_nan(as_tensor(g), shares[g.dtype]) for g in gradients]
        return super().reduce_gradients(optimizer, gradients, variables)


@functools.cache
def join_replicas() -> Replicas | None:
    """Trains on all ranks from now on, or gives None in a process on its own."""
    parallel = DataParallel()
    if parallel._group is None:
        return None
    parallel._group = replicas = Replicas(parallel._group.ranks)
    set_distribution(parallel)
    return replicas


def refuse_workers_without_mpi() -> None:
    """Each of TensorFlow's workers would otherwise train a model of its own, on all the data."""
    try:
        cluster = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
        count = sum(len(cluster.get(job, ())) for job in ("chief", "worker"))
    except (AttributeError, TypeError, ValueError):
        raise ArgumentError("TF_CONFIG does not hold the JSON of a cluster") from None
    if count > 1:
        raise UnsupportedError(
            f"TF_CONFIG lists {count} workers, but layerkit's workers meet through MPI. Start the "
            f"program once, with `mpiexec -n {count} layerkit run SCRIPT`."
        )
