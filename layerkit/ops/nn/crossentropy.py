"""Cross-entropies, and the ops that read class labels."""

import math
from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import Shape, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import ITEM_BYTES
from layerkit.core.errors import (
    ArgumentError,
    DTypeError,
    LayerkitError,
    OutOfRangeError,
    ShapeError,
)
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.settings import epsilon
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis
from layerkit.ops.nn.activations import sigmoid
from layerkit.ops.nn.softmaxes import log_softmax, softmax
from layerkit.ops.numpy.arithmetic import clip
from layerkit.ops.numpy.elementwise import Elementwise
from layerkit.ops.numpy.exponential import log
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.shapes import expand_dims, moveaxis, reshape
from layerkit.ops.numpy.slopes import weigh

_NOT_WHOLE = -(2**63)  # what a kernel reports for a label such as 0.5 or NaN


def label_kind(labels: Spec) -> int:
    """How kernels are told the labels' dtype."""
    if labels.dtype not in ITEM_BYTES or labels.dtype == "complex64":
        raise DTypeError(f"labels must be numbers, got {labels}; map text with StringLookup")
    return list(ITEM_BYTES).index(labels.dtype)


def label_fault(value: int, limit: int, **_: Any) -> LayerkitError:
    if value == _NOT_WHOLE:
        return ArgumentError(
            f"labels must be whole numbers in [0, {limit}), but one is a fraction or not finite"
        )
    return OutOfRangeError(
        f"the label {value} is outside [0, {limit}). Number the classes from 0, and give the "
        "model one output for each."
    )


def _check_scored(scores: Spec, labels: Spec) -> Spec:
    if (
        not scores.ndim
        or scores.shape[-1] == 0
        or not shapes_agree(scores.shape[:-1], labels.shape)
    ):
        raise ShapeError(
            f"expected one label for each row of scores, got labels of shape "
            f"{public_shape(labels.shape)} and scores of shape {public_shape(scores.shape)}"
        )
    return Spec(scores.shape[:-1], scores.dtype)


def _gradient_rule(logits: Spec, labels: Spec, upstream: Spec, **_: Any) -> Spec:
    if not shapes_agree(_check_scored(logits, labels).shape, upstream.shape):
        raise ShapeError(f"expected one gradient for each label, got {upstream} and {labels}")
    if upstream.dtype != logits.dtype:
        raise DTypeError(f"expected one dtype, got {logits} and {upstream}")
    return logits


def _kernel(name: str, scores: Spec, labels: Spec, ignored: int | None, **more: Any) -> Kernel:
    return Kernel(
        name,
        scores.dtype,
        rows=math.prod(scores.shape[:-1]),
        classes=scores.shape[-1],
        label_kind=label_kind(labels),
        ignores=ignored is not None,
        ignored=ignored or 0,
        **more,
    )


def _sparse_gradient(step: Step, upstream: Tensor) -> list[Tensor | None]:
    logits, labels = step.inputs
    if not step.watched:
        return [apply(SPARSE_GRADIENT, (logits, labels, upstream), step.attributes), None]
    target = encode_labels(labels, logits._spec.shape[-1], logits.dtype, *step.attributes)
    residual = softmax(logits) * sum(target, -1, keepdims=True) - target
    return [expand_dims(upstream, -1) * residual, None]


def _encoding_rule(labels: Spec, classes: int, dtype: str, ignored: int | None) -> Spec:
    if isinstance(classes, int) and classes < 1:
        raise ShapeError(f"there must be at least one class, got {classes}")
    return Spec((*labels.shape, classes), dtype)


# Inputs: logits, and labels of any dtype. Rows with the `ignored` label give 0.
SPARSE = Op(
    "sparse_crossentropy",
    attributes=["ignored"],
    rule=lambda logits, labels, ignored: _check_scored(logits, labels),
    kernel=lambda _, logits, labels, ignored: _kernel(
        "sparse_crossentropy", logits, labels, ignored
    ),
    gradient=_sparse_gradient,
    fault=label_fault,
)
SPARSE_GRADIENT = Op(
    "sparse_crossentropy_gradient",
    attributes=["ignored"],
    rule=_gradient_rule,
    kernel=lambda out, _, labels, __, ignored: _kernel(
        "sparse_crossentropy_gradient", out, labels, ignored
    ),
    fault=label_fault,
)
ENCODE_LABELS = Op(
    "encode_labels",
    attributes=["classes", "dtype", "ignored"],
    rule=_encoding_rule,
    kernel=lambda out, labels, ignored, **_: _kernel("encode_labels", out, labels, ignored),
    fault=label_fault,
)
# 1 where the label is among the k best scores. With `first_wins`, ties go as they do in argmax.
TOP_K_HITS = Op(
    "top_k_hits",
    attributes=["k", "first_wins"],
    rule=lambda scores, labels, **_: _check_scored(scores, labels),
    kernel=lambda _, scores, labels, **how: _kernel("top_k_hits", scores, labels, None, **how),
)
BINARY = Elementwise(
    "binary_crossentropy",
    lambda g, y, target, logits: -g * logits,
    lambda g, y, target, logits: weigh(sigmoid(logits) - target, g),
    nanoseconds=0.9,
)


def encode_labels(labels: Tensor, classes: Any, dtype: str, ignored: int | None = None) -> Tensor:
    """One-hot rows. Unlike `one_hot`, it refuses a label that is out of range."""
    return apply(ENCODE_LABELS, (labels,), (classes, dtype, ignored))


def labels_for(target: Any, scores: Tensor, axis: int = -1) -> Tensor:
    """`target` as one label for each vector of scores along `axis`."""
    labels = target if type(target) is Tensor else as_tensor(target)
    given, shape = labels._spec.shape, scores._spec.shape
    if axis == -1 and shape and given == shape[:-1]:
        return labels
    axis = as_axis(axis, len(shape))
    wanted = shape[:axis] + shape[axis + 1 :]
    if shapes_agree(given, wanted):
        return labels
    for place in (len(wanted), axis):
        if given[place : place + 1] == (1,):
            if shapes_agree(squeezed := given[:place] + given[place + 1 :], wanted):
                return reshape(labels, squeezed)
    advice = "For one-hot targets, use the version without 'sparse'."
    raise ShapeError(
        f"expected integer labels of shape {public_shape(wanted)} for outputs of shape "
        f"{scores.shape}, got {labels.shape}. "
        + (advice if shapes_agree(given, shape) else advice_on_targets(given, shape))
    )


def advice_on_targets(targets: Shape, outputs: Shape, for_labels: str = "") -> str:
    """The way out when these shapes differ. `for_labels` is that for one number a row."""
    if shapes_agree(targets, outputs[:-1]) or shapes_agree(targets, (*outputs[:-1], 1)):
        return for_labels or (
            "For one target a row, give the model's last layer one unit. For class numbers, use "
            "a 'sparse' loss and the metric \"accuracy\"."
        )
    if len(outputs) > max(len(targets), 2):
        return (
            "The outputs still have axes for steps or pixels: put a Flatten or a global pooling "
            "before the last layer, or leave out the last return_sequences=True."
        )
    if len(targets) > 1 and shapes_agree(targets[:-1], outputs[:-1]):
        return f"Change the size of the model's last layer to {targets[-1]}, or change the targets."
    return "Reshape the targets, or change the size of the model's last layer."


def noted_logits(output: Any, axis: int | None = None) -> Tensor | None:
    """The logits that `output` is the softmax of along `axis`, or with no axis the sigmoid of."""
    notes = output._notes if isinstance(output, Tensor) else None
    if not notes or "logits" not in notes:
        return None
    wanted = "sigmoid" if axis is None else ("softmax", (as_axis(axis, output._spec.ndim),))
    return notes["logits"] if notes.get("activation") == wanted else None


def clip_probabilities(output: Tensor) -> Tensor:
    return clip(output, epsilon(), 1 - epsilon())


def class_logits(output: Tensor, from_logits: bool, axis: int) -> Tensor:
    """Logits along the last axis."""
    logits = noted_logits(output, axis)
    if logits is None:
        logits = output if from_logits else log(clip_probabilities(output))
    return logits if axis == -1 else moveaxis(logits, axis, -1)


def _same_shapes(target: Any, output: Any, hint: str = "") -> tuple[Tensor, Tensor]:
    output = as_float(output)
    target = as_tensor(target, output._spec.dtype)
    if not shapes_agree(target._spec.shape, output._spec.shape):
        raise ShapeError(
            f"targets of shape {target.shape} do not match outputs of shape {output.shape}.{hint}"
        )
    return target, output


def binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Tensor:
    """-target * log(p) - (1 - target) * log(1 - p), for each probability p in `output`.

    Args:
        target: Values from 0 to 1.
        output: Probabilities or logits, of the same shape, which is also the result's.
        from_logits: Whether `output` holds logits.
    """
    target, output = _same_shapes(target, output)
    logits = noted_logits(output)
    if from_logits or logits is not None:
        return apply(BINARY, (target, output if logits is None else logits))
    output = clip_probabilities(output)
    return (target - 1) * log(1 - output) - target * log(output)


def categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """-sum(target * log(p)) along `axis`. The probabilities p are scaled to sum to 1.

    Args:
        target: One-hot or soft targets.
        output: Probabilities or logits, of the same shape.
        from_logits: Whether `output` holds logits.
        axis: The axis of the classes, which the result lacks.
    """
    hint = " For integer labels, use the sparse categorical cross-entropy."
    target, output = _same_shapes(target, output, hint)
    logits = noted_logits(output, axis)
    if from_logits or logits is not None:
        logs = log_softmax(output if logits is None else logits, axis)
    else:
        logs = log(clip_probabilities(output / sum(output, axis, keepdims=True)))
    return -sum(target * logs, axis)


def sparse_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> Tensor:
    """-log(p[target]) along `axis`. A label that is out of range is an error.

    Args:
        target: Integer labels, in the shape of `output` without `axis`.
        output: Probabilities or logits.
        from_logits: Whether `output` holds logits.
        axis: The axis of the classes, which the result lacks.
    """
    output = as_float(output)
    labels = labels_for(target, output, axis)
    return apply(SPARSE, (class_logits(output, from_logits, axis), labels), (None,))
