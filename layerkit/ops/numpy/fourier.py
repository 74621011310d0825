"""Fourier transforms. As in Keras, a complex signal is a pair: its real and imaginary parts."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dim import Size, is_known, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_int, as_positive, check_choice
from layerkit.ops.numpy.arithmetic import divide_no_nan
from layerkit.ops.numpy.creation import iota, ones, zeros_like
from layerkit.ops.numpy.flipping import flip
from layerkit.ops.numpy.gather import SCATTER_ADD, take
from layerkit.ops.numpy.joining import concatenate
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, swapaxes
from layerkit.ops.numpy.trigonometry import cos

Complex = tuple[Tensor, Tensor]
_LONGEST = 2**30  # so that the square of a place fits in int64
_WINDOWS = {"hann": 0.5, "hamming": 0.54}  # the constant term of each raised cosine


def _rule(real: Spec, imaginary: Spec | None = None, *, kept: Size) -> tuple[Spec, Spec]:
    if not real.ndim or (is_known(length := real.shape[-1]) and not 1 <= length <= _LONGEST):
        raise ShapeError(f"the last axis must have from 1 to {_LONGEST:,} values, got {real}")
    if is_known(kept, length) and not 0 <= kept <= length:
        raise ShapeError(f"the transform of {real} does not have {kept} terms")
    if imaginary and not (
        imaginary.dtype == real.dtype and shapes_agree(imaginary.shape, real.shape)
    ):
        raise ShapeError(f"expected two parts of one shape and dtype, got {real} and {imaginary}")
    return (Spec((*real.shape[:-1], kept), real.dtype),) * 2


def _kernel(_: Any, x: Spec, imaginary: Spec | None = None, *, kept: int) -> Kernel:
    sizes = {"rows": math.prod(x.shape[:-1]), "length": x.shape[-1], "kept": kept}
    return Kernel("fft", x.dtype, **sizes, is_real=imaginary is None)


def _gradient(step: Step, upstream: list[Any]) -> list[Tensor]:
    """The conjugate transform, which is the transform with the parts exchanged on both sides."""
    x = step.inputs[0]
    parts = [zeros_like(x) if g is None else with_length(g, x._spec.shape[-1]) for g in upstream]
    imaginary, real = transform((parts[1], parts[0]))
    return [real, imaginary]


# The first `kept` terms for each row, as two parts. The input's imaginary part may be left out.
FFT = Op(
    "fft",
    attributes=["kept"],
    rule=_rule,
    kernel=_kernel,
    gradient=_gradient,
    flops=lambda _, x, *__, kept: 5 * x.size * x.shape[-1].bit_length(),
)


def transform(x: Complex) -> Complex:
    return apply(FFT, x, (x[0]._spec.shape[-1],))


def inverse_transform(x: Complex) -> Complex:
    (imaginary, real), length = transform((x[1], x[0])), x[0]._spec.shape[-1]
    return real / length, imaginary / length


def _each(function: Any, x: Complex, *args: Any) -> Complex:
    return function(x[0], *args), function(x[1], *args)


def with_length(x: Tensor, length: Size) -> Tensor:
    """The last axis cut, or padded with zeros."""
    own = x._spec.shape[as_axis(-1, x.ndim)]
    if own == length or (is_known(own, length) and own > length):
        return x if own == length else x[..., :length]
    missing = length - own if is_known(own, length) else length
    return pad(x, [(0, 0)] * (x.ndim - 1) + [(0, missing)])[..., :length]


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


def _over_two_axes(method: Any, x: Any) -> Complex:
    across = _each(swapaxes, method(_as_complex(x, 2)), -1, -2)
    return _each(swapaxes, method(across), -1, -2)


def fft(x: Any) -> Complex:
    """The discrete Fourier transform of the last axis of a pair (real, imaginary)."""
    return transform(_as_complex(x, 1))


def fft2(x: Any) -> Complex:
    """`fft` over the last two axes."""
    return _over_two_axes(transform, x)


def ifft2(x: Any) -> Complex:
    """The inverse of `fft2`."""
    return _over_two_axes(inverse_transform, x)


def rfft(x: Any, fft_length: int | None = None) -> Complex:
    """The Fourier transform of real signals: its first `fft_length // 2 + 1` terms.

    Args:
        x: Signals, `(..., samples)`.
        fft_length: The length that they are cut or padded to; by default, their own.

    Returns:
        The real parts and the imaginary parts.
    """
    x = as_float(x)
    x = x if fft_length is None else with_length(x, as_positive(fft_length, "fft_length"))
    return apply(FFT, (x,), (x._spec.shape[as_axis(-1, x.ndim)] // 2 + 1,))


def irfft(x: Any, fft_length: int | None = None) -> Tensor:
    """The inverse of `rfft`.

    Args:
        x: The real and the imaginary parts, each `(..., terms)`.
        fft_length: The signal's length; by default, `2 * (terms - 1)`.
    """
    x = _as_complex(x, 1)
    given = 2 * (x[0]._spec.shape[-1] - 1) if fft_length is None else fft_length
    length = as_positive(given, "fft_length")
    real, imaginary = _each(with_length, x, length // 2 + 1)
    mirrored = [flip(part[..., 1 : (length + 1) // 2], -1) for part in (real, -imaginary)]
    whole = concatenate([real, mirrored[0]], -1), concatenate([imaginary, mirrored[1]], -1)
    return inverse_transform(whole)[0]


def _window(window: Any, length: int, fft_length: int, dtype: str) -> Tensor:
    """The weights of a frame, with zeros on both sides up to `fft_length`."""
    if as_positive(fft_length, "fft_length") < as_positive(length, "sequence_length"):
        raise ArgumentError(f"fft_length {fft_length} is less than sequence_length {length}")
    if isinstance(window, str):
        check_choice(window, _WINDOWS, "a window's name")
        level = _WINDOWS[window]
        wave = as_tensor(cos(as_tensor(iota(length), "float64") * (2 * math.pi / length)), dtype)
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
        x: Real signals, `(..., samples)`.
        sequence_length: The length of a window.
        sequence_stride: How far each window starts after the last.
        fft_length: The length of each transform, at least `sequence_length`.
        window: "hann", "hamming", a weight for each place of a sequence, or None.
        center: Whether the signal's ends are mirrored, so that frame i is centred at i * stride.

    Returns:
        The real parts and the imaginary parts.
    """
    x = as_float(x)
    weights = _window(window, sequence_length, fft_length, x.dtype)
    if center:
        x = pad(x, [(0, 0)] * as_axis(-1, x.ndim) + [(fft_length // 2,) * 2], "reflect")
    return rfft(extract_sequences(x, fft_length, sequence_stride) * weights)


def overlapped(frames: Tensor, stride: int) -> Tensor:
    *batch, count, length = frames._spec.shape
    total = (count - 1) * stride + length
    shape = (*batch, max(total, 0) if is_known(total) else total)
    places = as_tensor(iota(count), "int64")[:, None] * stride + iota(length)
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
    """The signal whose `stft`, with the same arguments, is `x`.

    Args:
        x: The real and the imaginary parts, each `(..., frames, fft_length // 2 + 1)`.
        sequence_length: The length of a window.
        sequence_stride: How far each window starts after the last.
        fft_length: The length of each transform, at least `sequence_length`.
        length: The most samples to give.
        window: "hann", "hamming", a weight for each place of a sequence, or None.
        center: Whether frame i was centred at i * stride.
    """
    frames, stride = irfft(_as_complex(x, 2), fft_length), as_positive(sequence_stride, "a stride")
    weights = _window(window, sequence_length, fft_length, frames.dtype)
    signal = overlapped(frames * weights, stride)
    overlap = overlapped(broadcast_to(weights * weights, frames._spec.shape[-2:]), stride)
    signal = divide_no_nan(signal, overlap)
    start = fft_length // 2 if center else 0
    return signal[
        ...,
        start : (-start or None) if length is None else start + as_int(length, "length"),
    ]


def extract_sequences(x: Any, sequence_length: int, sequence_stride: int) -> Tensor:
    """Windows of the last axis, as two axes: (windows, sequence_length).

    Args:
        x: Signals, `(..., samples)`.
        sequence_length: The length of a window.
        sequence_stride: How far each window starts after the last.
    """
    x = as_tensor(x)
    length, stride = (
        as_positive(sequence_length, "a length"),
        as_positive(sequence_stride, "a stride"),
    )
    count = (x._spec.shape[as_axis(-1, x.ndim)] - length) // stride + 1
    starts = iota(max(count, 0) if is_known(count) else count, x._spec.shape[-1]) * stride
    return take(x, expand_dims(starts, 1) + iota(length), -1)
