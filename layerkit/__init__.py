"""layerkit: the Keras API for CPUs, on a small C core."""

import importlib
from typing import Any

from layerkit import errors, ops
from layerkit.core import settings
from layerkit.core.custom_gradient import custom_gradient
from layerkit.core.exports import absent_names
from layerkit.core.tape import GradientTape
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable
from layerkit.core.variable import Variable
from layerkit.ops import convert_to_tensor as tensor

__version__ = "0.1.0"

# The rest loads on first use, so that a program pays only for what it touches.
_MODULES = [
    "activations",
    "backend",
    "callbacks",
    "config",
    "constraints",
    "data",
    "datasets",
    "distribution",
    "initializers",
    "layers",
    "losses",
    "metrics",
    "models",
    "optimizers",
    "preprocessing",
    "random",
    "regularizers",
    "saving",
    "summary",
    "utils",
    "wrappers",
]
_HOMES = {
    "Checkpoint": "checkpoint",
    "CheckpointManager": "checkpoint",
    "Initializer": "initializers",
    "Input": "layers",
    "InputSpec": "layers",
    "KerasTensor": "core.symbolic",
    "Layer": "layers",
    "Loss": "losses",
    "Metric": "metrics",
    "Model": "models",
    "Optimizer": "optimizers",
    "RaggedTensor": "ops.sparse.ragged_tensor",
    "Regularizer": "regularizers",
    "Sequential": "models",
    "SparseTensor": "ops.sparse.sparse_tensor",
    "function": "graph",
    "profile": "graph",
    "py_function": "graph",
    "register_op": "graph.user_op",
}

__all__ = [
    "GradientTape",
    "Tensor",
    "Trackable",
    "Variable",
    "custom_gradient",
    "errors",
    "ops",
    "tensor",
    "version",
]
__all__ += [*_MODULES, *_HOMES]


def version() -> str:
    """The same as `__version__`."""
    return __version__


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"layerkit.{name}")
    if name not in _HOMES:
        absent_names(__name__)(name)
    value = globals()[name] = getattr(importlib.import_module(f"layerkit.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return list(__all__)


settings.configure_from_environment()
