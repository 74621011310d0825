"""Objects that `fit`, `evaluate` and `predict` call as they go."""

from layerkit.callbacks.backup import *
from layerkit.callbacks.callback import *
from layerkit.callbacks.callback_list import *
from layerkit.callbacks.csv_logger import *
from layerkit.callbacks.history import *
from layerkit.callbacks.learning_rate import *
from layerkit.callbacks.model_checkpoint import *
from layerkit.callbacks.progress_bar import *
from layerkit.callbacks.stopping import *
from layerkit.callbacks.swap_ema import *
from layerkit.callbacks.tensorboard import *
from layerkit.core import exports

__all__ = exports.exports_of(globals())
__getattr__ = exports.absent_names(__name__)
