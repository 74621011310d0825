"""Training on a sample of the classes, where there are too many to score them all.

A sampler takes the `true_classes` (batch, num_true). It draws `num_sampled` classes below
`range_max`, which with `unique` all differ, and says how often it expects to draw each class.
"""

from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dim import agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_positive, refuse
from layerkit.tf_ops import random
from layerkit.tf_ops.arrays.indexing import gather
from layerkit.tf_ops.nn.embeddings import embedding_lookup
from layerkit.tf_ops.nn.losses import (
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
)
from layerkit.tf_ops.publishing import published


class Candidates(NamedTuple):
    sampled_candidates: Tensor
    true_expected_count: Tensor
    sampled_expected_count: Tensor


def _true_classes(classes: Any, num_true: int) -> Tensor:
    x = as_tensor(classes, "int64")
    if x.ndim != 2 or not agree(x._spec.shape[1], num_true):
        raise ShapeError(f"expected true classes of shape (batch, {num_true}), got {x.shape}")
    return x


def _sample(
    weights: Tensor, classes: Any, num_true: int, count: int, unique: bool, seed: Any
) -> Candidates:
    true, count = _true_classes(classes, num_true), as_positive(count, "num_sampled")
    chances = weights / ops.sum(weights)
    if unique:
        if count > chances.size:
            raise ArgumentError(f"cannot draw {count} different classes from {chances.size}")
        # Each class first turns up after an exponential wait. The last that is kept ends the draw.
        waits = ops.log(random.uniform([chances.size], dtype="float64", seed=seed)) / chances
        negated_waits, sampled = ops.top_k(waits, count)
        draws = ops.maximum(-negated_waits[-1], count)
    else:
        points = random.uniform([count], dtype="float64", seed=seed)
        sampled = ops.minimum(
            ops.searchsorted(ops.cumsum(chances), points, "right"), chances.size - 1
        )

    def expected(wanted: Tensor) -> Tensor:
        chance = gather(chances, wanted)
        return as_tensor(
            -ops.expm1(draws * ops.log1p(-chance)) if unique else count * chance, "float32"
        )

    return Candidates(as_tensor(sampled, "int64"), expected(true), expected(sampled))


@published("random.uniform_candidate_sampler")
def uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: Any = None,
    name: str | None = None,
) -> Candidates:
    """A sampler for which every class is as likely."""
    weights = ops.ones(as_positive(range_max, "range_max"), "float64")
    return _sample(weights, true_classes, num_true, num_sampled, unique, seed)


@published("random.log_uniform_candidate_sampler")
def log_uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: Any = None,
    name: str | None = None,
) -> Candidates:
    """A sampler for words in order of frequency: class k is as likely as log((k + 2) / (k + 1))."""
    weights = ops.log1p(1 / ops.arange(1, as_positive(range_max, "range_max") + 1, dtype="float64"))
    return _sample(weights, true_classes, num_true, num_sampled, unique, seed)


@published("random.fixed_unigram_candidate_sampler")
def fixed_unigram_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Any = (),
    seed: Any = None,
    name: str | None = None,
) -> Candidates:
    """A sampler for which each class is as likely as its count in `unigrams`, to the `distortion`.

    The first `num_reserved_ids` classes are never drawn. A `vocab_file` and shards are refused.
    """
    refuse("vocab_file", vocab_file, "read the counts, and give them as `unigrams`")
    refuse(
        "num_shards", (num_shards, shard) != (1, 0) and num_shards, "sample from all the classes"
    )
    weights = ops.pad(as_tensor(unigrams, "float64") ** distortion, (num_reserved_ids, 0))
    if weights.shape != (range_max,):
        raise ShapeError(f"expected a count for each of {range_max} classes, got {weights.size}")
    return _sample(weights, true_classes, num_true, num_sampled, unique, seed)


@published("random.all_candidate_sampler")
def all_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    seed: Any = None,
    name: str | None = None,
) -> Candidates:
    """Gives every class below `num_sampled` once, whatever `unique` and `seed` are."""
    expected = ops.ones_like(_true_classes(true_classes, num_true), "float32")
    return Candidates(
        ops.arange(num_sampled, dtype="int64"), expected, ops.ones(num_sampled, "float32")
    )


@published("nn.compute_accidental_hits")
def compute_accidental_hits(
    true_classes: Any,
    sampled_candidates: Any,
    num_true: int,
    seed: Any = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """For each candidate that is a true class: the example, its place, and the lowest float32."""
    rows, _, places = ops.nonzero(
        _true_classes(true_classes, num_true)[..., None] == sampled_candidates
    )
    lowest = ops.zeros_like(rows, "float32")
    return rows, as_tensor(places, "int64"), lowest + float(lowest.dtype.min)


def _sampled_logits(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_true: int,
    candidates: Any,
    removes_hits: bool,
) -> tuple[Tensor, Tensor]:
    """Labels and logits (batch, true then sampled classes), less the logs of expected counts."""
    x, true = as_float(inputs), _true_classes(labels, num_true)
    sampled, true_counts, sampled_counts = (ops.stop_gradient(each) for each in candidates)
    own = ops.sum(x[:, None] * embedding_lookup(weights, true), -1) + embedding_lookup(biases, true)
    others = x @ ops.transpose(embedding_lookup(weights, sampled)) + embedding_lookup(
        biases, sampled
    )
    if removes_hits:
        others = ops.where(ops.any(true[..., None] == sampled, 1), float(x.dtype.min), others)
    own, others = (
        y - ops.log(as_tensor(n, x.dtype))
        for y, n in [(own, true_counts), (others, sampled_counts)]
    )
    targets = ops.concatenate([ops.ones_like(own) / num_true, ops.zeros_like(others)], 1)
    return targets, ops.concatenate([own, others], 1)


@published("nn.nce_loss")
def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    name: str | None = "nce_loss",
) -> Tensor:
    """For each example, the sigmoid cross-entropy of telling its labels from sampled classes.

    Args:
        weights, biases: (num_classes, features) and (num_classes,).
        labels, inputs: (batch, num_true) and (batch, features).
        sampled_values: What a sampler gave, by default `log_uniform_candidate_sampler`.
        remove_accidental_hits: Whether a sampled class is left out where it is a label.
    """
    if sampled_values is None:
        sampled_values = log_uniform_candidate_sampler(
            labels, num_true, num_sampled, True, num_classes
        )
    pair = _sampled_logits(
        weights, biases, labels, inputs, num_true, sampled_values, remove_accidental_hits
    )
    return ops.sum(sigmoid_cross_entropy_with_logits(*pair), 1)


@published("nn.sampled_softmax_loss")
def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    seed: Any = None,
    name: str | None = "sampled_softmax_loss",
) -> Tensor:
    """As `nce_loss`, but the softmax cross-entropy over the labels and the sampled classes."""
    if sampled_values is None:
        sampled_values = log_uniform_candidate_sampler(
            labels, num_true, num_sampled, True, num_classes, seed
        )
    pair = _sampled_logits(
        weights, biases, labels, inputs, num_true, sampled_values, remove_accidental_hits
    )
    return softmax_cross_entropy_with_logits(*pair)
