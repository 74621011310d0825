"""Functions of complex numbers. A real tensor counts as one whose imaginary part is 0."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import COMPLEX
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.casting import copy
from layerkit.ops.numpy.complex_records import CONJUGATE, IMAG, REAL, from_parts, parts_of
from layerkit.ops.numpy.creation import zeros_like
from layerkit.ops.numpy.floats import signbit
from layerkit.ops.numpy.joining import stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.trigonometry import arctan2, cos, sin


def real(x: Any) -> Tensor:
    """The real part."""
    x = as_tensor(x)
    return apply(REAL, (x,)) if x._spec.dtype == COMPLEX else copy(x)


def imag(x: Any) -> Tensor:
    """The imaginary part."""
    x = as_tensor(x)
    return apply(IMAG, (x,)) if x._spec.dtype == COMPLEX else zeros_like(x)


def conjugate(x: Any) -> Tensor:
    """The same values with the sign of the imaginary part turned."""
    x = as_tensor(x)
    return apply(CONJUGATE, (x,)) if x._spec.dtype == COMPLEX else copy(x)


def isreal(x: Any) -> Tensor:
    """Whether the imaginary part is 0."""
    return imag(x) == 0


def angle(x: Any) -> Tensor:
    """The angle from the positive real axis, from -pi to pi."""
    if (x := as_tensor(x))._spec.dtype == COMPLEX:
        return arctan2(imag(x), real(x))
    x = as_float(x)
    return where(x == x, as_tensor(signbit(x), x.dtype) * math.pi, x)


def view_as_complex(x: Any) -> Tensor:
    """complex64 values from a tensor (..., 2) of their real and imaginary parts."""
    x = as_tensor(x, "float32")
    if not x.ndim or not agree(x._spec.shape[-1], 2):
        raise ShapeError(f"view_as_complex: the last axis must have size 2, got shape {x.shape}")
    return from_parts(x[..., 0], x[..., 1])


def polar(abs_: Any, angle: Any) -> Tensor:
    """The complex64 numbers abs_ * (cos(angle) + i sin(angle)).

    Args:
        abs_: Their absolute values.
        angle: Their angles in radians, which broadcast with `abs_`.
    """
    length, angle = as_tensor(abs_, "float32"), as_tensor(angle, "float32")
    return from_parts(length * cos(angle), length * sin(angle))


def view_as_real(x: Any) -> Tensor:
    """A tensor (..., 2) of the real and imaginary parts of complex values."""
    if (x := as_tensor(x)).dtype != COMPLEX:
        raise DTypeError(f"view_as_real: expected complex64, got {x.dtype}")
    return stack(parts_of(x), -1)


conj = conjugate
