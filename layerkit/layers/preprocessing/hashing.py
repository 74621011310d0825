"""Categories as bins, with no vocabulary."""

import functools
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.errors import DTypeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.preprocessing.category_encoding import (
    CategoricalLayer,
    as_ids,
    encode,
    is_text,
    on_values,
)
from layerkit.ops.nn.categories import as_salt, hash_integers, hash_text


class BinningLayer(CategoricalLayer):
    """Gives one of `num_bins` bins, or an encoding of it, in the layer's dtype."""

    def __init__(self, num_bins: int, output_mode: str, sparse: bool, **kwargs: Any) -> None:
        super().__init__(output_mode, sparse, **kwargs)
        self.num_bins = whole_number("num_bins", num_bins)

    def _lk_common_config(self) -> dict[str, Any]:
        config = super()._lk_common_config()
        if self.output_mode == "int":  # for which Keras refuses a float dtype
            config["dtype"] = _integer_dtype(self)
        return config


def _integer_dtype(layer: BinningLayer) -> str:
    return "int32" if layer.dtype == "int32" and layer.num_bins <= 2**31 else "int64"


def encode_bins(layer: BinningLayer, bins: Any) -> Any:
    if layer.output_mode == "int":
        return on_values(lambda values: ops.cast(values, _integer_dtype(layer)), bins)
    return encode(layer, bins, layer.num_bins, layer.dtype)


class Hashing(BinningLayer):
    """hash(x) % num_bins for text or whole numbers: the same bins on any machine, and in Keras.

    Args:
        num_bins: The number of bins, the mask's included.
        mask_value: An input that alone gets bin 0.
        salt: A number or a pair of them, for SipHash with that key in place of FarmHash.
        output_mode: "int" for the bins, or an encoding as in CategoryEncoding.
        sparse: Whether an encoding is a SparseTensor.
        dtype: That of the output: "int64" or "int32" for bins, and floatx by default otherwise.

    Input shape:
        Any, dense, ragged or sparse.

    Output shape:
        The input's for "int", and otherwise as in CategoryEncoding.
    """

    def __init__(
        self,
        num_bins: int,
        mask_value: Any = None,
        salt: Any = None,
        output_mode: str = "int",
        sparse: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_bins, output_mode, sparse, **kwargs)
        self.mask_value, self.salt = mask_value, as_salt(salt)

    def call(self, inputs: Any) -> Any:
        return encode_bins(self, on_values(functools.partial(_bins, self), inputs))


def _bins(layer: Hashing, inputs: Any) -> Tensor:
    mask = layer.mask_value if layer.num_bins > 1 else None
    if mask is not None and isinstance(mask, str) != is_text(inputs):
        raise DTypeError(f"the mask_value {mask!r} is not of the same kind as the input")
    count = layer.num_bins - (mask is not None)
    if not is_text(inputs):
        inputs = as_ids(inputs)
        bins = hash_integers(inputs, count, layer.salt)
    elif isinstance(inputs, np.ndarray):
        bins = hash_text(inputs, count, layer.salt)
    else:
        return SymbolicTensor(inputs._spec.shape, "int64")
    if mask is None:
        return bins
    masked = inputs == mask
    if isinstance(mask, str):
        masked = masked | (inputs == np.array(mask.encode(), object))
    return ops.where(masked, 0, bins + 1)
