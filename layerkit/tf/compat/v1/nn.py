"""TensorFlow 1's CTC functions, on which programs written for Keras 3 still rely."""

from typing import Any

from layerkit import tf
from layerkit.core.errors import ArgumentError
from layerkit.core.exports import export as _export
from layerkit.core.tensor import Tensor
from layerkit.core.validation import refuse
from layerkit.ops.sparse.sparse_tensor import SparseTensor

__all__ = ["ctc_greedy_decoder", "ctc_loss"]

ctc_greedy_decoder = tf.nn.ctc_greedy_decoder


def ctc_loss(
    labels: Any,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: Any = None,
) -> Tensor:
    """`tf.nn.ctc_loss` for sparse labels, with the last class for a blank.

    Args:
        labels: A SparseTensor (batch, labels).
        inputs: Logits (steps, batch, classes), or without `time_major` (batch, steps, classes).
        sequence_length: How many steps count.
        preprocess_collapse_repeated, ctc_merge_repeated, ignore_longer_outputs_than_inputs: Only
            their defaults are taken.
        logits: Another name for `inputs`.
    """
    refuse(
        "preprocess_collapse_repeated", preprocess_collapse_repeated, "use tf.nn.collapse_repeated"
    )
    refuse("ctc_merge_repeated=False", not ctc_merge_repeated, "leave it True")
    refuse(
        "ignore_longer_outputs_than_inputs",
        ignore_longer_outputs_than_inputs,
        "filter those examples out",
    )
    if not isinstance(labels, SparseTensor) or (inputs is None) == (logits is None):
        raise ArgumentError("ctc_loss takes sparse `labels`, and either `inputs` or `logits`")
    scores = logits if inputs is None else inputs
    return tf.nn.ctc_loss(labels, scores, None, sequence_length, time_major, blank_index=-1)


_export(__name__)
