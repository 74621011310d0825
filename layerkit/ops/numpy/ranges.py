"""Evenly spaced values, and window functions."""

import math
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import FLOATS, floatx, standardize_dtype
from layerkit.core.tensor import Tensor
from layerkit.ops.arguments import as_size
from layerkit.ops.numpy.arithmetic import absolute, sign
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.shapes import moveaxis, reshape
from layerkit.ops.numpy.special import i0
from layerkit.ops.numpy.transcendental import cos, exp, floor, log, sqrt


def _result_dtype(dtype: Any, *ends: Any) -> str:
    if dtype is None and any(
        getattr(end, "_spec", None) and end.dtype == "float64" for end in ends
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
    """`num` evenly spaced values, along a new axis. With `retstep`, also the step between them."""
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
    """base ** linspace(start, stop)"""
    powers = as_tensor(base, "float64") ** _spaced(start, stop, num, endpoint, axis)[0]
    return as_tensor(powers, _result_dtype(dtype, start, stop))


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Tensor:
    """`num` values from `start` to `stop`, each a fixed multiple of the one before."""
    first, last = as_tensor(start, "float64"), as_tensor(stop, "float64")
    sizes = exp(_spaced(log(absolute(first)), log(last * sign(first)), num, endpoint, 0)[0])
    return as_tensor(moveaxis(sizes * sign(first), 0, axis), _result_dtype(dtype, start, stop))


def _across_window(size: Any) -> Tensor:
    """From -1 to 1, or 0 for a window of one."""
    return linspace(-1, 1, size) * (as_size(size) != 1)


def bartlett(x: Any) -> Tensor:
    """The triangular window of `x` points."""
    return 1 - absolute(_across_window(x))


def hanning(x: Any) -> Tensor:
    """The Hann window of `x` points."""
    return 0.5 + 0.5 * cos(math.pi * _across_window(x))


def hamming(x: Any) -> Tensor:
    """The Hamming window of `x` points."""
    return 0.54 + 0.46 * cos(math.pi * _across_window(x))


def blackman(x: Any) -> Tensor:
    """The Blackman window of `x` points."""
    angle = math.pi * _across_window(x)
    return 0.42 + 0.5 * cos(angle) + 0.08 * cos(2 * angle)


def kaiser(x: Any, beta: Any) -> Tensor:
    """The Kaiser window of `x` points, which is narrower for a larger `beta`."""
    across, beta = as_tensor(_across_window(x), "float64"), as_tensor(beta, "float64")
    return as_tensor(i0(beta * sqrt(1 - across * across)) / i0(beta), floatx())
