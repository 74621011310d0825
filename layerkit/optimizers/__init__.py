"""Optimizers, and in `schedules` their learning rates."""

from layerkit.core.exports import export as _export
from layerkit.optimizers import schedules as schedules
from layerkit.optimizers.composed import (
    Adafactor as Adafactor,
    Ftrl as Ftrl,
    Lamb as Lamb,
    Nadam as Nadam,
    ScheduleFreeAdamW as ScheduleFreeAdamW,
)
from layerkit.optimizers.multi import MultiOptimizer as MultiOptimizer, OptimizerMap as OptimizerMap
from layerkit.optimizers.muon import Muon as Muon
from layerkit.optimizers.optimizer import Optimizer as Optimizer
from layerkit.optimizers.rules import (
    SGD as SGD,
    Adadelta as Adadelta,
    Adagrad as Adagrad,
    Adam as Adam,
    Adamax as Adamax,
    AdamW as AdamW,
    Lion as Lion,
    RMSprop as RMSprop,
)
from layerkit.optimizers.serialization import (
    deserialize as deserialize,
    get as get,
    serialize as serialize,
)

_export(__name__)
