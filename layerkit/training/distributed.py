"""`fit`, `evaluate` and `predict` on several ranks, each with its share of every batch."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from layerkit.core.conversion import is_scipy_sparse
from layerkit.core.errors import warn
from layerkit.core.pickling import is_built_in
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import find_all
from layerkit.core.tree import flatten, map_nest
from layerkit.distribution.data_parallel import variables_of
from layerkit.distribution.group import Group, current
from layerkit.graph.engines.engine import Queue
from layerkit.graph.steps import CompiledStep
from layerkit.layers.base.base_layer import BaseLayer
from layerkit.layers.base.calling import is_text
from layerkit.metrics.metric import totals_kept
from layerkit.training.compile import compiled_of, flat_metrics
from layerkit.training.data_adapters import columns
from layerkit.training.data_adapters.feeds import (
    ArrayFeed,
    Feed,
    RowBatches,
    take_share,
)
from layerkit.training.runner import Logs, Runner
from layerkit.training.steps import BaseTrainer, compiled_steps, is_overridden

_MOST_ROWS_COMPARED = 1024
_MAY_DIFFER = ("name", "path", "output_names", "built", "seed")


def make_runner(model: BaseTrainer, compiled: CompiledStep, feed: Feed, **options: bool) -> Runner:
    group = current.group
    if group is not None and options.get("predicts") and group.has_share():
        return Runner(model, compiled, **options)  # within a loop over shares
    if group is not None and isinstance(feed, ArrayFeed) and not _same_everywhere(group, feed.data):
        if options.get("predicts"):  # each rank has a question of its own
            return Runner(model, compiled, **options)
        warn(
            "the ranks were given different data, of which each uses only its share. Give every "
            "rank the same, and seed whatever shuffles or splits it."
        )
    feed.group = group
    if group is None:
        return Runner(model, compiled, **options)
    return DistributedRunner(group, model, compiled, **options)


def runner_for_batch(model: BaseTrainer, compiled: CompiledStep, given: Any) -> tuple[Runner, Any]:
    """A batch that all ranks hold is divided. Batches that differ are the shares of one."""
    group = current.group
    if group is None:
        runner = Runner(model, compiled)
        return runner, runner.read(given)
    runner = DistributedRunner(group, model, compiled)
    batch = runner.read(given)
    if _same_everywhere(group, batch):
        batch = take_share(group, batch)
    else:
        group.set_share(columns.rows_of(batch))
    if not group.has_agreed_on(model.weights) or not model.built:
        runner.start([], "a step on one batch")
    return runner, batch


def _same_everywhere(group: Group, data: Any) -> bool:
    """Compares the shapes, and some rows of whatever is in memory."""
    marks: list[Any] = []
    for column in flatten(data):
        marks.append(getattr(column, "shape", None))
        if type(column) is Tensor or (type(column) is np.ndarray and not _is_mapped(column)):
            sample = np.asarray(column)[:: len(column) // _MOST_ROWS_COMPARED + 1]
            marks.append(
                zlib.crc32(repr(sample.tolist()).encode() if is_text(sample) else sample.tobytes())
            )
    return all(other == marks for other in group.ranks.gather("comparing data", marks))


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return isinstance(array, np.memmap)


def _describe(model: BaseTrainer) -> Iterator[str]:
    """Lines that are the same for models that were built alike, whatever their names."""
    layers = find_all(model, BaseLayer)
    for number, layer in enumerate(layers):
        label = f"layer {number}, a {type(layer).__name__}" if number else "the model"
        yield label
        for name, value in vars(layer).items() if is_built_in(type(layer)) else ():
            is_plain = all(isinstance(leaf, bool | int | float | str) for leaf in flatten(value))
            if name[0] != "_" and name not in _MAY_DIFFER and (is_plain or name == "activation"):
                shown = value if is_plain else getattr(value, "__name__", "")
                yield f"{label}, with {name}={shown}"
    for number, weight in enumerate(model.weights):
        yield f"weight {number} of shape {weight.shape}{'' if weight.trainable else ', frozen'}"
    if model.compiled:
        yield f"the optimizer {type(model.optimizer).__name__}"
        for name, value in getattr(model.optimizer, "__dict__", {}).items():
            if name[0] != "_" and name not in _MAY_DIFFER and isinstance(value, int | float | None):
                yield f"an optimizer with {name}={value}"
        yield f"the losses {compiled_of(model).loss.names()}"


def _blank_row(column: Any) -> Any:
    if is_scipy_sparse(column):
        return type(column)((1, column.shape[1]))
    if not (type(column) is Tensor or isinstance(column, np.ndarray)):
        return column
    column = np.asarray(column)
    return np.full((1, *column.shape[1:]), 0 if columns.is_numeric(column) else "", column.dtype)


def _interleaved(*shares: Any) -> Any:
    if shares[0] is None:
        return None
    whole = np.empty((sum(map(len, shares)), *shares[0].shape[1:]), shares[0].dtype)
    for rank, share in enumerate(shares):
        whole[rank :: len(shares)] = share if len(share) else 0
    return whole


class DistributedRunner(Runner):
    def __init__(
        self, group: Group, model: BaseTrainer, compiled: CompiledStep, **options: bool
    ) -> None:
        super().__init__(model, compiled, **options)
        self._group, self._builds_first, self._rows = group, False, 0

    def start(self, feeds: Sequence[Feed], call: str) -> None:
        """Checks that the ranks are about to do the same, and gives them all rank 0's state."""
        group, model = self._group, self.model
        sizes = [f"{feed.steps} batches" for feed in feeds]
        sizes += [f"{len(feed.span)} rows" for feed in feeds if isinstance(feed, ArrayFeed)]
        group.require_same("their calls", [call, *sizes, f"TerminateOnNaN: {self._guarded}"])
        for feed in feeds:
            if feed.has_own_seeds:
                feed.set_state(group.ranks.broadcast("a Dataset's seeds", feed.get_state()))
        if model._lk_shuffling is not None and call.startswith("fit"):
            model._lk_shuffling.key()  # draws the seed, which is then shared with the rest
        self._agree_on_model()
        self._builds_first = not (model.built or is_overridden(model.train_step))
        if group.rank and call.startswith("fit"):
            model.reset_metrics()  # in a resumed epoch, the totals so far are rank 0's

    def _agree_on_model(self) -> None:
        self._group.require_same("their models", list(_describe(self.model)))
        self._group.agree_on(variables_of(self.model))

    def _attempt(self, run: Callable[..., Any], *arguments: Any) -> Any:
        with self._group.stepping():
            return super()._attempt(run, *arguments)

    def _build_on(self, batch: Any) -> None:
        """Weights that the first call makes must be rank 0's before a gradient is taken."""
        self._builds_first = False
        Runner(self.model, compiled_steps(self.model).predict).run_batch(batch)
        self._agree_on_model()

    def run_rows(self, rows: RowBatches, queue: Queue | None) -> tuple[int, Any]:
        if self._builds_first:
            places = slice(rows.first, rows.first + rows.size)
            first = places if rows.order is None else rows.order[places]
            self._build_on(map_nest(lambda column: columns.read_rows(column, first), rows.arrays))
        self._rows = rows.size
        return super().run_rows(rows._replace(steps=1) if self._predicts else rows, queue)

    def run_batch(self, batch: Any, queue: Queue | None = None) -> Any:
        """A rank with no rows still takes part, on a blank row that then counts for nothing."""
        self._rows = columns.rows_of(batch)
        batch = batch if self._rows else map_nest(_blank_row, batch)
        if self._builds_first:
            self._build_on(batch)
        if self._rows:
            return super().run_batch(batch, queue)
        if queue is not None:
            queue.finish()
        if self._predicts:
            return map_nest(lambda y: y if y is None else y[:0], super().run_batch(batch))
        with totals_kept(lambda: flat_metrics(self.model)):
            return super().run_batch(batch)

    def own_logs(self, result: Any) -> Logs:
        with self._group.stepping():
            return super().own_logs(result)

    def logs(self, result: Any, final: bool = False) -> Logs:
        """A step's own numbers are averaged by rows. Those that are metrics' results are exact."""
        group, metrics = self._group, flat_metrics(self.model)
        if not isinstance(result, dict):
            return group.pooled(metrics, lambda: self.own_logs(None))
        own, unpooled = self.own_logs(result), self.own_logs(None)
        measured = group.pooled(metrics, lambda: self.own_logs(None))
        if own.keys() == measured.keys():
            return measured
        copied = {key for key in own.keys() & unpooled if np.array_equal(own[key], unpooled[key])}
        everyone = [
            each for each in group.ranks.gather("the logs", (self._rows, own, copied)) if each[0]
        ]
        total, logs = sum(rows for rows, _, _ in everyone), dict(everyone[0][1])
        for key, value in logs.items():
            if all(key in copied for _, _, copied in everyone):
                logs[key] = measured[key]
            elif isinstance(value, float | np.ndarray):
                logs[key] = sum(each[key] * (rows / total) for rows, each, _ in everyone)
        return logs

    def end_epoch(self) -> None:
        """State that a user's layer keeps has followed this rank's rows alone."""
        state = [weight for weight in self.model.weights if not weight._made_trainable]
        self._group.agree_on(state)

    def on_any_rank(self, flag: bool) -> bool:
        return any(self._group.ranks.meet("the callbacks' decisions", bool(flag)))

    def whole_batches(self, outputs: list[Any]) -> list[Any]:
        everyone = self._group.ranks.gather(f"{len(outputs)} batches of predictions", outputs)
        return [map_nest(_interleaved, *shares) for shares in zip(*everyone)]
