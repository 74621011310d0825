"""The kernel with which a convolution is a short-time Fourier transform."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.optional import require
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.initializers.initializer import Initializer

_WINDOWS: dict[str, Callable[[int], NDArray[Any]]] = {
    "bartlett": np.bartlett,
    "blackman": np.blackman,
    "boxcar": np.ones,
    "hamming": np.hamming,
    "hann": np.hanning,
}


class STFT(Initializer):
    """window[t] * cos or sin(-2 pi t f / n), for the kernel of a Conv1D.

    The shape is `(frame_length, 1, n // 2 + 1)`, where `n` is the length of the transform.

    Args:
        side: "real" for the cosines, or "imag" for the sines.
        window: "hann", "hamming", "blackman", "bartlett" or "boxcar"; another of SciPy's names,
            which needs SciPy; an array of `frame_length` weights; or None.
        scaling: What the window is divided by: "density" for its Euclidean norm, "spectrum" for
            the sum of its sizes, or None.
        periodic: Whether a named window is one period of a repeating one, and not symmetric.
    """

    def __init__(
        self,
        side: str = "real",
        window: Any = "hann",
        scaling: str | None = "density",
        periodic: bool = False,
    ) -> None:
        self.side = one_of("side", side, ("real", "imag"))
        self.scaling = one_of("scaling", scaling, ("density", "spectrum", None))
        self.window, self.periodic = window, periodic
        if isinstance(window, str):
            _named_window(window, 2, periodic)

    def __call__(self, shape: Any, dtype: Any = None) -> Tensor:
        if len(shape) != 3 or shape[1] != 1:
            raise ShapeError(f"STFT makes (frame_length, 1, frequencies), not {tuple(shape)}")
        times, frequencies = (ops.arange(size, dtype="float64") for size in shape[::2])
        angles = ops.outer(times, frequencies) * (-np.pi / max(shape[2] - 1, 1))
        kernel = ops.cos(angles) if self.side == "real" else ops.sin(angles)
        if self.window is not None:
            kernel = kernel * _scaled_window(self, shape[0])[:, None]
        return as_tensor(kernel[:, None], standardize_dtype(dtype))


def _named_window(name: str, length: int, periodic: bool) -> NDArray[Any]:
    if name in _WINDOWS:
        return _WINDOWS[name](length + bool(periodic and length > 1))[:length]
    signal = require("scipy.signal", f"the window {name!r}")
    try:
        return np.asarray(signal.get_window(name, length, periodic))
    except ValueError as error:
        raise ArgumentError(f"cannot make the window {name!r}: {error}") from None


def _scaled_window(stft: STFT, length: int) -> Tensor:
    given = stft.window
    weights = _named_window(given, length, stft.periodic) if isinstance(given, str) else given
    if (window := as_tensor(weights, "float64")).shape != (length,):
        raise ShapeError(f"expected a window of shape ({length},), got {window.shape}")
    if stft.scaling is None:
        return window
    return window / ops.norm(window, 2 if stft.scaling == "density" else 1)
