"""Compiled steps for `fit`, `evaluate` and `predict`, which must give what eager code gives."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tree import flatten, map_nest
from layerkit.graph import signature
from layerkit.graph.compiler import Compiler, Executable, Policy
from layerkit.graph.engines.engine import Queue
from layerkit.graph.engines.rows import readable_dtype, rows_at, take_rows
from layerkit.ops.numpy.shapes import STOP_GRADIENT

# Nobody asked for a step to be compiled, so a batch's shape has to come more than once.
_POLICY = Policy(most_signatures=32, recorded_at_once=0)
# For batches that are padded to a few shapes, each of which will come again.
_POLICY_FOR_BUCKETS = Policy(most_signatures=64, recorded_at_once=64)


class CompiledStep:
    """Runs `function(owner, batch)`. The owner comes with each call, so it is not kept alive."""

    def __init__(
        self, function: Callable[[Any, Any], Any], name: str = "the step", is_bucketed: bool = False
    ) -> None:
        self.eager, policy = False, _POLICY_FOR_BUCKETS if is_bucketed else _POLICY
        self._function, self._compiler = function, Compiler(name, policy)

    @property
    def executables(self) -> list[Executable]:
        """Those that are being replayed."""
        trusted = [entry.trusted for entry in self._compiler.entries.values()]
        return [each.executable for each in trusted if each and each.executable]

    def __call__(self, owner: Any, batch: Any, queue: Queue | None = None) -> Any:
        tensors: list[Tensor] = []
        try:
            key = signature.split(batch, tensors)
        except signature.NotATensorError:
            if queue is not None:
                queue.finish()
            if not self.eager:
                self._compiler.runs_eagerly("its batches hold text, or sparse or ragged tensors")
            return self._run_eagerly(owner, map_nest(_tensor_if_numeric, batch))
        if self.eager:
            return self._run_eagerly(owner, signature.refill(batch, map(signature.alias, tensors)))
        body = functools.partial(_run, self._function, owner)
        return self._compiler.call(body, (batch,), key, tensors, queue)

    def run_rows(
        self,
        owner: Any,
        arrays: Any,
        order: NDArray[np.int64] | None,
        first: int,
        batch_rows: int,
        steps: int,
        seconds: float,
        collect: bool = False,
        queue: Queue | None = None,
    ) -> tuple[int, Any]:
        """Runs 1 to `steps` batches of the rows `order[first:]`, starting none after `seconds`.

        Gives the number of steps and the last one's outputs, or with `collect` all their outputs
        joined as arrays. Arrays that C can read as they lie are not copied. If a step fails
        after others have run, the error's `steps_done` counts those.
        """
        leaves: list[NDArray[Any]] = []
        found = (
            None if self.eager else self._compiler.replayable(_rows_key(arrays, batch_rows, leaves))
        )
        program = found and found.executable and found.executable.program
        if not (found and program and leaves and batch_rows):
            rows = rows_at(order, first, batch_rows)
            batch = map_nest(lambda x: take_rows(x, rows), arrays)
            is_ready = self.eager and {*map(type, flatten(batch))} == {Tensor}
            queue = None if collect else queue
            outputs = self._run_eagerly(owner, batch) if is_ready else self(owner, batch, queue)
            return 1, map_nest(as_rows, outputs) if collect else outputs

        done, outputs = program.run_rows(
            leaves, order, first, batch_rows, steps, seconds, collect, queue
        )
        found.replays += done
        return done, found.result(outputs, collect)

    def explain(self) -> str:
        name = self._compiler.name
        return (
            f"{name}\n  eager, because of run_eagerly" if self.eager else self._compiler.explain()
        )

    def _run_eagerly(self, owner: Any, batch: Any) -> Any:
        return map_nest(_bare, self._function(owner, batch))


def _run(function: Callable[[Any, Any], Any], owner: Any, batch: Any) -> Any:
    """The step has a copy of the batch's lists and dicts, which it may edit."""
    return map_nest(_bare, function(owner, map_nest(lambda leaf: leaf, batch)))


def _tensor_if_numeric(leaf: Any) -> Any:
    return as_tensor(leaf) if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biuf" else leaf


def _bare(leaf: Any) -> Any:
    """A result as it is now, without the masks and logits that only layers and losses want."""
    if not isinstance(leaf, TensorLike):
        return leaf
    tensor = leaf._as_tensor()
    if tensor._notes:
        tensor = apply(STOP_GRADIENT, (tensor,))
    return tensor


def as_rows(leaf: Any) -> Any:
    return np.atleast_1d(leaf.numpy()) if isinstance(leaf, Tensor) else leaf


def _rows_key(nest: Any, rows: int, leaves: list[NDArray[Any]]) -> Any:
    """What `signature.split` would give for a batch, or a key that matches nothing."""
    if isinstance(nest, np.ndarray):
        leaves.append(nest)
        return ((rows, *nest.shape[1:]), readable_dtype(nest), None)
    if isinstance(nest, list | tuple):
        return (type(nest), *[_rows_key(item, rows, leaves) for item in nest])
    if isinstance(nest, dict):
        return (dict, *[(key, _rows_key(item, rows, leaves)) for key, item in nest.items()])
    return None if nest is None else object()
