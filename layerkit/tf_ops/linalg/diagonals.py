"""Diagonals and bands of matrices.

`k` counts diagonals upwards from the main one, and is one number or a pair (lowest, highest). The
diagonals of a pair lie in rows, from the highest down. `align` says to which side a short one is
pushed, first for those above the main diagonal and then for those below.
"""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dim import Size, is_known, public_shape, shapes_agree
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_size, as_sizes, one_of
from layerkit.ops.numpy.creation import iota
from layerkit.tf_ops.publishing import published

_ALIGNMENTS = ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")


def _matrices(x: Any) -> tuple[Tensor, Size, Size]:
    if (x := as_tensor(x)).ndim < 2:
        raise ShapeError(f"expected a matrix or a stack of them, got shape {x.shape}")
    return x, *x._spec.shape[-2:]


def _ends(k: Any) -> tuple[int, int]:
    if len(ends := as_sizes(k, "k")) not in (1, 2) or ends[0] > ends[-1]:
        raise ShapeError(f"k must be one diagonal, or (lowest, highest); got {k}")
    return ends[0], ends[-1]


class _Band:
    """Where the diagonals `k` of a matrix lie when they are packed into rows."""

    def __init__(self, k: Any, rows: Size, columns: Size, align: str) -> None:
        self.low, self.high = _ends(k)
        self.rows, self.columns = rows, columns
        self.above, self.below = one_of("align", align, _ALIGNMENTS).split("_")
        room = rows + min(self.high, 0), columns - max(self.low, 0)
        self.length = min(room) if is_known(*room) else room[0]
        if is_known(*room) and rows and columns and not -rows < self.low <= self.high < columns:
            raise ShapeError(f"a matrix of {rows} by {columns} has no diagonals {k}")
        self.count = self.high - self.low + 1
        self.shape = (self.length,) if self.count == 1 else (self.count, self.length)

    def padding_before(self, diagonals: Tensor) -> Tensor:
        own = ops.minimum(
            self.rows + ops.minimum(diagonals, 0), self.columns - ops.maximum(diagonals, 0)
        )
        is_right = ((diagonals >= 0) & (self.above == "RIGHT")) | (
            (diagonals <= 0) & (self.below == "RIGHT")
        )
        return ops.where(is_right, self.length - own, 0)

    def spread(self, packed: Tensor, elsewhere: Any) -> Tensor:
        """Matrices with the packed diagonals, and `elsewhere` at the other places."""
        if not shapes_agree(packed._spec.shape[-len(self.shape) :], self.shape):
            raise ShapeError(
                f"expected diagonals that end in {public_shape(self.shape)}, got {packed.shape}"
            )
        rows, columns = iota(self.rows)[:, None], iota(self.columns)
        diagonals = columns - rows
        inside = (diagonals >= self.low) & (diagonals <= self.high)
        places = (
            (self.high - diagonals) * self.length
            + ops.minimum(rows, columns)
            + self.padding_before(diagonals)
        )
        flat = ops.reshape(
            packed, (*packed._spec.shape[: -len(self.shape)], self.count * self.length)
        )
        return ops.where(inside, ops.take(flat, ops.where(inside, places, 0), -1), elsewhere)


@published("linalg.diag_part")
def diag_part(
    input: Any,
    name: str | None = "diag_part",
    k: Any = 0,
    padding_value: Any = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """The diagonals `k` of each matrix, with short ones filled up by `padding_value`."""
    x, rows, columns = _matrices(input)
    band = _Band(k, rows, columns, align)
    diagonals = band.high - iota(band.count)[:, None]
    steps = iota(band.length) - band.padding_before(diagonals)
    row, column = steps - ops.minimum(diagonals, 0), steps + ops.maximum(diagonals, 0)
    inside = (steps >= 0) & (row < rows) & (column < columns)
    flat = ops.reshape(x, (*x._spec.shape[:-2], rows * columns))
    values = ops.take(flat, ops.where(inside, row * columns + column, 0), -1)
    return (
        values[..., 0, :]
        if band.count == 1
        else ops.where(inside, values, as_tensor(padding_value, x.dtype))
    )


@published("linalg.diag")
def diag(
    diagonal: Any,
    name: str | None = "diag",
    k: Any = 0,
    num_rows: Any = -1,
    num_cols: Any = -1,
    padding_value: Any = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Matrices with these diagonals `k`, and `padding_value` elsewhere.

    Without `num_rows` and `num_cols` they are square. With one, the other is the least that fits.
    """
    x, (low, high) = as_tensor(diagonal), _ends(k)
    if not x.ndim:
        raise ShapeError("diag: expected a vector or a stack of them, got a scalar")
    rows, columns, length = as_size(num_rows), as_size(num_cols), x._spec.shape[-1]
    if rows == columns == -1:
        rows = columns = length + max(-min(high, 0), max(low, 0))
    rows = length - min(high, 0) if rows == -1 else rows
    columns = length + max(low, 0) if columns == -1 else columns
    return _Band(k, rows, columns, align).spread(x, as_tensor(padding_value, x.dtype))


@published("linalg.set_diag")
def set_diag(
    input: Any, diagonal: Any, name: str | None = "set_diag", k: Any = 0, align: str = "RIGHT_LEFT"
) -> Tensor:
    """The matrices with their diagonals `k` replaced."""
    x, rows, columns = _matrices(input)
    return _Band(k, rows, columns, align).spread(as_tensor(diagonal, x.dtype), x)


@published("linalg.tensor_diag")
def tensor_diag(diagonal: Any, name: str | None = None) -> Tensor:
    """A tensor with each axis twice, with `diagonal` where both halves of an index are equal."""
    x = as_tensor(diagonal)
    return ops.reshape(diag(ops.ravel(x)), x._spec.shape * 2)


@published("linalg.tensor_diag_part")
def tensor_diag_part(input: Any, name: str | None = None) -> Tensor:
    """The inverse of `tensor_diag`."""
    x = as_tensor(input)
    half = x._spec.shape[: x.ndim // 2]
    if not half or not shapes_agree(half * 2, x._spec.shape):
        raise ShapeError(f"tensor_diag_part: the two halves of the shape {x.shape} must be equal")
    return ops.reshape(diag_part(ops.reshape(x, (math.prod(half),) * 2)), half)


@published("linalg.band_part")
def band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    """Keeps `num_lower` diagonals below the main one and `num_upper` above; -1 keeps all."""
    x, rows, columns = _matrices(input)
    diagonals, lower, upper = iota(columns) - iota(rows)[:, None], *promote(num_lower, num_upper)
    return ops.where(
        ((lower < 0) | (-diagonals <= lower)) & ((upper < 0) | (diagonals <= upper)), x, False
    )


def three_diagonals(diagonals: Any, diagonals_format: str) -> list[Tensor]:
    """The diagonals above, on and below the main one, each with a value for every row."""
    if one_of("diagonals_format", diagonals_format, ("compact", "sequence", "matrix")) == "matrix":
        diagonals = diag_part(diagonals, k=(-1, 1), align="LEFT_RIGHT")
    parts = (
        promote(*diagonals) if diagonals_format == "sequence" else ops.unstack(diagonals, axis=-2)
    )
    if len(parts) != 3:
        raise ShapeError(f"expected three diagonals, got {len(parts)}")
    for place, widths in ((0, (0, 1)), (2, (1, 0))):
        if parts[place]._spec.shape[-1] == parts[1]._spec.shape[-1] - 1:
            parts[place] = ops.pad(parts[place], [(0, 0)] * (parts[place].ndim - 1) + [widths])
    return list(parts)


@published("linalg.tridiagonal_matmul")
def tridiagonal_matmul(
    diagonals: Any, rhs: Any, diagonals_format: str = "compact", name: str | None = None
) -> Tensor:
    """The product of tridiagonal matrices and `rhs`.

    They are whole ("matrix"), or their upper, main and lower diagonals are a list ("sequence") or
    rows ("compact"). The upper's last value and the lower's first are not used.
    """
    upper, main, lower = (part[..., None] for part in three_diagonals(diagonals, diagonals_format))
    x = _matrices(as_tensor(rhs, main.dtype))[0]
    wide = ops.pad(x, [(0, 0)] * (x.ndim - 2) + [(1, 1), (0, 0)])
    return upper * wide[..., 2:, :] + main * x + lower * wide[..., :-2, :]
