"""Symbolic tensors whose values are sizes, as those of `tf.shape(x)` are.

Such a tensor carries its values as formulas, and the ops that programs use on shapes work them
out. So `reshape(x, [shape[0], shape[1] * shape[2]])` has as exact a shape as it would with ints.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.dim import Dim, is_known
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, array_over, from_array

_MOST_SIZES = 256
_DTYPES = ("int32", "int64")


def _slice(x: NDArray[Any], starts: Any, sizes: Any, steps: Any) -> Any:
    return x[np.ix_(*[a + c * np.arange(b) for a, b, c in zip(starts, sizes, steps)])]


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    # Only a reduction of everything is followed: any other has more than one result.
    return lambda x, *_: function(x)


def _gather(x: NDArray[Any], indices: NDArray[Any], axis: int, along: bool, _: bool) -> Any:
    return (np.take_along_axis if along else np.take)(x, indices.astype("int64"), axis)


# By the primitive's name: a function of its inputs, as arrays of ints and Dims, and attributes.
_RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["identity", "reshape", "stop_gradient", "cast", "size"], lambda x, *_: x),
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "mod": operator.mod,
    "negative": operator.neg,
    "square": lambda x: x * x,
    "broadcast_to": np.broadcast_to,
    "transpose": np.transpose,
    "concatenate": lambda *parts: np.concatenate(parts[:-1], parts[-1]),
    "slice": _slice,
    "gather": _gather,
    "sum": _reduction(np.sum),
    "prod": _reduction(np.prod),
}


def formulas_of(x: Tensor) -> NDArray[Any] | None:
    """The values of a symbolic tensor as ints and Dims, if they are sizes."""
    return x._notes.get("sizes") if x._notes else None


def with_formulas(name: str, inputs: Sequence[Any], attributes: Any, result: Any) -> Any:
    """An op's symbolic result with its formulas if it has any, or its values if all are known."""
    if name not in _RULES or not _is_small(result._spec):
        return result
    if inputs and not any(isinstance(x, Tensor) and formulas_of(x) is not None for x in inputs):
        return result
    operands = [_values_of(x) for x in inputs]
    if any(x is None for x in operands):
        return result
    try:
        values = np.array(_RULES[name](*operands, *attributes), object).reshape(result._spec.shape)
    except (ArithmeticError, IndexError, TypeError, ValueError):  # the op itself will say why
        return result
    if not all(type(value) in (int, Dim) for value in values.flat):
        return result
    if is_known(*values.flat):
        return from_array(values.astype("int64"), result._spec.dtype)
    result._notes = {"sizes": values}
    return result


def _is_small(spec: Spec) -> bool:
    return spec.dtype in _DTYPES and is_known(*spec.shape) and spec.size <= _MOST_SIZES


def _values_of(x: Any) -> NDArray[Any] | None:
    if type(x) is Tensor:
        return array_over(x._data, x._spec).astype(object) if _is_small(x._spec) else None
    return formulas_of(x)
