"""Advice on models that run, but cannot be doing what was meant."""

from typing import Any

from layerkit.core.errors import warn
from layerkit.core.functions import published_name
from layerkit.core.pickling import is_built_in
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import MODEL_KINDS
from layerkit.core.tree import flatten, pack_like
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.layers.base.calling import masks_of
from layerkit.ops.numpy.shapes import with_notes

_ENDED_BY = "mask_ended_by"  # a tensor's note: it has padded steps, and which layer ended its mask


def advise_on_softmax(layer: BaseLayer, activation: Any, size: int | None) -> None:
    """For a layer whose activation runs over `size` values."""
    if size == 1 and published_name(activation).endswith("softmax"):
        warn(
            f"{_named(layer)} takes a softmax over one value, which is constant, so nothing before "
            "it can learn. For two classes use a sigmoid, or two units."
        )


def follow_padding(
    layer: BaseLayer, args: tuple[Any, ...], kwargs: dict[str, Any], noted: list[Any], outputs: Any
) -> Any:
    """Gives a call's outputs, noted as padded if the layer ended a mask or an earlier one did.

    Ending a mask does no harm by itself. The advice comes when a layer then combines the steps.
    `noted` has the tensors among the arguments that carry notes.
    """
    padded = next(filter(_ended_by, noted), None)
    if padded is None and not layer._lk_ends_mask(args[0], outputs):
        return outputs
    if layer._lk_kind in MODEL_KINDS and is_built_in(type(layer)):
        return outputs
    if any(x is not None and x is not False for k, x in kwargs.items() if k.endswith("mask")):
        return outputs  # the caller sees to the padding
    masked = [x for x in flatten(args[0]) if _has_mask_of_steps(x)]
    if padded is not None:
        if not masked and masks_of(outputs) is not None:
            return outputs  # it made a new mask
        culprit = _ended_by(padded)
    elif masked:
        padded, culprit = masked[0], _named(layer)
    else:
        return outputs
    if padded.ndim < 2 or padded.shape[1] == 1:
        return outputs
    if layer._lk_mixes_steps:
        is_own = culprit == _named(layer)
        _advise_once(layer, culprit, "it" if is_own else _named(layer))
        return outputs
    least_rank = min(padded.ndim, 3)  # of an output that still has the steps
    leaves = [
        # With a "mask" note, if only None, the next layer's call takes the way that leads here.
        with_notes(y, **{"mask": y._keras_mask, _ENDED_BY: culprit})
        if type(y) is Tensor and y.ndim >= least_rank
        else y
        for y in flatten(outputs)
    ]
    return pack_like(outputs, leaves)


def advise_on_padded_outputs(model: Any, outputs: Any) -> None:
    """For a model in training, whose loss counts each step unless it was told to skip some."""
    if type(outputs) is Tensor and not outputs._notes:
        return
    culprit = next(filter(None, map(_ended_by, flatten(outputs))), None)
    if culprit and model.compiled and all(map(_counts_every_step, flatten(model.loss))):
        _advise_once(model, culprit, "the loss")


def _counts_every_step(loss: Any) -> bool:
    is_plain = is_built_in(type(loss)) and getattr(loss, "ignore_class", None) is None
    return isinstance(loss, str) or is_plain


def _has_mask_of_steps(x: Any) -> bool:
    """A mask of whole rows, or of pixels, is not one of padded steps."""
    return type(x) is Tensor and x._keras_mask is not None and x._keras_mask.ndim == 2


def _ended_by(x: Any) -> Any:
    return x._notes.get(_ENDED_BY) if type(x) is Tensor and x._notes else None


def _advise_once(layer: BaseLayer, culprit: str, reader: str) -> None:
    if not layer._lk_layer.advised_on_mask:
        layer._lk_layer.advised_on_mask = True
        warn(
            f"{culprit} ends its input's mask, so {reader} counts the padded steps, and padding "
            "changes the result. Use layers that keep the mask, pass `mask=` to a layer that "
            "takes one, or make no mask if the padding is meant to count."
        )


def _named(layer: BaseLayer) -> str:
    return f"the layer {layer.name!r} ({type(layer).__name__})"
