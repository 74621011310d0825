"""Diagonals, and the rarer products of vectors and matrices."""

from typing import Any

from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dim import smaller
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_int, as_size, check_choice
from layerkit.ops.numpy.creation import eye, iota
from layerkit.ops.numpy.flipping import flip
from layerkit.ops.numpy.fourier import extract_sequences
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.joining import stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.matrix_product import matmul
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.shapes import expand_dims, moveaxis, ravel, reshape
from layerkit.ops.numpy.splitting import unstack


def diagonal(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A diagonal of two axes, `offset` above the main one, as the last axis.

    Args:
        x: A tensor.
        offset: The diagonal: 0 is the main one, and those above it are positive.
        axis1: The axis of rows.
        axis2: The axis of columns.
    """
    x, offset = moveaxis(x, (axis1, axis2), (-2, -1)), as_int(offset, "offset")
    *rest, rows, columns = x._spec.shape
    row, column = (
        smaller(skipped, size) if skipped > 0 else 0
        for skipped, size in ((-offset, rows), (offset, columns))
    )
    count = smaller(rows - row, columns - column)
    places = iota(count, rows * columns) * (columns + 1) + (
        row * columns + column if count != 0 else 0
    )
    return take(reshape(x, (*rest, rows * columns)), places, -1)


def trace(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The sum of `diagonal`.

    Args:
        x: A tensor.
        offset: The diagonal: 0 is the main one, and those above it are positive.
        axis1: The axis of rows.
        axis2: The axis of columns.
    """
    return sum(diagonal(x, offset, axis1, axis2), -1)


def diagflat(x: Any, k: int = 0) -> Tensor:
    """A square matrix of zeros, with the flattened values on diagonal `k`.

    Args:
        x: A tensor.
        k: The diagonal: 0 is the main one, and those above it are positive.
    """
    x, k = ravel(x), as_int(k, "k")
    square = where(eye(x.size, dtype="bool"), x, False)
    return pad(square, [(max(-k, 0), max(k, 0)), (max(k, 0), max(-k, 0))])


def diag(x: Any, k: int = 0) -> Tensor:
    """Diagonal `k` of a matrix, or the matrix that has a vector there.

    Args:
        x: A matrix or a vector.
        k: The diagonal: 0 is the main one, and those above it are positive.
    """
    x = as_tensor(x)
    if x.ndim not in (1, 2):
        raise ShapeError(f"diag: expected a vector or a matrix, got shape {x.shape}")
    return diagflat(x, k) if x.ndim == 1 else diagonal(x, k)


def kron(x1: Any, x2: Any) -> Tensor:
    """The Kronecker product: a block for each value of x1, holding that value times x2."""
    a, b = promote(x1, x2)
    outer, inner = ((1,) * (max(a.ndim, b.ndim) - x.ndim) + x._spec.shape for x in (a, b))
    a = reshape(a, [n for size in outer for n in (size, 1)])
    b = reshape(b, [n for size in inner for n in (1, size)])
    return reshape(a * b, [m * n for m, n in zip(outer, inner)])


def cross(
    x1: Any, x2: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Tensor:
    """The cross product of vectors of 3 values, or of 2. Two of 2 give only its last value.

    Args:
        x1: A tensor.
        x2: Another, which broadcasts with it.
        axisa: The axis of x1's vectors.
        axisb: That of x2's.
        axisc: That of the result's.
        axis: One axis for all three, in their place.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    x1, x2 = promote(x1, x2)
    if not {x.shape[as_axis(at, x.ndim)] for x, at in ((x1, axisa), (x2, axisb))} <= {2, 3}:
        raise ShapeError(f"cross: expected vectors of 2 or 3, got shapes {x1.shape} and {x2.shape}")
    a: list[Any] = unstack(x1, axis=axisa)
    b: list[Any] = unstack(x2, axis=axisb)
    (ax, ay, az), (bx, by, bz) = [*a, 0][:3], [*b, 0][:3]
    last: Any = ax * by - ay * bx
    return (
        last
        if len(a) == len(b) == 2
        else stack([ay * bz - az * by, az * bx - ax * bz, last], axisc)
    )


def vander(x: Any, N: int | None = None, increasing: bool = False) -> Tensor:
    """For each value of a vector, a row of its powers from N - 1 down to 0.

    Args:
        x: A vector.
        N: The number of columns; by default, the vector's length.
        increasing: Whether the powers run from 0 up instead.
    """
    x = as_tensor(x)
    if x.ndim != 1:
        raise ShapeError(f"vander: expected a vector, got shape {x.shape}")
    powers = as_tensor(iota(x.size if N is None else as_size(N)), x.dtype)
    return expand_dims(x, 1) ** (powers if increasing else flip(powers))


def correlate(x1: Any, x2: Any, mode: str = "valid") -> Tensor:
    """The dot product of two vectors at each shift of one along the other.

    Args:
        x1: A vector.
        x2: Another.
        mode: "valid" for the shifts at which they overlap whole, "same" for as many as the longer
            has values, or "full" for all at which they overlap.
    """
    check_choice(mode, ("valid", "same", "full"), "mode")
    a, b = promote(x1, x2, floating=True)
    if a.ndim != 1 or b.ndim != 1 or not a.size or not b.size:
        raise ShapeError(f"correlate: expected two vectors, got shapes {a.shape} and {b.shape}")
    if a.size < b.size:
        return flip(correlate(b, a, mode))
    margins = {"valid": 0, "same": (b.size // 2, (b.size - 1) // 2), "full": b.size - 1}
    return matmul(extract_sequences(pad(a, margins[mode]), b.size, 1), b)
