"""Makes models of the files that Keras wrote, and loads their weights into models."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

from layerkit.checkpoint.limits import UnsuppliedError
from layerkit.checkpoint.source import Source
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, CheckpointError, LayerkitError, warn
from layerkit.core.serialization import UnknownObjectError, custom_object_scope, deserialize
from layerkit.core.trackable import walk
from layerkit.core.variable import variable_allowance
from layerkit.interop.keras import KerasFile, open_keras_file
from layerkit.interop.keras.adapted import adapted_states
from layerkit.interop.keras.grouped_names import LayersOf, is_model, own_order
from layerkit.interop.keras.grouped_weights import Groups
from layerkit.interop.keras.legacy_weights import legacy_pairs, weights_in_order
from layerkit.interop.keras.tensorflow_ops import TensorFlowOp
from layerkit.interop.keras.upgrade import Upgrader, is_entry, plain_data
from layerkit.layers import RNN, Bidirectional, Embedding
from layerkit.models.keras_compiling import compile_arguments, optimizer_values

_SPARE_BYTES = 16 * 2**20
_LAST_TO_SORT_SLOTS = (2, 0, 5)  # until then an optimizer's slots went by their weights' names


@contextlib.contextmanager
def _blaming(file: KerasFile) -> Iterator[None]:
    """A config is only data, so whatever goes wrong in following it is the file's fault."""
    try:
        yield
    except (CheckpointError, Warning):  # the caller may have made warnings errors
        raise
    except UnknownObjectError as error:
        raise UnsuppliedError(f"cannot load {file.name}: {error}") from None
    except LayerkitError as error:
        raise CheckpointError(f"cannot load {file.name}: {error}") from error
    except Exception as error:
        raise CheckpointError(
            f"cannot load {file.name}, whose config is damaged or unknown: {error!r:.300}"
        ) from error


def _allowance_for(file: KerasFile) -> contextlib.AbstractContextManager[None]:
    """A model's weights are all in its file. The margin is for copies, wider dtypes and states."""
    values = sum(math.prod(array.shape) for array in file.every_array)
    return variable_allowance(16 * values + _SPARE_BYTES)


def load_model(source: Source | str, compile: bool = True) -> Any:
    """The model in a `.keras` or a legacy `.h5`. One warning says what could not come along."""
    with open_keras_file(source) as file, _blaming(file):
        if file.config is None:
            raise CheckpointError(
                f"{file.name} holds weights but no architecture. Build the model, and call its "
                "load_weights."
            )
        upgrader = Upgrader(file)
        entry = upgrader.value(plain_data(file.config), family="models")
        with custom_object_scope({"TensorFlowOp": TensorFlowOp}), _allowance_for(file):
            model = deserialize(entry, "models")
            if not is_model(model):
                raise CheckpointError(f"{file.name} holds a {type(model).__name__}, not a model")
            _build_by_weights(model, file)
        layers_of = _order_in(entry)
        by_name = all(layer.name in file.layers for layer in model.layers if layer.weights)
        pairs = _load(model, file, layers_of, skip_mismatch=False, by_name=by_name)
        if compile and file.compile_config:
            _compile(model, file, upgrader, layers_of, pairs)
    if upgrader.left:
        warn(
            f"{file.name} is loaded and can predict, but these were left behind: "
            f"{'; '.join(upgrader.left)}. What is your own can be given in custom_objects."
        )
    return model


def load_weights(
    model: Any, source: Source | str, skip_mismatch: bool = False, by_name: bool = False
) -> None:
    """Assigns the weights in any of Keras's files: all, or if one does not fit, none."""
    with open_keras_file(source) as file:
        if by_name and not file.is_legacy:
            raise ArgumentError(
                f"by_name is for legacy .h5 files, but {file.name} is a {file.format}"
            )
        _build_by_weights(model, file)
        if not model.built and not model.weights:
            raise CheckpointError(
                f"the model {model.name!r} has no weights yet. Call it on some data, or build it, "
                f"before loading {file.name}."
            )
        pairs = _load(model, file, own_order, skip_mismatch, by_name)
        if not file.is_legacy and getattr(model, "optimizer", None) is not None:
            if not _load_optimizer(model, file, own_order, pairs) and not skip_mismatch:
                warn(
                    f"the weights in {file.name} are loaded, but its optimizer's state does not fit"
                )


def _order_in(entry: Any) -> LayersOf:
    """Each model's layers as its config lists them, which is how the file's arrays go."""
    orders: dict[Any, list[dict[Any, int]]] = {}
    for config, _, _ in walk(entry):
        if isinstance(config, dict) and "input_layers" in config:
            names = [layer.get("name") for layer in config["layers"] if is_entry(layer)]
            orders.setdefault(config.get("name"), []).append({x: i for i, x in enumerate(names)})

    def layers_of(model: Any) -> list[Any]:
        for places in orders.get(model.name, ()):
            if all(layer.name in places for layer in model.layers):
                return sorted(model.layers, key=lambda layer: places[layer.name])
        return model.layers

    return layers_of


def _build_by_weights(model: Any, file: KerasFile) -> None:
    """A Sequential that was saved with no input shape takes one from its first kernel."""
    saved = [arrays[0].shape for arrays in file.layers.values() if arrays]
    if model.built or not saved or not hasattr(model, "pop"):
        return
    for layer in model.layers:
        if isinstance(layer, Embedding):
            return model.build((None, None))
        if hasattr(layer, "kernel_initializer") or isinstance(layer, Bidirectional):
            *window, features, _ = saved[0]
            steps = isinstance(layer, RNN | Bidirectional)
            return model.build((None, *[None] * (len(window) + steps), features))
        if not layer.supports_masking:  # it may change the shape
            return


def _load(
    model: Any, file: KerasFile, layers_of: LayersOf, skip_mismatch: bool, by_name: bool
) -> dict[Any, Any]:
    """Gives each variable's array."""
    faults: list[str] = []
    refuse: Callable[[str], None] = faults.append
    if file.is_legacy:
        found, adapted = legacy_pairs(model, file, layers_of, by_name, refuse), []
    else:
        groups = Groups(model, file, layers_of)
        found, adapted = groups.pairs(refuse), adapted_states(groups)
    pairs = {}
    for variable, array in found:
        if variable.shape == array.shape:
            pairs[variable] = array
        else:
            refuse(
                f"{variable.path} has shape {variable.shape}, but {array.path} has {array.shape}"
            )
    summary = "; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if faults[5:] else "")
    if faults and not skip_mismatch:
        raise CheckpointError(
            f"{file.name} does not fit the model, so nothing was loaded: {summary}"
        )
    _assign(_values(pairs.items()))
    for install in adapted:
        install()
    if faults:
        warn(f"some of {file.name} was skipped: {summary}")
    return pairs


def _values(pairs: Any) -> list[tuple[Any, Any]]:
    return [(variable, as_tensor(array.read(), variable.dtype)) for variable, array in pairs]


def _assign(values: list[tuple[Any, Any]]) -> None:
    for variable, value in values:
        variable.assign(value)


def _compile(
    model: Any, file: KerasFile, upgrader: Upgrader, layers_of: LayersOf, pairs: dict[Any, Any]
) -> None:
    try:
        model.compile_from_config(compile_arguments(file.compile_config, upgrader))
    except CheckpointError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        upgrader.left[f"the settings of compile ({error})"] = None
        return
    if getattr(model, "optimizer", None) is not None:
        if not _load_optimizer(model, file, layers_of, pairs):
            upgrader.left["the optimizer's state"] = None


def _load_optimizer(
    model: Any, file: KerasFile, layers_of: LayersOf, pairs: dict[Any, Any]
) -> bool:
    """Whether the file's state, if it has any, fits."""
    optimizer = model.optimizer
    stored = (
        file.optimizer if file.is_legacy else Groups(model, file, layers_of).arrays_of(optimizer)
    )
    trained = [weight for weight in weights_in_order(model, layers_of) if weight.trainable]
    if not stored or not trained:
        return True
    if not optimizer.built:
        optimizer.build(trained)
    if file.release <= _LAST_TO_SORT_SLOTS:
        trained.sort(key=lambda weight: pairs[weight].path.split("/", 2)[-1])
    if (found := optimizer_values(optimizer, trained, stored, file)) is None:
        return False
    _assign(_values(found))
    return True
