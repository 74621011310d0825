"""The ops that add a batch to a metric's float64 accumulators."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array

from layerkit.graph.engines.xla.rule import Fault, earlier_fault, lowers
from layerkit.graph.engines.xla.rules.labels import counted, label_fault, whole_labels


def _weights(given: tuple[Array, ...], like: Array) -> Array:
    return given[0].astype("float64") if given else jnp.ones(like.shape, "float64")


@lowers("accumulate")
def _accumulate(*inputs: Array, counts: bool, scale: float) -> list[Array]:
    totals, values = inputs[: 1 + counts], inputs[1 + counts]
    weights = _weights(inputs[2 + counts :], values)
    weighted = jnp.where(weights == 0, 0, values.astype("float64") * weights)
    sums = jnp.sum(weighted), jnp.sum(weights)
    return [total + added * scale for total, added in zip(totals, sums)]


@lowers("count_outcomes")
def _count_outcomes(
    *inputs: Array, outcomes: tuple[int, ...], thresholds: tuple[float, ...], columns: int
) -> list[Array]:
    tables, batch = (
        inputs[: len(outcomes)],
        [x.reshape(-1, columns) for x in inputs[len(outcomes) :]],
    )
    truths, scores, weights = batch[0], batch[1], _weights(tuple(batch[2:]), batch[0])
    found = 2 * (scores > np.array(thresholds, scores.dtype)[:, None, None]) + (truths != 0)
    return [
        table + jnp.sum(jnp.where(found == outcome, weights, 0), 1).reshape(table.shape)
        for table, outcome in zip(tables, outcomes)
    ]


@lowers("count_pairs")
def _count_pairs(
    matrix: Array, truths: Array, predictions: Array, *weights: Array, ignored: int | None
) -> tuple[Array, Fault]:
    truths, predictions = whole_labels(truths), whole_labels(predictions)
    classes, counts = math.isqrt(matrix.size), counted(truths, ignored)
    places = jnp.where(counts, truths * classes + predictions, matrix.size)
    added = matrix.ravel().at[places].add(_weights(weights, truths), mode="drop")
    faults = [label_fault(labels, classes, counts) for labels in (truths, predictions)]
    return added.reshape(matrix.shape), earlier_fault(*faults)


@lowers("count_places")
def _count_places(histogram: Array, places: Array, *weights: Array) -> Array:
    places = jnp.where(places < 0, histogram.size, places)
    added = histogram.ravel().at[places].add(_weights(weights, places), mode="drop")
    return added.reshape(histogram.shape)
