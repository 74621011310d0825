"""Into tensors and between dtypes, by TensorFlow's rules."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Dim, Shape
from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import FLOATS, ITEM_BYTES, STRING, standardize_dtype
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.text import holds_text
from layerkit.core.tree import flatten
from layerkit.core.validation import as_sizes
from layerkit.ops.strings.string_tensor import StringTensor
from layerkit.tf_ops.publishing import published


def as_dtype(type_value: Any) -> DType:
    """The `DType` for a name, a NumPy dtype or a Python type."""
    return DType(type_value)


def dtype_name(dtype: Any, default: str = "float32") -> str:
    """The plain name of a dtype that tensors can have."""
    return default if dtype is None else standardize_dtype(DType(dtype))


def operand(value: Any, dtype: str | None = None) -> Any:
    """A function's argument as a tensor. Text, ragged and sparse tensors stay what they are."""
    if isinstance(value, TensorLike | Dim):
        return as_tensor(value, dtype)
    if type(value) not in (bool, int, float):
        if rules_for(value) is not None:
            return value
        if isinstance(value, list | tuple) and any(map(rules_for, flatten(value))):
            return ops.stack([operand(item, dtype) for item in value])
        if dtype == STRING or holds_text(value):
            return StringTensor(value)
    tensor = as_tensor(value, dtype)
    if dtype is None and tensor._spec.dtype == "float64" and _is_python(value):
        return as_tensor(tensor, "float32")  # whatever floatx is
    return tensor


def _is_python(value: Any) -> bool:
    return all(type(leaf) in (bool, int, float) for leaf in flatten(value))


def loose(value: Any) -> Any:
    """An operand beside others. Numbers, lists and arrays are left to follow their dtype."""
    is_text = not isinstance(value, TensorLike | int | float) and rules_for(value) is None
    return operand(value) if is_text and holds_text(value) else value


def size_pairs(table: Any, what: str) -> list[Shape]:
    """Rows of (before, after), given as lists or as a tensor."""
    if isinstance(table, TensorLike | np.ndarray):
        table = table.as_sizes() if type(table) is SymbolicTensor else table.tolist()
    pairs = [as_sizes(row, what) for row in table] if isinstance(table, list | tuple) else [()]
    if any(len(pair) != 2 for pair in pairs):
        raise ShapeError(f"{what} must be rows of (before, after), got {table!r:.80}")
    return pairs


def _converted(value: Any, dtype: Any) -> Any:
    """Refuses a conversion that would drop a fraction or change the kind of a tensor."""
    if dtype is None:
        return operand(value)
    dtype = dtype_name(dtype)
    if dtype == STRING:
        if (found := operand(value, dtype if not np.size(value) else None)).dtype != STRING:
            raise DTypeError(f"cannot make text from {found.dtype}: use tf.strings.as_string")
        return found
    if isinstance(value, np.ndarray | np.generic) and not holds_text(value):
        return as_tensor(value, dtype)
    found = operand(value)
    if found.dtype == dtype:
        return found
    if isinstance(value, TensorLike) or rules_for(found) is not None:
        fits = found.dtype in FLOATS and dtype in FLOATS  # `/` on integers gives float32 here
    else:
        fits = not (found.size and found._spec.is_float and "int" in dtype)
    if not fits:
        raise DTypeError(f"expected values of dtype {dtype}, got {found.dtype}: use tf.cast")
    return operand(value, dtype) if rules_for(found) is None else ops.cast(found, dtype)


@published("convert_to_tensor")
def convert_to_tensor(
    value: Any, dtype: Any = None, dtype_hint: Any = None, name: str | None = None
) -> Any:
    """A tensor of the values. Arrays keep their dtype; Python numbers become float32 or int32.

    `dtype` must be able to hold the values. `dtype_hint` is used only if it can.
    """
    if dtype is None and dtype_hint is not None and not isinstance(value, TensorLike):
        try:
            return _converted(value, dtype_hint)
        except DTypeError:
            pass
    return _converted(value, dtype)


@published("constant")
def constant(value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const") -> Any:
    """A tensor of the values. With `shape` they are reshaped, or a single value fills it."""
    x = _converted(value, dtype)
    if shape is None:
        return x
    shape = as_sizes(shape)
    if x.size == 1:
        return ops.broadcast_to(ops.reshape(x, ()), shape)
    if -1 in shape:
        raise ShapeError(f"constant: a size cannot be negative, got the shape {shape}")
    return ops.reshape(x, shape)


@published("cast")
def cast(x: Any, dtype: Any, name: str | None = None) -> Any:
    """The values in another dtype. Floats lose their fraction, and integers wrap around."""
    return ops.cast(operand(x), dtype_name(DType(dtype)))


@published("dtypes.saturate_cast")
def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    """The same as `cast`, but values stop at the ends of the dtype's range."""
    return ops.saturate_cast(operand(value), dtype_name(DType(dtype)))


@published("bitcast")
def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    """The same bytes as another dtype. A narrower one adds a last axis; a wider one takes it."""
    x, dtype = as_tensor(input), dtype_name(DType(type))
    old, new = ITEM_BYTES.get(x.dtype, 0), ITEM_BYTES.get(dtype, 0)
    if new <= old:
        return ops.view(x if new == old else ops.expand_dims(x, -1), dtype)
    if x._spec.shape[-1:] != (new // max(old, 1),):
        raise ShapeError(f"bitcast: the last axis of {x._spec} must hold exactly one {dtype}")
    return ops.squeeze(ops.view(x, dtype), -1)


def is_tensor(x: Any) -> bool:
    """Whether `x` is a variable or a tensor: dense, of text, ragged or sparse."""
    return isinstance(x, TensorLike) or rules_for(x) is not None
