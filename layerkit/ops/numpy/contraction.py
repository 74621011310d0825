"""Sums of products over named axes, each brought to one matrix product."""

import functools
import math
import re
from typing import Any

from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dim import Size, agree, is_known, shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axes, as_int
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.matrix_product import matmul, product
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.shapes import moveaxis, ravel, reshape, swapaxes, transpose

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")

# A tensor with one label for each axis.
Labelled = tuple[Tensor, list[Any]]


@functools.lru_cache(maxsize=256)
def _parse(subscripts: str, ranks: tuple[int, ...]) -> tuple[list[list[Any]], list[Any]]:
    """The labels of each operand and of the result. Those of `...` are -1, -2, ... from its end."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks) or not all(map(_TERM.fullmatch, [*terms, right])):
        raise ArgumentError(
            f"einsum: expected subscripts such as 'ij,jk->ik' for {len(ranks)} operands, got "
            f"{subscripts!r}"
        )

    def labels(term: str, unnamed: int) -> list[Any]:
        before, dots, after = term.partition("...")
        return [*before, *range(-unnamed if dots else 0, 0), *after]

    unnamed = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks)]
    inputs = list(map(labels, terms, unnamed))
    if tuple(map(len, inputs)) != ranks:
        raise ShapeError(f"einsum: {subscripts!r} does not fit operands of ranks {ranks}")
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    output = labels(right, max(unnamed))
    if len(set(output)) != len(output) or not set(output) <= set().union(*inputs):
        raise ArgumentError(f"einsum: the result of {subscripts!r} has a repeated or unknown axis")
    return inputs, output


def _without_repeats(x: Tensor, labels: list[Any]) -> Labelled:
    """Takes the diagonal of each pair of axes that share a label."""
    while repeated := [label for label in labels if labels.count(label) > 1]:
        pair = [axis for axis, label in enumerate(labels) if label == repeated[0]][:2]
        x = moveaxis(x, pair, (-2, -1))
        *rest, rows, columns = x._spec.shape
        if not agree(rows, columns):
            raise ShapeError(f"einsum: axis {repeated[0]!r} has sizes {rows} and {columns}")
        x = take(
            reshape(x, (*rest, rows * columns)), iota(rows, rows * columns) * (columns + 1), -1
        )
        labels = [label for axis, label in enumerate(labels) if axis not in pair] + repeated[:1]
    return x, labels


def _keeping(x: Tensor, labels: list[Any], wanted: set[Any]) -> Labelled:
    """Sums over the axes that are not wanted."""
    if axes := [axis for axis, label in enumerate(labels) if label not in wanted]:
        x = as_tensor(sum(x, axes), x.dtype)
    return x, [label for label in labels if label in wanted]


def _as_matrices(
    operand: Labelled, batch: list[Any], rows: list[Any], columns: list[Any]
) -> tuple[Tensor, bool]:
    """A stack of matrices, and whether they were left transposed to spare a copy."""
    x, labels = operand
    flipped = bool(rows and columns) and labels[-1] in rows
    groups = [batch, columns, rows] if flipped else [batch, rows, columns]
    sizes = dict(zip(labels, x._spec.shape))
    x = transpose(x, [labels.index(label) for group in groups for label in group])
    shape = [math.prod(sizes[label] for label in group) for group in groups]
    return reshape(x, shape if batch else shape[1:]), flipped


def _contract(first: Labelled, second: Labelled, wanted: set[Any]) -> Labelled:
    """Multiplies two operands, and sums over the axes that they share and that are not wanted."""
    shared = [label for label in first[1] if label in second[1]]
    batch = [label for label in shared if label in wanted]
    summed = [label for label in shared if label not in wanted]
    rows, columns = ([label for label in x[1] if label not in shared] for x in (first, second))
    a, flip_a = _as_matrices(first, batch, rows, summed)
    b, flip_b = _as_matrices(second, batch, summed, columns)
    if not summed:
        result = a * b
    elif a._spec.is_float:
        result = product(a, b, flip_a, flip_b)
    else:
        result = matmul(swapaxes(a, -1, -2) if flip_a else a, swapaxes(b, -1, -2) if flip_b else b)
    sizes = dict(zip(second[1] + first[1], second[0]._spec.shape + first[0]._spec.shape))
    labels = batch + rows + columns
    return reshape(result, [sizes[label] for label in labels]), labels


def _without_broadcast_axes(operands: list[Labelled]) -> list[Labelled]:
    """Drops each axis of size 1 whose label has another size elsewhere."""
    sizes: dict[Any, Size] = {}
    for x, labels in operands:
        for label, size in zip(labels, x._spec.shape):
            if size != 1 and not agree(sizes.setdefault(label, size), size):
                shapes = ", ".join(str(each.shape) for each, _ in operands)
                raise ShapeError(
                    f"einsum: axis {label if isinstance(label, str) else '...'!r} has sizes "
                    f"{sizes[label]} and {size}, in shapes {shapes}"
                )
    result = []
    for x, labels in operands:
        kept = {a: size for a, size in zip(labels, x._spec.shape) if size != 1 or a not in sizes}
        result.append((reshape(x, tuple(kept.values())), list(kept)))
    return result


def einsum(subscripts: str, *operands: Any, optimize: Any = None) -> Tensor:
    """Einstein summation, as in NumPy. Operands are joined in pairs, in the order given.

    Args:
        subscripts: A letter for each axis, as in "bij,bjk->bik". Those missing after "->" are
            summed over, and "..." stands for any further axes.
        *operands: The tensors.
        optimize: If true, the pair with the smallest result is joined first.
    """
    if not isinstance(subscripts, str) or not operands:
        raise ArgumentError(f"einsum: expected subscripts and then operands, got {subscripts!r}")
    tensors = promote(*operands)
    inputs, output = _parse(subscripts, tuple(x._spec.ndim for x in tensors))
    waiting = _without_broadcast_axes(list(map(_without_repeats, tensors, inputs)))
    while len(waiting) > 1:
        i, j = _smallest_pair(waiting, output) if optimize else (0, 1)
        second, first = waiting.pop(j), waiting.pop(i)
        wanted = set(output).union(*(labels for _, labels in waiting))
        first = _keeping(*first, wanted.union(second[1]))
        waiting.insert(0, _contract(first, _keeping(*second, wanted.union(first[1])), wanted))
    x, labels = _keeping(*waiting[0], set(output))
    return transpose(x, [labels.index(label) for label in output])


def _smallest_pair(operands: list[Labelled], output: list[Any]) -> tuple[int, int]:
    def result_size(pair: tuple[int, int]) -> int:
        wanted = set(output).union(*(x[1] for i, x in enumerate(operands) if i not in pair))
        sizes = {a: n for i in pair for a, n in zip(operands[i][1], operands[i][0]._spec.shape)}
        return math.prod(size for a, size in sizes.items() if a in wanted and is_known(size))

    return min(((i, j) for j in range(len(operands)) for i in range(j)), key=result_size)


def tensordot(x1: Any, x2: Any, axes: Any = 2) -> Tensor:
    """Sums products over pairs of axes. The result has x1's other axes, and then x2's.

    Args:
        x1: A tensor.
        x2: Another.
        axes: How many of x1's last axes pair with x2's first, or two lists of axes.
    """
    a, b = promote(x1, x2)
    if not isinstance(axes, list | tuple):
        count = as_int(axes, "axes")
        axes = (range(-count, 0), range(count)) if 0 <= count <= min(a.ndim, b.ndim) else ()
    if len(axes) != 2:
        raise ArgumentError(
            "tensordot: axes must be a count within both ranks, or two lists of axes"
        )
    left, right = as_axes(axes[0], a.ndim), as_axes(axes[1], b.ndim)
    if not shapes_agree(*(tuple(x._spec.shape[i] for i in s) for x, s in ((a, left), (b, right)))):
        raise ShapeError(f"cannot sum over axes {left} of {a.shape} and axes {right} of {b.shape}")
    partners = dict(zip(right, left))
    labels = [partners.get(axis, a.ndim + axis) for axis in range(b.ndim)]
    return _contract((a, list(range(a.ndim))), (b, labels), set())[0]


def dot(x1: Any, x2: Any) -> Tensor:
    """Sums products over the last axis of x1 and the last but one of x2, or its only one."""
    a, b = promote(x1, x2)
    return tensordot(a, b, (-1, max(b.ndim - 2, 0))) if a.ndim and b.ndim else a * b


def inner(x1: Any, x2: Any) -> Tensor:
    """Sums products over the last axis of each."""
    a, b = promote(x1, x2)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def vdot(x1: Any, x2: Any) -> Tensor:
    """The dot product of two tensors, both flattened."""
    a, b = promote(x1, x2)
    return tensordot(ravel(a), ravel(b), 1)


def outer(x1: Any, x2: Any) -> Tensor:
    """The matrix of each value of x1 times each value of x2."""
    a, b = promote(x1, x2)
    return tensordot(ravel(a), ravel(b), 0)
