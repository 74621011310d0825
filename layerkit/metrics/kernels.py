"""The ops that add a batch to float64 accumulators."""

import math
from typing import Any

from layerkit.core.dim import shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.ops.nn.crossentropy import label_fault, label_kind

# In the kernel's order: 2 * (score > threshold) + (truth != 0).
OUTCOMES = ("true_negatives", "false_negatives", "false_positives", "true_positives")


def _check_tables(tables: tuple[Spec, ...], size: Any) -> None:
    if not all(table.dtype == "float64" and table.size == size for table in tables):
        raise ShapeError(f"expected accumulators of {size} float64 values, got {list(tables)}")


def _check_alike(batch: tuple[Spec, ...], counts: tuple[int, ...], dtypes_too: bool = True) -> None:
    if len(batch) not in counts or not all(
        shapes_agree(x.shape, batch[0].shape) and (x.dtype == batch[0].dtype or not dtypes_too)
        for x in batch
    ):
        raise ShapeError(
            f"expected {counts[0]} or {counts[1]} tensors that match, got {list(batch)}"
        )


def _sum_rule(*specs: Spec, counts: bool, scale: float) -> tuple[()]:
    _check_tables(specs[: 1 + counts], 1)
    _check_alike(specs[1 + counts :], (1, 2))
    return ()


def _sum_kernel(_: Any, *specs: Spec, counts: bool, scale: float) -> Kernel:
    values, weighted = specs[-1], len(specs) == 3 + counts
    return Kernel(
        "accumulate", values.dtype, size=values.size, counts=counts, weighted=weighted, scale=scale
    )


def _outcomes_rule(
    *specs: Spec, outcomes: tuple[int, ...], thresholds: tuple[float, ...], columns: int
) -> tuple[()]:
    if not (
        thresholds and 0 < len(outcomes) <= 4 and set(outcomes) <= {0, 1, 2, 3} and columns > 0
    ):
        raise ArgumentError(f"expected thresholds and outcomes, got {thresholds} and {outcomes}")
    _check_tables(specs[: len(outcomes)], len(thresholds) * columns)
    _check_alike(specs[len(outcomes) :], (2, 3))
    if columns > 1 and specs[-1].shape[-1:] != (columns,):
        raise ShapeError(f"expected {columns} labels along the last axis, got {specs[-1]}")
    return ()


def _outcomes_kernel(
    _: Any, *specs: Spec, outcomes: tuple[int, ...], thresholds: tuple[float, ...], columns: int
) -> Kernel:
    order = sorted(range(len(thresholds)), key=thresholds.__getitem__)
    return Kernel(
        "count_outcomes",
        specs[-1].dtype,
        rows=specs[-1].size // columns,
        columns=columns,
        thresholds=len(thresholds),
        weighted=len(specs) == len(outcomes) + 3,
        tables=len(outcomes),
        outcomes=outcomes,
        table=[*sorted(thresholds), *order],
    )


def _pairs_rule(matrix: Spec, *batch: Spec, ignored: int | None) -> tuple[()]:
    _check_tables((matrix,), math.isqrt(matrix.size) ** 2)
    _check_alike(batch, (2, 3), dtypes_too=False)
    return ()


def _pairs_kernel(
    _: Any,
    matrix: Spec,
    truth: Spec,
    predicted: Spec,
    weights: Spec | None = None,
    *,
    ignored: int | None,
) -> Kernel:
    return Kernel(
        "count_pairs",
        "float64" if weights is None else weights.dtype,
        size=truth.size,
        classes=math.isqrt(matrix.size),
        true_kind=label_kind(truth),
        predicted_kind=label_kind(predicted),
        weighted=weights is not None,
        ignores=ignored is not None,
        ignored=ignored or 0,
    )


def _places_rule(histogram: Spec, places: Spec, *weights: Spec) -> tuple[()]:
    _check_tables((histogram,), histogram.size)
    _check_alike((places, *weights), (1, 2), dtypes_too=False)
    if places.dtype != "int32":
        raise ShapeError(f"expected int32 places, got {places}")
    return ()


def _places_kernel(_: Any, histogram: Spec, places: Spec, weights: Spec | None = None) -> Kernel:
    return Kernel(
        "count_places",
        "float64" if weights is None else weights.dtype,
        size=places.size,
        bins=histogram.size,
        weighted=weights is not None,
    )


# Inputs: a histogram, places in it when flat, and perhaps weights. Those outside it are skipped.
COUNT_PLACES = Op("count_places", rule=_places_rule, kernel=_places_kernel, writes=True)
# Inputs: the total, the count if `counts`, values, and perhaps weights. `scale` weighs them all.
ACCUMULATE = Op(
    "accumulate", attributes=["counts", "scale"], rule=_sum_rule, kernel=_sum_kernel, writes=True
)
# Inputs: a table [thresholds, columns] for each outcome, truths, scores, and perhaps weights.
COUNT_OUTCOMES = Op(
    "count_outcomes",
    attributes=["outcomes", "thresholds", "columns"],
    rule=_outcomes_rule,
    kernel=_outcomes_kernel,
    writes=True,
)
# Inputs: the confusion matrix, true labels, predicted ones, and perhaps weights.
COUNT_PAIRS = Op(
    "count_pairs",
    attributes=["ignored"],
    rule=_pairs_rule,
    kernel=_pairs_kernel,
    writes=True,
    fault=label_fault,
)
