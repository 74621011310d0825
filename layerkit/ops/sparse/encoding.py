"""Labels as sparse one-hot and multi-hot tensors, in memory that does not grow with the classes."""

from layerkit import ops
from layerkit.core.tensor import Tensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor


def sparse_one_hot(labels: Tensor, classes: int, axis: int, dtype: str) -> SparseTensor:
    labels = ops.expand_dims(ops.cast(labels, "int64"), axis)
    places = list(ops.nonzero((labels >= 0) & (labels < classes)))
    places[axis] = labels[tuple(places)]
    shape = (*labels.shape[:axis], classes, *labels.shape[axis + 1 :])
    return SparseTensor(ops.stack(places, 1), ops.ones(places[0].shape, dtype), shape)


def any_along(hot: SparseTensor, axis: int) -> SparseTensor:
    """Removes an axis of a tensor of ones. Entries that then share a place count once."""
    kept = [each for each in range(hot.ndim) if each != axis]
    shape = [hot.shape[each] for each in kept]
    places = ops.unravel_index(ops.unique(hot._flat(kept)), shape)
    return SparseTensor(ops.stack(places, 1), ops.ones(places[0].shape, hot.dtype), shape)
