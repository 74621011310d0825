"""The layout of a ragged tensor, which is all that its rules need."""

import functools
from typing import Any

from layerkit import ops
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.tensor_shape import TensorShape, shape_over
from layerkit.ops.sparse.composite import Composite, as_values, rows_of_values


class RaggedRows(Composite):
    values: Any  # dense, or ragged in its turn
    row_splits: Tensor
    uniform_row_length: int | None = None

    @classmethod
    def _of(cls, values: Any, row_splits: Tensor, uniform: int | None = None) -> Any:
        """Without checks, for splits that are known to fit."""
        ragged = cls.__new__(cls)
        ragged.values, ragged.row_splits, ragged.uniform_row_length = values, row_splits, uniform
        return ragged

    @classmethod
    def _uniform(cls, values: Any, length: int, count: int, dtype: str = "int64") -> Any:
        return cls._of(values, ops.arange(count + 1, dtype=dtype) * length, length)

    @functools.cached_property
    def _rows(self) -> Tensor:
        """The row of each value."""
        return rows_of_values(self.row_splits, len(self.values))

    def _columns(self) -> Tensor:
        """Each value's place in its row."""
        return ops.arange(len(self.values)) - self.row_splits[self._rows]

    def __len__(self) -> int:
        return self.row_splits.size - 1

    @property
    def shape(self) -> TensorShape:  # type: ignore[override]
        """The sizes, with None for each axis whose rows differ in length."""
        return shape_over((len(self), self.uniform_row_length, *self.values.shape[1:]))

    @property
    def ragged_rank(self) -> int:
        """The number of axes that have row splits."""
        return len(self._levels())

    @property
    def flat_values(self) -> Any:
        """The dense values beneath all ragged axes."""
        return self._levels()[-1].values

    def _levels(self) -> list[Any]:
        return [self, *(self.values._levels() if isinstance(self.values, RaggedRows) else ())]

    def with_values(self, new_values: Any) -> Any:
        """Rows of the same lengths with other values.

        Args:
            new_values: As many values as there are now, along their first axis.
        """
        values = new_values if isinstance(new_values, RaggedRows) else as_values(new_values)
        if values.shape[:1] != self.values.shape[:1]:
            raise ShapeError(f"expected {len(self.values)} values, got shape {values.shape}")
        other = self._of(values, self.row_splits, self.uniform_row_length)
        if "_rows" in vars(self):
            other._rows = self._rows
        return other

    def with_flat_values(self, new_values: Any) -> Any:
        """The same rows at every level, with other `flat_values`.

        Args:
            new_values: As many values as there are now, along their first axis.
        """
        is_nested = isinstance(self.values, RaggedRows)
        return self.with_values(
            self.values.with_flat_values(new_values) if is_nested else new_values
        )


def splits_of(lengths: Tensor) -> Tensor:
    return ops.pad(ops.cumsum(lengths), (1, 0))


def same_rows(first: RaggedRows, second: RaggedRows) -> bool:
    ours, theirs = first.row_splits, second.row_splits
    return ours is theirs or (ours.shape == theirs.shape and bool(ops.all(ours == theirs)))


def as_rows(kind: type[RaggedRows], x: Any) -> Any:
    """A dense tensor of rank 2 or more as a ragged one of equal rows."""
    if isinstance(x, RaggedRows):
        return x
    if (x := as_values(x)).ndim < 2:
        raise ShapeError(f"expected rows, in a tensor of rank 2 or more; got shape {x.shape}")
    count, length, *inner = x.shape
    return kind._uniform(ops.reshape(x, (count * length, *inner)), length, count)
