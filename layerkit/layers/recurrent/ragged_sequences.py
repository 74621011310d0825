"""Recurrent layers on ragged tensors, which are padded for the length of a call."""

from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.tensor import Tensor
from layerkit.ops.sparse.ragged_tensor import RaggedTensor


def checked_rows(rows: Any, mask: Any) -> RaggedTensor:
    if not isinstance(rows, RaggedTensor):
        raise DTypeError(f"expected dense or ragged sequences, got a {type(rows).__name__}")
    if mask is not None:
        raise ArgumentError("ragged sequences take no mask: their rows have their own lengths")
    return rows


def call_on_padded(
    call: Callable[[Tensor, Tensor], Any], rows: Any, mask: Any, sequences: int, backwards: bool
) -> Any:
    """`call(padded, mask)`, whose first `sequences` outputs are made ragged again."""
    padded = checked_rows(rows, mask).to_padded()
    mask = ops.convert_to_tensor(padded._keras_mask)
    outputs = call(padded, mask)
    kept = ops.flip(mask, 1) if backwards else mask

    def unpadded(sequence: Tensor) -> Any:
        return rows.with_values(sequence[kept])

    if not isinstance(outputs, list | tuple):
        return unpadded(outputs) if sequences else outputs
    return type(outputs)([*map(unpadded, outputs[:sequences]), *outputs[sequences:]])
