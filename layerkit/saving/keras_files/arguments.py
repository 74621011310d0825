"""The classes and arguments that Keras has renamed or dropped since 2.0."""

import functools
from typing import Any

from layerkit.core.errors import UnsupportedError
from layerkit.core.serialization import named_parameters

Config = dict[str, Any]

# By old name: the new one, and the arguments that make it act as the old one did.
_CLASSES: dict[str, tuple[str, Config]] = {
    "BatchNormalizationV1": ("BatchNormalization", {}),
    "BatchNormalizationV2": ("BatchNormalization", {}),
    "SyncBatchNormalization": ("BatchNormalization", {}),
    "CuDNNGRU": ("GRU", {"reset_after": True}),
    "CuDNNLSTM": ("LSTM", {}),
    "Model": ("Functional", {}),
    "TFDConcat": ("Concatenate", {}),
    "TFDIdentity": ("Identity", {}),
    "ThresholdedReLU": ("ReLU", {}),
    "UnifiedGRU": ("GRU", {}),
    "UnifiedLSTM": ("LSTM", {}),
}
_MERGES = {"sum": "Add", "mul": "Multiply", "ave": "Average", "max": "Maximum"}
_RENAMED = {
    "InputLayer": {"batch_input_shape": "batch_shape"},
    "LeakyReLU": {"alpha": "negative_slope"},
    "ReLU": {"theta": "threshold"},
    "CategoryEncoding": {"max_tokens": "num_tokens"},
    "IntegerLookup": {
        "max_values": "max_tokens",
        "mask_value": "mask_token",
        "oov_value": "oov_token",
    },
}
# What changes no result, in a class that does not name it.
_IDLE = """dtype dynamic fused has_input_vocabulary implementation input_dim input_length
    is_legacy_optimizer jit_compile kernel_constraint kernel_initializer kernel_regularizer
    key_shape name query_shape renorm_momentum rng_type sample_weight_mode schedule_decay unroll
    use_cudnn value_range value_shape"""
# The value at which an argument does nothing, where that is not None or False.
_NEUTRAL = {"groups": 1, "decay": 0.0}


@functools.cache
def _accepted(cls: type) -> frozenset[str]:
    """The arguments that a class or any of its bases names."""
    names = {name for base in cls.__mro__[:-1] for name in named_parameters(base)}
    return frozenset(names | {"vocabulary_size"} if "vocabulary" in names else names)


def without_idle(cls: type, config: Config) -> Config:
    """Drops what the class does not take and had no effect. It will refuse the rest by name."""
    return {
        name: value
        for name, value in config.items()
        if name in _accepted(cls)
        or not (
            name in _IDLE.split() or value is None or value is False or value == _NEUTRAL.get(name)
        )
    }


def current_class(name: str, config: Config) -> tuple[str, Config]:
    if name == "Merge":  # Keras 1's, which lived on until 2.2
        mode, named = config.get("mode"), {"name": config.get("name")}
        if mode == "concat":
            return "Concatenate", {**named, "axis": config.get("concat_axis", -1)}
        if mode not in list(_MERGES):
            raise UnsupportedError(f"a Merge layer with mode {mode!r:.40} has no counterpart")
        return _MERGES[str(mode)], named
    new_name, arguments = _CLASSES.get(name, (name, {}))
    return new_name, {**config, **arguments}


def keras_2_arguments(name: str, config: Config) -> Config:
    """A built-in object's config from Keras 2, as Keras 3 would have written it."""
    renamed = _RENAMED.get(name, {})
    config = {renamed.get(key, key): value for key, value in config.items()}
    for key in ("activation", "recurrent_activation"):
        if config.get(key) == "hard_sigmoid":
            config[key] = "legacy_hard_sigmoid"
        elif config.get(key) == "softmax_v2":
            config[key] = "softmax"
    if config.get("reduction") == "auto":
        del config["reduction"]
    if name == "InputLayer":
        config["optional"] = False  # which also says that a call's `training` was really given
    else:
        config.pop("batch_input_shape", None)
    if name in ("GRU", "GRUCell"):
        config.setdefault("reset_after", False)
    elif name == "BatchNormalization" and isinstance(axes := config.get("axis"), list | tuple):
        if len(axes) != 1:
            raise UnsupportedError(f"BatchNormalization takes one axis, but the file has {axes}")
        config["axis"] = axes[0]
    elif name.startswith("SpatialDropout"):
        config.pop("noise_shape", None)
    elif name == "Embedding" and "float" not in str(config.get("dtype")):
        config.pop("dtype", None)  # it was the input's
    elif name == "VarianceScaling" and config.get("distribution") == "normal":
        config["distribution"] = "truncated_normal"
    return config
