"""Declaring what a generator yields."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING, standardize_dtype
from layerkit.core.errors import ArgumentError, ShapeError, add_context
from layerkit.core.text import as_text
from layerkit.core.tree import convert_sequences, map_nest


class TensorSpec:
    """A shape and a dtype, for `Dataset.from_generator`. None allows any size, or any shape."""

    def __init__(
        self, shape: Sequence[int | None] | None, dtype: Any = None, name: str | None = None
    ) -> None:
        self.shape = None if shape is None else tuple(shape)
        self.dtype = standardize_dtype(dtype)
        self.name = name

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r})"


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
    if spec.shape is not None:
        fits = all(wanted in (None, size) for wanted, size in zip(spec.shape, shape))
        if len(spec.shape) != len(shape) or not fits:
            raise ShapeError(f"expected {spec}, got shape {shape}")
    return leaf
