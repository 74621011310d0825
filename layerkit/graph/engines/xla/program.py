"""A graph as an XLA executable, and runs of its steps."""

import collections
import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import LayerkitError, add_context, user_line
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, array_over
from layerkit.graph.engines.engine import LoweringError, Queue
from layerkit.graph.engines.rows import count_rows, rows_at, take_rows
from layerkit.graph.engines.xla.lowering import STATUS, PureGraph, constant_array
from layerkit.graph.engines.xla.memory import (
    MOST_STEPS_AHEAD,
    Headroom,
    is_out_of_memory,
    memory_errors,
)
from layerkit.graph.engines.xla.state import LOCK, Result, copy_of, to_host, uninterrupted
from layerkit.graph.ir import Graph

_SECONDS_BETWEEN_CHECKS = 0.05
_GPU_OPTIONS: dict[str, Any] = {}


class Placement(NamedTuple):
    """Where arrays go: `whole` on every device, and where there are several, `split` by rows."""

    whole: Any
    split: Any

    def of_input(self, spec: Spec) -> Any:
        is_even = self.split and spec.ndim and spec.shape[0] % self.split.num_devices == 0
        return self.split if is_even and spec.size else self.whole


class XlaProgram:
    def __init__(self, graph: Graph, placement: Placement) -> None:
        self.nodes, self.placement = graph.nodes, placement
        self.output_specs = [value.spec for value in graph.outputs]
        pure, whole = PureGraph(graph), placement.whole
        self._written = [copy_of(variable) for variable in pure.written]
        self._read = [copy_of(variable) for variable in pure.read]
        # jax has no 64-bit types unless it is asked, and the user's own jax code must not notice.
        with jax.enable_x64(True), memory_errors():
            self._constants = [jax.device_put(constant_array(x), whole) for x in pure.constants]
            self.first_status = jax.device_put(np.zeros(STATUS.shape, STATUS.dtype), whole)
            self.compiled = self._compile(pure, [value.spec for value in graph.inputs])
        input_bytes = sum(value.spec.nbytes for value in graph.inputs)
        self._headroom = Headroom(self.compiled, input_bytes, whole)

    def _compile(self, pure: PureGraph, inputs: list[Spec]) -> Any:
        whole, split = self.placement

        def like(spec: Spec, sharding: Any = whole) -> Any:
            return jax.ShapeDtypeStruct(spec.shape, spec.dtype, sharding=sharding)

        def step(written: Any, others: Any, inputs: Any, status: Any) -> Any:
            if split is not None:  # an uneven batch arrives whole, and is split here
                constrain = jax.lax.with_sharding_constraint
                inputs = [constrain(x, split) if x.ndim and x.size else x for x in inputs]
            return pure(written, others, inputs, status)

        arguments = (
            [like(variable._spec) for variable in pure.written],
            [
                *(like(variable._spec) for variable in pure.read),
                *(like(x.spec) for x in pure.constants),
            ],
            [like(spec, self.placement.of_input(spec)) for spec in inputs],
            like(STATUS),
        )
        jitted = jax.jit(step, donate_argnums=0, out_shardings=whole, keep_unused=True)
        is_gpu = next(iter(whole.device_set)).platform == "gpu"
        try:
            with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
                return jitted.lower(*arguments).compile(_GPU_OPTIONS if is_gpu else None)
        except (NotImplementedError, jax.errors.JaxRuntimeError) as error:
            if is_out_of_memory(error):
                raise
            reason = str(error).partition("\n")[0]
            raise LoweringError(
                f"XLA cannot compile the call at {user_line()} ({reason})"
            ) from error

    def prepare(self) -> None:
        """Sends the variables, and makes sure that steps fit beside them."""
        if self._written:
            with LOCK:
                for copy in (*self._written, *self._read):
                    if copy.sharding is not self.placement.whole:
                        copy.send(self.placement.whole)
            self._headroom.check()

    def dispatch(self, inputs: list[Any], status: Any) -> tuple[list[Any], Any]:
        """Gives the device one step, and does not wait for it. Gives its outputs and status."""
        whole = self.placement.whole
        with LOCK:
            written = [c.array if c.sharding is whole else c.send(whole) for c in self._written]
            read = [c.array if c.sharding is whole else c.send(whole) for c in self._read]
            written, outputs, status = self.compiled(
                written, read + self._constants, inputs, status
            )
            for copy, array in zip(self._written, written):
                copy.array, copy.is_newer = array, True
        return outputs, status

    @contextlib.contextmanager
    def _running(self, queue: Queue | None) -> Iterator["_Run"]:
        own = queue or Queue()
        if not (isinstance(run := own.run, _Run) and run.program is self):
            own.finish()
            with jax.enable_x64(True), memory_errors():
                self.prepare()
            run = own.run = _Run(self)
        try:
            with jax.enable_x64(True), memory_errors(), uninterrupted():
                yield run
        except LayerkitError:
            own.run = None  # its error is raised only once
            raise
        if queue is None:
            own.finish()

    def _results(self, outputs: list[Any], queue: Queue | None) -> list[Any]:
        return list(map(to_host if queue is None else Result, outputs, self.output_specs))

    def __call__(self, inputs: Sequence[Tensor], queue: Queue | None = None) -> list[Any]:
        with self._running(queue) as run:
            outputs = run.step(inputs)
        return self._results(outputs, queue)

    def run_rows(
        self,
        arrays: list[NDArray[Any]],
        order: NDArray[Any] | None,
        first: int,
        batch_rows: int,
        steps: int,
        seconds: float,
        collect: bool,
        queue: Queue | None,
    ) -> tuple[int, list[Any]]:
        count_rows(arrays, order, first, first + steps * batch_rows)
        deadline, collected = time.perf_counter() + seconds, []
        with self._running(None if collect else queue) as run:
            for done in range(1, steps + 1):
                rows = rows_at(order, first + (done - 1) * batch_rows, batch_rows)
                outputs = run.step([as_tensor(take_rows(array, rows)) for array in arrays])
                if collect:
                    collected.append(outputs)
                    for output in outputs:
                        output.copy_to_host_async()
                if time.perf_counter() > deadline:
                    break
        if collect:
            return done, [np.concatenate([*map(np.atleast_1d, parts)]) for parts in zip(*collected)]
        return done, self._results(outputs, queue)


class _Run:
    """Steps of one program in a row. Each is handed the status of the one before, on the device."""

    def __init__(self, program: XlaProgram) -> None:
        self.program = program
        self._statuses = collections.deque([program.first_status])
        self._checked_at = time.perf_counter()

    def step(self, inputs: Sequence[Tensor]) -> list[Any]:
        statuses = self._statuses
        arrays = [array_over(x._data, x._spec) for x in inputs]
        outputs, status = self.program.dispatch(arrays, statuses[-1])
        statuses.append(status)
        if len(statuses) > MOST_STEPS_AHEAD:
            oldest = statuses.popleft().block_until_ready()
            if (now := time.perf_counter()) > self._checked_at + _SECONDS_BETWEEN_CHECKS:
                self._checked_at = now
                self._check(oldest)
        return outputs

    def finish(self) -> None:
        with memory_errors():
            self._check(self._statuses[-1])

    def _check(self, status: Any) -> None:
        number, value, limit, steps_done = np.asarray(status).tolist()
        if number:
            node = self.program.nodes[number - 1]
            assert node.op.fault is not None
            error = node.op.fault(value, limit, **node.op.named(node.attributes))
            add_context(error, f"{node.site}: {node.op.name}")
            vars(error)["steps_done"] = steps_done
            raise error
