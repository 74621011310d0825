"""Stages that join elements into batches, and split them again."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layerkit.core.errors import ShapeError
from layerkit.core.tree import flatten, map_nest
from layerkit.data.elements import leaf_from, stack, values_of
from layerkit.data.stage import (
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

Join = Callable[[Sequence[Any]], Any]


def stack_elements(elements: Sequence[Any]) -> Any:
    return map_nest(stack, *elements)


class Batch(Stage):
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


class Unbatch(Stage):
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
                yield from _rows_of(map_nest(values_of, batch))


def _rows_of(arrays: Any) -> Elements:
    shapes = [array.shape for array in flatten(arrays)]
    if not all(shapes) or len({shape[0] for shape in shapes}) != 1:
        raise ShapeError(f"unbatch needs as many rows in each part of a batch, got shapes {shapes}")
    for index in range(shapes[0][0]):
        yield map_nest(lambda array, index=index: leaf_from(array[index]), arrays)
