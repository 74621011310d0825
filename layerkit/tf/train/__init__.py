"""Checkpoints, with TensorFlow's numbering and layerkit's file format, and moving averages."""

from layerkit.core.exports import export as _export
from layerkit.tf.train.checkpoint import (
    Checkpoint as Checkpoint,
    CheckpointOptions as CheckpointOptions,
)
from layerkit.tf.train.folders import (
    checkpoints_iterator as checkpoints_iterator,
    get_checkpoint_state as get_checkpoint_state,
    latest_checkpoint as latest_checkpoint,
)
from layerkit.tf.train.manager import CheckpointManager as CheckpointManager
from layerkit.tf.train.moving_average import ExponentialMovingAverage as ExponentialMovingAverage
from layerkit.tf.train.reader import (
    list_variables as list_variables,
    load_checkpoint as load_checkpoint,
    load_variable as load_variable,
)

_export(__name__)
