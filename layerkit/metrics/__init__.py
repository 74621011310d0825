"""Metrics: objects with `update`, `result` and `reset`, and functions of one batch."""

from typing import Any as _Any

from layerkit import losses as _losses
from layerkit.core import serialization as _serialization
from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.family import family_functions as _family_functions
from layerkit.core.functions import publish_all as _publish_all
from layerkit.core.naming import snake_case as _snake_case
from layerkit.metrics.accuracy import *
from layerkit.metrics.auc import *
from layerkit.metrics.confusion import *
from layerkit.metrics.f_scores import *
from layerkit.metrics.matrices import *
from layerkit.metrics.mean_losses import *
from layerkit.metrics.means import *
from layerkit.metrics.metric import Metric as Metric
from layerkit.metrics.regression import *

binary_crossentropy = _losses.binary_crossentropy
binary_focal_crossentropy = _losses.binary_focal_crossentropy
categorical_crossentropy = _losses.categorical_crossentropy
categorical_focal_crossentropy = _losses.categorical_focal_crossentropy
categorical_hinge = _losses.categorical_hinge
hinge = _losses.hinge
huber = _losses.huber
kl_divergence = _losses.kl_divergence
log_cosh = _losses.log_cosh
mean_absolute_error = _losses.mean_absolute_error
mean_absolute_percentage_error = _losses.mean_absolute_percentage_error
mean_squared_error = _losses.mean_squared_error
mean_squared_logarithmic_error = _losses.mean_squared_logarithmic_error
poisson = _losses.poisson
sparse_categorical_crossentropy = _losses.sparse_categorical_crossentropy
squared_hinge = _losses.squared_hinge

__all__ = _exports_of(globals())
_publish_all(globals(), prefix="metrics.")
_serialization.register_built_in("metrics", {name: globals()[name] for name in __all__})

_CLASSES = {_snake_case(name): globals()[name] for name in __all__ if name[0].isupper()}
_CLASSES |= {alias: _CLASSES[name] for alias, name in _losses._ALIASES.items() if name in _CLASSES}
_CLASSES["logcosh"] = _CLASSES["log_cosh_error"]
_serialization.register_built_in("metrics", {k: v for k, v in _CLASSES.items() if k not in __all__})
_, serialize, deserialize = _family_functions("metrics")


def get(identifier: _Any) -> _Any:
    """The metric for a name, a config or a class. A metric, a function or None stays as it is."""
    if isinstance(identifier, str) and not _serialization.find_custom(identifier):
        identifier = _CLASSES.get(identifier, identifier)
    return _serialization.resolve(identifier, "metrics")


__all__ += ["deserialize", "get", "serialize"]
__getattr__ = _absent_names(__name__)
