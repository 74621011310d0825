"""A model that is frozen as a whole after `compile`, as the classic GAN recipe does."""

import contextlib
from collections.abc import Iterator

from layerkit.core.variable import Variable
from layerkit.layers.base.base_layer import BaseLayer, own_weights, sublayers
from layerkit.training.compile import Compilable, compiled_of


def _trainable_at_compile(model: Compilable) -> tuple[list[Variable], list[BaseLayer]]:
    compiled = compiled_of(model)
    groups = ([node] if isinstance(node, Variable) else node.weights for node in compiled.frozen)
    frozen = {id(weight) for group in groups for weight in group if weight._made_trainable}
    weights = [w for w in model.weights if w._made_trainable and id(w) not in frozen]
    if not (weights and compiled.was_trainable):
        return [], []
    frozen.update(map(id, compiled.frozen_layers))
    layers = [
        layer
        for layer in sublayers(model)
        if not layer.trainable and frozen.isdisjoint(map(id, (layer, *own_weights(layer))))
    ]
    return weights, layers


def is_frozen(model: Compilable) -> bool:
    return model.built and not model.trainable_weights


@contextlib.contextmanager
def as_when_compiled(model: Compilable) -> Iterator[list[Variable]]:
    """Gives the weights that were trainable then. Their layers act as they did, within the block.

    So a BatchNormalization uses the batch's statistics. No graph or cache is told of the change.
    """
    weights, layers = _trainable_at_compile(model)
    try:
        for layer in layers:
            vars(layer)["_lk_trainable"] = True
        yield weights
    finally:
        for layer in layers:
            vars(layer)["_lk_trainable"] = False
