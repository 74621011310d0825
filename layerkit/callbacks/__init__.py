"""Objects that `fit`, `evaluate` and `predict` call as they go."""

from typing import TYPE_CHECKING

from layerkit.callbacks.callback import Callback as Callback, LambdaCallback as LambdaCallback
from layerkit.callbacks.callback_list import CallbackList as CallbackList
from layerkit.callbacks.csv_logger import CSVLogger as CSVLogger
from layerkit.callbacks.history import History as History
from layerkit.callbacks.learning_rate import (
    LearningRateScheduler as LearningRateScheduler,
    ReduceLROnPlateau as ReduceLROnPlateau,
)
from layerkit.callbacks.model_checkpoint import ModelCheckpoint as ModelCheckpoint
from layerkit.callbacks.progress_bar import ProgbarLogger as ProgbarLogger
from layerkit.callbacks.stopping import (
    EarlyStopping as EarlyStopping,
    TerminateOnNaN as TerminateOnNaN,
)
from layerkit.callbacks.swap_ema import SwapEMAWeights as SwapEMAWeights
from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.callbacks.backup import BackupAndRestore as BackupAndRestore
    from layerkit.callbacks.tensorboard import TensorBoard as TensorBoard

_export(__name__)
