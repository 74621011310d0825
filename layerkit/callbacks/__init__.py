"""Objects that `fit`, `evaluate` and `predict` call as they go."""

from layerkit.callbacks.callback import *
from layerkit.callbacks.callback_list import *
from layerkit.callbacks.csv_logger import *
from layerkit.callbacks.history import *
from layerkit.callbacks.learning_rate import *
from layerkit.callbacks.model_checkpoint import *
from layerkit.callbacks.progress_bar import *
from layerkit.callbacks.stopping import *
from layerkit.callbacks.swap_ema import *
from layerkit.core import exports

_LATE = {"BackupAndRestore": "callbacks.backup", "TensorBoard": "callbacks.tensorboard"}

__all__ = [*exports.exports_of(globals()), *_LATE]
__getattr__ = exports.absent_names(__name__, **_LATE)


def __dir__() -> list[str]:
    return list(__all__)
