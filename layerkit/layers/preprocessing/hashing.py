"""Categories as bins, with no vocabulary."""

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
)
from layerkit.ops.nn.categories import as_salt, hash_integers, hash_text


class Hashing(CategoricalLayer):
    """hash(x) % num_bins for text or whole numbers: the same bins on any machine, and in Keras.

    Args:
        num_bins: The number of bins, the mask's included.
        mask_value: An input that alone gets bin 0.
        salt: A number or a pair of them, for SipHash with that key in place of FarmHash.
        output_mode: "int" for the bins, or an encoding as in CategoryEncoding.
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
        super().__init__(output_mode, sparse, **kwargs)
        self.num_bins = whole_number("num_bins", num_bins)
        self.mask_value, self.salt = mask_value, as_salt(salt)

    def _lk_common_config(self) -> dict[str, Any]:
        config = super()._lk_common_config()
        if self.output_mode == "int":  # for which Keras refuses a float dtype
            config["dtype"] = _integer_dtype(self)
        return config

    def call(self, inputs: Any) -> Tensor:
        bins = _bins(self, inputs)
        if self.output_mode == "int":
            return ops.cast(bins, _integer_dtype(self))
        return encode(bins, self.output_mode, self.num_bins, self.dtype)


def _integer_dtype(layer: Hashing) -> str:
    return "int32" if layer.dtype == "int32" and layer.num_bins <= 2**31 else "int64"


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
