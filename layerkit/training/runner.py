"""Runs a compiled step on batches, and turns what it gives into logs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from layerkit.core.conversion import is_scipy_sparse
from layerkit.core.errors import LayerkitError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tree import flatten, map_nest
from layerkit.data.packing import pack_x_y_sample_weight, unpack_x_y_sample_weight
from layerkit.distribution.data_parallel import variables_of
from layerkit.graph.engines.engine import Queue
from layerkit.graph.steps import CompiledStep, as_rows
from layerkit.layers.base.calling import is_text
from layerkit.training.data_adapters import columns
from layerkit.training.data_adapters.feeds import Feed, OneBatch, RowBatches
from layerkit.training.data_sources import arity_of
from layerkit.training.kernels import NonFiniteLossError
from layerkit.training.slices import predict_in_slices, slice_rows
from layerkit.training.steps import AfterText, BaseTrainer, is_overridden, works_in_float64

Logs = dict[str, Any]

# Control returns to Python this often, which is when Ctrl-C and the progress bar get their turn.
_SECONDS_PER_CALL = 0.05
_LEAST_SPARSE_COLUMNS = 1024  # with fewer, a dense batch in a compiled step is the faster


def plain_logs(logs: dict[str, Any]) -> Logs:
    """A flat dict of Python floats, with arrays for results that have several values."""
    plain: Logs = {}
    for key, value in logs.items():
        if isinstance(value, dict):
            plain.update(plain_logs(value))
        elif isinstance(value, TensorLike | np.ndarray | np.number):
            plain[key] = np.array(value) if value.ndim else float(value)
        else:
            plain[key] = value
    return plain


def _densified(leaf: Any) -> Any:
    return columns.in_memory(leaf.toarray()) if is_scipy_sparse(leaf) else leaf


def _is_wide_and_sparse(leaf: Any) -> bool:
    return is_scipy_sparse(leaf) and leaf.shape[-1] >= _LEAST_SPARSE_COLUMNS


def _as_sparse_tensor(leaf: Any, dtype: str) -> Any:
    from layerkit.ops.sparse.sparse_tensor import SparseTensor

    is_wide = _is_wide_and_sparse(leaf)
    return SparseTensor.from_scipy(leaf.astype(dtype)) if is_wide else _densified(leaf)


class Runner:
    """A compiled step with its model, for the length of one call of `fit` or the like.

    Args:
        predicts: Whether the step gives outputs, which are wanted as arrays, rather than logs.
        guarded: Whether the step fails on a loss that is not finite, and must then leave no trace.
    """

    def __init__(
        self,
        model: BaseTrainer,
        compiled: CompiledStep,
        predicts: bool = False,
        guarded: bool = False,
    ) -> None:
        self.model, self._compiled = model, compiled
        self._predicts, self._guarded = predicts, guarded
        self._takes_sparse: bool | None = None
        compiled.eager = model.run_eagerly

    def read(self, given: Any) -> Any:
        """A batch that comes from no feed, in the form that `run_batch` takes."""
        parts = unpack_x_y_sample_weight(given)
        if not columns.is_ready(parts):
            parts = columns.to_columns(arity_of(self.model), *parts)
        return pack_x_y_sample_weight(*parts)

    def new_queue(self) -> Queue | None:
        """None if each step must be waited for, to have its outputs or to undo it."""
        return None if self._predicts or self._guarded else Queue()

    def run(self, batches: OneBatch | RowBatches, queue: Queue | None) -> tuple[int, Any]:
        """Runs at least the first batch. Gives the number that were run, and the step's result."""
        if isinstance(batches, RowBatches):
            return self.run_rows(batches, queue)
        return 1, self.run_batch(batches.data, queue)

    def run_batch(self, batch: Any, queue: Queue | None = None) -> Any:
        batch = self.model._lk_prepare_batch(batch)
        if not columns.is_ready(batch):
            x, *rest = unpack_x_y_sample_weight(map_nest(columns.in_memory, batch))
            x = self._read_text(self._sparse_or_dense(x))
            batch = pack_x_y_sample_weight(x, *map_nest(_densified, rest))
        if self._predicts and (sliced := self._in_slices(batch)) is not None:
            return sliced
        result = self._attempt(self._compiled, batch, queue)
        return map_nest(as_rows, result) if self._predicts else result

    def run_rows(self, rows: RowBatches, queue: Queue | None) -> tuple[int, Any]:
        if self._predicts:
            size = slice_rows(self.model, rows.arrays, rows.size)
            if size < rows.size:
                slices = range(rows.first, rows.first + rows.size, size)
                return 1, predict_in_slices(
                    self.model, self._compiled, rows.arrays, slices, rows.order
                )
        return self._attempt(
            self._compiled.run_rows, *rows, _SECONDS_PER_CALL, self._predicts, queue
        )

    def _in_slices(self, batch: Any) -> Any:
        """The outputs, if the batch is better predicted in slices. Otherwise None."""
        x = pack_x_y_sample_weight(unpack_x_y_sample_weight(batch)[0])
        arrays = map_nest(
            lambda leaf: leaf._view() if type(leaf) is Tensor and not leaf._notes else leaf, x
        )
        rows, *others = {
            len(leaf) if isinstance(leaf, np.ndarray) and leaf.ndim else 0
            for leaf in flatten(arrays)
        } or {0}
        size = rows if others else slice_rows(self.model, arrays, rows)
        return (
            predict_in_slices(self.model, self._compiled, arrays, range(0, rows, size))
            if size < rows
            else None
        )

    def _sparse_or_dense(self, x: Any) -> Any:
        """A wide SciPy matrix stays sparse if the model's layers can take it so."""
        if self._takes_sparse is not False and any(map(_is_wide_and_sparse, flatten(x))):
            dtype = "float64" if works_in_float64(self.model) else "float32"
            sparse = map_nest(lambda leaf: _as_sparse_tensor(leaf, dtype), x)
            try:
                if self._takes_sparse is None:
                    self.model(sparse, training=False)
                self._takes_sparse = True
                return sparse
            except (LayerkitError, AttributeError, TypeError):
                self._takes_sparse = False
        return map_nest(_densified, x)

    def _read_text(self, x: Any) -> Any:
        """Strings cannot enter a compiled step, so they are read first where that is possible."""
        model = self.model
        given_x: tuple[Callable[..., Any], ...] = (
            model.train_step,
            model.test_step,
            model.predict_step,
            model.compute_loss,
            model.compute_metrics,
        )
        if not any(map(is_text, flatten(x))) or any(map(is_overridden, given_x)):
            return x
        split = model._lk_text_split()
        return x if split is None else AfterText(split.read(x))

    def _attempt(self, run: Callable[..., Any], *arguments: Any) -> Any:
        """One C program undoes its own writes. A step that is eager or in stages is undone here."""
        model = self.model
        if not self._guarded:
            return run(model, *arguments)
        at_risk = model.non_trainable_variables
        if is_overridden(model.train_step):  # whose loss is known only after its update
            if model.built and model.optimizer is not None and not model.optimizer.built:
                model.optimizer.build(model.trainable_weights)
            at_risk = variables_of(model)
        before = [(variable, variable.value) for variable in at_risk + model.metrics_variables]
        try:
            return run(model, *arguments)
        except NonFiniteLossError as error:
            if not error.steps_done:
                for variable, value in before:
                    variable.assign(value)
            raise

    def own_logs(self, result: Any) -> Logs:
        """The logs after a step that gave `result`, which is no dict for the built-in steps."""
        return plain_logs(result if isinstance(result, dict) else self.model.get_metrics_result())

    def logs(self, result: Any, final: bool = False) -> Logs:
        """At the end, the metrics' own results replace a step's logs that have the same keys."""
        logs = self.own_logs(result)
        if final and isinstance(result, dict):
            measured = self.own_logs(None)
            return measured if measured.keys() == logs.keys() else logs
        return logs

    # What has work to do only on several ranks

    def start(self, feeds: Sequence[Feed], call: str) -> None:
        pass

    def end_epoch(self) -> None:
        pass

    def on_any_rank(self, flag: bool) -> bool:
        return flag

    def whole_batches(self, outputs: list[Any]) -> list[Any]:
        return outputs
