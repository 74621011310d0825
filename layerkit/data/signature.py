"""Declaring what a generator yields."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING, standardize_dtype
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tree import describe, is_nest, map_nest
from layerkit.data.elements import as_text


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


def _along(function: Any, outline: Any, value: Any) -> Any:
    """`map_nest`, where `value` may go on deeper than `outline`: its leaves may be lists."""
    if not is_nest(outline):
        return function(outline, value)
    if isinstance(outline, dict):
        if isinstance(value, dict) and value.keys() == outline.keys():
            return {key: _along(function, outline[key], value[key]) for key in outline}
    elif isinstance(value, list | tuple) and len(value) == len(outline):
        return tuple(_along(function, *pair) for pair in zip(outline, value))
    raise ArgumentError(f"the generator's signature is {describe(outline)}, got {describe(value)}")


def signature_from(types: Any, shapes: Any) -> Any:
    if shapes is None:
        return map_nest(lambda dtype: TensorSpec(None, dtype), types)
    return _along(lambda dtype, shape: TensorSpec(shape, dtype), types, shapes)


def conform(signature: Any, value: Any) -> Any:
    """The value as an element with these dtypes, if it has these shapes."""
    return _along(_conform_leaf, signature, value)


def _conform_leaf(spec: Any, value: Any) -> Any:
    dtype = standardize_dtype(spec.dtype)
    leaf = as_text(value)[()] if dtype == STRING else as_tensor(value, dtype)
    shape = np.shape(leaf)
    if spec.shape is not None:
        fits = all(wanted in (None, size) for wanted, size in zip(spec.shape, shape))
        if len(spec.shape) != len(shape) or not fits:
            raise ShapeError(f"the generator gave shape {shape}, but its signature is {spec}")
    return leaf
