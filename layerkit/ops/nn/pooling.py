"""Max and average pooling over one to three spatial axes. Padding never takes part."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import Shape, is_known, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tape import is_taping
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_count
from layerkit.ops.nn.windows import (
    MOST_AXES,
    Window,
    from_channels_last,
    padding_of,
    per_axis,
    spatial_rank,
    to_channels_last,
    with_image,
)
from layerkit.ops.numpy import reductions
from layerkit.ops.numpy.fused_activations import RELU_GRADIENT, may_gate
from layerkit.ops.numpy.joining import concatenate
from layerkit.ops.numpy.slice_records import slice_axis


def _check_winners(winners: Spec | None, pooled: Spec) -> None:
    if winners and not (winners.dtype == "int32" and shapes_agree(winners.shape, pooled.shape)):
        raise ShapeError(f"expected an int32 winner for each of {pooled}, got {winners}")


def _pool_rule(x: Spec, winners: Spec | None = None, *, window: Window) -> Spec:
    # Only these leave no window wholly outside the image.
    assert window.padding in ("same", "valid") and set(window.dilation) == {1}
    pooled = with_image(x, window.positions(x), x.shape[-1])
    _check_winners(winners, pooled)
    return pooled


def _with_winners_rule(x: Spec, window: Window) -> tuple[Spec, Spec]:
    pooled = _pool_rule(x, window=window)
    return pooled, Spec(pooled.shape, "int32")


def _unpool_rule(g: Spec, winners: Spec | None = None, *, window: Window, image: Shape) -> Spec:
    output = with_image(g, image, g.shape[-1])
    window.check_result(output, g)
    _check_winners(winners, g)
    return output


def _pooling(name: str, gradient: Callable[..., Any], rule: Callable[..., Any] = _pool_rule) -> Op:
    def kernel(_: Any, x: Spec, *__: Spec, window: Window) -> Kernel:
        pooled = _pool_rule(x, window=window)
        return Kernel(name, x.dtype, windows=window.table(x.shape, pooled.shape))

    def flops(_: Any, x: Spec, *__: Spec, window: Window) -> int:
        return int(_pool_rule(x, window=window).size * math.prod(window.size))

    return Op(name, attributes=["window"], rule=rule, kernel=kernel, gradient=gradient, flops=flops)


def _tiled_kernel(output: Spec, g: Spec, window: Window) -> Kernel:
    image, missing = output.shape[1:-1], MOST_AXES - len(window.size)
    return Kernel(
        "max_unpool_tiles",
        g.dtype,
        batch=g.shape[0],
        channels=g.shape[-1],
        image=[1] * missing + list(image),
        pooled=[1] * missing + list(g.shape[1:-1]),
        strides=[1] * missing + list(window.strides),
        before=[0] * missing + [before for before, _ in window.pads(image)],
    )


def _unpooling(name: str, gathering: str, gradient: Callable[..., Any]) -> Op:
    def kernel(output: Spec, g: Spec, *_: Spec, window: Window, image: Shape) -> Kernel:
        if gathering == "max_unpool" and all(map(operator.le, window.size, window.strides)):
            return _tiled_kernel(output, g, window)
        table = window.table(output.shape, g.shape, backwards=True)
        return Kernel(gathering, g.dtype, divisor=math.prod(window.size), windows=table)

    return Op(
        name,
        attributes=["window", "image"],
        rule=_unpool_rule,
        kernel=kernel,
        gradient=gradient,
        flops=lambda _, g, *__, window, image: int(g.size * math.prod(window.size)),
    )


def _to_winners(step: Step, g: Tensor, winners: Tensor) -> list[Tensor]:
    return [apply(MAX_UNPOOL, (g, winners), (*step.attributes, step.inputs[0]._spec.shape[1:-1]))]


def _maxima_gradient(step: Step, upstream: list[Tensor]) -> list[Tensor]:
    maxima, winners = step.output
    if not may_gate(step, step.inputs[0]):
        return _to_winners(step, upstream[0], winners)
    # A winner is positive just where its maximum is, and there are far fewer of those.
    (step.gated,) = _to_winners(step, apply(RELU_GRADIENT, (upstream[0], maxima)), winners)
    return [step.gated]


@functools.lru_cache(maxsize=64)
def _share_inside(window: Window, image: Shape, dtype: str) -> Tensor | None:
    """The fraction of each window that is not padding, or None if there is no padding."""
    pads, share = window.pads(image), np.ones(())
    if not any(map(any, pads)):
        return None
    for length, size, stride, (before, _) in zip(image, window.size, window.strides, pads):
        starts = np.arange(0, length, stride) - before
        inside = np.minimum(starts + size, length) - np.maximum(starts, 0)
        share = np.multiply.outer(share, inside / size)
    return as_tensor(share[..., None].astype(dtype))


def _average_gradient(step: Step, g: Tensor) -> list[Tensor]:
    (window,), image = step.attributes, step.inputs[0]._spec.shape[1:-1]
    share = None if g.size == 0 else _share_inside(window, image, g.dtype)
    return [apply(AVERAGE_UNPOOL, (g if share is None else g / share,), (window, image))]


def _average_unpool_gradient(step: Step, h: Tensor) -> list[Tensor]:
    pooled = apply(AVERAGE_POOL, (h,), step.attributes[:1])
    share = _share_inside(*step.attributes, h.dtype)
    return [pooled if share is None else pooled * share]


MAX_POOL = _pooling(
    "max_pool",
    lambda step, g: _to_winners(
        step, g, apply(MAX_POOL_WITH_WINNERS, step.inputs, step.attributes)[1]
    ),
)
# Also gives a name for the pixel that won each window, so that the gradient need not read x.
MAX_POOL_WITH_WINNERS: Op = _pooling("max_pool_with_winners", _maxima_gradient, _with_winners_rule)
# Inputs: pooled values and their winners. Adds each value to its winner's place in `image`.
MAX_UNPOOL: Op = _unpooling(
    "max_unpool",
    "max_unpool",
    lambda step, h: [apply(POOL_WINNERS, (h, step.inputs[1]), step.attributes[:1])],
)
# Inputs: images and winners. Takes the values at the winners' places.
POOL_WINNERS: Op = _pooling("pool_winners", lambda step, g: _to_winners(step, g, step.inputs[1]))
AVERAGE_POOL = _pooling("average_pool", _average_gradient)
# Spreads each value evenly over its whole window, padding included.
AVERAGE_UNPOOL = _unpooling("average_unpool", "average_pool", _average_unpool_gradient)


def pool_maxima(x: Tensor, window: Window) -> Tensor:
    if is_taping():
        return apply(MAX_POOL_WITH_WINNERS, (x,), (window,))[0]
    return apply(MAX_POOL, (x,), (window,))


def pool_averages(x: Tensor, window: Window) -> Tensor:
    return apply(AVERAGE_POOL, (x,), (window,))


def pool_window(rank: int, pool_size: Any, strides: Any, padding: Any) -> Window:
    size = per_axis(pool_size, rank, "pool_size")
    steps = size if strides is None else per_axis(strides, rank, "strides")
    return Window(size, steps, padding_of(padding), (1,) * rank)


def _pool(function: Callable[..., Tensor], inputs: Any, data_format: Any, *options: Any) -> Tensor:
    x = as_float(inputs)
    window = pool_window(spatial_rank(x), *options)
    return from_channels_last(function(to_channels_last(x, data_format), window), data_format)


def max_pool(
    inputs: Any,
    pool_size: Any,
    strides: Any = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    """The largest value in each window. Of equal values, the first gets the gradient.

    Args:
        inputs: Shape `(batch, *space, channels)`, with 1 to 3 spatial axes.
        pool_size: The window's size: one number, or one for each spatial axis.
        strides: How far the window moves; by default, its size.
        padding: "valid" for whole windows only, or "same" for `ceil(size / stride)` of them.
        data_format: "channels_last", the default, or "channels_first".

    Returns:
        Shape `(batch, *new_space, channels)`.
    """
    return _pool(pool_maxima, inputs, data_format, pool_size, strides, padding)


def average_pool(
    inputs: Any,
    pool_size: Any,
    strides: Any = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    """The mean of each window, over the part of it that is inside the image.

    Args:
        inputs: Shape `(batch, *space, channels)`, with 1 to 3 spatial axes.
        pool_size: The window's size: one number, or one for each spatial axis.
        strides: How far the window moves; by default, its size.
        padding: "valid" for whole windows only, or "same" for `ceil(size / stride)` of them.
        data_format: "channels_last", the default, or "channels_first".

    Returns:
        Shape `(batch, *new_space, channels)`.
    """
    return _pool(pool_averages, inputs, data_format, pool_size, strides, padding)


def _adaptive_pool(
    pool: Callable[..., Tensor], reduce: Any, inputs: Any, output_size: Any, data_format: Any
) -> Tensor:
    x = as_float(inputs)
    counts = per_axis(output_size, spatial_rank(x), "output_size")
    x, sizes = to_channels_last(x, data_format), []
    for axis, count in enumerate(counts, 1):
        length = x._spec.shape[axis]
        if length == 0:
            raise ShapeError(f"cannot pool an empty image of shape {x.shape}")
        divides = is_known(length) and length % count == 0
        sizes.append(length // count if divides else 1)
        if not divides:
            ends = [
                (i * length // count, ((i + 1) * length - 1) // count + 1)
                for i in range(as_count(count, "output_size"))
            ]
            parts = [slice_axis(x, axis, start, end - start) for start, end in ends]
            x = concatenate([reduce(part, axis, keepdims=True) for part in parts], axis)
    return from_channels_last(pool(x, pool_window(len(sizes), sizes, None, "valid")), data_format)


def adaptive_max_pool(inputs: Any, output_size: Any, data_format: str | None = None) -> Tensor:
    """Max pooling to a given size: window i of n is from floor(i L / n) to ceil((i + 1) L / n).

    Args:
        inputs: Shape `(batch, *space, channels)`, with 1 to 3 spatial axes.
        output_size: The new size: one number, or one for each spatial axis.
        data_format: "channels_last", the default, or "channels_first".
    """
    return _adaptive_pool(pool_maxima, reductions.max, inputs, output_size, data_format)


def adaptive_average_pool(inputs: Any, output_size: Any, data_format: str | None = None) -> Tensor:
    """Average pooling to a given size, over the windows of `adaptive_max_pool`.

    Args:
        inputs: Shape `(batch, *space, channels)`, with 1 to 3 spatial axes.
        output_size: The new size: one number, or one for each spatial axis.
        data_format: "channels_last", the default, or "channels_first".
    """
    return _adaptive_pool(pool_averages, reductions.mean, inputs, output_size, data_format)
