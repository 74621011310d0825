"""Arithmetic and control flow, where Keras 2's arguments or results are not those of `ops`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.context import context
from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import floatx
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tree import map_nest
from layerkit.core.validation import as_axis
from layerkit.tf import control_flow, printing

_LETTERS = "abcdefghijklmnopqrstuvwx"


def cast(x: Any, dtype: Any) -> Tensor:
    """`x` as a tensor of `dtype`."""
    return ops.cast(x, dtype)


def cast_to_floatx(x: Any) -> Any:
    """`x` in floatx: a tensor for a tensor, and otherwise an array."""
    return ops.cast(x, floatx()) if isinstance(x, TensorLike) else np.asarray(x, floatx())


def argmax(x: Any, axis: int = -1) -> Tensor:
    """The int64 index of the largest value of `x` along `axis`."""
    return ops.cast(ops.argmax(x, axis), "int64")


def argmin(x: Any, axis: int = -1) -> Tensor:
    """The int64 index of the smallest value of `x` along `axis`."""
    return ops.cast(ops.argmin(x, axis), "int64")


def mean(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The mean of `x` over `axis`, or over all. `keepdims` leaves those with size 1."""
    return ops.mean(x, axis, keepdims)


def var(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The variance of `x`, with `axis` and `keepdims` as in `mean`."""
    return ops.var(x, axis, keepdims)


def std(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    """The standard deviation of `x`, with `axis` and `keepdims` as in `mean`."""
    return ops.std(x, axis, keepdims)


def cumsum(x: Any, axis: int = 0) -> Tensor:
    """The running sums of `x` along `axis`."""
    return ops.cumsum(x, axis)


def cumprod(x: Any, axis: int = 0) -> Tensor:
    """The running products of `x` along `axis`."""
    return ops.cumprod(x, axis)


def clip(x: Any, min_value: Any, max_value: Any) -> Tensor:
    """`x`, held from `min_value` to `max_value`. Either may be None, and the first prevails."""
    if min_value is not None and max_value is not None:
        are_numbers = np.isscalar(min_value) and np.isscalar(max_value)
        return ops.clip(x, min_value, max(min_value, max_value) if are_numbers else max_value)
    x = x if min_value is None else ops.where(ops.less(x, min_value), min_value, x)
    return as_tensor(x) if max_value is None else ops.where(ops.greater(x, max_value), max_value, x)


def pow(x: Any, a: Any) -> Tensor:
    """`x` to the power `a`."""
    return ops.power(x, a)


def sqrt(x: Any) -> Tensor:
    """The square root of `x`, and 0 where that is negative."""
    return ops.sqrt(clip(x, 0.0, None))


def l2_normalize(x: Any, axis: Any = None) -> Tensor:
    """`x` over its length along `axis`, or over that of all of it. A length is at least 1e-6."""
    return ops.multiply(x, ops.rsqrt(ops.maximum(ops.sum(ops.square(x), axis, True), 1e-12)))


def dot(x: Any, y: Any) -> Tensor:
    """Sums products over the last axis of `x` and the last but one of `y`."""
    return ops.matmul(x, y) if ops.ndim(y) == 2 else ops.dot(x, y)


def batch_dot(x: Any, y: Any, axes: Any = None) -> Tensor:
    """For each row of `x` and of `y`, sums products over one axis of each.

    `axes` is that axis, or a pair; by default the last of `x`, and the last but one of `y` or its
    only other. The result has the batch, the rest of `x` and the rest of `y`, or else a size of 1.
    """
    ranks = ops.ndim(x), ops.ndim(y)
    if axes is None:
        axes = ranks[0] - 1, max(ranks[1] - 2, 1)
    axes = [as_axis(a, n) for a, n in zip((axes, axes) if np.ndim(axes) == 0 else axes, ranks)]
    if min(ranks) < 2 or 0 in axes:
        raise ShapeError(f"batch_dot cannot sum over the axes {axes} of {x.shape} and {y.shape}")
    first, second = _LETTERS[: ranks[0] - 2], _LETTERS.upper()[: ranks[1] - 2]
    left, right = (f"y{s[: a - 1]}z{s[a - 1 :]}" for s, a in zip((first, second), axes))
    result = ops.einsum(f"{left},{right}->y{first}{second}", x, y)
    return result if first or second else ops.expand_dims(result, 1)


def stop_gradient(variables: Any) -> Any:
    """A tensor or a list of them, `variables`, through which no gradient flows."""
    return map_nest(ops.stop_gradient, variables)


def _result(expression: Any) -> Any:
    return expression() if callable(expression) else expression


def switch(condition: Any, then_expression: Any, else_expression: Any) -> Any:
    """`then_expression` where `condition` holds, and `else_expression` elsewhere.

    Each is a tensor or a function that gives one. The condition's axes are their first ones.
    """
    condition = ops.cast(condition, "bool")
    if not condition.ndim and (callable(then_expression) or callable(else_expression)):
        return ops.cond(
            condition, lambda: _result(then_expression), lambda: _result(else_expression)
        )
    yes, no = _result(then_expression), _result(else_expression)
    for _ in range(max(ops.ndim(yes), ops.ndim(no)) - condition.ndim):
        condition = ops.expand_dims(condition, -1)
    return ops.where(condition, yes, no)


def in_train_phase(x: Any, alt: Any, training: bool | None = None) -> Any:
    """`x` if `training`, which by default is the calling layer's, and otherwise `alt`.

    Each is a tensor or a function that gives one.
    """
    if training is None and context.frame is not None:
        training = context.frame[2]
    return _result(x if training else alt)


def print_tensor(x: Any, message: str = "", summarize: int = 3) -> Any:
    """Gives `x`, and prints `message` and `summarize` values from each end of each of its axes."""
    printing.print(message, x, output_stream=sys.stdout, summarize=summarize)
    return x


def map_fn(fn: Callable[..., Any], elems: Any, name: str | None = None, dtype: Any = None) -> Any:
    """`fn` of each row of `elems`, stacked, in `dtype`. `name` is a label."""
    return control_flow.map_fn(fn, elems, dtype)


def foldl(fn: Callable[..., Any], elems: Any, initializer: Any = None, name: Any = None) -> Any:
    """`total = fn(total, row)` for each row of `elems`, from `initializer`. `name` is a label."""
    return control_flow.foldl(fn, elems, initializer)


def foldr(fn: Callable[..., Any], elems: Any, initializer: Any = None, name: Any = None) -> Any:
    """`foldl(fn, elems, initializer, name)`, from the last row to the first."""
    return control_flow.foldr(fn, elems, initializer)
