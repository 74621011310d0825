"""Frames of a signal, their spectra, and the mel scale.

A `window_fn` takes a length and `dtype=`, and gives a weight for each place of a frame.
"""

import math
from collections.abc import Callable
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import is_known
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_positive
from layerkit.ops.numpy.checks import require
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.fourier import overlapped, with_length
from layerkit.tf_ops.conversion import dtype_name
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.signal.fourier import dct, irfft, rfft
from layerkit.tf_ops.signal.windows import hann_window, vorbis_window

WindowFunction = Callable[..., Any] | None


def _windowed(frames: Tensor, window_fn: WindowFunction) -> Tensor:
    return (
        frames
        if window_fn is None
        else frames * window_fn(frames._spec.shape[-1], dtype=frames.dtype)
    )


def _fft_length(frame_length: Any, fft_length: Any) -> list[int]:
    if fft_length is None:
        return [1 << (as_positive(frame_length, "frame_length") - 1).bit_length()]
    return [as_positive(fft_length, "fft_length")]


@published("signal.frame")
def frame(
    signal: Any,
    frame_length: Any,
    frame_step: Any,
    pad_end: bool = False,
    pad_value: Any = 0,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """Makes `axis` two, (frames, frame_length). `pad_end` fills the last with `pad_value`."""
    x, length, step = (
        as_tensor(signal),
        as_positive(frame_length, "frame_length"),
        as_positive(frame_step, "frame_step"),
    )
    size = x._spec.shape[axis := as_axis(axis, x.ndim)]
    count = (size + step - 1) // step if pad_end else (size - length) // step + 1
    if pad_end:
        x = ops.pad(
            x, [(0, length * (i == axis)) for i in range(x.ndim)], constant_values=pad_value
        )
    starts = iota(max(count, 0) if is_known(count) else count, size + length) * step
    return ops.take(x, starts[:, None] + iota(length), axis)


@published("signal.overlap_and_add")
def overlap_and_add(signal: Any, frame_step: Any, name: str | None = None) -> Tensor:
    """The sum of frames (..., frames, length) that start `frame_step` apart."""
    if (x := as_tensor(signal)).ndim < 2:
        raise ShapeError(f"overlap_and_add: expected (..., frames, length), got shape {x.shape}")
    return overlapped(x, as_positive(frame_step, "frame_step"))


@published("signal.stft")
def stft(
    signals: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: WindowFunction = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The `rfft` of each windowed `frame`, as (..., frames, fft_length // 2 + 1).

    `fft_length` defaults to the least power of two that holds a frame.
    """
    frames = frame(as_float(signals), frame_length, frame_step, pad_end)
    return rfft(_windowed(frames, window_fn), _fft_length(frame_length, fft_length))


@published("signal.inverse_stft")
def inverse_stft(
    stfts: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: WindowFunction = hann_window,
    name: str | None = None,
) -> Tensor:
    """Adds up each frame's windowed `irfft`. It undoes `stft` with `inverse_stft_window_fn`."""
    frames = irfft(stfts, _fft_length(frame_length, fft_length))
    frames = with_length(frames, as_positive(frame_length, "frame_length"))
    return overlap_and_add(_windowed(frames, window_fn), frame_step)


def inverse_stft_window_fn(
    frame_step: Any, forward_window_fn: Callable[..., Any] = hann_window, name: str | None = None
) -> Callable[..., Tensor]:
    """The `window_fn` with which `inverse_stft` undoes an `stft` that used `forward_window_fn`."""
    step = as_positive(frame_step, "frame_step")

    def window_fn(frame_length: Any, dtype: Any) -> Tensor:
        window = forward_window_fn(frame_length, dtype=dtype)
        phases = iota(window.size) % step
        return window / ops.take(ops.segment_sum(window * window, phases, step), phases)

    return window_fn


def _quarter(frame_length: Any) -> int:
    if as_positive(frame_length, "frame_length") % 4:
        raise ArgumentError(f"a frame's length must be a multiple of 4, got {frame_length}")
    return int(frame_length) // 4


@published("signal.mdct")
def mdct(
    signals: Any,
    frame_length: Any,
    window_fn: WindowFunction = vorbis_window,
    pad_end: bool = False,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The modified cosine transform of half-overlapping frames: (..., frames, frame_length / 2)."""
    frames = frame(as_float(signals), frame_length, 2 * _quarter(frame_length), pad_end)
    a, b, c, d = ops.split(
        _windowed(frames, window_fn) if window_fn else frames / math.sqrt(2), 4, -1
    )
    return dct(ops.concatenate([-ops.flip(c, -1) - d, a - ops.flip(b, -1)], -1), 4, norm=norm)


@published("signal.inverse_mdct")
def inverse_mdct(
    mdcts: Any,
    window_fn: WindowFunction = vorbis_window,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The signal whose `mdct` this is, but for half a frame at each end."""
    folded = dct(mdcts, 4, norm=norm)
    half = 2 * _quarter(2 * folded._spec.shape[-1])
    first, second = ops.split(folded if norm else folded / (2 * half), 2, -1)
    frames = ops.concatenate([second, -ops.flip(second, -1), -ops.flip(first, -1), -first], -1)
    return overlap_and_add(
        _windowed(frames, window_fn) if window_fn else frames / math.sqrt(2), half
    )


def _mel(hertz: Any) -> Tensor:
    return 1127 * ops.log1p(as_tensor(hertz, "float64") / 700)


def mel_weights(bands: Any, bins: Any, nyquist: Any, lowest: float, highest: float) -> Tensor:
    """In float64, the weight in each band of each frequency from 0 to `nyquist`."""
    bins, bands = as_positive(bins, "num_spectrogram_bins"), as_positive(bands, "num_mel_bins")
    mels = _mel(ops.linspace(0 * nyquist, nyquist, bins, dtype="float64"))
    low, high = _mel(lowest), _mel(highest)
    places = (mels[:, None] - low) / (high - low) * (bands + 1)
    return ops.relu(1 - ops.abs(places - 1 - iota(bands)))


@published("signal.linear_to_mel_weight_matrix")
def linear_to_mel_weight_matrix(
    num_mel_bins: Any = 20,
    num_spectrogram_bins: Any = 129,
    sample_rate: Any = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: Any = "float32",
    name: str | None = None,
) -> Tensor:
    """Weights (num_spectrogram_bins, num_mel_bins): triangles evenly spaced in mel."""
    nyquist = as_tensor(sample_rate, "float64") / 2
    require(
        (nyquist >= upper_edge_hertz) & (0 <= lower_edge_hertz < upper_edge_hertz),
        f"the edges {lower_edge_hertz} and {upper_edge_hertz} must rise, within half the rate",
    )
    edges = (lower_edge_hertz, upper_edge_hertz)
    weights = mel_weights(num_mel_bins, num_spectrogram_bins, nyquist, *edges)
    return as_tensor(weights, dtype_name(dtype))


@published("signal.mfccs_from_log_mel_spectrograms")
def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: Any, name: str | None = None) -> Tensor:
    """The cepstral coefficients: the `dct` of the n bins of the last axis, over sqrt(2 n)."""
    y = dct(log_mel_spectrograms)
    return y * (2 * y._spec.shape[-1]) ** -0.5
