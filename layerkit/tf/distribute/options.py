"""What strategies are given, and what they give to a program's functions."""

import dataclasses
import enum
from typing import Any

from layerkit.core.errors import ArgumentError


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
