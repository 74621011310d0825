"""Labels as one-hot and multi-hot vectors."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis, as_size
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.reductions import any
from layerkit.ops.numpy.shapes import (
    expand_dims,
    reshape,
)


def one_hot(
    x: Any, num_classes: int, axis: int = -1, dtype: Any = None, sparse: bool = False
) -> Any:
    """A new axis with a 1 at each label. A label outside [0, num_classes) gives only zeros.

    Args:
        x: Integer labels, of any shape.
        num_classes: The size of the axis of classes.
        axis: The new axis's place in the result.
        dtype: By default, floatx.
        sparse: Whether to give a SparseTensor.
    """
    x, classes = as_tensor(x), as_size(num_classes, "num_classes")
    axis = as_axis(axis, x.ndim + 1)
    if sparse and type(x) is not SymbolicTensor:
        from layerkit.ops.sparse.encoding import sparse_one_hot

        return sparse_one_hot(x, int(classes), axis, standardize_dtype(dtype))
    labels = expand_dims(as_tensor(x, "int32") if x._spec.is_float else x, axis)
    matches = labels == reshape(iota(classes), (classes,) + (1,) * (x.ndim - axis))
    return _marked(as_tensor(matches, standardize_dtype(dtype)), sparse)


def multi_hot(
    inputs: Any, num_classes: int, axis: int = -1, dtype: Any = None, sparse: bool = False
) -> Any:
    """For a vector of labels, or each row of a batch of them, a 1 at each class that occurs.

    Args:
        inputs: Integer labels, `(labels,)` or `(batch, labels)`.
        num_classes: The size of the axis of classes.
        axis: Where `one_hot` puts the classes, before the labels are merged.
        dtype: By default, floatx.
        sparse: Whether to give a SparseTensor.
    """
    x = as_tensor(inputs)
    if sparse and type(x) is not SymbolicTensor:
        from layerkit.ops.sparse.encoding import any_along

        return any_along(one_hot(x, num_classes, axis, dtype, sparse), int(x.ndim > 1))
    present = any(one_hot(x, num_classes, axis, "bool"), axis=int(x.ndim > 1))
    return _marked(as_tensor(present, standardize_dtype(dtype)), sparse)


def _marked(x: Tensor, sparse: bool) -> Tensor:
    if type(x) is SymbolicTensor:
        x.sparse = bool(sparse)
    return x
