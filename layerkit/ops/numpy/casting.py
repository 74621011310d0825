"""Into tensors, out of them, and between dtypes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import agree
from layerkit.core.dispatch import apply
from layerkit.core.dtype_objects import DTYPES
from layerkit.core.dtypes import COMPLEX, ITEM_BYTES, complex_to_real, standardize_dtype
from layerkit.core.errors import DTypeError, LayerkitError, ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.ops.numpy.arithmetic import clip
from layerkit.ops.numpy.complex_records import REAL
from layerkit.ops.numpy.elementwise import Elementwise, Link
from layerkit.ops.numpy.shapes import IDENTITY


class _Cast(Elementwise):
    is_analytic = False

    def link(
        self, output: Spec, inputs: Sequence[Spec], result: int, arguments: Sequence[int]
    ) -> Link:
        return Link(f"to_{output.dtype}", inputs[0].dtype, result, tuple(arguments), 0.15)

    def _rule(self, x: Spec, dtype: str) -> Spec:  # type: ignore[override]
        if not {x.dtype, dtype} <= ITEM_BYTES.keys():
            raise DTypeError(f"cannot cast {x.dtype} to {dtype}: text stays in NumPy")
        if x.dtype == COMPLEX and dtype != "bool":
            raise complex_to_real(dtype)
        return Spec(x.shape, dtype)


def _converted(x: Tensor, dtype: str) -> Tensor:
    drops_imaginary = x._spec.dtype == COMPLEX and dtype not in (COMPLEX, "bool")
    return as_tensor(apply(REAL, (x,)) if drops_imaginary else x, dtype)


CAST = _Cast("cast", lambda g, y, x: _converted(g, x._spec.dtype), attributes=["dtype"])


def _view_rule(x: Spec, dtype: str) -> Spec:
    if dtype == "bool" or not {x.dtype, dtype} <= ITEM_BYTES.keys():
        raise DTypeError(f"cannot read the bytes of {x.dtype} as {dtype}; use cast")
    old, new = ITEM_BYTES[x.dtype], ITEM_BYTES[dtype]
    if old == new:
        return Spec(x.shape, dtype)
    if not x.ndim or not agree(x.shape[-1] * old % new, 0):
        raise ShapeError(f"the last axis of {x} does not hold a whole number of {dtype}")
    return Spec((*x.shape[:-1], x.shape[-1] * old // new), dtype)


VIEW = Op(
    "view",
    attributes=["dtype"],
    rule=_view_rule,
    kernel=lambda _, x, dtype: Kernel("copy", "any", to=1, bytes=x.nbytes),
)


def array(x: Any, dtype: Any = None) -> Tensor:
    """A dense tensor of the values, with the dtype that `convert_to_tensor` gives.

    Args:
        x: An array, a tensor, a variable, a number, or nested lists of them.
        dtype: The result's dtype.
    """
    return as_tensor(x, None if dtype is None else standardize_dtype(dtype))


def convert_to_numpy(x: Any) -> NDArray[Any]:
    """A NumPy copy of the values."""
    try:
        return np.array(x if rules_for(x) is None else as_tensor(x))
    except LayerkitError:
        raise
    except ValueError as error:
        raise ShapeError(f"cannot make an array from rows of unequal length: {error}") from None


def cast(x: Any, dtype: Any) -> Tensor:
    """The values in another dtype. Floats lose their fraction, and saturate if they do not fit.

    Complex numbers lose their imaginary part.

    Args:
        x: A tensor.
        dtype: The result's dtype.
    """
    dtype = standardize_dtype(dtype)
    return _converted(x._as_tensor(), dtype) if isinstance(x, TensorLike) else as_tensor(x, dtype)


def saturate_cast(x: Any, dtype: Any) -> Tensor:
    """The same as `cast`, but integers and large floats also stop at the dtype's ends.

    Args:
        x: A tensor.
        dtype: The result's dtype.
    """
    x, dtype = as_tensor(x), standardize_dtype(dtype)
    old, new = x.dtype, DTYPES[dtype]
    if (old.is_integer and new.is_integer) or (old.is_floating and new.is_floating):
        low, high = (np.asarray(end).item() for end in (new.min, new.max))
        x = clip(x, low if low > old.min else None, high if high < old.max else None)
    return _converted(x, dtype)


def view(x: Any, dtype: Any = None) -> Tensor:
    """The same bytes read as another dtype. The last axis grows or shrinks to fit them.

    Args:
        x: A tensor.
        dtype: The result's dtype.
    """
    x = as_tensor(x)
    dtype = x.dtype if dtype is None else standardize_dtype(dtype)
    return x if dtype == x.dtype else apply(VIEW, (x,), (dtype,))


def dtype(x: Any) -> str:
    """The name of the dtype of `x`."""
    return (x if isinstance(x, TensorLike) else as_tensor(x)).dtype


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor or a variable."""
    return isinstance(x, TensorLike)


def copy(x: Any) -> Tensor:
    """A tensor of the same values. No memory is copied, since tensors never change."""
    return apply(IDENTITY, (as_tensor(x),))
