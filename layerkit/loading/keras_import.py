"""Makes models of the files that Keras wrote, and loads their weights into models."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

from layerkit.checkpoint.io.limits import UnsuppliedError, check_repeats
from layerkit.checkpoint.io.source import Source
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, CheckpointError, LayerkitError, warn
from layerkit.core.serialization import UnknownObjectError, custom_object_scope, deserialize
from layerkit.core.trackable import walk
from layerkit.core.variable import variable_allowance
from layerkit.layers import RNN, Bidirectional, Embedding
from layerkit.loading.keras_compiling import compile_arguments, optimizer_values
from layerkit.saving.keras_files.adapted import adapted_states
from layerkit.saving.keras_files.files import KerasFile, open_keras_file
from layerkit.saving.keras_files.grouped_names import LayersOf, is_model, own_order, places
from layerkit.saving.keras_files.grouped_weights import Groups
from layerkit.saving.keras_files.legacy_weights import legacy_pairs, weights_in_order
from layerkit.saving.keras_files.tensorflow_ops import TensorFlowOp
from layerkit.saving.keras_files.upgrade import Upgrader, is_entry, plain_data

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
        check_repeats([file.config, file.compile_config], file.name)
        upgrader = Upgrader(file)
        with _allowance_for(file):
            model, entry = _rebuilt(file.config, upgrader)
            if not is_model(model):
                raise CheckpointError(f"{file.name} holds a {type(model).__name__}, not a model")
            _build_by_weights(model, file)
        loading = _Loading(model, file, _order_in(entry))
        by_name = all(layer.name in file.layers for layer in model.layers if layer.weights)
        loading.match_weights(skip_mismatch=False, by_name=by_name)
        if compile and file.compile_config:
            _compile(model, file, upgrader)
            if not loading.match_optimizer():
                upgrader.left["the optimizer's state"] = None
        loading.finish()
    for _, layer in places(model):
        if getattr(layer, "_tokens", ()) is None:
            upgrader.left[f"the vocabulary of {layer.name!r} (call its set_vocabulary)"] = None
    _warn_of_what_is_left(file, upgrader)
    return model


def model_from_keras_2(entry: dict[str, Any]) -> Any:
    """The model in what Keras 2's `to_json` gave, which names its release."""
    file = KerasFile("the JSON", "legacy .h5", [])
    file.version = str(entry["keras_version"])
    with _blaming(file):
        model, _ = _rebuilt(entry, upgrader := Upgrader(file))
    _warn_of_what_is_left(file, upgrader)
    return model


def _rebuilt(config: Any, upgrader: Upgrader) -> tuple[Any, Any]:
    """The model, and the upgraded entry that it was made from."""
    entry = upgrader.value(plain_data(config), family="models")
    with custom_object_scope({"TensorFlowOp": TensorFlowOp}):
        return deserialize(entry, "models"), entry


def _warn_of_what_is_left(file: KerasFile, upgrader: Upgrader) -> None:
    if upgrader.left:
        left = "; ".join(upgrader.left)
        warn(f"{file.name} is loaded, but these were left behind: {left}.")


def load_weights(
    model: Any, source: Source | str, skip_mismatch: bool = False, by_name: bool = False
) -> None:
    """Assigns the weights in any of Keras's files: all, or if one does not fit, none."""
    with open_keras_file(source) as file:
        if by_name and not file.is_legacy:
            raise ArgumentError(
                f"by_name is for legacy .h5 files, but {file.name} is a {file.format}"
            )
        with _blaming(file):
            with _allowance_for(file):
                _build_by_weights(model, file)
            if not model.built and not model.weights:
                raise CheckpointError(
                    f"the model {model.name!r} has no weights yet. Call it on some data, or build "
                    f"it, before loading {file.name}."
                )
            loading = _Loading(model, file, own_order)
            skipped = loading.match_weights(skip_mismatch, by_name)
            if not file.is_legacy and not loading.match_optimizer() and not skip_mismatch:
                skipped = "the optimizer's state, which does not fit"
            loading.finish()
    if skipped:
        warn(f"some of {file.name} was skipped: {skipped}")


def _order_in(entry: Any) -> LayersOf:
    """Each model's layers as its config lists them, which is how the file's arrays go."""
    orders: dict[Any, list[dict[Any, int]]] = {}
    for config, _, _ in walk(entry):
        if isinstance(config, dict) and "input_layers" in config:
            names = [layer.get("name") for layer in config["layers"] if is_entry(layer)]
            orders.setdefault(config.get("name"), []).append({x: i for i, x in enumerate(names)})

    def layers_of(model: Any) -> list[Any]:
        for order in orders.get(model.name, ()):
            if all(layer.name in order for layer in model.layers):
                return sorted(model.layers, key=lambda layer: order[layer.name])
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


def _compile(model: Any, file: KerasFile, upgrader: Upgrader) -> None:
    try:
        model.compile_from_config(compile_arguments(file.compile_config, upgrader))
    except CheckpointError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        upgrader.left[f"the settings of compile ({error})"] = None


class _Loading:
    """Matches a file's arrays with a model's variables. Nothing is assigned until all are read."""

    def __init__(self, model: Any, file: KerasFile, layers_of: LayersOf) -> None:
        self.model, self.file, self.layers_of = model, file, layers_of
        self.arrays: dict[Any, Any] = {}  # by variable
        self.adapted: list[Callable[[], None]] = []

    def match_weights(self, skip_mismatch: bool, by_name: bool) -> str:
        """Says what was skipped."""
        faults: list[str] = []
        if self.file.is_legacy:
            found = legacy_pairs(self.model, self.file, self.layers_of, by_name, faults.append)
        else:
            groups = Groups(self.model, self.file, self.layers_of)
            found, self.adapted = groups.pairs(faults.append), adapted_states(groups)
        for variable, array in found:
            if variable.shape == array.shape:
                self.arrays[variable] = array
            else:
                wanted = f"{variable.path} has shape {variable.shape}"
                faults.append(f"{wanted}, but {array.path} has {array.shape}")
        summary = "; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if faults[5:] else "")
        if faults and not skip_mismatch:
            raise CheckpointError(
                f"{self.file.name} does not fit the model, so nothing was loaded: {summary}"
            )
        return summary

    def match_optimizer(self) -> bool:
        """Whether the file's state, if it has any, fits."""
        model, file = self.model, self.file
        if (optimizer := getattr(model, "optimizer", None)) is None:
            return True
        stored = file.optimizer or Groups(model, file, self.layers_of).arrays_of(optimizer)
        trained = [weight for weight in weights_in_order(model, self.layers_of) if weight.trainable]
        if not stored or not trained:
            return True
        if not optimizer.built:
            optimizer.build(trained)
        if file.release <= _LAST_TO_SORT_SLOTS:
            trained.sort(key=lambda weight: self.arrays[weight].path.split("/", 2)[-1])
        found = optimizer_values(optimizer, trained, stored, file)
        self.arrays.update(found or ())
        return found is not None

    def finish(self) -> None:
        values = [as_tensor(array.read(), target.dtype) for target, array in self.arrays.items()]
        for install in self.adapted:
            install()
        for target, value in zip(self.arrays, values):
            target.assign(value)
