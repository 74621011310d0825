"""NumPy's functions of complex numbers, for tensors, whose values are all real."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.casting import copy
from layerkit.ops.numpy.creation import ones_like, zeros_like
from layerkit.ops.numpy.floats import signbit
from layerkit.ops.numpy.logic import where


def real(x: Any) -> Tensor:
    """The real part, which is `x`."""
    return copy(x)


def imag(x: Any) -> Tensor:
    """The imaginary part, which is 0."""
    return zeros_like(x)


def conjugate(x: Any) -> Tensor:
    """The complex conjugate, which is `x`."""
    return copy(x)


def isreal(x: Any) -> Tensor:
    """True at every place."""
    return ones_like(x, "bool")


def angle(x: Any) -> Tensor:
    """0 for a positive value, and pi for a negative one."""
    x = as_float(x)
    return where(x == x, as_tensor(signbit(x), x.dtype) * math.pi, x)


conj = conjugate
