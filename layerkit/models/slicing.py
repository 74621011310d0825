"""Cuts a large batch into slices for `predict`, where no row's result depends on the others.

A convnet's values for a batch of photographs are far larger than any cache. A few rows at a time
give the same bits, sooner and in a fraction of the memory.
"""

import math
import weakref
from typing import Any

from layerkit.core.dim import is_known
from layerkit.core.pickling import is_built_in
from layerkit.core.settings import get_num_threads
from layerkit.core.symbolic import Node, SymbolicTensor
from layerkit.core.tree import flatten
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.network import Network
from layerkit.layers.core.wrapper import Wrapper

_VALUES_PER_THREAD = 2_500_000  # in a slice's largest tensor
_LEAST_ROWS = 4  # with fewer, weights are read more often than is saved
_USUAL_GROWTH = 8  # from the input to the largest tensor, where sizes are unknown

# The built-in layers that treat each row alone when they are not training, by their modules.
_ROW_WISE_LAYERS = (
    *(f"layerkit.layers.{name}." for name in ("activation", "convolutional", "image", "merging")),
    *(
        f"layerkit.layers.{name}."
        for name in ("normalization", "pooling", "regularization", "reshaping")
    ),
    *(f"layerkit.layers.core.{name}" for name in ("dense", "identity")),
    *(f"layerkit.layers.preprocessing.{name}" for name in ("normalization", "rescaling")),
    "layerkit.applications.",
)
_ROW_WISE_FUNCTIONS = frozenset({"add", "subtract", "multiply", "divide"})


# For each network, the size of its largest known row and whether any has an unknown size.
_row_sizes: weakref.WeakKeyDictionary[Network, tuple[int, bool]] = weakref.WeakKeyDictionary()


def rows_at_once(model: Layer, batch: Any, rows: int) -> int:
    """How many to run at once, of a batch of `rows` from a nest of arrays."""
    if (network := _network_of(model)) is None:
        return rows
    if network not in _row_sizes:
        shapes = [x._spec.shape[1:] for x in _tensors(network)]
        known = [math.prod(shape) for shape in shapes if is_known(*shape)]
        _row_sizes[network] = max([1, *known]), len(known) < len(shapes)
    (row_size, has_unknown_sizes), threads = _row_sizes[network], get_num_threads()
    if has_unknown_sizes:
        row_size = max(row_size, *(_USUAL_GROWTH * x[:1].size for x in flatten(batch)))
    fitting = max(_VALUES_PER_THREAD // row_size, math.ceil(_LEAST_ROWS / threads))
    size: int = threads * 2 ** (fitting.bit_length() - 1)  # which divides the usual batches
    return size if size < rows and _is_row_wise(network) else rows


def _network_of(layer: Layer) -> Network | None:
    """The network that a call of the layer runs, if it is a model that does no more than that."""
    network: Network | None = getattr(layer, "_lk_network", None)
    return network if network is not None and not network.sides and _is_plain(layer) else None


def _tensors(network: Network) -> list[SymbolicTensor]:
    found = list(network.sources)
    for node in network.nodes:
        found += [x for x in flatten(node.outputs) if type(x) is SymbolicTensor]
        if not isinstance(node.operation, str) and (inner := _network_of(node.operation)):
            found += _tensors(inner)
    return found


def _is_plain(layer: Layer) -> bool:
    return (
        is_built_in(type(layer))
        and "call" not in vars(layer)
        and layer.activity_regularizer is None
    )


def _is_row_wise(network: Network) -> bool:
    """Asked on every call, since a layer's attributes can change."""
    has_free_batch = all(
        x._spec.ndim > 1 and not is_known(x._spec.shape[0]) for x in network.sources
    )
    return has_free_batch and all(map(_keeps_rows_apart, network.nodes))


def _keeps_rows_apart(node: Node) -> bool:
    layer, given = node.operation, flatten(node.args)
    ranks = {x._spec.ndim for x in given if type(x) is SymbolicTensor}
    has_options = any(x is not None and x is not False for x in node.kwargs.values())
    if len(ranks) != 1 or (rank := ranks.pop()) < 2 or has_options:
        return False
    if isinstance(layer, str):
        return layer in _ROW_WISE_FUNCTIONS and all(
            type(x) in (SymbolicTensor, int, float) for x in given
        )
    if len(node.args) > 1:
        return False
    if (inner := _network_of(layer)) is not None:
        return _is_row_wise(inner)
    options = vars(layer)
    axes = flatten([options[name] for name in ("axis", "axes") if name in options])
    return (
        type(layer).__module__.startswith(_ROW_WISE_LAYERS)
        and _is_plain(layer)
        and not isinstance(layer, Wrapper)
        and (options.get("activation") is None or is_built_in(options["activation"]))
        and all(axis is not None and axis % rank for axis in axes)
    )
