"""A dataset's elements: nests of tensors and text, and the columns that they are cut from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_array, as_tensor, is_scipy_sparse
from layerkit.core.dtypes import NUMPY_DTYPES, dtype_for_array
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.spec import intern_spec
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, TensorLike, allocate, array_over, from_array
from layerkit.core.text import as_text, holds_text
from layerkit.core.tree import children, describe, flatten, is_nest, map_nest, rebuild
from layerkit.ops.strings.string_tensor import StringTensor, wrap_bytes


class Nested:
    """A Dataset, which may itself be a leaf of another's elements."""


def as_numbers(value: Any) -> NDArray[Any]:
    """Numbers as an array. Python's own get the dtype that a tensor would give them."""
    for name in getattr(value, "columns", ()):
        if holds_text(value[name]):
            raise DTypeError(
                f"the column {name!r} holds text, among numbers. Leave it out, or pass the "
                "columns as a dict, as with dict(frame)."
            )
    plain = isinstance(value, list | tuple | range | int | float) and not hasattr(value, "dtype")
    return np.asarray(as_tensor(value)) if plain else as_array(value)


def as_element(value: Any) -> Any:
    """What user code gave, as an element. A list is data, unless it holds arrays or nests."""
    if type(value) in (Tensor, SymbolicTensor) or value is None or isinstance(value, Nested):
        return value
    if isinstance(value, list) and any(isinstance(x, tuple | dict) or _is_array(x) for x in value):
        value = tuple(value)
    if isinstance(value, tuple | dict):
        return rebuild(value, [as_element(item) for _, item in children(value)])
    if is_scipy_sparse(value) or rules_for(value) is not None:
        return value
    return as_text(value)[()] if holds_text(value) else as_tensor(value)


def _is_array(value: Any) -> bool:
    return isinstance(value, TensorLike | np.ndarray) or rules_for(value) is not None


def with_string_tensors(element: Any) -> Any:
    return map_nest(_as_string_tensor, element)


def _as_string_tensor(leaf: Any) -> Any:
    is_text = isinstance(leaf, str | bytes) or (type(leaf) is np.ndarray and leaf.dtype == object)
    return StringTensor(leaf) if is_text else leaf


def without_string_tensors(element: Any) -> Any:
    return map_nest(lambda leaf: leaf.numpy() if type(leaf) is StringTensor else leaf, element)


def as_columns(value: Any) -> Any:
    """Each leaf as something to gather rows from. What is on disk stays there."""
    return map_nest(_as_column, value, is_leaf=lambda part: isinstance(part, list))


def _as_column(value: Any) -> Any:
    if is_scipy_sparse(value):
        return value.tocsr()
    if isinstance(value, np.memmap):
        return np.asarray(value)
    if value is None or hasattr(value, "read_direct") or rules_for(value) is not None:
        return value
    if isinstance(value, list) and value and type(value[0]) is StringTensor:
        return StringTensor(value)
    is_table = hasattr(value, "columns")
    if all(holds_text(value[name]) for name in value.columns) if is_table else holds_text(value):
        return as_text(value)
    try:
        array = as_numbers(value)
    except ShapeError:
        raise ShapeError(
            "the rows are of unequal length. Pad them with utils.pad_sequences, or use "
            "Dataset.from_generator and padded_batch."
        ) from None
    return np.asarray(array, dtype_for_array(array.dtype), order="C")


def is_packed(column: Any) -> bool:
    """Whether the C core can read the column's rows in place."""
    if type(column) is not np.ndarray:
        return False
    flags = column.flags
    return flags.c_contiguous and flags.aligned and column.dtype in NUMPY_DTYPES.values()


def gather(column: Any, rows: Any) -> Any:
    """One row of a column, or a batch of them, as an element's leaf."""
    if column is None:
        return None
    if rows.ndim and is_packed(column):
        tensor = allocate(intern_spec(rows.shape + column.shape[1:], dtype_for_array(column.dtype)))
        # With its default mode, `take` would gather into a buffer of its own first.
        column.take(rows, axis=0, out=array_over(tensor._data, tensor._spec), mode="clip")
        return tensor
    if hasattr(column, "read_direct"):  # h5py reads rows only in rising order, each once
        rising, places = np.unique(rows, return_inverse=True)
        return as_element(column[rising][places.reshape(rows.shape)])
    return as_element(column[np.atleast_1d(rows) if is_scipy_sparse(column) else rows])


def values_of(leaf: Any) -> NDArray[Any]:
    if isinstance(leaf, TensorLike):
        return leaf._view()
    if isinstance(leaf, str | bytes | np.ndarray | StringTensor):
        return np.asarray(leaf, object)
    raise DTypeError(f"only tensors and text can be put together or cut up, got {leaf!r:.60}")


def column_of(leaf: Any) -> Any:
    """A batch's leaf as something to cut rows from."""
    return leaf if rules_for(leaf) is not None else values_of(leaf)


def leaf_from(array: Any) -> Any:
    """The inverse of `values_of` and `column_of`."""
    if not isinstance(array, np.ndarray | np.generic):
        return array
    if array.dtype == object:
        return array
    return from_array(np.asarray(array), dtype_for_array(array.dtype))


def to_numpy(element: Any) -> Any:
    return map_nest(_leaf_to_numpy, element)


def _leaf_to_numpy(leaf: Any) -> Any:
    if isinstance(leaf, TensorLike):
        return leaf.numpy()[()]
    return leaf.numpy() if type(leaf) is StringTensor else leaf


def stack(*leaves: Any) -> Any:
    if leaves[0] is None:
        return None
    if type(leaves[0]) not in (Tensor, StringTensor) and "stack" in (rules_for(leaves[0]) or ()):
        return ops.stack(leaves)  # ragged or sparse
    arrays = _of_one_dtype(leaves)
    for array in arrays:
        if array.shape != arrays[0].shape:
            raise ShapeError(
                f"cannot batch elements of shapes {arrays[0].shape} and {array.shape}. Bring them "
                "to one shape with `map`, or use `padded_batch`."
            )
    if arrays[0].dtype == object:
        is_tensor = all(type(leaf) is StringTensor for leaf in leaves)
        return wrap_bytes(np.stack(arrays)) if is_tensor else np.stack(arrays)
    tensor = allocate(intern_spec((len(arrays), *arrays[0].shape), leaves[0].dtype))
    np.stack(arrays, out=array_over(tensor._data, tensor._spec))
    return tensor


def _of_one_dtype(leaves: Sequence[Any]) -> list[NDArray[Any]]:
    arrays = list(map(values_of, leaves))
    # An empty list says nothing of its dtype.
    dtypes = {array.dtype for array in arrays if array.size} or {arrays[0].dtype}
    if len(dtypes) > 1:
        names = " and ".join(sorted("text" if d.kind == "O" else d.name for d in dtypes))
        raise DTypeError(f"cannot batch elements of dtypes {names}: cast them in a `map`")
    return arrays


def stack_padded(elements: Sequence[Any], shapes: Any, values: Any) -> Any:
    """A batch whose leaves are padded at the end of each axis. `shapes` may hold None or -1."""
    first = elements[0]
    options = padded_shapes(first, shapes), _for_each_leaf(first, values)
    return map_nest(_pad, first, *options, *elements[1:])


def _for_each_leaf(nest: Any, option: Any) -> Any:
    if not is_nest(nest):
        return option
    if not is_nest(option):
        return map_nest(lambda _: option, nest)
    if len(option) != len(nest) or isinstance(option, dict) != isinstance(nest, dict):
        raise ArgumentError(
            f"padded_shapes and padding_values must be nested as the elements are: expected "
            f"{describe(nest)}, got {describe(option)}"
        )
    return rebuild(nest, [_for_each_leaf(item, option[key]) for key, item in children(nest)])


def padded_shapes(nest: Any, shapes: Any) -> Any:
    """For each leaf, None or a list of sizes in which None is the largest in the batch."""

    def listed(_: Any, shape: Any) -> Any:
        sizes = shape.tolist() if hasattr(shape, "tolist") else shape
        if sizes is None:
            return None
        return [None if n is None or n == -1 else int(n) for n in flatten(sizes)]

    return map_nest(listed, nest, _for_each_leaf(nest, shapes))


def _pad(first: Any, shape: Any, value: Any, *others: Any) -> Any:
    arrays = _of_one_dtype([first, *others])
    shape = [None] * arrays[0].ndim if shape is None else shape
    for array in arrays:
        if array.ndim != len(shape) or any(
            limit is not None and size > limit for size, limit in zip(array.shape, shape)
        ):
            raise ShapeError(f"cannot pad an element of shape {array.shape} to {tuple(shape)}")
    sizes = [
        max(array.shape[axis] for array in arrays) if limit is None else limit
        for axis, limit in enumerate(shape)
    ]
    dtype = max(arrays, key=np.size).dtype
    default = "" if dtype.kind == "O" else 0
    batch = np.full((len(arrays), *sizes), default if value is None else value, dtype)
    for index, array in enumerate(arrays):
        corner: Any = (index, *map(slice, array.shape), ...)
        batch[corner] = array
    return StringTensor(batch) if type(first) is StringTensor else leaf_from(batch)
