"""Makes models of the files that Keras wrote."""

from typing import Any

from layerkit.checkpoint.io.limits import check_repeats
from layerkit.checkpoint.io.source import Source
from layerkit.core.errors import CheckpointError, LayerkitError, warn
from layerkit.core.serialization import custom_object_scope, deserialize
from layerkit.core.trackable import find_all
from layerkit.layers.base.layer import Layer
from layerkit.layers.preprocessing.vocabulary import VocabularyLayer
from layerkit.loading.keras_compile_config import compile_arguments
from layerkit.models.model import Model
from layerkit.saving.keras_files.files import KerasFile, open_keras_file
from layerkit.saving.keras_files.grouped_names import LayersOf, places
from layerkit.saving.keras_files.tensorflow_ops import TensorFlowOp
from layerkit.saving.keras_files.upgrade import Upgrader, is_entry, plain_data
from layerkit.saving.keras_files.weights import (
    WeightMatching,
    allowance_for,
    as_errors_of,
    build_by_weights,
)


def load_keras_model(source: Source | str, compile: bool = True) -> Any:
    """The model in a `.keras` or a legacy `.h5`. One warning says what could not come along."""
    with open_keras_file(source) as file, as_errors_of(file):
        if file.config is None:
            raise CheckpointError(
                f"{file.name} holds weights but no architecture. Build the model, and call its "
                "load_weights."
            )
        check_repeats([file.config, file.compile_config], file.name)
        with allowance_for(file):
            model, entry, upgrader = _rebuilt(file.config, file)
            if not isinstance(model, Layer):
                raise CheckpointError(f"{file.name} holds a {type(model).__name__}, not a model")
            build_by_weights(model, file)
        matching = WeightMatching(model, file, _order_in(entry))
        layers = model.layers if isinstance(model, Model) else []
        by_name = all(layer.name in file.layers for layer in layers if layer.weights)
        matching.match_weights(skip_mismatch=False, by_name=by_name)
        if compile and file.compile_config:
            _compile(model, file, upgrader)
            if not matching.match_optimizer():
                upgrader.left["the optimizer's state"] = None
        matching.finish()
    for _, layer in places(model):
        if isinstance(layer, VocabularyLayer) and layer._lk_tokens is None:
            upgrader.left[f"the vocabulary of {layer.name!r} (call its set_vocabulary)"] = None
    _warn_of_what_is_left(file, upgrader)
    return model


def model_from_keras_2(entry: dict[str, Any]) -> Any:
    """The model in what Keras 2's `to_json` gave, which names its release."""
    file = KerasFile("the JSON", "legacy .h5", [])
    file.version = str(entry["keras_version"])
    with as_errors_of(file):
        model, _, upgrader = _rebuilt(entry, file)
    _warn_of_what_is_left(file, upgrader)
    return model


def _rebuilt(config: Any, file: KerasFile) -> tuple[Any, Any, Upgrader]:
    """The model, the upgraded entry that it was made from, and what upgraded it."""

    def make(upgrader: Upgrader) -> tuple[Any, Any, Upgrader]:
        entry = upgrader.value(plain_data(config), family="layers")
        with custom_object_scope({"TensorFlowOp": TensorFlowOp}):
            return deserialize(entry, "layers"), entry, upgrader

    try:
        return make(upgrader := Upgrader(file))
    except LayerkitError as error:
        if not upgrader.met_side_outputs:
            raise
        upgrader = Upgrader(file, keeps_side_outputs=False)  # since it can predict without them
        upgrader.left[f"the losses and metrics that were added to its graph ({error})"] = None
        return make(upgrader)


def _warn_of_what_is_left(file: KerasFile, upgrader: Upgrader) -> None:
    if upgrader.left:
        left = "; ".join(upgrader.left)
        warn(f"{file.name} is loaded, but these were left behind: {left}.")


def _order_in(entry: Any) -> LayersOf:
    """Each model's layers as its config lists them, which is how the file's arrays go."""
    orders: dict[Any, list[dict[Any, int]]] = {}
    for config in find_all(entry, dict):
        if "input_layers" in config:
            names = [layer.get("name") for layer in config["layers"] if is_entry(layer)]
            orders.setdefault(config.get("name"), []).append({x: i for i, x in enumerate(names)})

    def layers_of(model: Any) -> list[Any]:
        for order in orders.get(model.name, ()):
            if all(layer.name in order for layer in model.layers):
                return sorted(model.layers, key=lambda layer: order[layer.name])
        return model.layers

    return layers_of


def _compile(model: Any, file: KerasFile, upgrader: Upgrader) -> None:
    scales_loss = not file.is_legacy and "optimizer/inner_optimizer/vars/0" in file.arrays
    try:
        model.compile_from_config(compile_arguments(file.compile_config, upgrader, scales_loss))
    except CheckpointError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        upgrader.left[f"the settings of compile ({error})"] = None
