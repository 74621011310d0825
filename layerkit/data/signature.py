"""Declaring what a generator yields."""

from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING, standardize_dtype
from layerkit.core.errors import ArgumentError, ShapeError, add_context
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.tensor_spec import TensorSpec
from layerkit.core.text import as_text
from layerkit.core.tree import convert_sequences, map_nest


def signature_from(types: Any, shapes: Any) -> Any:
    if shapes is None:
        return map_nest(lambda dtype: TensorSpec(None, dtype), types)
    return map_nest(lambda dtype, shape: TensorSpec(shape, dtype), types, shapes)


def conform(signature: Any, value: Any) -> Any:
    """The value as an element with these dtypes, if it has these shapes."""
    try:
        return map_nest(_conform_leaf, convert_sequences(signature, tuple), value)
    except ArgumentError as error:
        add_context(error, "the generator's element does not fit its signature")
        raise


def _conform_leaf(spec: Any, value: Any) -> Any:
    dtype = standardize_dtype(spec.dtype)
    leaf = as_text(value)[()] if dtype == STRING else as_tensor(value, dtype)
    shape = np.shape(leaf)
    if not TensorShape(spec.shape).is_compatible_with(shape):
        raise ShapeError(f"expected {spec}, got shape {shape}")
    return leaf
