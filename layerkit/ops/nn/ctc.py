"""Connectionist temporal classification, for labels that are not aligned with the steps."""

from typing import Any

from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int, as_positive, check_choice
from layerkit.ops.nn.log_sums import logsumexp
from layerkit.ops.nn.softmaxes import log_softmax
from layerkit.ops.numpy.creation import iota, ones_like
from layerkit.ops.numpy.gather import take_along_axis
from layerkit.ops.numpy.joining import stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.reductions import argmax, max, sum
from layerkit.ops.numpy.shapes import broadcast_to, expand_dims, reshape, swapaxes
from layerkit.ops.numpy.sorting import argsort
from layerkit.ops.numpy.splitting import unstack

_IMPOSSIBLE = -1e5  # a log-probability; finite, so that gradients are too


def _lengths(lengths: Any, batch: Any) -> Tensor:
    return reshape(as_tensor(lengths, "int32"), (batch, 1))


def ctc_loss(
    target: Any, output: Any, target_length: Any, output_length: Any, mask_index: int = 0
) -> Tensor:
    """For each example, -log P(target), summed over all ways to spread it over the steps.

    Args:
        target: Labels (batch, labels), of which the first `target_length` count.
        output: Logits (batch, steps, classes), of which the first `output_length` count.
        target_length: Integers, `(batch,)`.
        output_length: Integers, `(batch,)`.
        mask_index: The class that stands for no label.
    """
    target, logits = as_tensor(target, "int32"), as_float(output)
    if (target.ndim, logits.ndim) != (2, 3) or not shapes_agree(
        target._spec.shape[:1], logits._spec.shape[:1]
    ):
        raise ShapeError(
            "ctc_loss: expected labels (batch, labels) and logits (batch, steps, classes), got "
            f"shapes {target.shape} and {logits.shape}"
        )
    (batch, labels), blank = target._spec.shape, as_int(mask_index, "mask_index")
    used, steps = _lengths(target_length, batch), _lengths(output_length, batch)
    # The states of an alignment: each label, with a blank before it and after the last.
    target = where(iota(labels) < used, target, blank)
    states = reshape(stack([ones_like(target) * blank, target], -1), (batch, 2 * labels))
    states = pad(states, [(0, 0), (0, 1)], constant_values=blank)
    may_skip = states != pad(states, [(0, 0), (2, 0)], constant_values=blank)[:, :-2]
    scores = take_along_axis(log_softmax(logits), expand_dims(states, 1), -1)

    places = iota(2 * labels + 1)
    paths = as_tensor(broadcast_to(places != 0, states._spec.shape), logits.dtype) * _IMPOSSIBLE
    for step, score in enumerate(unstack(scores, axis=1)):
        before = pad(paths, [(0, 0), (2, 0)], constant_values=_IMPOSSIBLE)
        ways = stack([paths, before[:, 1:-1], where(may_skip, before[:, :-2], _IMPOSSIBLE)])
        paths = where(step < steps, logsumexp(ways, 0) + score, paths)
    is_end = (places == 2 * used) | (places == 2 * used - 1)
    return -logsumexp(where(is_end, paths, _IMPOSSIBLE), -1)


def ctc_decode(
    inputs: Any,
    sequence_lengths: Any,
    strategy: str = "greedy",
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
    mask_index: int | None = 0,
) -> tuple[Tensor, Tensor]:
    """The likeliest label sequences, with the blanks and the repeats of their steps taken out.

    Args:
        inputs: Logits (batch, steps, classes).
        sequence_lengths: How many steps of each example count.
        strategy: "greedy" takes the best class of each step. "beam_search" adds up all the ways to
            spread a sequence over the steps, and so may find a likelier one.
        beam_width: How many sequences the search keeps at each step.
        top_paths: How many of them it gives.
        merge_repeated: Whether the greedy strategy counts a run of one class as one label.
        mask_index: The class that stands for no label. None means the last.

    Returns:
        Labels (paths, batch, steps), padded with -1, and their scores (batch, paths). A search
        gives log-probabilities, the best first. The greedy path has minus the sum of its logits.
    """
    check_choice(strategy, ("greedy", "beam_search"), "strategy")
    logits = as_float(inputs)
    if logits.ndim != 3:
        raise ShapeError(f"ctc_decode: expected (batch, steps, classes), got shape {logits.shape}")
    batch, steps, classes = logits._spec.shape
    counted = iota(steps) < _lengths(sequence_lengths, batch)
    blank = -1 if mask_index is None else as_int(mask_index, "mask_index")
    blank += classes if blank < 0 else 0
    if strategy == "beam_search":
        if as_positive(top_paths, "top_paths") > as_positive(beam_width, "beam_width"):
            raise ArgumentError(f"top_paths={top_paths} is more than beam_width={beam_width}")
        from layerkit.ops.nn.ctc_beam_search import beam_search

        labels, scores = beam_search(log_softmax(logits), counted, beam_width, blank)
        return swapaxes(labels[:, :top_paths], 0, 1), scores[:, :top_paths]
    labels = argmax(logits, -1)
    kept = counted & (labels != blank)
    if merge_repeated:
        kept &= labels != pad(labels, [(0, 0), (1, 0)], constant_values=-1)[:, :-1]
    labels = take_along_axis(where(kept, labels, -1), argsort(~kept), -1)
    return labels[None], -sum(where(counted, max(logits, -1), 0), -1, keepdims=True)
