"""Ops that read class labels, which may come in any dtype."""

import jax
import jax.numpy as jnp
from jax import Array

from layerkit.graph.engines.xla.rule import Fault, fault_where, lowers

_NOT_WHOLE = -(2**63)  # stands for a label such as 0.5 or NaN


def whole_labels(labels: Array) -> Array:
    if labels.dtype.kind != "f":
        return labels.astype("int64")
    is_whole = (jnp.abs(labels) < 9e18) & (labels == jnp.floor(labels))
    return jnp.where(is_whole, labels.astype("int64"), _NOT_WHOLE)


def counted(labels: Array, ignored: int | None) -> Array:
    return jnp.ones(labels.shape, "bool") if ignored is None else labels != ignored


def label_fault(labels: Array, classes: int, counts: Array) -> Fault:
    return fault_where(counts & ((labels < 0) | (labels >= classes)), labels, classes)


def _one_hot(labels: Array, classes: int, ignored: int | None) -> tuple[Array, Array, Fault]:
    """Boolean one-hot rows, and which rows count."""
    labels = whole_labels(labels)
    counts = counted(labels, ignored)
    hot = (labels[..., None] == jnp.arange(classes)) & counts[..., None]
    return hot, counts, label_fault(labels, classes, counts)


@lowers("encode_labels")
def _encode_labels(
    labels: Array, classes: int, dtype: str, ignored: int | None
) -> tuple[Array, Fault]:
    hot, _, fault = _one_hot(labels, classes, ignored)
    return hot.astype(dtype), fault


@lowers("sparse_crossentropy")
def _sparse_crossentropy(logits: Array, labels: Array, ignored: int | None) -> tuple[Array, Fault]:
    hot, _, fault = _one_hot(labels, logits.shape[-1], ignored)
    return jnp.sum(jnp.where(hot, -jax.nn.log_softmax(logits), 0), -1), fault


@lowers("sparse_crossentropy_gradient")
def _sparse_crossentropy_gradient(
    logits: Array, labels: Array, g: Array, ignored: int | None
) -> tuple[Array, Fault]:
    hot, counts, fault = _one_hot(labels, logits.shape[-1], ignored)
    return jnp.where(counts[..., None], g[..., None] * (jax.nn.softmax(logits) - hot), 0), fault


@lowers("top_k_hits")
def _top_k_hits(scores: Array, labels: Array, k: int, first_wins: bool) -> Array:
    labels, classes = whole_labels(labels)[..., None], scores.shape[-1]
    own = jnp.take_along_axis(scores, labels, -1, mode="clip")
    beats = ~(scores <= own)  # as a NaN does
    if first_wins:
        beats |= (scores == own) & (jnp.arange(classes) < labels)
    can_hit = (labels >= 0) & (labels < classes) & (own == own)
    return (can_hit[..., 0] & (jnp.sum(beats, -1, "int32") < min(k, classes))).astype(scores.dtype)
