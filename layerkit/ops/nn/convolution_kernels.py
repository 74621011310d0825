"""Which of the C core's kernels computes a convolution, or the gradient of its weights.

Winograd's algorithm rounds otherwise than the rest, so it is chosen by the layer's shape alone.
"""

import math
from typing import Any

from layerkit.core.dim import Shape
from layerkit.core.registry import Kernel
from layerkit.core.spec import Spec
from layerkit.ops.nn.windows import Window
from layerkit.ops.nn.winograd import gradient_tiling, tiling
from layerkit.ops.numpy.fused_activations import activation_params

# With this few pixels and this many weights, reading the weights is much of the work.
_FEW_PIXELS, _MANY_WEIGHTS = 1024, 100_000
# With fewer, copying the windows costs more than it saves in the weights' gradient.
_LEAST_UNFOLDED_CHANNELS, _LEAST_UNFOLDED_FILTERS = 16, 64


def is_pointwise(window: Window) -> bool:
    """Whether each result comes from one pixel, with no padding."""
    is_padded = not isinstance(window.padding, str) and any(map(any, window.padding))
    return max(window.size) == 1 and not is_padded


def _depthwise(
    window: Window, image: Spec, result: Spec, transposed: bool
) -> tuple[str, dict[str, Any]]:
    channels, rank = image.shape[-1], len(window.size)
    pads = window.pads(image.shape[1:-1])
    is_usual = (
        window.size[-1] in (3, 5, 7) and window.strides[-1] <= 2 and max(window.dilation) == 1
    )
    if not (is_usual and rank <= 2 and min(map(min, pads)) >= 0):
        table = window.table(image.shape, result.shape, transposed)
        return "depthwise", {"groups": channels, "windows": table}

    def pair(values: Any, absent: int = 1) -> list[int]:
        return [absent, *values][-2:]

    source, target = (result, image) if transposed else (image, result)
    return "sliding_depthwise", {
        "batch": image.shape[0],
        "channels": channels,
        "source": pair(source.shape[1:-1]),
        "target": pair(target.shape[1:-1]),
        "window": pair(window.size),
        "strides": pair(window.strides),
        "before": pair([before for before, _ in pads], 0),
    }


def _is_depthwise(x: Spec, y: Spec, groups: int) -> bool:
    return bool(1 < groups == x.shape[-1] == y.shape[-1])


def conv_kernel(
    output: Spec,
    x: Spec,
    weights: Spec,
    bias: Spec | None = None,
    *,
    window: Window,
    groups: int,
    activation: str | None,
    image: Shape | None = None,
) -> Kernel:
    """The convolution's kernel, or its transpose's if `image` is given."""
    transposed = image is not None
    large, small = (output, x) if transposed else (x, output)
    pixels = math.prod(output.shape[:-1])

    def kernel(name: str, **params: Any) -> Kernel:
        ending = activation_params(activation, x.dtype)
        return Kernel(name, x.dtype, has_bias=bias is not None, **ending, **params)

    if _is_depthwise(x, output, groups):
        name, params = _depthwise(window, large, small, transposed)
        return kernel(name, transposed=transposed, **params)
    if groups == 1 and is_pointwise(window) and max(window.strides) == 1:
        sizes = {"rows": pixels, "columns": output.shape[-1], "depth": x.shape[-1]}
        return kernel("matmul", batch=1, transpose_b=transposed, **sizes)
    if groups == 1 and (tiles := tiling(window, large.shape, small.shape, transposed)):
        return kernel("winograd", transposed=transposed, tiling=tiles)
    table = window.table(large.shape, small.shape, transposed)
    is_heavy = weights.size >= _MANY_WEIGHTS and output.shape[-1] >= 16 and pixels <= _FEW_PIXELS
    if groups == 1 and not transposed and is_heavy:
        return kernel("unfolded_convolution", windows=table)
    return kernel("convolution", groups=groups, transposed=transposed, windows=table)


def weights_gradient_kernel(
    _: Any, x: Spec, g: Spec, gate: Spec | None = None, *, window: Window, groups: int
) -> Kernel:
    name: str
    params: dict[str, Any]
    if _is_depthwise(x, g, groups):
        name, params = _depthwise(window, x, g, False)
    elif groups == 1 and (tiles := gradient_tiling(window, x.shape, g.shape)):
        name, params = "winograd", {"tiling": tiles}
    elif (
        groups == 1
        and gate is None
        and x.shape[-1] >= _LEAST_UNFOLDED_CHANNELS
        and g.shape[-1] >= _LEAST_UNFOLDED_FILTERS
    ):
        return Kernel(
            "unfolded_convolution_weights", x.dtype, windows=window.table(x.shape, g.shape)
        )
    else:
        name, params = "convolution", {"groups": groups, "windows": window.table(x.shape, g.shape)}
    return Kernel(f"{name}_weights", x.dtype, has_gate=gate is not None, **params)
