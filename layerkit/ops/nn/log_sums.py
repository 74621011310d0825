"""Logarithms of sums of exponentials, computed without overflow."""

import math
from typing import Any

from layerkit.core.conversion import as_float, promote
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes
from layerkit.ops.nn.activations import softplus
from layerkit.ops.numpy.arithmetic import absolute, maximum, minimum
from layerkit.ops.numpy.exponential import exp, log
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.reductions import max, sum
from layerkit.ops.numpy.shapes import squeeze, stop_gradient


def logaddexp(x1: Any, x2: Any) -> Tensor:
    """log(exp(x1) + exp(x2)), without overflow."""
    a, b = promote(x1, x2, floating=True)
    high = maximum(a, b)
    gap = where(a >= b, b, a) - where(absolute(high) == math.inf, 0, high)
    return high + softplus(minimum(gap, 0))


def logaddexp2(x1: Any, x2: Any) -> Tensor:
    """log2(2 ** x1 + 2 ** x2), without overflow."""
    a, b = promote(x1, x2, floating=True)
    return logaddexp(a * math.log(2), b * math.log(2)) / math.log(2)


def logsumexp(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """log(sum(exp(x))), without overflow.

    Args:
        x: A tensor.
        axis: The axis or axes to reduce; by default, all.
        keepdims: Whether the reduced axes stay, with size 1.
    """
    x = as_float(x)
    top = max(stop_gradient(x), axis, keepdims=True, initial=float("-inf"))
    top = where(absolute(top) < float("inf"), top, 0)
    result = log(sum(exp(x - top), axis, keepdims=True)) + top
    return result if keepdims else squeeze(result, as_axes(axis, x.ndim))
