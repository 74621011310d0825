"""Connectionist temporal classification, for labels that are not aligned with the steps."""

from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int, as_size
from layerkit.ops.numpy.creation import iota
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.tf_ops.publishing import published


def _batch_major(logits: Any, time_major: bool, blank_index: Any) -> tuple[Tensor, int]:
    if (x := as_float(logits)).ndim != 3:
        raise ShapeError(f"expected logits of steps, batch and classes, got shape {x.shape}")
    blank = as_int(blank_index, "blank_index")
    return ops.swapaxes(x, 0, 1) if time_major else x, blank + (x.shape[2] if blank < 0 else 0)


@published("nn.ctc_loss")
def ctc_loss(
    labels: Any,
    logits: Any,
    label_length: Any,
    logit_length: Any,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> Tensor:
    """For each example, -log P(labels), summed over all ways to spread them over the steps.

    Args:
        labels: (batch, labels), of which the first `label_length` count; or a SparseTensor.
        logits: (steps, batch, classes), or without `logits_time_major` (batch, steps, classes).
        logit_length: How many steps count.
        unique: Only a hint about speed.
        blank_index: The class that stands for no label. Dense labels default to 0.
    """
    if isinstance(labels, SparseTensor):
        if blank_index is None:
            raise ArgumentError("ctc_loss: sparse labels need a blank_index")
        label_length = ops.sum(labels.with_values(ops.ones_like(labels.values)).to_dense(), 1)
        labels = labels.to_dense()
    x, blank = _batch_major(logits, logits_time_major, blank_index or 0)
    return ops.ctc_loss(labels, x, label_length, logit_length, blank)


@published("nn.ctc_greedy_decoder")
def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True, blank_index: int | None = None
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest class of each step of (steps, batch, classes), less blanks and repeats.

    Gives a list of one SparseTensor, and minus the sum of the chosen logits (batch, 1). The blank
    is by default the last class.
    """
    x, blank = _batch_major(inputs, True, -1 if blank_index is None else blank_index)
    (labels,), scores = ops.ctc_decode(
        x, sequence_length, merge_repeated=merge_repeated, mask_index=blank
    )
    return [_without_padding(labels)], scores


@published("nn.ctc_beam_search_decoder")
def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    """The `top_paths` likeliest sequences for (steps, batch, classes), whose blank is the last.

    Gives a SparseTensor for each path, and their log-probabilities (batch, top_paths).
    """
    x, blank = _batch_major(inputs, True, -1)
    paths, scores = ops.ctc_decode(
        x, sequence_length, "beam_search", beam_width, top_paths, mask_index=blank
    )
    return list(map(_without_padding, paths)), scores


def _without_padding(labels: Tensor) -> SparseTensor:
    rows, columns = ops.nonzero(labels >= 0)
    shape = (len(labels), int(ops.max(columns, initial=-1)) + 1)
    values = as_tensor(labels[rows, columns], "int64")
    return SparseTensor(ops.stack([rows, columns], 1), values, shape)


@published("nn.collapse_repeated")
def collapse_repeated(
    labels: Any, seq_length: Any, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Each row's first `seq_length` labels with runs merged, padded with 0; and the new lengths."""
    x, lengths = as_tensor(labels), as_tensor(seq_length)
    if x.ndim != 2:
        raise ShapeError(f"collapse_repeated: expected (batch, labels), got shape {x.shape}")
    steps = iota(x._spec.shape[1])
    kept = (steps < lengths[:, None]) & ((steps == 0) | (x != ops.roll(x, 1, 1)))
    counts = ops.sum(kept, 1)
    packed = ops.take_along_axis(ops.where(kept, x, 0), ops.argsort(~kept), 1)
    return packed[:, : as_size(ops.max(counts, initial=0))], as_tensor(counts, lengths.dtype)
