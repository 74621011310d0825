"""Asking for a tensor's shape, and changing it."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Dim, is_known
from layerkit.core.errors import ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor, from_array
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.validation import as_sizes
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.publishing import published


def _as_vector(sizes: tuple[Any, ...], dtype: str) -> Tensor:
    if is_known(*sizes) and max(sizes, default=0) < 2**31:
        return from_array(np.array(sizes, dtype), dtype)
    return as_tensor(list(sizes), dtype)


@published("shape")
def shape(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The sizes as a vector, int32 by default. Computing with it keeps a step compiled."""
    return _as_vector(tuple(ops.shape(operand(input))), dtype_name(out_type, "int32"))


@published("shape_n")
def shape_n(input: Any, out_type: Any = "int32", name: str | None = None) -> list[Tensor]:
    """The `shape` of each of a list of tensors."""
    return [shape(x, out_type) for x in input]


@published("size")
def size(input: Any, out_type: Any = None, name: str | None = None) -> Tensor:
    """The number of values, as a scalar that is int32 by default."""
    return as_tensor(ops.size(operand(input)), dtype_name(out_type, "int32"))


@published("rank")
def rank(input: Any, name: str | None = None) -> Tensor:
    """The number of axes, as an int32 scalar."""
    return as_tensor(operand(input).ndim, "int32")


@published("broadcast_dynamic_shape")
def broadcast_dynamic_shape(shape_x: Any, shape_y: Any) -> Tensor:
    """The shape that two shapes broadcast to, as a vector."""
    dtype = shape_x.dtype if isinstance(shape_x, Tensor) else "int32"
    return _as_vector(broadcast_shapes(as_sizes(shape_x), as_sizes(shape_y)), dtype)


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    """The `TensorShape` that two of them broadcast to."""
    shapes = [TensorShape(shape_x), TensorShape(shape_y)]
    if any(each.rank is None for each in shapes):
        return TensorShape(None)
    sizes = [tuple(Dim.unknown() if size is None else size for size in each) for each in shapes]
    return TensorShape([size if is_known(size) else None for size in broadcast_shapes(*sizes)])


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """The values as an array, or None for a symbolic tensor.

    With `partial`, a symbolic vector of sizes gives its known ones, and None for the others.
    """
    if type(tensor) is not SymbolicTensor:
        return tensor.numpy() if isinstance(tensor, Tensor) or ops.is_tensor(tensor) else tensor
    if partial and tensor.ndim == 1 and tensor.dtype.is_integer and is_known(tensor.size):
        return np.array([size if is_known(size) else None for size in tensor.as_sizes()], object)
    return None


def is_symbolic_tensor(tensor: Any) -> bool:
    """Whether this stands for a model's data, and has no values."""
    return type(tensor) is SymbolicTensor


@published("identity")
def identity(input: Any, name: str | None = None) -> Any:
    """A tensor of the same values. Of a variable, it is the value now."""
    return ops.copy(operand(input))


@published("identity_n")
def identity_n(input: Any, name: str | None = None) -> list[Any]:
    """The `identity` of each of a list of tensors."""
    return [identity(x) for x in input]


@published("stop_gradient")
def stop_gradient(input: Any, name: str | None = None) -> Any:
    """The same values, which every tape takes for a constant."""
    return ops.stop_gradient(operand(input))


@published("ensure_shape")
def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Any:
    """`x`, which must have this shape. None in it stands for any size."""
    x = identity(x)
    x.set_shape(shape)
    return x


@published("reshape")
def reshape(tensor: Any, shape: Any, name: str | None = None) -> Any:
    """The same values in a new shape. One size may be -1."""
    return ops.reshape(operand(tensor), shape)


@published("expand_dims")
def expand_dims(input: Any, axis: Any, name: str | None = None) -> Any:
    """Inserts an axis of size 1."""
    if len(axes := as_sizes(axis, "an axis")) != 1:
        raise ShapeError(f"expand_dims: expected one axis, got {axes}")
    return ops.expand_dims(operand(input), axes[0])


@published("squeeze")
def squeeze(input: Any, axis: Any = None, name: str | None = None) -> Any:
    """Removes the given axes of size 1, or all such axes."""
    return ops.squeeze(operand(input), None if axis is None else as_sizes(axis, "an axis") or None)


@published("transpose")
def transpose(a: Any, perm: Any = None, conjugate: bool = False, name: str = "transpose") -> Any:
    """Puts the axes in the order `perm`, or reverses them. It may also `conjugate` the values."""
    x = ops.transpose(operand(a), perm)
    return ops.conjugate(x) if conjugate and x.dtype == "complex64" else x


@published("broadcast_to")
def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Any:
    """Repeats the values along new leading axes and along those of size 1."""
    return ops.broadcast_to(operand(input), shape)
