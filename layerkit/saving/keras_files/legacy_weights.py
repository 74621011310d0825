"""Pairs the arrays of a legacy `.h5` with a model's variables."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from layerkit.core.errors import CheckpointError
from layerkit.core.protocols import is_model
from layerkit.core.variable import Variable
from layerkit.layers.base.base_layer import own_weights, sublayers
from layerkit.layers.base.layer import Layer
from layerkit.layers.recurrent.gru import GRUCell
from layerkit.layers.recurrent.lstm import LSTMCell
from layerkit.saving.keras_files.files import Converted, KerasFile, Stored
from layerkit.saving.keras_files.grouped_names import LayersOf
from layerkit.saving.keras_files.keras_1 import keras_1_kernel, with_gates_joined


def weights_in_order(layer: Any, layers_of: LayersOf) -> list[Variable]:
    """`layer.weights`, with each model's layers in the order that the file has them."""
    found: dict[Variable, None] = {}
    waiting = [layer]
    while waiting:
        part = waiting.pop()
        found.update(dict.fromkeys(own_weights(part)))
        if is_model(part):
            waiting += reversed(layers_of(part))
        elif is_model(inner := getattr(part, "layer", None)):  # a user's wrapper may be any class
            waiting.append(inner)
        else:
            found.update(dict.fromkeys(part.weights))
    return list(found)


def _likely_orders(weights: list[Variable]) -> Iterator[list[Variable]]:
    """A file has the trainable weights first, so its order depends on what was frozen then."""
    yield sorted(weights, key=lambda weight: not weight.trainable)
    yield sorted(weights, key=lambda weight: not weight._made_trainable)
    yield weights


def _from_cudnn(cell: Any, arrays: dict[Variable, Any]) -> None:
    """cuDNN keeps each gate's matrices transposed, and two biases for each gate."""
    gates = 4 if isinstance(cell, LSTMCell) else 3
    bias = arrays.get(cell.bias)
    if bias is None or bias.shape != (2 * gates * cell.units,):
        return
    if gates == 3 and not cell.reset_after:
        raise CheckpointError(f"{bias.path} is from a CuDNNGRU, which needs reset_after=True")

    def by_gate(change: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda matrix: np.hstack([change(part) for part in np.hsplit(matrix, gates)])

    for variable, change in (
        (cell.kernel, by_gate(lambda part: part.T.reshape(part.shape, order="F"))),
        (cell.recurrent_kernel, by_gate(np.transpose)),
    ):
        arrays[variable] = Converted(arrays[variable], arrays[variable].shape, change)
    halves = (lambda x: x.reshape(2, -1)) if gates == 3 else (lambda x: x.reshape(2, -1).sum(0))
    arrays[cell.bias] = Converted(bias, cell.bias.shape, halves)


def _from_theano(layer: Any, arrays: dict[Variable, Any]) -> None:
    """Theano's convolutions flip their kernels, and TensorFlow's do not."""
    for variable in own_weights(layer):
        if variable.name.endswith("kernel") and variable.ndim > 2:
            stored, window = arrays[variable], tuple(range(variable.ndim - 2))
            flip = functools.partial(np.flip, axis=window)
            arrays[variable] = Converted(stored, stored.shape, flip)


def _is_statistic(name: str) -> bool:
    return name.rpartition("/")[2].startswith("moving_") or "_running_" in name


def _pair_layer(
    layer: Layer, weights: list[Variable], stored: list[Stored], file: KerasFile
) -> dict[Variable, Any]:
    if file.release < (2,):
        stored = with_gates_joined(stored)
    if len(weights) != len(stored):
        raise CheckpointError(
            f"the layer {layer.name!r} has {len(weights)} weights, but the file has "
            f"{len(stored)} for it: {[array.shape for array in stored][:8]}"
        )
    attempts: list[tuple[bool, bool, int, dict[Variable, Any]]] = []
    for order in _likely_orders(weights):
        arrays = dict(zip(order, stored))
        for part in (layer, *sublayers(layer)):
            if isinstance(part, LSTMCell | GRUCell):
                _from_cudnn(part, arrays)
            elif hasattr(part, "kernel_size") and part.built:
                if file.release < (2,) and (kernel := getattr(part, "kernel", None)) is not None:
                    arrays[kernel] = keras_1_kernel(part, arrays[kernel])
                if file.backend == "theano":
                    _from_theano(part, arrays)
        shapes_fit = all(variable.shape == array.shape for variable, array in arrays.items())
        names_fit = all(_is_statistic(v.name) == _is_statistic(x.path) for v, x in arrays.items())
        attempts.append((not shapes_fit, not names_fit, len(attempts), arrays))
    return min(attempts)[3]


def legacy_pairs(
    model: Any, file: KerasFile, layers_of: LayersOf, by_name: bool, refuse: Callable[[str], None]
) -> list[tuple[Variable, Any]]:
    """Matches layers with weights in order, or by name. `refuse` hears of each that fails."""
    saved = {name: arrays for name, arrays in file.layers.items() if name and arrays}
    layers = [(layer, weights_in_order(layer, layers_of)) for layer in layers_of(model)]
    layers = [(layer, weights) for layer, weights in layers if weights]
    if by_name:
        groups = [(*each, saved[each[0].name]) for each in layers if each[0].name in saved]
    elif len(layers) == len(saved):
        groups = [(*each, arrays) for each, arrays in zip(layers, saved.values())]
    else:
        raise CheckpointError(
            f"{file.name} has weights for {len(saved)} layers, {list(saved)[:12]}, but the model "
            f"has {len(layers)} with weights, {[layer.name for layer, _ in layers][:12]}. To load "
            "only those whose names match, pass by_name=True."
        )
    pairs: list[tuple[Variable, Any]] = []
    for layer, weights, arrays in groups:
        try:
            pairs += _pair_layer(layer, weights, arrays, file).items()
        except CheckpointError as error:
            refuse(str(error))
    own, arrays = own_weights(model), file.layers[""]
    if len(own) != len(arrays) and not by_name:
        refuse(
            f"the model has {len(own)} weights outside its layers, but the file has {len(arrays)}"
        )
    return [*pairs, *zip(own, arrays)] if len(own) == len(arrays) else pairs
