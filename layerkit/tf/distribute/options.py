"""What strategies are given, and what they give to a program's functions."""

import dataclasses
import enum
from typing import Any, NamedTuple

from layerkit.core.errors import ArgumentError, UnsupportedError


class ReduceOp(enum.Enum):
    """How the replicas' values are combined."""

    SUM = "SUM"
    MEAN = "MEAN"


class CommunicationImplementation(enum.Enum):
    """A hint on how to add up gradients. MPI chooses."""

    AUTO = "AUTO"
    RING = "RING"
    NCCL = "NCCL"


@dataclasses.dataclass
class CommunicationOptions:
    """Hints on how to add up gradients. MPI chooses."""

    bytes_per_pack: int = 0
    timeout_seconds: float | None = None
    implementation: CommunicationImplementation = CommunicationImplementation.AUTO


class RunOptions(NamedTuple):
    """Hints to TensorFlow's TPU compiler, for `Strategy.run`. They change nothing.

    Args:
        experimental_enable_dynamic_batch_size, experimental_bucketizing_dynamic_shape: How to pad.
        experimental_xla_options: The compiler's own.
    """

    experimental_enable_dynamic_batch_size: bool = True
    experimental_bucketizing_dynamic_shape: bool = False
    experimental_xla_options: Any = None


class InputReplicationMode(enum.Enum):
    """Who has an input pipeline. A worker has one replica, so both mean the same."""

    PER_WORKER = "PER_WORKER"
    PER_REPLICA = "PER_REPLICA"


class InputOptions(NamedTuple):
    """Hints on where a distributed dataset's batches wait. They change nothing.

    Args:
        experimental_fetch_to_device, experimental_place_dataset_on_device: Whether on the device.
        experimental_replication_mode: An `InputReplicationMode`.
        experimental_per_replica_buffer_size: How many wait.
    """

    experimental_fetch_to_device: bool | None = None
    experimental_replication_mode: InputReplicationMode = InputReplicationMode.PER_WORKER
    experimental_place_dataset_on_device: bool = False
    experimental_per_replica_buffer_size: int = 1


class DistributedValues:
    """For `isinstance` and annotations. A process has one replica, whose values are plain."""

    def __init__(self, values: Any) -> None:
        raise UnsupportedError(
            "a process has one replica, so use its value as it is, or make it with "
            "strategy.experimental_distribute_values_from_function"
        )


class CrossDeviceOps:
    """A hint on how to add up gradients, with any options. MPI chooses."""

    def __init__(self, *hints: Any, **named_hints: Any) -> None:
        pass


@dataclasses.dataclass(frozen=True)
class ValueContext:
    """Which replica a value is being made for."""

    replica_id_in_sync_group: int = 0
    num_replicas_in_sync: int = 1


@dataclasses.dataclass(frozen=True)
class InputContext:
    """Which input pipeline is being made."""

    num_input_pipelines: int = 1
    input_pipeline_id: int = 0
    num_replicas_in_sync: int = 1

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        """One replica's part of `global_batch_size`."""
        size, rest = divmod(global_batch_size, self.num_replicas_in_sync)
        if rest:
            raise ArgumentError(
                f"a batch of {global_batch_size} does not divide among "
                f"{self.num_replicas_in_sync} replicas"
            )
        return size
