"""Where Keras 3 keeps each of a model's variables in a `.weights.h5`.

An object's arrays are `<path>/vars/0`, `1` and so on. A path is made of attributes' names, and in a
list or a dict of classes' names, numbered: `layers/dense_1`.
"""

import collections
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from layerkit import ops
from layerkit.core.naming import snake_case
from layerkit.core.protocols import is_layer, is_optimizer
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import CONTAINERS, Kind, walk
from layerkit.core.variable import Variable
from layerkit.layers.base.base_layer import stored_values
from layerkit.layers.preprocessing.text_vectorization import TextVectorization
from layerkit.layers.preprocessing.vocabulary import VocabularyLayer
from layerkit.optimizers.loss_scale_optimizer import unwrapped
from layerkit.training.compile import Compilable

LayersOf: TypeAlias = Callable[[Any], list[Any]]


def own_order(model: Any) -> list[Any]:
    return model.layers


def _is_walked(node: Any) -> bool:
    return isinstance(node, CONTAINERS) or is_layer(node) or is_optimizer(node)


def join(path: str, name: str) -> str:
    return f"{path}/{name}" if path else name


def stem_of(item: Any) -> str:
    return "container" if isinstance(item, CONTAINERS) else snake_case(type(item).__name__)


def children(node: Any, layers_of: LayersOf) -> list[tuple[str, Any]]:
    """The layers, optimizers and containers directly in `node`, as Keras names and orders them."""
    if isinstance(node, CONTAINERS):
        named, counts = [], collections.Counter[str]()
        for item in filter(_is_walked, node.values() if isinstance(node, dict) else node):
            stem = stem_of(item)
            named.append((f"{stem}_{counts[stem]}" if counts[stem] else stem, item))
            counts[stem] += 1
        return named
    if is_optimizer(node):
        return [] if (inner := unwrapped(node)) is node else [("inner_optimizer", inner)]
    found = {name: x for name, x in node._lk_edges() if name != "weights" and _is_walked(x)}
    is_graph = False
    if isinstance(node, Compilable):
        found["layers"] = layers_of(node)
        is_graph = node._lk_kind is Kind.SEQUENTIAL or node._lk_network is not None
        if node.optimizer is not None:
            found["optimizer"] = node.optimizer
    order = sorted(
        found, key=lambda name: (not (is_graph and name == "layers"), name[0] == "_", name)
    )
    return [(name, found[name]) for name in order]


def places(model: Any, layers_of: LayersOf = own_order) -> Iterator[tuple[str, Any]]:
    """Each layer and optimizer once, with the first path to it."""
    paths = {id(model): ""}
    for node, parent, name in walk(model, edges=lambda node: children(node, layers_of)):
        if parent is not None:
            paths[id(node)] = join(paths[id(parent)], name)
        if not isinstance(node, CONTAINERS):
            yield paths[id(node)], node


def keras_datasets(model: Any) -> list[tuple[str, Variable | Tensor]]:
    """Each dataset that Keras will look for. A variable that two layers hold is in two."""
    datasets: list[tuple[str, Variable | Tensor]] = []
    for path, node in places(model):
        variables = node.variables if is_optimizer(node) else stored_values(node)
        datasets += [(join(path, f"vars/{n}"), variable) for n, variable in enumerate(variables)]
        if isinstance(node, VocabularyLayer) and (idf := node._lk_idf) is not None:
            missing = node.max_tokens - idf.size if node.pad_to_max_tokens else 0
            groups = ["vars", *["_lookup_layer/vars"] * isinstance(node, TextVectorization)]
            weights = ops.pad(idf, [(0, missing)])
            datasets += [(join(path, f"{group}/idf_weights"), weights) for group in groups]
    return datasets
