"""`tf.IndexedSlices`."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.validation import as_sizes
from layerkit.tf_ops.conversion import operand


class IndexedSlices(TensorLike):
    """Some rows of a tensor whose other rows are zeros. A tape's gradients are never of this kind.

    Args:
        values: The rows, of shape (count, ...).
        indices: Each row's place, of shape (count,). Rows with the same place add up.
        dense_shape: The whole tensor's shape, which it needs to be used as a tensor.
    """

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values, self.indices = operand(values), operand(indices)
        self.dense_shape = dense_shape

    @property
    def dtype(self) -> Any:
        """That of the values."""
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        """The whole tensor's, as far as it is known."""
        sizes = self.dense_shape
        return TensorShape(None if sizes is None else as_sizes(sizes, "dense_shape"))

    @property
    def _spec(self) -> Any:  # type: ignore[override]
        return self._as_tensor()._spec

    def _as_tensor(self) -> Tensor:
        if self.dense_shape is None:
            raise ShapeError("an IndexedSlices needs a dense_shape to be used as a tensor")
        zeros = ops.zeros(self.shape, self.dtype)
        return ops.scatter_update(zeros, ops.expand_dims(self.indices, -1), self.values, "add")

    def __neg__(self) -> Any:
        return IndexedSlices(-self.values, self.indices, self.dense_shape)

    def __repr__(self) -> str:
        return f"IndexedSlices({self.values!r}, {self.indices!r}, {self.dense_shape!r})"
