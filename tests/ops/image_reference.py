"""Convolution and pooling in plain NumPy, one tap at a time over a padded copy."""

import itertools

import numpy as np


def _each(value, rank):
    return (value,) * rank if isinstance(value, int) else tuple(value)


def taps(x, size, strides, padding, dilation=1, fill=0.0):
    """Yields each tap's place in the window, and the pixels that it passes over."""
    rank = x.ndim - 2
    size, strides, dilation = (_each(value, rank) for value in (size, strides, dilation))
    pads, counts = [], []
    for length, k, stride, gap in zip(x.shape[1:-1], size, strides, dilation):
        extent = (k - 1) * gap + 1
        count = (length - extent) // stride + 1 if padding == "valid" else -(-length // stride)
        total = 0 if padding == "valid" else max((count - 1) * stride + extent - length, 0)
        pads.append((extent - 1, 0) if padding == "causal" else (total // 2, total - total // 2))
        counts.append(count)
    x = np.pad(x, [(0, 0), *pads, (0, 0)], constant_values=fill)
    for place in itertools.product(*map(range, size)):
        axes = zip(place, dilation, strides, counts)
        yield (
            place,
            x[(slice(None), *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in axes))],
        )


def conv(x, kernel, strides=1, padding="valid", dilation_rate=1):
    groups = x.shape[-1] // kernel.shape[-2] if kernel.shape[-2] else 1
    return sum(
        np.concatenate(
            [
                a @ b
                for a, b in zip(np.split(part, groups, -1), np.split(kernel[place], groups, -1))
            ],
            -1,
        )
        for place, part in taps(x, kernel.shape[:-2], strides, padding, dilation_rate)
    )


def depthwise_conv(x, kernel, strides=1, padding="valid", dilation_rate=1):
    found = taps(x, kernel.shape[:-2], strides, padding, dilation_rate)
    y = sum(part[..., None] * kernel[place] for place, part in found)
    return y.reshape(*y.shape[:-2], y.shape[-2] * y.shape[-1])


def conv_transpose(x, kernel, strides=1, padding="valid", output_padding=None, dilation_rate=1):
    rank = x.ndim - 2
    strides, dilation = _each(strides, rank), _each(dilation_rate, rank)
    extras = (None,) * rank if output_padding is None else _each(output_padding, rank)
    whole, kept = [], []
    for length, k, stride, gap, extra in zip(
        x.shape[1:-1], kernel.shape, strides, dilation, extras
    ):
        extent = (k - 1) * gap + 1
        full = (length - 1) * stride + extent
        if extra is not None:
            size = full + extra - (extent // 2 * 2 if padding == "same" else 0)
        else:
            size = length * stride if padding == "same" else max(full, length * stride)
        start = max(full - size, 0) // 2
        whole.append(max(full, start + size))
        kept.append(slice(start, start + size))
    y = np.zeros((len(x), *whole, kernel.shape[-2]))
    for place in itertools.product(*map(range, kernel.shape[:-2])):
        axes = zip(place, dilation, strides, x.shape[1:-1])
        where = (slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in axes)
        y[(slice(None), *where)] += x @ kernel[place].T
    return y[(slice(None), *kept)]


def max_pool(x, size, strides=None, padding="valid"):
    return np.max([part for _, part in taps(x, size, strides or size, padding, fill=-np.inf)], 0)


def average_pool(x, size, strides=None, padding="valid"):
    total, count = (
        sum(part for _, part in taps(values, size, strides or size, padding))
        for values in (x, np.ones_like(x))
    )
    return total / count


def adaptive_pool(x, sizes, reduce):
    y = np.zeros((len(x), *sizes, x.shape[-1]))
    for place in itertools.product(*map(range, sizes)):
        axes = zip(place, x.shape[1:-1], sizes)
        window = [slice(i * n // k, int(np.ceil((i + 1) * n / k))) for i, n, k in axes]
        y[(slice(None), *place)] = reduce(x[(slice(None), *window)], tuple(range(1, x.ndim - 1)))
    return y


def normalized(x, axes, epsilon, centres=True):
    count = max(np.prod([x.shape[axis] for axis in axes]), 1)
    centred = x - x.sum(axes, keepdims=True) / count * centres
    return centred / np.sqrt((centred**2).sum(axes, keepdims=True) / count + epsilon)
