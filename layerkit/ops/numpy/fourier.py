"""Fourier transforms. A complex tensor is a pair: its real part and its imaginary part."""

import functools
import math
from typing import Any

from layerkit.core.context import isolated
from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dim import is_known, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_int, as_positive, check_choice
from layerkit.ops.numpy.arithmetic import divide_no_nan
from layerkit.ops.numpy.creation import iota, ones
from layerkit.ops.numpy.flipping import flip
from layerkit.ops.numpy.gather import SCATTER_ADD, take
from layerkit.ops.numpy.joining import concatenate
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, reshape, swapaxes
from layerkit.ops.numpy.trigonometry import cos, sin

Complex = tuple[Tensor, Tensor]
_LONGEST_MATRIX = 64  # longer transforms are made of shorter ones
_LONGEST = 2**30  # so that the square of a place fits in int64
_WINDOWS = {"hann": 0.5, "hamming": 0.54}  # the constant term of each raised cosine


def _turns(steps: Tensor, period: int, dtype: str) -> Complex:
    """exp(-2 pi i steps / period)"""
    angles = as_tensor(steps % period, "float64") * (-2 * math.pi / period)
    return as_tensor(cos(angles), dtype), as_tensor(sin(angles), dtype)


def _places(count: int) -> Tensor:
    return as_tensor(iota(count), "int64")


@functools.lru_cache(maxsize=16)
def _table(rows: int, columns: int, period: int, dtype: str) -> Complex:
    with isolated():
        return _turns(_places(rows)[:, None] * _places(columns), period, dtype)


def _times(a: Complex, b: Complex) -> Complex:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def _each(function: Any, x: Complex, *args: Any) -> Complex:
    return function(x[0], *args), function(x[1], *args)


def _transform(x: Complex) -> Complex:
    (*batch, length), dtype = x[0]._spec.shape, x[0].dtype
    if not 1 <= length <= _LONGEST:
        raise ShapeError(f"cannot transform an axis of size {length}")
    if length <= _LONGEST_MATRIX:
        real, imaginary = _table(length, length, length, dtype)
        return x[0] @ real - x[1] @ imaginary, x[0] @ imaginary + x[1] @ real
    rows = next(n for n in range(math.isqrt(length), 0, -1) if length % n == 0)
    if rows == 1:
        return _as_convolution(x, length)
    columns = length // rows  # Cooley and Tukey: down the columns, a twist, and along the rows
    x = _transform(_each(swapaxes, _each(reshape, x, (*batch, rows, columns)), -1, -2))
    x = _transform(_each(swapaxes, _times(x, _table(columns, rows, length, dtype)), -1, -2))
    return _each(reshape, _each(swapaxes, x, -1, -2), (*batch, length))


def _inverse(x: Complex) -> Complex:
    imaginary, real = _transform((x[1], x[0]))
    return real / real.shape[-1], imaginary / real.shape[-1]


def _with_length(x: Tensor, length: int) -> Tensor:
    missing = max(length - x._spec.shape[as_axis(-1, x.ndim)], 0)
    return pad(x[..., :length], [(0, 0)] * (x.ndim - 1) + [(0, missing)])


def _as_convolution(x: Complex, length: int) -> Complex:
    """Bluestein's method for a prime length, through transforms of a power of two."""
    size, dtype = 1 << (2 * length).bit_length(), x[0].dtype
    chirp, gaps = _turns(_places(length) ** 2, 2 * length, dtype), _places(size)
    response = _turns(-((size // 2 - abs(gaps - size // 2)) ** 2), 2 * length, dtype)
    spectrum = _transform(_each(_with_length, _times(x, chirp), size))
    return _times(
        _each(_with_length, _inverse(_times(spectrum, _transform(response))), length), chirp
    )


def _as_complex(x: Any, axes: int) -> Complex:
    if not isinstance(x, list | tuple) or len(x) != 2:
        raise ArgumentError("expected a pair of tensors: the real part and the imaginary part")
    real, imaginary = promote(*x, floating=True)
    if real.ndim < axes or not shapes_agree(real._spec.shape, imaginary._spec.shape):
        raise ShapeError(
            f"expected two parts of one shape, of rank {axes} or more; got {real.shape} and "
            f"{imaginary.shape}"
        )
    return real, imaginary


def _over_two_axes(transform: Any, x: Any) -> Complex:
    across = _each(swapaxes, transform(_as_complex(x, 2)), -1, -2)
    return _each(swapaxes, transform(across), -1, -2)


def fft(x: Any) -> Complex:
    """The discrete Fourier transform of the last axis of a pair (real, imaginary)."""
    return _transform(_as_complex(x, 1))


def fft2(x: Any) -> Complex:
    """`fft` over the last two axes."""
    return _over_two_axes(_transform, x)


def ifft2(x: Any) -> Complex:
    """The inverse of `fft2`."""
    return _over_two_axes(_inverse, x)


def rfft(x: Any, fft_length: int | None = None) -> Complex:
    """The first `fft_length // 2 + 1` terms for a real signal, cut or padded to that length."""
    x = as_float(x)
    x = x if fft_length is None else _with_length(x, as_positive(fft_length, "fft_length"))
    return _each(_with_length, fft((x, 0 * x)), x.shape[-1] // 2 + 1)


def irfft(x: Any, fft_length: int | None = None) -> Tensor:
    """The inverse of `rfft`. By default the signal's length is taken to be even."""
    x = _as_complex(x, 1)
    given = 2 * (x[0]._spec.shape[-1] - 1) if fft_length is None else fft_length
    length = as_positive(given, "fft_length")
    real, imaginary = _each(_with_length, x, length // 2 + 1)
    mirrored = [flip(part[..., 1 : (length + 1) // 2], -1) for part in (real, -imaginary)]
    whole = concatenate([real, mirrored[0]], -1), concatenate([imaginary, mirrored[1]], -1)
    return _inverse(whole)[0]


def _window(window: Any, length: int, fft_length: int, dtype: str) -> Tensor:
    """The weights of a frame, with zeros on both sides up to `fft_length`."""
    if as_positive(fft_length, "fft_length") < as_positive(length, "sequence_length"):
        raise ArgumentError(f"fft_length {fft_length} is less than sequence_length {length}")
    if isinstance(window, str):
        check_choice(window, _WINDOWS, "a window's name")
        level, wave = _WINDOWS[window], _turns(iota(length), length, dtype)[0]
        window = level - (1 - level) * wave if length > 1 else [1]
    elif window is None:
        return ones(fft_length, dtype)
    if (weights := as_tensor(window, dtype)).shape != (length,):
        raise ShapeError(f"expected a window of shape ({length},), got {weights.shape}")
    return pad(weights, ((fft_length - length) // 2, (fft_length - length + 1) // 2))


def stft(
    x: Any,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    window: Any = "hann",
    center: bool = True,
) -> Complex:
    """`rfft` of each frame of the last axis, as (..., frames, fft_length // 2 + 1).

    Args:
        window: "hann", "hamming", a weight for each place of a sequence, or None.
        center: Whether the signal's ends are mirrored, so that frame i is centred at i * stride.
    """
    x = as_float(x)
    weights = _window(window, sequence_length, fft_length, x.dtype)
    if center:
        x = pad(x, [(0, 0)] * as_axis(-1, x.ndim) + [(fft_length // 2,) * 2], "reflect")
    return rfft(extract_sequences(x, fft_length, sequence_stride) * weights)


def _overlapped(frames: Tensor, stride: int) -> Tensor:
    *batch, count, length = frames._spec.shape
    shape = (*batch, max((count - 1) * stride + length, 0))
    places = _places(count)[:, None] * stride + iota(length)
    return apply(SCATTER_ADD, (frames, places), (len(batch), False, False, shape))


def istft(
    x: Any,
    sequence_length: int,
    sequence_stride: int,
    fft_length: int,
    length: int | None = None,
    window: Any = "hann",
    center: bool = True,
) -> Tensor:
    """The signal whose `stft` is `x`, cut to `length`."""
    frames, stride = irfft(_as_complex(x, 2), fft_length), as_positive(sequence_stride, "a stride")
    weights = _window(window, sequence_length, fft_length, frames.dtype)
    signal = _overlapped(frames * weights, stride)
    overlap = _overlapped(broadcast_to(weights * weights, frames._spec.shape[-2:]), stride)
    signal = divide_no_nan(signal, overlap)
    start = fft_length // 2 if center else 0
    return signal[
        ...,
        start : signal.shape[-1] - start if length is None else start + as_int(length, "length"),
    ]


def extract_sequences(x: Any, sequence_length: int, sequence_stride: int) -> Tensor:
    """Windows of the last axis, as two axes: (windows, sequence_length)."""
    x = as_tensor(x)
    length, stride = (
        as_positive(sequence_length, "a length"),
        as_positive(sequence_stride, "a stride"),
    )
    count = (x._spec.shape[as_axis(-1, x.ndim)] - length) // stride + 1
    starts = iota(max(count, 0) if is_known(count) else count, x._spec.shape[-1]) * stride
    return take(x, expand_dims(starts, 1) + iota(length), -1)
