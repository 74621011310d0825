"""Category numbers as one-hot rows, sets or counts."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import FLOATS, STRING, floatx
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.text import as_text, holds_text
from layerkit.core.validation import one_of, whole_number
from layerkit.layers.base.layer import Layer
from layerkit.ops.numpy.gather import SCATTER_ADD, summed_at_first_places
from layerkit.ops.sparse.composite import Composite
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor

ENCODINGS = ("one_hot", "multi_hot", "count")
_OLD_MODES = {"binary": "multi_hot", "tf-idf": "tf_idf"}


class CategoricalLayer(Layer):
    """Gives category numbers, or an encoding of them. Its input may be text, ragged or sparse."""

    _lk_modes: tuple[str, ...] = ("int", *ENCODINGS)

    def __init__(self, output_mode: str, sparse: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        mode = _OLD_MODES.get(output_mode, output_mode)
        self.output_mode, self.sparse = one_of("output_mode", mode, self._lk_modes), sparse
        if sparse and mode == "int":
            raise ArgumentError('sparse=True is for encodings, and not for output_mode="int"')
        self._lk_layer.cast_to = None  # float32 would round large ids

    def _lk_common_config(self) -> dict[str, Any]:
        return {
            key: value for key, value in super()._lk_common_config().items() if key != "autocast"
        }

    def _lk_input(self, inputs: Any) -> Any:
        """What `call` is given for the first argument."""
        return as_text(inputs) if holds_text(inputs) else inputs

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return super().__call__(*map(self._lk_input, args[:1]), *args[1:], **kwargs)


def float_dtype_of(layer: CategoricalLayer) -> str:
    return layer.dtype if layer.dtype in FLOATS else floatx()


def is_text(inputs: Any) -> bool:
    """For what `call` gets: an array of strings, or a symbolic tensor that stands for one."""
    return isinstance(inputs, np.ndarray) or getattr(inputs, "dtype", None) == STRING


def as_ids(inputs: Any) -> Tensor:
    if is_text(inputs):
        raise DTypeError("expected whole numbers, got text: number it with StringLookup first")
    return ops.cast(inputs, "int64")


def on_values(function: Callable[[Any], Any], x: Any) -> Any:
    """A function that keeps shapes, of a dense input or of the values of a ragged or sparse one."""
    if not isinstance(x, RaggedTensor | SparseTensor):
        return function(x)
    is_flat_text = x.dtype == STRING and not isinstance(x.values, Composite)
    return x.with_values(on_values(function, as_text(x.values) if is_flat_text else x.values))


def encode(layer: CategoricalLayer, ids: Any, depth: int, dtype: str, weights: Any = None) -> Any:
    """The layer's output for these ids, each of which counts for its weight or for 1.

    That is a row of `depth` for each id, or with other modes than "one_hot" for each row of ids.
    """
    mode = layer.output_mode
    if mode == "int":
        return ids
    if isinstance(ids, RaggedTensor | SparseTensor):
        return _encode_composite(layer, ids, depth, dtype, weights)
    shape = ops.shape(ids) or (1,)
    if mode == "one_hot" and (shape[-1] != 1 or len(shape) == 1):
        shape = (*shape, 1)
    weights = ops.ones(shape, dtype) if weights is None else ops.cast(weights, dtype)
    if layer.sparse and type(ids) is not SymbolicTensor:
        rows = ops.arange(ids.size, dtype="int64") // max(shape[-1], 1)
        return _counted(layer, rows, ops.ravel(ids), ops.ravel(weights), (*shape[:-1], depth))
    attributes = (len(shape) - 1, True, False, (*shape[:-1], depth))
    counts = apply(SCATTER_ADD, (ops.reshape(weights, shape), ops.reshape(ids, shape)), attributes)
    return ops.minimum(counts, 1) if mode == "multi_hot" else counts


def _encode_composite(
    layer: CategoricalLayer, ids: RaggedTensor | SparseTensor, depth: int, dtype: str, weights: Any
) -> Any:
    values, is_one_hot = ids.values, layer.output_mode == "one_hot"
    weights = weights.values if isinstance(weights, Composite) else weights
    if isinstance(ids, SparseTensor):
        kept = ids.ndim if is_one_hot and ids.shape[-1] != 1 else ids.ndim - 1
        rows, leading = ids._flat(range(kept)), ids.shape[:kept]
    elif is_one_hot or values.ndim > 1:
        if layer.sparse:
            raise ArgumentError("a sparse encoding has no ragged axis: pad the rows first")
        return ids.with_values(encode(layer, values, depth, dtype, weights))
    else:
        rows, leading = ids.value_rowids(), (len(ids),)
    weights = ops.ones(values.shape, dtype) if weights is None else ops.cast(weights, dtype)
    counts = _counted(layer, rows, values, weights, (*leading, depth))
    return counts if layer.sparse else counts.to_dense()


def _counted(
    layer: CategoricalLayer, rows: Tensor, ids: Tensor, weights: Tensor, shape: tuple[int, ...]
) -> Any:
    """The sum of the weights of each id in each row. The entries are in order, and none is 0."""
    flat_shape = (math.prod(shape[:-1]), shape[-1])
    indices = ops.stack([ops.cast(rows, "int64"), ops.cast(ids, "int64")], 1)
    places = SparseTensor(indices, weights, flat_shape)._flat((0, 1))
    order = ops.argsort(places)
    _, sums = summed_at_first_places(places[order], weights[order])
    (kept,) = ops.nonzero(sums)
    sums = ops.minimum(sums[kept], 1) if layer.output_mode == "multi_hot" else sums[kept]
    return ops.reshape(SparseTensor(indices[order[kept]], sums, flat_shape), shape)


class CategoryEncoding(CategoricalLayer):
    """Encodes category numbers from 0 to `num_tokens - 1`. Any other number is an error.

    Args:
        num_tokens: The number of categories.
        output_mode: "one_hot" gives a row for each number. "multi_hot" marks the categories that
            occur along the last axis, and "count" counts them.
        sparse: Whether the output is a SparseTensor.

    Call arguments:
        inputs: Whole numbers, in a dense, ragged or sparse tensor.
        count_weights: For "count", what each number counts for in place of 1, in the input's shape.

    Input shape:
        `(..., n)`.

    Output shape:
        `(..., num_tokens)`. With "one_hot" it is `(..., n, num_tokens)`, unless `n` is 1.
    """

    _lk_modes = ENCODINGS

    def __init__(
        self,
        num_tokens: int | None = None,
        output_mode: str = "multi_hot",
        sparse: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(output_mode, sparse, **kwargs)
        self.num_tokens = whole_number("num_tokens", num_tokens)

    def call(self, inputs: Any, count_weights: Any = None) -> Any:
        ids, dtype = on_values(as_ids, inputs), float_dtype_of(self)
        if count_weights is not None:
            count_weights = ops.convert_to_tensor(count_weights, dtype)
            if self.output_mode != "count":
                raise ArgumentError('count_weights is only for output_mode="count"')
            if type(count_weights) is not type(ids) and isinstance(ids, Composite):
                raise DTypeError(f"expected weights in a {type(ids).__name__}, as the input is")
            if count_weights.shape != ids.shape:
                raise ShapeError(
                    f"expected weights of shape {ids.shape}, got {count_weights.shape}"
                )
        return encode(self, ids, self.num_tokens, dtype, count_weights)
