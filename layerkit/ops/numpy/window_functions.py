"""The window functions of signal processing."""

import math
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import floatx
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_size
from layerkit.ops.numpy.arithmetic import absolute
from layerkit.ops.numpy.exponential import sqrt
from layerkit.ops.numpy.ranges import linspace
from layerkit.ops.numpy.special import i0
from layerkit.ops.numpy.trigonometry import cos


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
    """The Kaiser window.

    Args:
        x: The number of points.
        beta: The larger it is, the narrower the window.
    """
    across, beta = as_tensor(_across_window(x), "float64"), as_tensor(beta, "float64")
    return as_tensor(i0(beta * sqrt(1 - across * across)) / i0(beta), floatx())
