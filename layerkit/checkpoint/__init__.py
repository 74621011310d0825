"""Checkpoints of object graphs: any part loads alone, and a save is never half written."""

from layerkit.checkpoint.checkpoint import Checkpoint
from layerkit.checkpoint.manager import CheckpointManager
from layerkit.checkpoint.status import RestoreStatus
from layerkit.core.exports import absent_names

__all__ = ["Checkpoint", "CheckpointManager", "RestoreStatus"]
__getattr__ = absent_names(__name__)
