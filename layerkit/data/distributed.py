"""Gives each rank its rows of every batch, in a user's own loop over a Dataset."""

import threading
from typing import Any

from layerkit.core.tree import flatten
from layerkit.data.iterator import DatasetIterator, reading
from layerkit.data.stage import Stage
from layerkit.distribution.group import Group, current


def _gives_batches(stage: Stage) -> bool:
    waiting = [stage]
    for each in waiting:
        if not each.gives_batches:
            if not each.sources or each.gives_batches is False:
                return False
            waiting += each.sources
    return True


class _ShareIterator(DatasetIterator):
    """Gives this rank's rows of each batch, and tells the optimizer and the metrics how many."""

    _lk_untracked = frozenset({"_group"})

    def __init__(self, stage: Stage, group: Group) -> None:
        super().__init__(stage)
        self._group = group
        self._share(group.rank, group.size)

    def __next__(self) -> Any:
        self._group.set_share(None)
        batch = super().__next__()
        shapes: list[Any] = [getattr(leaf, "shape", ()) for leaf in flatten(batch)]
        self._group.set_share(next((shape[0] for shape in shapes if len(shape)), 1), iterator=self)
        return batch


def iterator_over(stage: Stage) -> DatasetIterator:
    """A dataset that another pipeline reads stays whole, since that one is divided in its turn."""
    group = current.group
    if group is None or reading.now or not _gives_batches(stage):
        return DatasetIterator(stage)
    is_worker = threading.current_thread() is not threading.main_thread()
    return DatasetIterator(stage) if is_worker else _ShareIterator(stage, group)
