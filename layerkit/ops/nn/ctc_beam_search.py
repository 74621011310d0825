"""The search for the likeliest label sequences of a CTC model, for a whole batch at once."""

import math
from typing import NamedTuple

from layerkit.core.conversion import as_tensor
from layerkit.core.tensor import Tensor
from layerkit.ops.core.control_flow import scan
from layerkit.ops.nn.log_sums import logaddexp
from layerkit.ops.numpy.creation import full, iota, zeros
from layerkit.ops.numpy.gather import take_along_axis
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.matrix_product import matmul
from layerkit.ops.numpy.reductions import max
from layerkit.ops.numpy.shapes import moveaxis, reshape, swapaxes
from layerkit.ops.numpy.sorting import top_k

_NEVER = -math.inf


class _Beams(NamedTuple):
    """The best prefixes so far. Each field starts with the axes (batch, beams)."""

    labels: Tensor  # padded with -1
    lengths: Tensor
    last: Tensor  # the last label, or the blank if there is none
    shared: Tensor  # for each pair of beams, the length of their common prefix
    after_blank: Tensor  # the log-probability of the alignments that end in a blank
    after_label: Tensor  # and of those that end in the last label


def beam_search(
    log_probabilities: Tensor, counted: Tensor, width: int, blank: int
) -> tuple[Tensor, Tensor]:
    """The labels (batch, width, steps) and log-probabilities (batch, width), the best first."""
    (batch, steps, classes), dtype = log_probabilities._spec.shape, log_probabilities.dtype
    # A step past the end is a certain blank, which changes no prefix's probability.
    only_blank = as_tensor(where(iota(classes) == blank, 0.0, _NEVER), dtype)
    by_step = moveaxis(where(counted[..., None], log_probabilities, only_blank), 1, 0)
    impossible = full((batch, width), _NEVER, dtype)
    beams = _Beams(
        labels=full((batch, width, steps), -1, "int32"),
        lengths=zeros((batch, width), "int32"),
        last=full((batch, width), blank, "int32"),
        shared=zeros((batch, width, width), "int32"),
        after_blank=where(iota(width) == 0, 0, impossible),
        after_label=impossible,
    )
    if steps != 0:
        beams, _ = scan(lambda old, step: (_advanced(old, step, blank), None), beams, by_step)
    scores = logaddexp(beams.after_blank, beams.after_label)
    return where((scores > _NEVER)[..., None], beams.labels, -1), scores


def _advanced(beams: _Beams, step: Tensor, blank: int) -> _Beams:
    batch, width, steps = beams.labels._spec.shape
    classes = iota(step._spec.shape[-1])
    total, is_last = (
        logaddexp(beams.after_blank, beams.after_label),
        beams.last[..., None] == classes,
    )
    # A repeated label is a new one only after a blank.
    grown = where(is_last, beams.after_blank[..., None], total[..., None]) + step[:, None]
    after_blank = total + step[:, blank, None]
    after_label = beams.after_label + take_along_axis(step, beams.last, -1)

    # Where beam i and one more label is beam j, those alignments go to j.
    lengths, is_alive = beams.lengths[..., None], total > _NEVER
    is_parent = (beams.shared == lengths) & (beams.lengths[:, None] == lengths + 1)
    is_parent &= is_alive[:, None]
    inherited = where(is_parent, take_along_axis(grown, beams.last[:, None], -1), _NEVER)
    after_label = logaddexp(after_label, max(inherited, 1))
    is_known_already = matmul(as_tensor(is_parent, "float32"), as_tensor(is_last, "float32")) > 0
    grown = where(is_known_already, _NEVER, grown)

    # The blank's column stands for the beam as it is.
    choices = where(classes == blank, logaddexp(after_blank, after_label)[..., None], grown)
    scores, places = top_k(reshape(choices, (batch, width * classes.size)), width)
    sources, label = places // classes.size, places % classes.size
    grows = label != blank

    def chosen(field: Tensor) -> Tensor:
        return take_along_axis(field, sources if field.ndim == 2 else sources[..., None], 1)

    is_end = iota(steps) == chosen(beams.lengths)[..., None]
    labels = where(is_end & grows[..., None], label[..., None], chosen(beams.labels))
    # Each prefix has grown by one label at most, and so has what two of them have in common.
    shared = take_along_axis(chosen(beams.shared), sources[:, None], 2)
    following = take_along_axis(labels, shared, 2)
    agree = (following == swapaxes(following, 1, 2)) & (following >= 0)
    return _Beams(
        labels=labels,
        lengths=chosen(beams.lengths) + as_tensor(grows, "int32"),
        last=where(grows, label, chosen(beams.last)),
        shared=shared + as_tensor(agree, "int32"),
        after_blank=where(grows, _NEVER, chosen(after_blank)),
        after_label=where(grows, scores, chosen(after_label)),
    )
