"""Windows that taper the ends of a frame."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import DTypeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.tf_ops.conversion import dtype_name
from layerkit.tf_ops.math.special import bessel_i0e
from layerkit.tf_ops.publishing import published


def _steps(window_length: Any) -> Tensor:
    return ops.arange(whole_number("window_length", window_length, least=0), dtype="float64")


def _in_dtype(window: Tensor, dtype: Any) -> Tensor:
    if (dtype := dtype_name(dtype)) not in ("float32", "float64"):
        raise DTypeError(f"a window holds floats, not {dtype}")
    return as_tensor(window, dtype)


def _raised_cosine(level: float, window_length: Any, periodic: bool, dtype: Any) -> Tensor:
    steps = _steps(window_length)
    if steps.size == 1:
        return _in_dtype(steps + 1, dtype)
    period = steps.size - 1 + (bool(periodic) and steps.size % 2 == 0)  # odd windows are symmetric
    return _in_dtype(level - (1 - level) * ops.cos(steps * (2 * math.pi) / period), dtype)


@published("signal.hann_window")
def hann_window(
    window_length: Any, periodic: bool = True, dtype: Any = "float32", name: str | None = None
) -> Tensor:
    """0.5 - 0.5 cos(t) over one turn. A `periodic` window of even length stops a step short."""
    return _raised_cosine(0.5, window_length, periodic, dtype)


@published("signal.hamming_window")
def hamming_window(
    window_length: Any, periodic: bool = True, dtype: Any = "float32", name: str | None = None
) -> Tensor:
    """0.54 - 0.46 cos(t), with the arguments of `hann_window`."""
    return _raised_cosine(0.54, window_length, periodic, dtype)


@published("signal.kaiser_window")
def kaiser_window(
    window_length: Any, beta: Any = 12.0, dtype: Any = "float32", name: str | None = None
) -> Tensor:
    """I0(beta sqrt(1 - t ** 2)) / I0(beta), for t from -1 to 1."""
    steps, beta = _steps(window_length), as_tensor(beta, "float64")
    half = (steps.size - 1) / 2
    inner = beta * ops.sqrt(1 - ops.square(ops.divide_no_nan(steps - half, half)))
    return _in_dtype(bessel_i0e(inner) / bessel_i0e(beta) * ops.exp(inner - beta), dtype)


@published("signal.kaiser_bessel_derived_window")
def kaiser_bessel_derived_window(
    window_length: Any, beta: Any = 12.0, dtype: Any = "float32", name: str | None = None
) -> Tensor:
    """The root of the running sum of a Kaiser window, and its mirror image."""
    sums = ops.cumsum(kaiser_window(_steps(window_length).size // 2 + 1, beta, "float64"))
    half = ops.sqrt(sums[:-1] / sums[-1])
    return _in_dtype(ops.concatenate([half, half[::-1]]), dtype)


@published("signal.vorbis_window")
def vorbis_window(window_length: Any, dtype: Any = "float32", name: str | None = None) -> Tensor:
    """sin(pi / 2 * sin(t) ** 2) over half a turn."""
    steps = _steps(window_length)
    return _in_dtype(
        ops.sin(math.pi / 2 * ops.square(ops.sin((steps + 0.5) * math.pi / steps.size))), dtype
    )
