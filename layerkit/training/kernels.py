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
    """`loss` is NaN or an infinity. It is NaN too if only the gradient is not finite."""

    loss = math.nan
    cause = ""  # the message, with no context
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


def _finite_rule(loss: Spec, is_gradient: bool) -> tuple[()]:
    if not loss.is_float or loss.shape != ():
        raise ShapeError(f"expected one float, got {loss}")
    return ()


def _non_finite(sign: int, _: int, is_gradient: bool) -> NonFiniteLossError:
    loss = sign * math.inf if sign and not is_gradient else math.nan
    cause = "the loss is finite, but its gradient is not" if is_gradient else f"the loss is {loss}"
    error = NonFiniteLossError(cause)
    error.loss, error.cause = loss, cause
    return error


REQUIRE_FINITE = Op(
    "require_finite",
    attributes=("is_gradient",),
    rule=_finite_rule,
    kernel=lambda _, loss, is_gradient: Kernel(
        "require_finite", "int64", is_double=loss.dtype == "float64"
    ),
    fault=_non_finite,
)


def require_finite(loss: Any, is_gradient: bool = False) -> None:
    """Fails the step, compiled or not, if the loss or the gradients' sum is not finite."""
    apply(REQUIRE_FINITE, (as_float(loss),), (is_gradient,))
