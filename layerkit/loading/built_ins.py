"""The one table of the classes and functions that a config can name.

A family is imported when it is first asked for, so what a name means never depends on what the
program happens to have imported.
"""

import collections
import functools
import importlib
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from layerkit import ops
from layerkit.core.dtype_policy import DTypePolicy, DTypePolicyMap, FloatDTypePolicy
from layerkit.core.functions import FUNCTIONS, published_name
from layerkit.core.naming import snake_case
from layerkit.core.serialization import Configurable

Table = Mapping[str, Any]

_LOSS_ALIASES = {
    "bce": "binary_crossentropy",
    "kld": "kl_divergence",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "mse": "mean_squared_error",
    "msle": "mean_squared_logarithmic_error",
}
_LOSS_ALIASES |= {short.upper(): name for short, name in _LOSS_ALIASES.items()}
_LOSS_ALIASES |= {  # the names in Keras 2's files
    "cosine_proximity": "cosine_similarity",
    "huber_loss": "huber",
    "kullback_leibler_divergence": "kl_divergence",
    "logcosh": "log_cosh",
}
_INITIALIZER_ALIASES = {
    "normal": "RandomNormal",
    "uniform": "RandomUniform",
    "one": "Ones",
    "zero": "Zeros",
}


class _Classes(Mapping[str, Any]):
    """The classes that a package exports. Where it imports them on first use, so does a look-up."""

    def __init__(self, package: str) -> None:
        self._package = package

    @functools.cached_property
    def _module(self) -> ModuleType:
        return importlib.import_module(f"layerkit.{self._package}")

    @functools.cached_property
    def _names(self) -> dict[str, None]:
        return dict.fromkeys(x for x in dir(self._module) if not x.startswith("_"))

    def __getitem__(self, name: str) -> Any:
        found = getattr(self._module, name) if name in self._names else None
        if not (isinstance(found, type) and issubclass(found, Configurable) and found._lk_family):
            raise KeyError(name)
        return found

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._names)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _classes_and_functions(package: str) -> dict[str, Any]:
    module = importlib.import_module(f"layerkit.{package}")  # which publishes its functions
    items = [(name, x) for name, x in vars(module).items() if not name.startswith("_")]
    published = set(FUNCTIONS.values())
    functions = {name: x for name, x in items if callable(x) and x in published}
    return {**_Classes(package), **functions}


def _with_aliases(table: Table, aliases: Mapping[str, str]) -> Table:
    return dict(table) | {alias: table[name] for alias, name in aliases.items() if name in table}


def _activations() -> Table:
    from layerkit.activations.functions import legacy_hard_sigmoid

    return {**_classes_and_functions("activations"), "legacy_hard_sigmoid": legacy_hard_sigmoid}


def _applications() -> Table:
    from layerkit.applications import pixels, scaling

    return {item.__name__: item for item in (*pixels.FUNCTIONS, *scaling.LAYERS)}


def _layers() -> Table:
    from layerkit.applications import scaling
    from layerkit.layers.core.side_outputs import AddLoss, AddMetric

    tables: list[Any] = [_Classes(x) for x in ("models", "layers", "utils.feature_space")]
    unlisted = {cls.__name__: cls for cls in (AddLoss, AddMetric, *scaling.LAYERS)}
    return collections.ChainMap(unlisted, *tables)


def _metrics() -> Table:
    """Where a name fits both a function and a class, a config means the function."""
    classes = {snake_case(name): cls for name, cls in _Classes("metrics").items()}
    aliases = _LOSS_ALIASES | {"logcosh": "log_cosh_error"}
    return {**_with_aliases(classes, aliases), **_classes_and_functions("metrics")}


def _dtype_policies() -> Table:
    classes = (DTypePolicy, DTypePolicyMap, FloatDTypePolicy)
    return {"Policy": DTypePolicy, **{cls.__name__: cls for cls in classes}}


def _tensorflow_ops() -> Table:
    from layerkit.saving.keras_files.tensorflow_ops import TensorFlowOp

    return {"TensorFlowOp": TensorFlowOp}


# A family's key is the module that its configs give, below "keras.". A name that comes with no
# module is looked for in this order.
_TABLES: dict[str, Callable[[], Table]] = {
    "activations": _activations,
    "random": lambda: _Classes("random"),
    "constraints": lambda: _Classes("constraints"),
    "initializers": lambda: _with_aliases(_Classes("initializers"), _INITIALIZER_ALIASES),
    "regularizers": lambda: _Classes("regularizers"),
    "layers": _layers,
    "losses": lambda: _with_aliases(_classes_and_functions("losses"), _LOSS_ALIASES),
    "metrics": _metrics,
    "optimizers.schedules": lambda: _Classes("optimizers.schedules"),
    "optimizers": lambda: _Classes("optimizers"),
    "models": lambda: _Classes("models"),
    "src.models.functional": lambda: {"Functional": _Classes("models")["Functional"]},
    "applications": _applications,
    "distillation": lambda: _Classes("distillation"),
    "dtype_policies": _dtype_policies,
    "interop": _tensorflow_ops,
    "hub.samplers": lambda: _Classes("hub.samplers"),
    "hub": lambda: _Classes("hub"),
}
FAMILIES = tuple(_TABLES)


@functools.cache
def built_ins(family: str) -> Table:
    return _TABLES[family]() if family in _TABLES else {}


def published_function(name: str) -> Callable[..., Any] | None:
    """The function on tensors with this name, which its package files when it is imported."""
    package = name.partition(".")[0]
    if name not in FUNCTIONS and package in _TABLES:
        built_ins(package)
    elif name not in FUNCTIONS and package == "tf":
        return _tensorflow_function(name)
    elif name not in FUNCTIONS and package in dir(ops):
        getattr(ops, package)
    return FUNCTIONS.get(name)


def _tensorflow_function(path: str) -> Callable[..., Any] | None:
    """By any of its names. Only the published functions are pure, so nothing else is given."""
    found: Any = importlib.import_module("layerkit.tf")
    for part in path.split(".")[1:]:
        is_namespace = isinstance(found, ModuleType) and found.__name__.startswith("layerkit.tf")
        if not is_namespace or part not in dir(found):
            return None
        found = getattr(found, part)
    return found if published_name(found).startswith("tf.") else None
