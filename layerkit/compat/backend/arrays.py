"""Making tensors and changing their shapes. A `name` is only a label."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from layerkit import ops, tf
from layerkit.core.dtypes import floatx, promote_types, standardize_dtype
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import is_channels_first
from layerkit.ops.sparse.sparse_tensor import SparseTensor


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str | None = None) -> Any:
    """A tensor of `value`, in `dtype` or floatx, which fills `shape` if that is given."""
    return tf.constant(ops.cast(value, dtype or floatx()), shape=shape)


def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = "int32") -> Tensor:
    """From `start` up to `stop` by `step`, or with no `stop` from 0 up to `start`, in `dtype`."""
    numbers = ops.arange(0, start, step) if stop is None else ops.arange(start, stop, step)
    return numbers if dtype == "int32" else ops.cast(numbers, dtype)


def zeros_like(x: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """Zeros in the shape of `x`, and in its dtype or `dtype`. `name` is a label."""
    return ops.zeros_like(x, dtype)


def ones_like(x: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """Ones in the shape of `x`, and in its dtype or `dtype`. `name` is a label."""
    return ops.ones_like(x, dtype)


def one_hot(indices: Any, num_classes: int) -> Any:
    """For each of `indices`, a float32 row of `num_classes` with 1 at that place."""
    return tf.one_hot(indices, num_classes)


def shape(x: Any) -> Any:
    """The shape of `x`, as an int32 tensor."""
    return tf.shape(x)


def int_shape(x: Any) -> tuple[int | None, ...]:
    """The shape of `x` as a tuple, with None for a size that is not known."""
    return tuple(x.shape)


def ndim(x: Any) -> int:
    """The number of axes of `x`."""
    return len(x.shape)


def dtype(x: Any) -> str:
    """The name of the dtype of `x`."""
    return str(x.dtype)


def result_type(*dtypes: Any) -> str:
    """The dtype of a sum of values of these `dtypes`. `int` and `float` follow the rest."""
    names = [standardize_dtype(each) for each in dtypes if each is not int and each is not float]
    found = functools.reduce(promote_types, names, "bool")
    if not dtypes or (any(each is float for each in dtypes) and "float" not in found):
        return floatx()
    return "int32" if found == "bool" and any(each is int for each in dtypes) else found


def count_params(x: Any) -> int:
    """The number of values in `x`."""
    return math.prod(x.shape)


def is_sparse(tensor: Any) -> bool:
    """Whether `tensor` is a SparseTensor."""
    return isinstance(tensor, SparseTensor)


def to_dense(tensor: Any) -> Any:
    """A sparse `tensor` as a dense one. Any other stays as it is."""
    return tensor.to_dense() if is_sparse(tensor) else tensor


def reshape(x: Any, shape: Any) -> Any:
    """The values of `x` in a new `shape`, in which one size may be -1."""
    return tf.reshape(x, shape)


def flatten(x: Any) -> Tensor:
    """The values of `x` as a vector."""
    return ops.reshape(x, (-1,))


def batch_flatten(x: Any) -> Any:
    """The values of `x` with the shape (batch, the rest)."""
    rest = x.shape[1:]
    return tf.reshape(x, (tf.shape(x)[0], -1) if None in rest else (-1, math.prod(rest)))


def expand_dims(x: Any, axis: int = -1) -> Tensor:
    """`x` with a new axis of size 1 at `axis`."""
    return ops.expand_dims(x, axis)


def permute_dimensions(x: Any, pattern: Sequence[int]) -> Tensor:
    """`x` with its axes in the order of `pattern`."""
    return ops.transpose(x, pattern)


def concatenate(tensors: Sequence[Any], axis: int = -1) -> Tensor:
    """The `tensors`, joined along `axis`."""
    return ops.concatenate(list(map(to_dense, tensors)), axis)


def gather(reference: Any, indices: Any) -> Tensor:
    """The rows of `reference` at `indices`."""
    return ops.take(reference, indices, axis=0)


def reverse(x: Any, axes: Any) -> Tensor:
    """`x` backwards along one of its `axes`, or a list of them."""
    return ops.flip(x, axes)


def tile(x: Any, n: Any) -> Any:
    """`x` repeated along each axis, as many times as the list `n` says."""
    return tf.tile(x, [n] if isinstance(n, int) else n)


def repeat(x: Any, n: Any) -> Any:
    """`x` of shape (batch, features), as (batch, `n`, features)."""
    if ndim(x) != 2:
        raise ShapeError(f"repeat takes the shape (batch, features), got {x.shape}")
    return tf.tile(ops.expand_dims(x, 1), [1, n, 1])


def repeat_elements(x: Any, rep: int, axis: int) -> Tensor:
    """`x` with each value `rep` times in a row along `axis`."""
    return ops.repeat(x, rep, axis)


def resize_images(
    x: Any, height_factor: int, width_factor: int, data_format: str, interpolation: str = "nearest"
) -> Any:
    """Images `x` in `data_format`, `height_factor` times higher and `width_factor` times wider.

    `interpolation` is a method of `tf.image.resize`.
    """
    axis = 1 if is_channels_first(data_format) else 3
    x = ops.moveaxis(x, axis, 3)
    size = tf.shape(x)[1:3] * [height_factor, width_factor]
    return ops.moveaxis(tf.image.resize(x, size, interpolation), 3, axis)


def resize_volumes(
    x: Any, depth_factor: int, height_factor: int, width_factor: int, data_format: str
) -> Any:
    """Volumes `x` in `data_format`, repeated by `depth_factor`, `height_factor`, `width_factor`."""
    factors = depth_factor, height_factor, width_factor
    for axis, factor in enumerate(factors, 1 + is_channels_first(data_format)):
        x = ops.repeat(x, factor, axis)
    return x


def _padded(x: Any, padding: Sequence[Any], data_format: str | None) -> Tensor:
    none = (0, 0)
    is_first = is_channels_first(data_format)
    return ops.pad(x, [none, none, *padding] if is_first else [none, *padding, none])


def temporal_padding(x: Any, padding: Sequence[int] = (1, 1)) -> Tensor:
    """`x` (batch, steps, features), with `padding` steps of zeros before and after."""
    return _padded(x, [padding], None)


def spatial_2d_padding(x: Any, padding: Any = ((1, 1), (1, 1)), data_format: Any = None) -> Tensor:
    """Images `x` in `data_format`, with `padding` zeros before and after the rows and columns."""
    return _padded(x, padding, data_format)


def spatial_3d_padding(
    x: Any, padding: Any = ((1, 1), (1, 1), (1, 1)), data_format: Any = None
) -> Tensor:
    """Volumes `x` in `data_format`, with `padding` zeros before and after along three axes."""
    return _padded(x, padding, data_format)
