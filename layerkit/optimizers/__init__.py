"""Optimizers, and in `schedules` their learning rates."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.optimizers import (
        experimental as experimental,
        legacy as legacy,
        schedules as schedules,
    )
    from layerkit.optimizers.adadelta import Adadelta as Adadelta
    from layerkit.optimizers.adafactor import Adafactor as Adafactor
    from layerkit.optimizers.adagrad import Adagrad as Adagrad
    from layerkit.optimizers.adam import Adam as Adam
    from layerkit.optimizers.adamax import Adamax as Adamax
    from layerkit.optimizers.adamw import AdamW as AdamW
    from layerkit.optimizers.ftrl import Ftrl as Ftrl
    from layerkit.optimizers.lamb import Lamb as Lamb
    from layerkit.optimizers.lion import Lion as Lion
    from layerkit.optimizers.loss_scale_optimizer import LossScaleOptimizer as LossScaleOptimizer
    from layerkit.optimizers.multi_optimizer import (
        MultiOptimizer as MultiOptimizer,
        OptimizerMap as OptimizerMap,
    )
    from layerkit.optimizers.muon import Muon as Muon
    from layerkit.optimizers.nadam import Nadam as Nadam
    from layerkit.optimizers.optimizer import Optimizer as Optimizer
    from layerkit.optimizers.rmsprop import RMSprop as RMSprop
    from layerkit.optimizers.schedule_free_adamw import ScheduleFreeAdamW as ScheduleFreeAdamW
    from layerkit.optimizers.serialization import (
        deserialize as deserialize,
        get as get,
        serialize as serialize,
    )
    from layerkit.optimizers.sgd import SGD as SGD


_export(__name__)
