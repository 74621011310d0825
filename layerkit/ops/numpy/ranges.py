"""Evenly spaced values."""

import math
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import FLOATS, floatx, standardize_dtype
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import as_size
from layerkit.ops.numpy.arithmetic import absolute, sign
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.exponential import exp, log
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.rounding import floor
from layerkit.ops.numpy.shapes import moveaxis, reshape


def _result_dtype(dtype: Any, *ends: Any) -> str:
    if dtype is None and any(
        isinstance(end, TensorLike) and end.dtype == "float64" for end in ends
    ):
        return "float64"
    return standardize_dtype(dtype)


def _spaced(start: Any, stop: Any, num: Any, endpoint: bool, axis: int) -> tuple[Tensor, Tensor]:
    """The values and their step, as float64."""
    start, stop, count = (
        as_tensor(start, "float64"),
        as_tensor(stop, "float64"),
        as_size(num, "num"),
    )
    gaps = count - bool(endpoint)
    step = (stop - start) / (gaps if gaps != 0 else math.nan)
    places = reshape(iota(count), (count,) + (1,) * step.ndim)
    values = where(places == 0, start, where(places == gaps, stop, start + places * step))
    return moveaxis(values, 0, axis), step


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`.

    Args:
        start: The first value: a number or a tensor.
        stop: The last value, which broadcasts with it.
        num: The number of values.
        endpoint: Whether `stop` is among them.
        retstep: Whether to give the step between them too.
        dtype: That of the result.
        axis: The new axis's place, if `start` or `stop` has axes.
    """
    dtype = _result_dtype(dtype, start, stop)
    values, step = _spaced(start, stop, num, endpoint, axis)
    values = as_tensor(values if dtype in FLOATS else floor(values), dtype)
    return (values, as_tensor(step, dtype if dtype in FLOATS else floatx())) if retstep else values


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10,
    dtype: Any = None,
    axis: int = 0,
) -> Tensor:
    """base ** linspace(start, stop)

    Args:
        start: The first exponent: a number or a tensor.
        stop: The last exponent.
        num: The number of values.
        endpoint: Whether `stop` is among them.
        base: What is raised to those powers.
        dtype: That of the result.
        axis: The new axis's place, if `start` or `stop` has axes.
    """
    powers = as_tensor(base, "float64") ** _spaced(start, stop, num, endpoint, axis)[0]
    return as_tensor(powers, _result_dtype(dtype, start, stop))


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Tensor:
    """`num` values from `start` to `stop`, each a fixed multiple of the one before.

    Args:
        start: The first value: a number or a tensor.
        stop: The last value, which broadcasts with it.
        num: The number of values.
        endpoint: Whether `stop` is among them.
        dtype: That of the result.
        axis: The new axis's place, if `start` or `stop` has axes.
    """
    first, last = as_tensor(start, "float64"), as_tensor(stop, "float64")
    sizes = exp(_spaced(log(absolute(first)), log(last * sign(first)), num, endpoint, 0)[0])
    return as_tensor(moveaxis(sizes * sign(first), 0, axis), _result_dtype(dtype, start, stop))
