"""Fitting the data that a model is given to its Inputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import agree, public_shape
from layerkit.core.dtypes import NUMPY_DTYPES, STRING
from layerkit.core.errors import ArgumentError, DTypeError, LayerkitError, ShapeError, add_context
from layerkit.core.functions import rules_for
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, from_array
from layerkit.core.tree import describe, flatten, is_nest, sorted_leaves
from layerkit.layers.base.calling import attach_masks, is_text
from layerkit.layers.base.input_spec import advice_on_data
from layerkit.training.data_adapters import frames


def match(expected: Any, given: Any) -> list[Any]:
    """The part of `given` for each sorted leaf of `expected`. Dicts go by key, or Input's name."""
    if frames.is_frame(given):
        given = frames.columns_for(expected, given)
    if isinstance(given, Mapping):
        return _match_keys(expected, given)
    if not is_nest(expected):
        return [given if _is_one_array(given) else _only(expected, given)]
    parts = [expected[key] for key in sorted(expected)] if isinstance(expected, dict) else expected
    if len(parts) == 1 and _is_one_array(given):
        return match(parts[0], given)
    if isinstance(expected, dict) and list(expected) != sorted(expected):
        raise ArgumentError(f"expected {describe(expected)}, got {describe(given)}")
    if is_nest(given) and len(given) == len(parts):
        return [leaf for part, item in zip(parts, given) for leaf in match(part, item)]
    names = [x.name for x in sorted_leaves(expected)]
    if is_nest(given) and len(leaves := sorted_leaves(given)) == len(names):
        return leaves
    raise ArgumentError(f"expected {len(names)} inputs, {names}; got {describe(given)}")


def _is_one_array(value: Any) -> bool:
    """Whether this is an array, or lists of numbers or strings, and not a nest of arrays."""
    while isinstance(value, list | tuple) and value:
        value = value[0]
        if isinstance(value, int | float | str | bytes | np.generic):
            return True
        if not is_nest(value):
            return False
    return not is_nest(value)


def _only(expected: Any, given: Any) -> Any:
    if len(given) != 1:
        raise ArgumentError(
            f"expected one input, of shape {expected.shape}; got {describe(given)}. Join examples "
            "with np.stack."
        )
    return match(expected, given[0])[0]


def _match_keys(expected: Any, given: Mapping[Any, Any]) -> list[Any]:
    if isinstance(expected, dict):
        wanted = {key: expected[key] for key in sorted(expected, key=str)}
    elif is_nest(expected) and len(expected) == 1:
        return match(expected[0], given)
    else:
        wanted = {x.name: x for x in sorted_leaves(expected)}
    unknown = [key for key in given if key not in wanted]
    missing = [key for key, part in wanted.items() if key not in given and not _optional(part)]
    # Other columns are passed over, as in Keras, unless one may be a misspelt optional input.
    if missing or (unknown and not wanted.keys() <= given.keys()):
        faults = [f"{unknown} unknown"] * bool(unknown) + [f"{missing} missing"] * bool(missing)
        raise ArgumentError(
            f"the model's inputs are {list(wanted)}, but the dict has {' and '.join(faults)}"
        )
    return [leaf for key, part in wanted.items() for leaf in match(part, given.get(key))]


def _optional(expected: Any) -> bool:
    return all(x._origin[0].operation.optional for x in flatten(expected))


def conform(value: Any, expected: SymbolicTensor, check_sizes: bool = True) -> Any:
    """The value in the Input's dtype, with a last axis of size 1 added or removed to fit it."""
    wanted = expected._spec
    if type(value) is not Tensor or value._spec.dtype != wanted.dtype:
        if value is None and _optional(expected):
            return None
        try:
            value = _convert(value, wanted.dtype)
        except LayerkitError as error:
            add_context(error, f"input {expected.name!r}")
            raise
    shape = given = value._spec.shape if type(value) is Tensor else value.shape
    if shape[1:] == wanted.shape[1:] and len(shape) == wanted.ndim:
        return value
    if len(shape) == wanted.ndim + 1 and shape[-1] == 1:
        shape = shape[:-1]
    elif len(shape) == wanted.ndim - 1 and wanted.shape[-1] == 1:
        shape = (*shape, 1)
    pairs = zip(shape[1:], wanted.shape[1:]) if check_sizes else ()
    if len(shape) != wanted.ndim or not all(a is None or agree(a, b) for a, b in pairs):
        raise ShapeError(
            f"expected input {expected.name!r} to have shape {expected.shape}, got {given}. "
            + advice_on_data(public_shape(given), tuple(expected.shape))
        )
    if len(shape) == len(given):
        return value
    if isinstance(value, np.ndarray):
        return value.reshape(shape)
    reshaped = ops.squeeze(value, -1) if len(shape) < len(given) else ops.expand_dims(value, -1)
    return attach_masks(reshaped, value._keras_mask)


def _convert(value: Any, dtype: str) -> Any:
    if type(value) is np.ndarray and dtype != STRING and value.dtype == NUMPY_DTYPES[dtype]:
        return from_array(value, dtype)
    if isinstance(value, Tensor) and value.dtype == dtype:
        return value
    if dtype == STRING:
        if rules_for(value) is not None and value.dtype == STRING and None in value.shape:
            return value  # ragged text
        array = value if isinstance(value, Tensor | np.ndarray) else np.asarray(value, object)
        if not (is_text(array) or array.size == 0):
            raise DTypeError(f"expected text, got values of dtype {array.dtype}")
        return array
    if isinstance(value, Tensor):
        return attach_masks(ops.cast(value, dtype), value._keras_mask)
    if rules_for(value) is not None:  # sparse or ragged, which is for the layers to take or refuse
        return value
    if is_text(value):
        raise DTypeError(
            f"expected {dtype}, got text. Convert numbers that were read as text with "
            "x.astype(float). An Input for text has dtype='string'."
        )
    return as_tensor(value, dtype)


def unwrapped(outputs: Any) -> Any:
    """A model's outputs, of which a list or a tuple of one gives that one."""
    return outputs[0] if isinstance(outputs, list | tuple) and len(outputs) == 1 else outputs
