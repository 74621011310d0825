"""Keras 2's `optimizers.legacy`. The classes are those of `layerkit.optimizers`."""

from layerkit.core.exports import export as _export
from layerkit.optimizers.adadelta import Adadelta as Adadelta
from layerkit.optimizers.adagrad import Adagrad as Adagrad
from layerkit.optimizers.adam import Adam as Adam
from layerkit.optimizers.adamax import Adamax as Adamax
from layerkit.optimizers.ftrl import Ftrl as Ftrl
from layerkit.optimizers.nadam import Nadam as Nadam
from layerkit.optimizers.optimizer import Optimizer as Optimizer
from layerkit.optimizers.rmsprop import RMSprop as RMSprop
from layerkit.optimizers.sgd import SGD as SGD

_export(__name__)
