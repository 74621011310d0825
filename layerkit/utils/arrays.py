"""Preparing labels, features and sequences as arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.errors import ArgumentError, DTypeError, OutOfRangeError, ShapeError
from layerkit.core.tensor import TensorLike
from layerkit.core.validation import one_of, whole_number


def to_categorical(x: Any, num_classes: int | None = None) -> Any:
    """Class numbers as one-hot rows: a tensor for a tensor, and otherwise a float64 array.

    Args:
        x: Whole numbers from 0. A last axis of size 1 is dropped.
        num_classes: The length of a row. By default one more than the largest number.
    """
    if isinstance(x, TensorLike):
        x = ops.squeeze(x, -1) if x.ndim > 1 and x.shape[-1] == 1 else x
        return ops.one_hot(ops.cast(x, "int64"), num_classes or int(ops.max(x)) + 1)
    labels = _class_numbers(x)
    labels = labels[..., 0] if labels.ndim > 1 and labels.shape[-1] == 1 else labels
    count = whole_number("num_classes", num_classes or labels.max(initial=0) + 1)
    outside = labels[(labels < 0) | (labels >= count)]
    if outside.size:
        raise OutOfRangeError(f"the label {outside[0]} is outside the classes 0 to {count - 1}")
    rows = np.zeros((*labels.shape, count))
    np.put_along_axis(rows, labels[..., None], 1, axis=-1)
    return rows


def _class_numbers(x: Any) -> NDArray[Any]:
    try:
        values = np.asarray(x, dtype="float64")
    except ValueError as error:
        raise DTypeError(
            f"to_categorical takes class numbers ({error}). Number names with layers.StringLookup."
        ) from None
    broken = values[~np.isfinite(values) | (values != np.floor(values))]
    if broken.size:
        raise ArgumentError(f"class numbers must be whole, got {broken[0]}")
    return values.astype("int64")


def normalize(x: Any, axis: int | None = -1, order: int = 2) -> Any:
    """x / norm(x). Arrays stay arrays, and a vector of zeros stays zeros.

    Args:
        x: An array or a tensor.
        axis: The axis along which the vectors lie.
        order: p in `sum(|x|^p)^(1/p)`.
    """
    order = whole_number("order", order)
    if not isinstance(x, np.ndarray):
        return ops.normalize(x, axis=axis, order=order)
    axis = -1 if axis is None else axis
    norms = np.linalg.norm(x, order, axis, keepdims=True)
    return x / np.where(norms == 0, 1, norms)


class _Default(str):
    """A default that can be told from the same value given."""


_INT32 = _Default("int32")


def pad_sequences(
    sequences: Any,
    maxlen: int | None = None,
    dtype: Any = _INT32,
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> NDArray[Any]:
    """Sequences of unequal length as the rows of one array.

    Args:
        sequences: A list of sequences, whose items are numbers, strings or arrays of one shape.
        maxlen: The length of a row. By default that of the longest sequence.
        dtype: The array's dtype: `object` or `str` for text. By default int32, or a wider one if
            there are fractions or larger numbers.
        padding: The end, "pre" or "post", at which to add items.
        truncating: The end at which to remove them.
        value: What is added.

    Returns:
        A NumPy array of shape `(len(sequences), maxlen, ...)`.
    """
    one_of("padding", padding, ("pre", "post"))
    one_of("truncating", truncating, ("pre", "post"))
    try:
        longest = max(map(len, sequences), default=0)
        len(sequences)
    except TypeError:
        raise ArgumentError(f"expected a list of sequences, got {sequences!r:.60}") from None
    length = longest if maxlen is None else whole_number("maxlen", maxlen, least=0)
    holds_text = np.dtype(dtype).kind in "OSU"
    if isinstance(value, str) and not holds_text:
        raise DTypeError(f"cannot pad {dtype} with the text {value!r}: pass dtype=object")
    if np.dtype(dtype).kind in "iu":
        sequences = list(map(_as_numbers, sequences))
        dtype = _dtype_that_holds([*filter(np.size, sequences), np.asarray(value)], dtype)
    item_shape = next((np.shape(row)[1:] for row in sequences if len(row)), ())
    # Text of no stated width gets its width at the end, or NumPy would keep one letter.
    padded = np.full((len(sequences), length, *item_shape), value, object if holds_text else dtype)
    for index, row in enumerate(sequences):
        items = np.asarray(row, padded.dtype)
        if len(items) and items.shape[1:] != item_shape:
            raise ShapeError(
                f"sequence {index} has items of shape {items.shape[1:]}, but earlier ones have "
                f"{item_shape}"
            )
        if count := min(len(items), length):
            kept = items[-count:] if truncating == "pre" else items[:count]
            padded[index, slice(-count, None) if padding == "pre" else slice(count)] = kept
    return padded.astype(dtype, copy=False)


def _as_numbers(sequence: Any) -> NDArray[Any]:
    try:
        array = np.asarray(sequence)
        if array.dtype.kind in "biuf":
            return array
        floats = array.astype("float64")
        is_whole = (floats == np.floor(floats)).all() and (np.abs(floats) < 2**63).all()
        return array.astype("int64") if is_whole else floats
    except (TypeError, ValueError) as error:
        raise DTypeError(
            f"expected sequences of numbers ({error}). For text, pass dtype=object."
        ) from None


def _dtype_that_holds(arrays: list[NDArray[Any]], dtype: Any) -> Any:
    """Fractions are cut only for a dtype that was asked for, and no number ever wraps round."""
    floats = [array for array in arrays if array.dtype.kind == "f"]
    if dtype is _INT32 and any((array != np.floor(array)).any() for array in floats):
        return np.result_type("float32", *{array.dtype for array in floats if array.ndim})
    wide = [array.ravel() for array in arrays if not np.can_cast(array.dtype, dtype)]
    ends = []
    for kind in "iuf":  # apart, since joining them would round large integers
        if same := [array for array in wide if array.dtype.kind == kind]:
            values = np.concatenate(same)
            ends += [values.min().item(), values.max().item()]
    for choice in ("int32", "int64") if dtype is _INT32 else (dtype,):
        limits = np.iinfo(choice)
        if not (outside := [end for end in ends if not limits.min <= end <= limits.max]):
            return choice
    raise OutOfRangeError(f"{limits.dtype} cannot hold {outside[0]}: pass a wider dtype")
