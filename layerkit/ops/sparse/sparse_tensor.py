"""Sparse tensors. They plug into the ops through `register_rule`, as a user's type would."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dtypes import STRING
from layerkit.core.errors import DTypeError, ShapeError, UnsupportedError
from layerkit.core.functions import register_rule
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.tensor_shape import TensorShape, shape_over
from layerkit.core.validation import as_axes, as_sizes, check_shape
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.ops.numpy.gather import as_indices, flat_indices, summed_at_first_places
from layerkit.ops.numpy.shapes import RESHAPE
from layerkit.ops.random.distributions import dropout
from layerkit.ops.sparse.composite import (
    KEEP_ZERO,
    Composite,
    as_values,
    register_descriptions,
    register_family,
    spans_of_rows,
)
from layerkit.ops.sparse.matmul import sparse_product


class SparseTensor(Composite):
    """A tensor that is zero except at the listed places. Entries at one place add up.

    Args:
        indices: A row of integers for each entry, saying where it is. Any order will do.
        values: Each entry's number or text. Gradients flow to these.
        dense_shape: The shape of the whole.
    """

    _by_row: tuple[Any, Any, Any] = (None, None, None)

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        self.shape = check_shape(as_sizes(dense_shape))
        self.values, indices = as_values(values), as_indices(indices)
        if indices.shape == (0,):
            indices = ops.reshape(indices, (0, self.ndim))
        if not self.shape or (*self.values.shape, self.ndim) != indices.shape or indices.ndim != 2:
            raise ShapeError(
                f"expected indices (entries, {self.ndim}) and values (entries,) for shape "
                f"{self.shape}, got {indices.shape} and {self.values.shape}"
            )
        if math.prod(self.shape) >= 2**63:
            raise ShapeError(f"the places of shape {self.shape} do not fit in int64")
        # A vector for each axis, checked here so that the rules can rely on them.
        self._places = [
            flat_indices([column], (size,), wraps=False, first_axis=axis)
            for axis, (column, size) in enumerate(zip(ops.unstack(indices, axis=1), self.shape))
        ]

    @classmethod
    def from_scipy(cls, matrix: Any, dtype: Any = None) -> "SparseTensor":
        """From a SciPy sparse matrix or array.

        Args:
            matrix: The matrix, in any of SciPy's formats.
            dtype: By default, its own.
        """
        if not hasattr(matrix, "tocoo"):
            raise DTypeError(f"expected a SciPy sparse matrix, got {type(matrix).__name__}")
        entries = matrix.tocoo()
        places = getattr(entries, "coords", None) or (entries.row, entries.col)
        return cls(np.stack(places, 1), ops.convert_to_tensor(entries.data, dtype), entries.shape)

    @classmethod
    def from_dense(cls, x: Any) -> "SparseTensor":
        """From the values of a tensor that are not zero."""
        x = as_values(x)
        places = ops.nonzero(x != "" if x.dtype == STRING else x)
        return cls(ops.stack(places, 1), x[places], x.shape)

    # A pickle has it as a plain tuple, under this name.
    @property
    def shape(self) -> TensorShape:
        """The sizes of the dense tensor that it stands for."""
        return shape_over(vars(self)["shape"])

    @shape.setter
    def shape(self, sizes: Any) -> None:
        vars(self)["shape"] = tuple(sizes)

    @property
    def indices(self) -> Tensor:
        """The place of each value, as int64 of shape `(values, ndim)`."""
        return as_tensor(ops.stack(self._places, 1), "int64")

    @property
    def dense_shape(self) -> Tensor:
        """The shape as a tensor."""
        return as_tensor(list(self.shape), "int64")

    def with_values(self, values: Any) -> "SparseTensor":
        """The same places with other values.

        Args:
            values: A vector with a value for each place.
        """
        values = as_values(values)
        if values.shape != self.values.shape:
            raise ShapeError(f"expected values of shape {self.values.shape}, got {values.shape}")
        return self._replace(values=values)

    def to_dense(self) -> Tensor:
        """An ordinary tensor of the same values. Among text, what is not listed is ""."""
        if self.dtype == STRING:
            numbers = ops.arange(1, self.values.size + 1)
            places = ops.scatter_update(ops.zeros(self.shape, "int32"), self.indices, numbers)
            return ops.pad(self.values, (1, 0))[places]
        return ops.scatter(self.indices, self.values, self.shape)

    def numpy(self) -> NDArray[Any]:
        """A dense NumPy array of the values."""
        return self.to_dense().numpy()

    def _flat(self, axes: Any) -> Tensor:
        """Each entry's place within some axes merged."""
        flat = ops.zeros(self.values.size, "int64") if not axes else self._places[axes[0]]
        for axis in axes[1:]:
            flat = flat * self.shape[axis] + self._places[axis]
        return flat

    def _merged_values(self) -> Tensor:
        """Values that are whole: of several entries at one place, all but the first become 0."""
        values = as_tensor(self.values, "uint8" if self.dtype == "bool" else None)
        sums = summed_at_first_places(self._flat(range(self.ndim)), values)[1]
        return as_tensor(sums, self.dtype)

    def __repr__(self) -> str:
        return f"SparseTensor(shape={self.shape}, dtype={self.dtype}, entries={self.values.size})"


def _dense(x: Any) -> Any:
    return x.to_dense() if isinstance(x, SparseTensor) else x


def _on_values(function: Any, x: SparseTensor, *args: Any, **kwargs: Any) -> SparseTensor:
    return x.with_values(function(x._merged_values(), *args, **kwargs))


def _sum_or_difference(function: Any, x1: Any, x2: Any) -> Any:
    if not (isinstance(x1, SparseTensor) and isinstance(x2, SparseTensor)):
        return function(_dense(x1), _dense(x2))
    if x1.shape != x2.shape:
        raise ShapeError(f"expected sparse tensors of one shape, got {x1.shape} and {x2.shape}")
    values = ops.concatenate([x1.values, function(False, x2.values)])
    places = [ops.concatenate(pair) for pair in zip(x1._places, x2._places)]
    return x1._replace(values=values, _places=places)


def _at_entries(x: SparseTensor, other: Any) -> Any:
    """The values that a dense operand has at the entries, once it is broadcast to their shape."""
    if isinstance(other, int | float):
        return other
    other = promote(x.values, _dense(other))[1]
    if broadcast_shapes(x.shape, other.shape) != x.shape:
        raise ShapeError(f"shape {other.shape} does not broadcast to a sparse shape {x.shape}")
    places = x._places[x.ndim - other.ndim :]
    return other[tuple(0 if size == 1 else at for size, at in zip(other.shape, places))]


@register_rule(ops.multiply, SparseTensor)
def _multiply(x1: Any, x2: Any) -> SparseTensor:
    x, factor = (x1, x2) if isinstance(x1, SparseTensor) else (x2, x1)
    return x.with_values(x.values * _at_entries(x, factor))


def _divide(function: Any, x1: Any, x2: Any) -> Any:
    if isinstance(x2, SparseTensor):
        return function(_dense(x1), x2.to_dense())
    return x1.with_values(function(x1.values, _at_entries(x1, x2)))


@register_rule(ops.matmul, SparseTensor)
def _matmul(x1: Any, x2: Any) -> Tensor:
    on_left = isinstance(x1, SparseTensor)
    x, other = (x1, x2) if on_left else (_transpose(x2), x1)
    if isinstance(other, SparseTensor):
        raise UnsupportedError("matmul: one of the two must be dense; use its to_dense()")
    other = as_tensor(other)
    # Data from SciPy is often float64, and must not make a float32 model so.
    dtype = other.dtype if other._spec.is_float else promote(x.values, floating=True)[0].dtype
    axis = 0 if on_left else other.ndim - 1
    ranks_fit = other.ndim in (1, 2) if on_left else other.ndim and x.ndim <= 2
    if not ranks_fit or other.shape[axis] != x.shape[-1]:
        raise ShapeError(f"matmul: cannot multiply shapes {ops.shape(x1)} and {ops.shape(x2)}")
    entries = as_tensor(x.values, dtype), x._flat(range(x.ndim - 1)), x._places[-1]
    y = sparse_product(*entries, as_tensor(other, dtype), axis, math.prod(x.shape[:-1]))
    return ops.reshape(y, other.shape[:axis] + x.shape[:-1] + other.shape[axis + 1 :])


@register_rule(ops.transpose, SparseTensor)
def _transpose(x: SparseTensor, axes: Any = None) -> SparseTensor:
    order = range(x.ndim)[::-1] if axes is None else as_axes(axes, x.ndim)
    if len(order) != x.ndim:
        raise ShapeError(f"transpose: {axes} is not an order of all axes of shape {x.shape}")
    return x._replace(shape=tuple(x.shape[i] for i in order), _places=[x._places[i] for i in order])


@register_rule(ops.reshape, SparseTensor)
def _reshape(x: SparseTensor, newshape: Any) -> SparseTensor:
    shape = RESHAPE.rule(Spec(x.shape, x.dtype), as_sizes(newshape)).shape
    indices = ops.stack(ops.unravel_index(x._flat(range(x.ndim)), shape), 1)
    return SparseTensor(indices, x.values, shape)


@register_rule(ops.sum, SparseTensor)
def _sum(x: SparseTensor, axis: Any = None, keepdims: bool = False) -> Tensor:
    axes = as_axes(axis, x.ndim)
    kept = [i for i in range(x.ndim) if i not in axes]
    shape = [x.shape[i] for i in kept]
    sums = ops.reshape(ops.segment_sum(x.values, x._flat(kept), math.prod(shape)), shape)
    return ops.expand_dims(sums, axes) if keepdims else sums


@register_rule(ops.mean, SparseTensor)
def _mean(x: SparseTensor, axis: Any = None, keepdims: bool = False) -> Tensor:
    return _sum(x, axis, keepdims) / float(math.prod(x.shape[i] for i in as_axes(axis, x.ndim)))


@register_rule(ops.get_item, SparseTensor)
def _rows(x: SparseTensor, key: Any) -> Any:
    """One row, which is dense if it is a single value; or several."""
    if (wanted := x._wanted_rows(key)).ndim == 0:
        row = _rows(x, wanted[None])
        return _reshape(row, x.shape[1:]) if x.ndim > 1 else row.to_dense()[0]
    if x._by_row[0] is not x._places:  # kept, since `fit` asks for batch after batch
        order = ops.argsort(x._places[0])
        x._by_row = x._places, order, ops.searchsorted(x._places[0][order], ops.arange(len(x) + 1))
    _, order, splits = x._by_row
    rows, entries, _ = spans_of_rows(splits, wanted)
    entries = order[entries]
    indices = ops.stack([rows, *(places[entries] for places in x._places[1:])], 1)
    return SparseTensor(indices, x.values[entries], (len(wanted), *x.shape[1:]))


@register_rule(ops.concatenate, SparseTensor)
def _concatenate(xs: Any, axis: int = 0) -> Any:
    if not all(isinstance(x, SparseTensor) for x in xs):
        return ops.concatenate([_dense(x) for x in xs], axis)
    (axis,), shapes = as_axes(axis, xs[0].ndim), [x.shape for x in xs]
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        raise ShapeError(f"the shapes {shapes} may differ only along axis {axis}")
    shape = list(shapes[0])
    *starts, shape[axis] = itertools.accumulate((each[axis] for each in shapes), initial=0)
    along = np.arange(len(shape)) == axis
    indices = ops.concatenate([x.indices + along * start for x, start in zip(xs, starts)])
    return SparseTensor(indices, ops.concatenate([x.values for x in xs]), shape)


@register_rule(ops.stack, SparseTensor)
def _stack(x: Any, axis: int = 0) -> SparseTensor:
    """Parts of different shapes grow to the largest."""
    if not all(isinstance(part, SparseTensor) and part.ndim == x[0].ndim for part in x):
        raise DTypeError("sparse tensors can be stacked only with each other, of one rank")
    shape = [max(sizes) for sizes in zip(*(part.shape for part in x))]
    (axis,) = as_axes(axis, len(shape) + 1)
    slim = (*shape[:axis], 1, *shape[axis:])
    return _concatenate([_reshape(part._replace(shape=shape), slim) for part in x], axis)


@register_rule(dropout, SparseTensor)
def _dropout(inputs: SparseTensor, rate: Any, noise_shape: Any = None, seed: Any = None) -> Any:
    if noise_shape is not None:
        raise UnsupportedError("dropout: a SparseTensor takes no noise_shape")
    return _on_values(dropout, inputs, rate, seed=seed)


@register_rule(ops.convert_to_tensor, SparseTensor)
def _convert(x: SparseTensor, dtype: Any = None, sparse: Any = None, ragged: Any = None) -> Any:
    y: Any = x if dtype is None else ops.cast(x, dtype)
    return y.to_dense() if sparse is False else y


register_rule(ops.convert_to_numpy, SparseTensor)(SparseTensor.numpy)
register_descriptions(SparseTensor)
register_family(KEEP_ZERO, SparseTensor, _on_values)
register_family(("add", "subtract"), SparseTensor, _sum_or_difference)
register_family(("divide", "true_divide", "divide_no_nan"), SparseTensor, _divide)
