"""Tracing a user's `call` that computes with `x.shape`, where an unknown size shows as None."""

import contextlib
import functools
from typing import Any

from layerkit.core.context import context
from layerkit.core.dim import is_known
from layerkit.core.pickling import is_built_in
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest
from layerkit.layers.base.base_layer import BaseLayer

_TRIAL_SIZES = (24, 48)  # which many numbers divide


def call_with_unknown_sizes(layer: BaseLayer, /, *args: Any, **kwargs: Any) -> Any:
    """`layer.call`. If that fails, it is tried with formulas for the sizes, and then numbers."""
    runs_users_code = not is_built_in(type(layer).call) or layer._lk_wraps_function
    sizes = [n for x in flatten((args, kwargs)) if isinstance(x, Tensor) for n in x._spec.shape]
    if not runs_users_code or is_known(*sizes):
        return layer.call(*args, **kwargs)
    if context.observers:  # an exporter needs the ops for any size, and `table[:None]` has none
        with contextlib.suppress(Exception):
            return _with_formulas(layer, args, kwargs)
        return layer.call(*args, **kwargs)
    try:
        return layer.call(*args, **kwargs)
    except (TypeError, ValueError) as error:
        for attempt in () if "layer_path" in vars(error) else (_with_formulas, _with_numbers):
            with contextlib.suppress(Exception):  # the first error says most
                return attempt(layer, args, kwargs)
        raise


def _with_formulas(layer: BaseLayer, args: Any, kwargs: Any) -> Any:
    outer, context.shows_dims_to = context.shows_dims_to, context.frame
    try:
        return layer.call(*args, **kwargs)
    finally:
        context.shows_dims_to = outer


def _with_numbers(layer: BaseLayer, args: Any, kwargs: Any) -> Any:
    """A size of the output is unknown if it differs between two trials."""
    trials = []
    for size in _TRIAL_SIZES:
        given, named = map_nest(functools.partial(_sized, size=size), (args, kwargs))
        trials.append(layer.call(*given, **named))
    leading = [
        x._spec.shape[0] for x in flatten((args, kwargs)) if isinstance(x, Tensor) and x.ndim
    ]
    batch = next((size for size in leading if not is_known(size)), None)

    def merged(first: Any, second: Any) -> Any:
        if not isinstance(first, Tensor):
            return first
        pairs = list(zip(first._spec.shape, second._spec.shape, strict=True))
        shape = [a if a == b else None for a, b in pairs]
        if pairs[:1] == [_TRIAL_SIZES]:
            shape[0] = batch
        result = SymbolicTensor(tuple(shape), first.dtype)
        if first._keras_mask is not None:
            result._keras_mask = merged(first._keras_mask, second._keras_mask)
        return result

    return map_nest(merged, *trials)


def _sized(x: Any, size: int) -> Any:
    if type(x) is not SymbolicTensor:
        return x
    result = SymbolicTensor(tuple(n if is_known(n) else size for n in x._spec.shape), x.dtype)
    if x._keras_mask is not None:
        result._keras_mask = _sized(x._keras_mask, size)
    return result
