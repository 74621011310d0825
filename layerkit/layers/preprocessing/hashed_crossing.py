"""Combinations of categories as bins."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.text import as_text, holds_text
from layerkit.layers.preprocessing.category_encoding import is_text
from layerkit.layers.preprocessing.hashing import BinningLayer, encode_bins
from layerkit.ops.nn.categories import hash_text
from layerkit.ops.sparse.composite import Composite

# TensorFlow's constants. The hash is unsigned, and int64 holds its bits, with products that wrap.
_FIRST_HASH = 0xDECAFCAFFE
_MULTIPLIER = 0xC6A4A7935BD1E995 - 2**64


class HashedCrossing(BinningLayer):
    """hash(a, b, ...) % num_bins: a bin for each combination of categories, the same as Keras's.

    Args:
        num_bins: The number of bins.
        output_mode: "int" for the bins, or "one_hot".
        sparse: Whether a one-hot output is a SparseTensor.
        name: A name for display.
        dtype: That of the output: "int64" or "int32" for bins, and floatx by default otherwise.

    Input shape:
        A list of two or more inputs of text or whole numbers, all of the shape `()`, `(batch,)` or
        `(batch, 1)`.

    Output shape:
        That shape for "int", and `(batch, num_bins)` for "one_hot".

    Example:
        ```python
        import layerkit as keras

        bins = keras.layers.HashedCrossing(100)([["Oslo", "Lima", "Oslo"], [7, 7, 7]]).numpy()
        assert bins[0] == bins[2] != bins[1]
        ```
    """

    _lk_modes = ("int", "one_hot")

    def __init__(
        self,
        num_bins: int,
        output_mode: str = "int",
        sparse: bool = False,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        sparse = sparse and output_mode != "int"  # as in Keras
        super().__init__(num_bins, output_mode, sparse, name=name, dtype=dtype, **kwargs)

    def _lk_input(self, inputs: Any) -> Any:
        if not isinstance(inputs, list | tuple) or len(inputs) < 2:
            raise ArgumentError(f"expected a list of two or more inputs, got {inputs!r:.60}")
        if any(isinstance(x, Composite) for x in inputs):
            raise DTypeError("expected dense inputs to cross, got a ragged or sparse one")
        return [as_text(x) if holds_text(x) else as_tensor(x) for x in inputs]

    def call(self, inputs: Any) -> Any:
        hashes = [_hash_of(x) for x in inputs]
        shape = hashes[0]._spec.shape
        if shape[1:] not in ((), (1,)) or not all(
            shapes_agree(x._spec.shape, shape) for x in hashes
        ):
            raise ShapeError(
                "expected inputs of one shape, which is (), (batch,) or (batch, 1); got "
                f"{[x.shape for x in hashes]}"
            )
        joint = as_tensor(_FIRST_HASH, "int64")
        for each in hashes:
            joint = _joined(joint, each)
        # The remainder of an unsigned number, from its lowest bit and the other 63.
        upper = _shifted(joint, 1) % self.num_bins
        return encode_bins(self, (2 * upper + ops.bitwise_and(joint, 1)) % self.num_bins)


def _hash_of(x: Any) -> Tensor:
    """A whole number itself, or all 64 bits of a string's FarmHash."""
    if isinstance(x, np.ndarray):
        # The kernel gives remainders. Since 2**62 % 5 is -1, two of them fix the top two bits.
        low = hash_text(x, 2**62)
        return low + (low - hash_text(x, 5)) % 5 * 2**62
    if is_text(x):
        return SymbolicTensor(x._spec.shape, "int64")
    if "int" not in x.dtype:
        raise DTypeError(f"expected text or whole numbers, got {x.dtype}: use Discretization first")
    return ops.cast(x, "int64")


def _shifted(x: Tensor, bits: int) -> Tensor:
    """x >> bits, with zeros coming in."""
    return ops.bitwise_and(ops.right_shift(x, bits), 2 ** (64 - bits) - 1)


def _mixed(x: Tensor) -> Tensor:
    return ops.bitwise_xor(x, _shifted(x, 47))


def _joined(first: Tensor, second: Tensor) -> Tensor:
    joint = ops.bitwise_xor(first, _MULTIPLIER)
    joint = ops.bitwise_xor(joint, _mixed(second * _MULTIPLIER) * _MULTIPLIER)
    return _mixed(_mixed(joint * _MULTIPLIER) * _MULTIPLIER)
