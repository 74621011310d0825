"""The primitives between complex and real tensors.

A gradient with respect to x + iy is d/dx + i d/dy, as in TensorFlow and PyTorch.
"""

from typing import Any

from layerkit.core.conversion import scalar
from layerkit.core.dispatch import apply
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.elementwise import Elementwise


def from_parts(real: Any, imaginary: Any) -> Tensor:
    """`real + 1j * imaginary`, for float32 tensors or numbers."""
    parts = [x if isinstance(x, Tensor) else scalar(x, "float32") for x in (real, imaginary)]
    return apply(COMPLEX, tuple(parts))


def parts_of(z: Tensor) -> tuple[Tensor, Tensor]:
    return apply(REAL, (z,)), apply(IMAG, (z,))


def _magnitude_partial(g: Tensor, size: Tensor, z: Tensor) -> Tensor:
    return z * (g / (size + (size == 0)))


class _Parts(Elementwise):
    is_analytic = False


COMPLEX: Elementwise = _Parts(
    "complex", lambda g, *_: apply(REAL, (g,)), lambda g, *_: apply(IMAG, (g,)), gives="complex64"
)
REAL: Elementwise = _Parts("real", lambda g, *_: from_parts(g, 0.0), gives="float32")
IMAG: Elementwise = _Parts("imag", lambda g, *_: from_parts(0.0, g), gives="float32")
CONJUGATE: Elementwise = _Parts("conjugate", lambda g, *_: apply(CONJUGATE, (g,)))
MAGNITUDE = _Parts("magnitude", _magnitude_partial, gives="float32", nanoseconds=1)
