"""The two ops that belong to `fit`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_float
from layerkit.core.dispatch import apply
from layerkit.core.errors import NumericsError, OutOfRangeError, ShapeError
from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.core.tensor import from_array


class NonFiniteLossError(NumericsError):
    """`loss` is NaN or an infinity."""

    loss = math.nan
    steps_done = 0  # how many steps of the same call of the core came before this one


def _shuffled_rule(key: Spec, rows: int, count: int) -> Spec:
    if (key.shape, key.dtype) != ((3,), "int64") or not 0 <= count <= rows < 2**62:
        raise ShapeError(f"expected 3 int64s and at most {rows} entries, got {key} and {count}")
    return Spec((count,), "int64")


SHUFFLED_ROWS = Op(
    "shuffled_rows",
    attributes=("rows", "count"),
    rule=_shuffled_rule,
    kernel=lambda _, key, rows, count: Kernel("shuffled_rows", "int64", rows=rows, count=count),
    fault=lambda first, _, rows, count: OutOfRangeError(
        f"a permutation of {rows} rows has no {count} entries from {first} on"
    ),
)


def shuffled_rows(key: tuple[int, int], rows: int, first: int, count: int) -> NDArray[np.int64]:
    """`permutation[first : first + count]`, at a cost in time and memory of `count` alone."""
    start = from_array(np.array([*key, first]), "int64")
    order: NDArray[np.int64] = apply(SHUFFLED_ROWS, (start,), (rows, count))._view()
    return order


def _finite_rule(loss: Spec) -> tuple[()]:
    if not loss.is_float or loss.shape != ():
        raise ShapeError(f"expected one float, got {loss}")
    return ()


def _non_finite(sign: int, _: int) -> NonFiniteLossError:
    loss = sign * math.inf if sign else math.nan
    error = NonFiniteLossError(f"the loss is {loss}")
    error.loss = loss
    return error


REQUIRE_FINITE = Op(
    "require_finite",
    rule=_finite_rule,
    kernel=lambda _, loss: Kernel("require_finite", "int64", is_double=loss.dtype == "float64"),
    fault=_non_finite,
)


def require_finite(loss: Any) -> None:
    """Fails the step, compiled or not, if the loss is not finite."""
    apply(REQUIRE_FINITE, (as_float(loss),))
