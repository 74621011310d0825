"""The functions that TensorFlow 2 dropped, or whose arguments it reordered."""

import logging as _logging
import types
from typing import Any

from layerkit import ops, tf
from layerkit.core.tensor import Tensor
from layerkit.core.variable import Variable
from layerkit.tf.tensor_protos import SummaryMessage

Summary = SummaryMessage("Summary")
SummaryMetadata = SummaryMessage("SummaryMetadata")

_logger = tf.get_logger()
logging = types.SimpleNamespace(
    **{name: getattr(_logging, name) for name in ("DEBUG", "INFO", "WARN", "ERROR", "FATAL")},
    **{name: getattr(_logger, name) for name in ("debug", "info", "warning", "error", "fatal")},
    set_verbosity=_logger.setLevel,
    get_verbosity=_logger.getEffectiveLevel,
)


def enable_eager_execution() -> None:
    """Asks that ops run at once, as they always do."""


enable_v2_behavior = enable_eager_execution


def reset_default_graph() -> None:
    """Asks for an empty default graph. None is kept."""


def set_random_seed(seed: int) -> None:
    """The same as `tf.random.set_seed(seed)`."""
    tf.random.set_seed(seed)


def boolean_mask(tensor: Any, mask: Any, name: str = "boolean_mask", axis: Any = None) -> Tensor:
    """`tf.boolean_mask(tensor, mask, axis, name)`, with the last two in the older order."""
    return tf.boolean_mask(tensor, mask, axis, name)


def gather_nd(params: Any, indices: Any, name: str | None = None, batch_dims: int = 0) -> Tensor:
    """`tf.gather_nd(params, indices, batch_dims, name)`, with the last two in the older order."""
    return tf.gather_nd(params, indices, batch_dims, name)


def assign(ref: Variable, value: Any, *hints: Any, **named_hints: Any) -> Variable:
    """`ref.assign(value)`, with its `hints` and `named_hints`."""
    return ref.assign(value, *hints, **named_hints)


def assign_add(ref: Variable, value: Any, *hints: Any, **named_hints: Any) -> Variable:
    """`ref.assign_add(value)`, with its `hints` and `named_hints`."""
    return ref.assign_add(value, *hints, **named_hints)


def assign_sub(ref: Variable, value: Any, *hints: Any, **named_hints: Any) -> Variable:
    """`ref.assign_sub(value)`, with its `hints` and `named_hints`."""
    return ref.assign_sub(value, *hints, **named_hints)


def _scattered(ref: Variable, indices: Any, updates: Any, reduction: str | None) -> Any:
    return ops.scatter_update(ref, ops.expand_dims(indices, -1), updates, reduction)


def scatter_update(ref: Variable, indices: Any, updates: Any, *hints: Any, **more: Any) -> Variable:
    """Puts `updates` in the rows `indices` of `ref`. `hints` and `more` are as in `assign`."""
    return ref.assign(_scattered(ref, indices, updates, None), *hints, **more)


def scatter_add(ref: Variable, indices: Any, updates: Any, *hints: Any, **more: Any) -> Variable:
    """Adds `updates` to the rows `indices` of `ref`. `hints` and `more` are as in `assign`."""
    return ref.assign(_scattered(ref, indices, updates, "add"), *hints, **more)


def scatter_sub(ref: Variable, indices: Any, updates: Any, *hints: Any, **more: Any) -> Variable:
    """Takes `updates` off the rows `indices` of `ref`. `hints` and `more` are as in `assign`."""
    return scatter_add(ref, indices, ops.negative(updates), *hints, **more)
