"""Category numbers as one-hot rows, sets or counts."""

import itertools
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import FLOATS, STRING, floatx
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.text import as_text, holds_text
from layerkit.core.validation import one_of, refuse, whole_number
from layerkit.layers.base.layer import Layer
from layerkit.ops.numpy.gather import SCATTER_ADD
from layerkit.ops.sparse.ragged_tensor import RaggedTensor

ENCODINGS = ("one_hot", "multi_hot", "count")


def encode(ids: Tensor, mode: str, depth: int, dtype: str, weights: Any = None) -> Tensor:
    """A row of `depth` for each id, or with other modes than "one_hot" for each row of ids."""
    if mode == "int":
        return ids
    shape = ops.shape(ids) or (1,)
    if mode == "one_hot" and (shape[-1] != 1 or len(shape) == 1):
        shape = (*shape, 1)
    weights = ops.ones(shape, dtype) if weights is None else ops.cast(weights, dtype)
    attributes = (len(shape) - 1, True, False, (*shape[:-1], depth))
    counts = apply(SCATTER_ADD, (ops.reshape(weights, shape), ops.reshape(ids, shape)), attributes)
    return ops.minimum(counts, 1) if mode == "multi_hot" else counts


def is_text(inputs: Any) -> bool:
    """For what `call` gets: an array of strings, or a symbolic tensor that stands for one."""
    return isinstance(inputs, np.ndarray) or getattr(inputs, "dtype", None) == STRING


def rows_in(ragged: RaggedTensor) -> list[Any]:
    """Its innermost rows."""
    if isinstance(ragged.values, RaggedTensor):
        return rows_in(ragged.values)
    ends = itertools.pairwise(ragged.row_splits.tolist())
    return [ragged.values[start:end] for start, end in ends]


def as_ids(inputs: Any) -> Tensor:
    if is_text(inputs):
        raise DTypeError("expected whole numbers, got text: number it with StringLookup first")
    return ops.cast(inputs, "int64")


class CategoricalLayer(Layer):
    """Gives category numbers, or an encoding of them. Its input may be text."""

    _lk_modes: tuple[str, ...] = ("int", *ENCODINGS)

    def __init__(self, output_mode: str, sparse: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.output_mode = one_of("output_mode", output_mode, self._lk_modes)
        refuse("sparse", sparse, 'use output_mode="int" and an Embedding')
        self.sparse = sparse
        self._lk_layer.cast_to = None  # float32 would round large ids

    def _lk_common_config(self) -> dict[str, Any]:
        return {
            key: value for key, value in super()._lk_common_config().items() if key != "autocast"
        }

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(rows := args[0], RaggedTensor):
            if self.output_mode in ("int", "one_hot") or isinstance(rows.values, RaggedTensor):
                return rows.with_values(self(rows.values, *args[1:], **kwargs))
            return ops.stack([self(row, *args[1:], **kwargs) for row in rows_in(rows)])
        if args and holds_text(args[0]):
            args = (as_text(args[0]), *args[1:])
        return super().__call__(*args, **kwargs)


def float_dtype_of(layer: CategoricalLayer) -> str:
    return layer.dtype if layer.dtype in FLOATS else floatx()


class CategoryEncoding(CategoricalLayer):
    """Encodes category numbers from 0 to `num_tokens - 1`. Any other number is an error.

    Args:
        num_tokens: The number of categories.
        output_mode: "one_hot" gives a row for each number. "multi_hot" marks the categories that
            occur along the last axis, and "count" counts them, or sums their `count_weights`.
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

    def call(self, inputs: Any, count_weights: Any = None) -> Tensor:
        ids = as_ids(inputs)
        if count_weights is not None:
            count_weights = ops.convert_to_tensor(count_weights, float_dtype_of(self))
            if self.output_mode != "count":
                raise ArgumentError('count_weights is only for output_mode="count"')
            if count_weights.shape != ids.shape:
                raise ShapeError(
                    f"expected weights of shape {ids.shape}, got {count_weights.shape}"
                )
        return encode(ids, self.output_mode, self.num_tokens, float_dtype_of(self), count_weights)
