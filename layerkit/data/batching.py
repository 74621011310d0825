"""Stages that join elements into batches, and split them again."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.errors import ShapeError
from layerkit.core.pickling import Picklable
from layerkit.core.tree import flatten, map_nest
from layerkit.data.elements import column_of, leaf_from, stack, stack_padded, values_of
from layerkit.data.stage import (
    INFINITE,
    SKIPPED,
    UNKNOWN,
    Blocks,
    Elements,
    Run,
    Stage,
    Table,
    Wanted,
    cut_rows,
)
from layerkit.ops.sparse.composite import as_values
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.tf_ops import ragged

Join = Callable[[Sequence[Any]], Any]


def stack_elements(elements: Sequence[Any]) -> Any:
    return map_nest(stack, *elements)


class Padding(Picklable):
    """Joins elements that it pads to these shapes with these values."""

    def __init__(self, shapes: Any, values: Any) -> None:
        self.shapes, self.values = shapes, values

    def __call__(self, elements: Sequence[Any]) -> Any:
        return stack_padded(elements, self.shapes, self.values)


class RaggedJoin(Picklable):
    """Joins elements into ragged tensors. `ranks()` gives each leaf's number of ragged axes."""

    def __init__(self, ranks: Callable[[], Any], dtype: str) -> None:
        self.ranks, self.dtype = ranks, dtype

    def __call__(self, elements: Sequence[Any]) -> Any:
        return map_nest(self._join, self.ranks(), *elements)

    def _join(self, rank: int, *leaves: Any) -> Any:
        if leaves[0] is None or isinstance(leaves[0], RaggedTensor | SparseTensor):
            return stack(*leaves)
        rows = list(map(as_values, leaves))
        shapes = zip(*(row.shape for row in rows))
        uneven = [axis + 1 for axis, sizes in enumerate(shapes) if len(set(sizes)) > 1]
        if not (rank := rows[0].ndim if rank < 0 else max([rank, *uneven])):
            return stack(*leaves)
        if rank > 1:
            rows = [RaggedTensor.from_tensor(row, ragged_rank=rank - 1) for row in rows]
        joined = ragged.stack(rows).with_row_splits_dtype(self.dtype)
        for level in joined._levels():  # sizes that happen to agree in one batch are ragged still
            level.uniform_row_length = None
        return joined


def stack_sparse(row_shape: Sequence[int], elements: Sequence[Any]) -> SparseTensor:
    """Dense elements as the rows of a SparseTensor, where a size of -1 is the largest."""
    rows = list(map(as_values, elements))
    if any(row.ndim != len(row_shape) for row in rows):
        raise ShapeError(f"an element of shape {rows[0].shape} does not fit the shape {row_shape}")
    largest = map(max, zip(*(row.shape for row in rows)))
    shape = [len(rows), *(most if n == -1 else n for n, most in zip(row_shape, largest))]
    places = [np.argwhere(np.ones((1, *row.shape))) for row in rows]
    for index, each in enumerate(places):
        each[:, 0] = index
    return SparseTensor(np.concatenate(places), ops.concatenate(list(map(ops.ravel, rows))), shape)


class Batch(Stage):
    gives_batches = True

    def __init__(
        self,
        source: Stage,
        size: int,
        drop_remainder: bool,
        join: Join = stack_elements,
        share: tuple[int, int] = (0, 1),
    ) -> None:
        super().__init__(source)
        self.source, self.size, self.drop_remainder, self.join = source, size, drop_remainder, join
        self.rank, self.ranks = share

    def count(self) -> int:
        count = self.source.count()
        if count < 0:
            return count
        return count // self.size if self.drop_remainder else -(-count // self.size)

    def shared(self, rank: int, size: int) -> Stage:
        if self.join is not stack_elements:  # padding depends on every row
            return super().shared(rank, size)
        return Batch(self.source, self.size, self.drop_remainder, self.join, (rank, size))

    def table(self) -> Table | None:
        table = self.source.table()
        if table is None or table.batched or self.join is not stack_elements:
            return None
        return Table(table.columns, batched=True)

    def blocks(self, run: Run) -> Blocks:
        mine = slice(self.rank, None, self.ranks)
        left = np.empty(0, "int64")
        for block in self.source.blocks(run):
            rows = np.concatenate([left, block]) if len(left) else block
            whole = len(rows) - len(rows) % self.size
            left = rows[whole:]
            yield rows[:whole].reshape(-1, self.size)[:, mine]
        if len(left) and not self.drop_remainder:
            yield left[None, mine]

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        # The first row that is wanted gives its shapes to a batch of which this rank has no rows.
        sample, sample_index = None, -1

        def needed(index: int) -> bool:
            nonlocal sample_index
            batch, row = divmod(index, self.size)
            if not wanted(batch):
                return False
            sample_index = index if sample_index < 0 else sample_index
            return row % self.ranks == self.rank or index == sample_index

        with self.source.read(run, needed) as elements:
            for index in itertools.count():
                group = list(itertools.islice(elements, self.size))
                if len(group) < (self.size if self.drop_remainder else 1):
                    return
                if not wanted(index):
                    yield SKIPPED
                    continue
                sample = group[0] if sample is None else sample
                mine = group[self.rank :: self.ranks]
                yield self.join(mine) if mine else cut_rows(self.join([sample]), slice(0))


class Rebatch(Stage):
    """Cuts the rows of batches into new ones, of each of `sizes` in turn."""

    gives_batches = True

    def __init__(self, source: Stage, sizes: Sequence[int], drop_remainder: bool) -> None:
        super().__init__(source)
        self.sizes, self.drop_remainder = sizes, drop_remainder

    def count(self) -> int:
        count = Unbatch(self.sources[0]).count()
        if count < 0 or len(self.sizes) > 1:
            return INFINITE if self.sources[0].count() == INFINITE else UNKNOWN
        return count // self.sizes[0] if self.drop_remainder else -(-count // self.sizes[0])

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        sizes, parts = itertools.cycle(self.sizes), []
        lacking = next(sizes)
        with self.sources[0].read(run) as batches:
            for batch in batches:
                start, count = 0, _row_count(map_nest(column_of, batch))
                while start < count:
                    taken = min(lacking, count - start)
                    parts.append(cut_rows(batch, slice(start, start + taken)))
                    start, lacking = start + taken, lacking - taken
                    if not lacking:
                        yield map_nest(_concatenated, *parts)
                        parts, lacking = [], next(sizes)
        if parts and not self.drop_remainder:
            yield map_nest(_concatenated, *parts)


def _concatenated(*leaves: Any) -> Any:
    if type(leaves[0]) is np.ndarray:
        return np.concatenate(list(map(values_of, leaves)))
    return ops.concatenate(leaves)


class Unbatch(Stage):
    gives_batches = False

    def __init__(self, source: Stage) -> None:
        super().__init__(source)
        self.source = source

    def count(self) -> int:
        source = self.source
        if not isinstance(source, Batch):
            return UNKNOWN
        count = source.source.count()
        return count - count % source.size if count > 0 and source.drop_remainder else count

    def table(self) -> Table | None:
        table = self.source.table()
        return Table(table.columns, batched=False) if table and table.batched else None

    def blocks(self, run: Run) -> Blocks:
        return (block.ravel() for block in self.source.blocks(run))

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with self.source.read(run) as batches:
            for batch in batches:
                yield from _rows_of(map_nest(column_of, batch))


def _row_count(arrays: Any) -> int:
    shapes = [array.shape for array in flatten(arrays)]
    if not all(shapes) or len({shape[0] for shape in shapes}) != 1:
        raise ShapeError(f"unbatch and rebatch need as many rows in each part, got {shapes}")
    return int(shapes[0][0])


def _rows_of(arrays: Any) -> Elements:
    for index in range(_row_count(arrays)):
        yield map_nest(lambda array, index=index: leaf_from(array[index]), arrays)
