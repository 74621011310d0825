"""Fourier and cosine transforms. A complex result is complex64."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.errors import ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_positive, as_sizes, one_of
from layerkit.ops.numpy.complex_records import from_parts, parts_of
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.fourier import Complex, inverse_transform, transform, with_length
from layerkit.tf_ops.publishing import published


class Transform(Protocol):
    def __call__(self, input: Any, name: str | None = None) -> Tensor: ...


class RealTransform(Protocol):
    def __call__(
        self, input_tensor: Any, fft_length: Any = None, name: str | None = None
    ) -> Tensor: ...


def _lengths(x: Tensor, count: int, given: Any) -> tuple[Any, ...]:
    if x.ndim < count:
        raise ShapeError(f"a transform over {count} axes cannot take the shape {x.shape}")
    lengths = x._spec.shape[-count:] if given is None else as_sizes(given, "fft_length")
    if len(lengths) != count:
        raise ShapeError(f"fft_length must have {count} sizes, got {lengths}")
    return lengths


def _along(
    method: Callable[[Complex], Complex], z: Complex, lengths: Any, skipped: int = 0
) -> Complex:
    """Transforms the axes before the last `skipped`, each cut or padded to its length."""
    for axis, length in enumerate(lengths, -len(lengths) - skipped):
        real, imaginary = (with_length(ops.swapaxes(part, axis, -1), length) for part in z)
        real, imaginary = method((real, imaginary))
        z = ops.swapaxes(real, axis, -1), ops.swapaxes(imaginary, axis, -1)
    return z


def _complex(path: str, count: int, method: Callable[[Complex], Complex]) -> Transform:
    def call(input: Any, name: str | None = None) -> Tensor:
        z = as_tensor(input, "complex64")
        return from_parts(*_along(method, parts_of(z), _lengths(z, count, None)))

    which = "" if method is transform else "inverse "
    call.__qualname__, call.__doc__ = (
        path,
        f"The {which}Fourier transform over the last {count} axes.",
    )
    return published(path)(call)


def _real(path: str, count: int) -> RealTransform:
    def call(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
        *outer, last = _lengths(x := as_float(input_tensor), count, fft_length)
        z = _along(transform, ops.rfft(with_length(x, last)), outer, 1)
        return from_parts(*(as_tensor(part, "float32") for part in z))

    call.__qualname__ = path
    call.__doc__ = f"""The Fourier transform over the last {count} axes of real values.

    They are cut or padded to `fft_length`. The last keeps n // 2 + 1 of its n terms.
    """
    return published(path)(call)


def _inverse_real(path: str, count: int) -> RealTransform:
    def call(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
        *outer, last = _lengths(z := as_tensor(input_tensor, "complex64"), count, fft_length)
        parts = _along(inverse_transform, parts_of(z), outer, 1)
        return ops.irfft(parts, None if fft_length is None else last)

    call.__qualname__ = path
    call.__doc__ = f"The inverse of `{path[8:]}`. By default the last length is taken to be even."
    return published(path)(call)


fft = _complex("signal.fft", 1, transform)
fft2d = _complex("signal.fft2d", 2, transform)
fft3d = _complex("signal.fft3d", 3, transform)
ifft = _complex("signal.ifft", 1, inverse_transform)
ifft2d = _complex("signal.ifft2d", 2, inverse_transform)
ifft3d = _complex("signal.ifft3d", 3, inverse_transform)
rfft = _real("signal.rfft", 1)
rfft2d = _real("signal.rfft2d", 2)
rfft3d = _real("signal.rfft3d", 3)
irfft = _inverse_real("signal.irfft", 1)
irfft2d = _inverse_real("signal.irfft2d", 2)
irfft3d = _inverse_real("signal.irfft3d", 3)


def _shifted(x: Any, axes: Any, direction: int) -> Tensor:
    x = as_tensor(x)
    for axis in as_axes(axes, x.ndim):
        length = x._spec.shape[axis]
        x = ops.take(x, (iota(length) - direction * (length // 2)) % length, axis)
    return x


@published("signal.fftshift")
def fftshift(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
    """Moves the term of frequency 0 to the middle of `axes`, by default of all."""
    return _shifted(x, axes, 1)


@published("signal.ifftshift")
def ifftshift(x: Any, axes: Any = None, name: str | None = None) -> Tensor:
    """The inverse of `fftshift`."""
    return _shifted(x, axes, -1)


def _cosine_sums(x: Tensor, in_shift: float, out_shift: float, period: int) -> Tensor:
    """2 sum_n x[n] cos(2 pi (n + in_shift) (k + out_shift) / period), for as many k as n."""
    steps = as_tensor(iota(length := x._spec.shape[-1]), "float64")

    def turns(multiples: Tensor) -> list[Tensor]:
        return [
            as_tensor(f(multiples * (2 * math.pi / period)), x.dtype) for f in (ops.cos, ops.sin)
        ]

    if out_shift:
        cosines, sines = turns(steps * out_shift)
        real, imaginary = transform(
            (with_length(x * cosines, period), with_length(x * -sines, period))
        )
    else:
        real, imaginary = ops.rfft(x, period)
    cosines, sines = turns((steps + out_shift) * in_shift)
    return 2 * (real[..., :length] * cosines + imaginary[..., :length] * sines)


@published("signal.dct")
def dct(
    input: Any,
    type: int = 2,
    n: Any = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The cosine transform of `type` 1 to 4 along `axis`, which is cut or padded to `n`.

    With `norm="ortho"`, which type 1 refuses, it keeps a vector's length.
    """
    kind, is_ortho = one_of("type", type, (1, 2, 3, 4)), one_of("norm", norm, (None, "ortho"))
    x = ops.swapaxes(as_float(input), axis, -1)
    x = x if n is None else with_length(x, as_positive(n, "n"))
    length = x._spec.shape[-1]
    is_first = iota(length) == 0
    if kind == 1:
        if is_ortho or length < 2:
            raise UnsupportedError("a cosine transform of type 1 needs two values, and no `norm`")
        y = _cosine_sums(
            ops.where(is_first | (iota(length) == length - 1), x / 2, x), 0, 0, 2 * length - 2
        )
    elif kind == 2:
        y = _cosine_sums(x, 0.5, 0, 2 * length)
        y = ops.where(is_first, y * math.sqrt(0.5), y) if is_ortho else y
    elif kind == 3:
        y = _cosine_sums(
            ops.where(is_first, x * (math.sqrt(0.5) if is_ortho else 0.5), x), 0, 0.5, 2 * length
        )
    else:
        y = _cosine_sums(x, 0.5, 0.5, 2 * length)
    return ops.swapaxes(y * (2 * length) ** -0.5 if is_ortho else y, axis, -1)


@published("signal.idct")
def idct(
    input: Any,
    type: int = 2,
    n: Any = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The inverse of `dct`. Without `norm="ortho"`, it is that times about twice the length."""
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm)
