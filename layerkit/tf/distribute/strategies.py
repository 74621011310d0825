"""`tf.distribute.Strategy` and its kinds."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from layerkit import ops
from layerkit.core.errors import UnsupportedError
from layerkit.core.validation import one_of
from layerkit.tf import nest
from layerkit.tf.devices import device as on_device
from layerkit.tf.distribute.options import InputContext, ReduceOp, ValueContext
from layerkit.tf.distribute.replicas import Replicas, join_replicas, refuse_workers_without_mpi
from layerkit.tf.host_functions import numpy_function
from layerkit.tf.tensors import as_tensors
from layerkit.tf_ops.conversion import operand


class _Current(threading.local):
    strategy: "Strategy | None" = None
    is_running = False  # whether in `Strategy.run`


_current = _Current()


@contextlib.contextmanager
def _entered(strategy: "Strategy", is_running: bool) -> Iterator["Strategy"]:
    outer = _current.strategy, _current.is_running
    _current.strategy, _current.is_running = strategy, is_running
    try:
        with on_device(strategy._lk_device):
            yield strategy
    finally:
        _current.strategy, _current.is_running = outer


class Task(NamedTuple):
    """Which worker this process is."""

    task_type: str | None
    task_id: int | None


class StrategyExtended:
    """What programs and add-ons ask of a strategy, to decide which process writes files."""

    worker_devices = parameter_devices = ("/job:localhost/replica:0/task:0/device:CPU:0",)
    should_checkpoint = should_save_summary = True  # on every rank, since only rank 0 then writes

    def _in_multi_worker_mode(self) -> bool:
        return False


class Strategy:
    """One replica, in this process."""

    extended = StrategyExtended()
    cluster_resolver: Task | None = None
    _lk_replicas: Replicas | None = None
    _lk_device: Any = None

    @property
    def num_replicas_in_sync(self) -> int:
        """The number of MPI ranks, or 1."""
        return 1 if self._lk_replicas is None else self._lk_replicas.size

    def scope(self) -> contextlib.AbstractContextManager["Strategy"]:
        """A block in which this is the current strategy."""
        return _entered(self, is_running=False)

    def run(
        self, fn: Callable[..., Any], args: Any = (), kwargs: Any = None, options: Any = None
    ) -> Any:
        """This replica's `fn(*args, **kwargs)`, in which optimizers add up the replicas' gradients.

        `options` are hints.
        """
        replicas = self._lk_replicas
        with _entered(self, True), replicas.adding() if replicas else contextlib.nullcontext():
            return fn(*args, **(kwargs or {}))

    def reduce(self, reduce_op: ReduceOp | str, value: Any, axis: int | None) -> Any:
        """The "SUM" or the "MEAN" of a nest `value` over the replicas, and over `axis` too."""
        name = reduce_op.name if isinstance(reduce_op, ReduceOp) else str(reduce_op).upper()
        is_mean = one_of("reduce_op", name, ("SUM", "MEAN")) == "MEAN"

        def reduced(x: Any) -> Any:
            x = operand(x)
            if self._lk_replicas is None:
                return x if axis is None else (ops.mean if is_mean else ops.sum)(x, axis)
            every = self.gather(ops.expand_dims(x, 0) if axis is None else x, axis or 0)
            return (ops.mean if is_mean else ops.sum)(every, axis or 0)

        return nest.map_structure(reduced, value)

    def gather(self, value: Any, axis: int) -> Any:
        """The replicas' tensors in a nest `value`, joined along `axis`."""
        if (replicas := self._lk_replicas) is None:
            return as_tensors(value)

        def joined(array: Any) -> Any:
            return np.concatenate(replicas.ranks.gather("a strategy's values", array), axis)

        return nest.map_structure(lambda x: numpy_function(joined, [x], x.dtype), as_tensors(value))

    def experimental_local_results(self, value: Any) -> tuple[Any]:
        """A tuple with this process's one `value`."""
        return (value,)

    def experimental_distribute_dataset(self, dataset: Any, options: Any = None) -> Any:
        """The `dataset`, which gives each rank its rows of every batch. `options` are hints."""
        return dataset

    def distribute_datasets_from_function(
        self, dataset_fn: Callable[[InputContext], Any], options: Any = None
    ) -> Any:
        """What `dataset_fn` gives for one pipeline and one replica. `options` are hints."""
        if self._lk_replicas is not None:
            raise UnsupportedError(
                "under MPI, give experimental_distribute_dataset whole batches to divide"
            )
        return dataset_fn(InputContext())

    experimental_distribute_datasets_from_function = distribute_datasets_from_function

    def experimental_distribute_values_from_function(
        self, value_fn: Callable[[ValueContext], Any]
    ) -> Any:
        """What `value_fn` gives for this replica."""
        return value_fn(ValueContext(_rank(self), self.num_replicas_in_sync))


def _rank(strategy: Strategy) -> int:
    return 0 if strategy._lk_replicas is None else strategy._lk_replicas.rank


class OneDeviceStrategy(Strategy):
    """One replica, whose `scope` and `run` are inside `tf.device(device)`."""

    def __init__(self, device: Any) -> None:
        self._lk_device = device


class MirroredStrategy(Strategy):
    """One replica, or under `mpiexec` one for each rank, which then trains with the others.

    Args:
        devices, cross_device_ops: Hints about speed. The process uses its current device.
    """

    def __init__(self, devices: Any = None, cross_device_ops: Any = None) -> None:
        self._lk_replicas = join_replicas()


class CentralStorageStrategy(MirroredStrategy):
    """The same as `MirroredStrategy`. `compute_devices` and `parameter_device` are hints."""

    def __init__(self, compute_devices: Any = None, parameter_device: Any = None) -> None:
        super().__init__()


class MultiWorkerMirroredStrategy(MirroredStrategy):
    """The same as `MirroredStrategy`, except that it refuses a TF_CONFIG of several workers.

    Args:
        cluster_resolver: Must be None, since `mpiexec` finds the workers.
        communication_options: Hints about speed.
    """

    def __init__(self, cluster_resolver: None = None, communication_options: Any = None) -> None:
        if cluster_resolver is not None:
            raise UnsupportedError("layerkit takes no cluster_resolver: start it with mpiexec")
        super().__init__()
        if self._lk_replicas is None:
            refuse_workers_without_mpi()
        self.cluster_resolver = (
            Task("worker", _rank(self)) if self._lk_replicas else Task(None, None)
        )


class ReplicaContext:
    """What a step can ask of the `strategy` that runs it."""

    def __init__(self, strategy: Strategy) -> None:
        self.strategy, self.num_replicas_in_sync = strategy, strategy.num_replicas_in_sync
        self.replica_id_in_sync_group = ops.convert_to_tensor(_rank(strategy))

    def all_reduce(self, reduce_op: ReduceOp | str, value: Any, options: Any = None) -> Any:
        """The same as `strategy.reduce(reduce_op, value, None)`. `options` are hints."""
        return self.strategy.reduce(reduce_op, value, None)

    def all_gather(self, value: Any, axis: int, options: Any = None) -> Any:
        """The same as `strategy.gather(value, axis)`. `options` are hints."""
        return self.strategy.gather(value, axis)

    def merge_call(self, merge_fn: Callable[..., Any], args: Any = (), kwargs: Any = None) -> Any:
        """`merge_fn(strategy, *args, **kwargs)`, in the strategy's scope."""
        with self.strategy.scope():
            return merge_fn(self.strategy, *args, **(kwargs or {}))


_DEFAULT = Strategy()


def get_strategy() -> Strategy:
    """The strategy whose `scope` or `run` this is in, or else one with one replica."""
    return _current.strategy or _DEFAULT


def experimental_set_strategy(strategy: Strategy | None) -> None:
    """Makes `strategy` this thread's current one, from now on."""
    _current.strategy = strategy


def has_strategy() -> bool:
    """Whether a strategy other than the default is current."""
    return get_strategy() is not _DEFAULT


def in_cross_replica_context() -> bool:
    """Whether this is in a strategy's `scope`, and not in its `run`."""
    return has_strategy() and not _current.is_running


def get_replica_context() -> ReplicaContext | None:
    """This replica's context, or None if `in_cross_replica_context`."""
    return None if in_cross_replica_context() else ReplicaContext(get_strategy())
