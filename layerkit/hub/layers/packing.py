"""Leaves a batch's padding out of the work on tokens, and rounds sizes so that steps repeat.

Only attention needs to know which tokens share a text. Everything else runs on the real tokens
alone, packed as the rows of one matrix.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor

_PLACES, _ROWS = "packed_places", "packed_rows"
_FULLEST = 0.95  # a batch that is fuller than this is not worth packing


def bucket(size: int, per_octave: int = 2, least_step: int = 1) -> int:
    """The size rounded up, to one of so many sizes between each power of two and the next."""
    step = max(least_step, 2 ** max(size - 1, 0).bit_length() // (2 * per_octave))
    return max(1, -(-size // step)) * step


def with_packing(inputs: Mapping[str, Any]) -> Mapping[str, Any]:
    """The inputs with the indices that pack them. Their number depends on the mask's values."""
    mask = np.asarray(inputs["padding_mask"], bool)
    real = np.flatnonzero(mask)
    count = bucket(len(real), per_octave=8, least_step=8)
    if count > _FULLEST * mask.size:
        return inputs
    places, rows = np.zeros(count, "int32"), np.zeros(mask.shape, "int32")
    places[: len(real)], rows[mask] = real, np.arange(len(real))
    return {**inputs, _PLACES: places, _ROWS: rows}


class Tokens:
    """A text backbone's inputs: `ids` and `mask` as (batch, length), and how to pack them."""

    def __init__(self, inputs: Any, most_tokens: int | None = None) -> None:
        if not (isinstance(inputs, Mapping) and "token_ids" in inputs):
            raise ArgumentError(
                'expected a dict with "token_ids" and "padding_mask", as a preprocessor makes of '
                f"text; got {inputs!r:.60}"
            )
        self.ids = ops.cast(inputs["token_ids"], "int32")
        mask = inputs.get("padding_mask")
        self.mask = ops.ones_like(self.ids, "bool") if mask is None else ops.cast(mask, "bool")
        if self.ids.ndim != 2 or self.mask.shape != self.ids.shape:
            raise ShapeError(
                "expected token_ids and a padding_mask of one shape (batch, length), got "
                f"{self.ids.shape} and {self.mask.shape}"
            )
        if most_tokens is not None and (self.ids.shape[1] or 0) > most_tokens:
            raise ShapeError(
                f"the model takes at most {most_tokens} tokens, got {self.ids.shape[1]}. Lower the "
                "preprocessor's sequence_length."
            )
        self._places, self._rows = inputs.get(_PLACES), inputs.get(_ROWS)

    def positions(self, counted: Tensor | None = None) -> Tensor:
        """Each token's number among those that count, which by default are the real ones."""
        counts = ops.cast(self.mask if counted is None else counted, "int32")
        return ops.cumsum(counts, 1) - counts

    def pack(self, x: Tensor) -> Tensor:
        """From (batch, length, ...) to (tokens, ...), unless the batch is not packed."""
        if self._places is None:
            return x
        return ops.take(ops.reshape(x, (-1, *x.shape[2:])), self._places, 0)

    def unpack(self, x: Tensor) -> Tensor:
        """The way back. Padding gets finite values of no meaning."""
        return x if self._rows is None else ops.take(x, self._rows, 0)

    def as_output(self, x: Tensor) -> Tensor:
        """Packed vectors as (batch, length, size), with zeros for padding, and masked there."""
        sequences = ops.where(ops.expand_dims(self.mask, -1), self.unpack(x), 0)
        sequences._keras_mask = self.mask
        return sequences
