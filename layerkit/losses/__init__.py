"""Losses: functions that give a value for each sample, and classes that weigh and reduce them."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.family import family_functions as _family_functions
from layerkit.core.functions import publish_all as _publish_all
from layerkit.core.serialization import register_built_in as _register_built_in
from layerkit.losses.classes import *
from layerkit.losses.loss import Loss as Loss
from layerkit.losses.loss import LossFunctionWrapper as LossFunctionWrapper
from layerkit.losses.margins import *
from layerkit.losses.overlap import *
from layerkit.losses.probabilistic import *
from layerkit.losses.regression import *
from layerkit.losses.transcription import *

_ALIASES = {
    "bce": "binary_crossentropy",
    "kld": "kl_divergence",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "mse": "mean_squared_error",
    "msle": "mean_squared_logarithmic_error",
}
_ALIASES |= {short.upper(): name for short, name in _ALIASES.items()}
_ALIASES |= {  # the names in Keras 2's files
    "cosine_proximity": "cosine_similarity",
    "huber_loss": "huber",
    "kullback_leibler_divergence": "kl_divergence",
    "logcosh": "log_cosh",
}

__all__ = _exports_of(globals())
_publish_all(globals(), prefix="losses.")
_register_built_in("losses", {name: globals()[name] for name in __all__})
_register_built_in("losses", {alias: globals()[name] for alias, name in _ALIASES.items()})
get, serialize, deserialize = _family_functions("losses")
__all__ += ["deserialize", "get", "serialize"]
__getattr__ = _absent_names(__name__)
