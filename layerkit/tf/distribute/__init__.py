"""Strategies. A process is one replica, and under `mpiexec` each rank is one."""

from layerkit.core.exports import export as _export
from layerkit.tf.data import Dataset as _Dataset, Iterator as _Iterator
from layerkit.tf.distribute import (
    cluster_resolver as cluster_resolver,
    experimental as experimental,
)
from layerkit.tf.distribute.options import (
    CrossDeviceOps as CrossDeviceOps,
    DistributedValues as DistributedValues,
    InputContext as InputContext,
    InputOptions as InputOptions,
    InputReplicationMode as InputReplicationMode,
    ReduceOp as ReduceOp,
    RunOptions as RunOptions,
)
from layerkit.tf.distribute.strategies import (
    MirroredStrategy as MirroredStrategy,
    MultiWorkerMirroredStrategy as MultiWorkerMirroredStrategy,
    OneDeviceStrategy as OneDeviceStrategy,
    ReplicaContext as ReplicaContext,
    Strategy as Strategy,
    experimental_set_strategy as experimental_set_strategy,
    get_replica_context as get_replica_context,
    get_strategy as get_strategy,
    has_strategy as has_strategy,
    in_cross_replica_context as in_cross_replica_context,
)

# A strategy hands a dataset back as it is.
DistributedDataset = _Dataset
DistributedIterator = _Iterator

HierarchicalCopyAllReduce = CrossDeviceOps
NcclAllReduce = CrossDeviceOps
ReductionToOneDevice = CrossDeviceOps

_export(__name__)
