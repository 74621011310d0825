"""Tensors made from a shape."""

from typing import Any

from layerkit.core.conversion import as_tensor, scalar
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.registry import Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, wrap
from layerkit.ops.arguments import as_sizes
from layerkit.ops.shaping import BROADCAST_TO, broadcast_to
from layerkit.ops.shaping import shape as shape_of

__all__ = ["full", "full_like", "ones", "ones_like", "zeros", "zeros_like"]

# An unknown size used as a number. It is only ever symbolic: a known size is an ordinary int.
SIZE = Op("size", attributes=["size"], rule=lambda size: Spec((), "int32"), kernel=None)


def _filled(shape: Any, value: int, dtype: Any) -> Tensor:
    one_value = scalar(value, standardize_dtype(dtype))
    if not (shape := as_sizes(shape)):
        return wrap(one_value._data, one_value._spec)
    return apply(BROADCAST_TO, (one_value,), (shape,))


def _dtype_like(x: Any, dtype: Any) -> Any:
    return dtype if dtype is not None else x.dtype if hasattr(x, "_spec") else as_tensor(x).dtype


def zeros(shape: Any, dtype: Any = None) -> Tensor:
    """A tensor of zeros, floatx by default."""
    return _filled(shape, 0, dtype)


def ones(shape: Any, dtype: Any = None) -> Tensor:
    """A tensor of ones, floatx by default."""
    return _filled(shape, 1, dtype)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """A tensor with `fill_value` broadcast to every place, floatx by default."""
    return broadcast_to(as_tensor(fill_value, standardize_dtype(dtype)), shape)


def zeros_like(x: Any, dtype: Any = None) -> Tensor:
    """Zeros with the shape and dtype of `x`."""
    return zeros(shape_of(x), _dtype_like(x, dtype))


def ones_like(x: Any, dtype: Any = None) -> Tensor:
    """Ones with the shape and dtype of `x`."""
    return ones(shape_of(x), _dtype_like(x, dtype))


def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """`fill_value` with the shape and dtype of `x`."""
    return full(shape_of(x), fill_value, _dtype_like(x, dtype))
