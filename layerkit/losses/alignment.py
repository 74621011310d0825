"""How targets, weights and masks are lined up with outputs, for losses and metrics alike."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import agree, shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.ops.nn.crossentropy import advice_on_targets

F = TypeVar("F", bound=Callable[..., Any])


def _reshaped(x: Tensor, shape: tuple[Any, ...]) -> Tensor:
    """Adds or drops a last axis of size 1, and keeps the logits of a sigmoid."""
    result, notes = ops.reshape(x, shape), x._notes
    if notes and notes.get("activation") == "sigmoid":
        result._notes = {"activation": "sigmoid", "logits": ops.reshape(notes["logits"], shape)}
    return result


def match_ranks(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Makes up for a last axis of size 1 that only one has: a vector gains it, others drop it."""
    a, b = first._spec.shape, second._spec.shape
    if len(a) == len(b) + 1 and a[-1] == 1:
        return (
            (first, _reshaped(second, (*b, 1)))
            if len(b) == 1
            else (_reshaped(first, a[:-1]), second)
        )
    if len(b) == len(a) + 1 and b[-1] == 1:
        return match_ranks(second, first)[::-1]
    return first, second


def aligned(y_true: Any, y_pred: Any, hint: str = "") -> tuple[Tensor, Tensor]:
    """Targets and outputs as floats of the outputs' dtype and of one shape. Nothing broadcasts."""
    y_pred = as_float(y_pred)
    if type(y_true) is not Tensor or y_true._spec.dtype != y_pred._spec.dtype:
        y_true = as_tensor(y_true, y_pred._spec.dtype)
    if y_true._spec.shape == y_pred._spec.shape:
        return y_true, y_pred
    targets, outputs = match_ranks(y_true, y_pred)
    if not shapes_agree(targets._spec.shape, outputs._spec.shape):
        raise ShapeError(
            f"targets of shape {y_true.shape} do not match outputs of shape {y_pred.shape}. "
            + advice_on_targets(y_true._spec.shape, y_pred._spec.shape, hint)
        )
    return targets, outputs


def mean_of_last(x: Tensor, axis: Any = -1) -> Tensor:
    shape = x._spec.shape
    if axis == -1 and shape[-1:] in ((), (1,)):
        return ops.reshape(x, shape[:-1])
    return ops.mean(x, axis)


def pointwise(function: F) -> F:
    """Marks a function that is a mean over the last axis, of values that stand alone."""
    function.is_pointwise = True  # type: ignore[attr-defined]
    return per_sample(function)


def per_sample(function: F) -> F:
    """Marks a function whose value for a sample depends on no other sample's targets."""
    function.is_per_sample = True  # type: ignore[attr-defined]
    return function


def is_per_sample(function: object, axis: Any = -1) -> bool:
    return axis == -1 and bool(getattr(function, "is_per_sample", False))


def without_unused(y_true: Any, *weights: Any) -> Any:
    """The targets, with 0 wherever a weight or a mask is 0. There they may hold any filler."""
    is_array = isinstance(y_true, np.ndarray) and y_true.dtype.kind in "iuf"
    for weight in weights if is_array or isinstance(y_true, TensorLike) else ():
        if weight is not None:
            used, wanted = as_tensor(weight, "bool"), y_true.shape
            sizes = (used.shape + (1,) * len(wanted))[: len(wanted)]
            fits = all(size in (1, other) for size, other in zip(sizes, wanted))
            if fits and set(used.shape[len(wanted) :]) <= {1} and None not in sizes:
                y_true = as_tensor(y_true)
                y_true = ops.where(ops.reshape(used, sizes), y_true, as_tensor(0, y_true.dtype))
    return y_true


def is_pointwise(function: object) -> bool:
    return bool(getattr(function, "is_pointwise", False))


def keep_weighted_axes(y_true: Any, y_pred: Tensor, *weights: Any) -> tuple[Tensor, Tensor]:
    """For a pointwise function: adds an axis to average over, if the last one has weights."""
    y_true, y_pred = aligned(y_true, y_pred)
    shape = y_pred._spec.shape
    for weight in weights:
        given = () if weight is None else ops.shape(weight)
        if shape and len(given) >= len(shape) and given[len(shape) - 1] != 1:
            return _reshaped(y_true, (*shape, 1)), _reshaped(y_pred, (*shape, 1))
    return y_true, y_pred


def weights_for(values: Tensor, weights: Any, what: str = "sample_weight") -> Tensor:
    """Weights that broadcast against `values`, lined up from the first axis."""
    weights = as_tensor(weights, values._spec.dtype)
    sizes, wanted = weights._spec.shape, values._spec.shape
    if sizes == wanted or not sizes:
        return weights
    while len(sizes) > len(wanted) and sizes[-1] == 1:
        sizes = sizes[:-1]
    if len(sizes) > len(wanted) or not all(a == 1 or agree(a, b) for a, b in zip(sizes, wanted)):
        raise ShapeError(
            f"{what} has shape {weights.shape}, which does not fit values of shape {values.shape}. "
            "Give one for each sample, or one for each step of each sample."
        )
    return ops.reshape(weights, sizes + (1,) * (len(wanted) - len(sizes)))


def mask_of(x: Any) -> Any:
    notes = getattr(x, "_notes", None)
    return notes.get("mask") if notes else None


def joint_mask(values: Tensor, y_pred_mask: Any) -> Tensor | None:
    """1 for each value that neither the outputs' mask nor its own leaves out."""
    joint = None
    if not values._spec.shape:  # of the whole batch, so the function has seen to any padding
        return None
    for mask in (y_pred_mask, mask_of(values)):
        if mask is not None:
            mask = weights_for(values, mask, "the mask")
            joint = mask if joint is None else joint * mask
    return joint
