"""What an output's loss says about it and its targets, which its metrics must know too."""

from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.pickling import is_built_in
from layerkit.core.tensor import Tensor
from layerkit.losses.alignment import mask_of
from layerkit.losses.logits import is_activated
from layerkit.losses.loss import function_name, option_of
from layerkit.metrics.confusion import has_integer_labels
from layerkit.metrics.confusion_matrix import ClassPairs
from layerkit.metrics.metric import Metric
from layerkit.metrics.reduction import FunctionMean
from layerkit.ops.nn.crossentropy import labels_for
from layerkit.ops.numpy.shapes import with_notes


class Convention(NamedTuple):
    logits: bool = False
    class_axis: int | None = None  # of a softmax. With None, each output stands alone.
    margins: bool = False  # whether the sign is the prediction, and targets may be -1 and 1
    ignored: int | None = None


def convention_of(loss: Any) -> Convention:
    if loss is None or isinstance(loss, str):
        return Convention()
    function = getattr(loss, "fn", loss)
    name = function_name(function) if is_built_in(getattr(function, "func", function)) else ""
    return Convention(
        bool(option_of(loss, "from_logits")),
        option_of(loss, "axis", -1) if "categorical" in name else None,
        name in ("hinge", "squared_hinge"),
        option_of(loss, "ignore_class"),
    )


def for_metric(metric: Metric, convention: Convention, y_true: Any, y_pred: Any) -> tuple[Any, Any]:
    """The batch as a built-in metric needs it. A metric of the user's own gets it as it is."""
    logits, axis, margins, ignored = convention
    if not (logits or margins or ignored is not None) or y_true is None:
        return y_true, y_pred
    function = metric.fn if isinstance(metric, FunctionMean) else metric
    if not (is_built_in(type(metric)) and is_built_in(function) and isinstance(y_pred, Tensor)):
        return y_true, y_pred
    mask = before = mask_of(y_pred)
    if ignored is not None and not isinstance(metric, ClassPairs):
        if has_integer_labels(y_true := as_tensor(y_true), y_pred):
            counts = as_tensor(labels_for(y_true, y_pred), "int64") != ignored
            mask = counts if mask is None else counts & _widened(mask, counts.ndim)
    if (logits or margins) and metric._lk_wants_probabilities():
        if margins:
            y_true = ops.maximum(y_true, 0)
        if not is_activated(y_pred):
            before = None
            y_pred = ops.sigmoid(y_pred) if axis is None else ops.softmax(y_pred, axis)
    return y_true, y_pred if mask is before else with_notes(y_pred, mask=mask)


def _widened(mask: Tensor, rank: int) -> Tensor:
    return ops.reshape(mask, mask.shape + (1,) * (rank - mask.ndim))
