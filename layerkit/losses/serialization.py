"""Losses to and from names and configs."""

from layerkit.core.family import family_functions

ALIASES = {
    "bce": "binary_crossentropy",
    "kld": "kl_divergence",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "mse": "mean_squared_error",
    "msle": "mean_squared_logarithmic_error",
}
ALIASES |= {short.upper(): name for short, name in ALIASES.items()}
ALIASES |= {  # the names in Keras 2's files
    "cosine_proximity": "cosine_similarity",
    "huber_loss": "huber",
    "kullback_leibler_divergence": "kl_divergence",
    "logcosh": "log_cosh",
}

get, serialize, deserialize = family_functions("losses")
