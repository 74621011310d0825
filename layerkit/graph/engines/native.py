"""The native engine, which lays a graph out for the C executor."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.context import context
from layerkit.core.dtypes import NUMPY_DTYPES
from layerkit.core.errors import LayerkitError, OutOfMemoryError, add_context
from layerkit.core.plan import Plan, fault_error
from layerkit.core.tensor import Tensor, allocate
from layerkit.graph.engines.engine import Queue
from layerkit.graph.engines.memory_plan import MemoryPlan
from layerkit.graph.engines.rows import count_rows
from layerkit.graph.ir import Graph, Node
from layerkit.graph.passes.pipeline import fuse, simplify
from layerkit.native import ffi, lib

_run, _pointer = lib.lk_program_run, ffi.from_buffer
_LARGE_ARENA = 8 * 2**20


def _plan(node: Node) -> Plan:
    specs = node.input_specs
    return node.op.plans.get((*specs, node.attributes)) or Plan(
        node.op, specs, node.attributes, len(node.variables)
    )


def _address(variable: Any) -> int:
    return int(ffi.cast("uintptr_t", variable._cell))


class NativeEngine:
    name = "cpu"
    # Until a device is used, no program need ask where its variables' newest values are.
    shares_variables = False

    def optimise(self, graph: Graph) -> None:
        simplify(graph)
        fuse(graph)

    def compile(self, graph: Graph) -> "NativeProgram":
        return NativeProgram(graph)


NATIVE = NativeEngine()


class NativeProgram:
    def __init__(self, graph: Graph) -> None:
        memory = MemoryPlan(graph)
        self.nodes = memory.nodes
        self.output_specs = [value.spec for value in graph.outputs]
        self._arrays_of_a_step = [
            (x.shape or (1,), NUMPY_DTYPES[x.dtype]) for x in self.output_specs
        ]
        self.arena_bytes, self.intermediate_bytes = memory.arena_bytes, memory.intermediate_bytes

        locations = [
            location
            for node in self.nodes
            for location in (
                *(("variable", variable) for variable in node.variables),
                *map(memory.location, node.inputs + node.outputs),
            )
        ]
        variables = sorted({key for kind, key in locations if kind == "variable"}, key=_address)
        constants = list({key: None for kind, key in locations if kind == "constant"})
        first_output = 1 + len(graph.inputs)
        bases = {
            key: base
            for base, key in enumerate(variables + constants, first_output + len(graph.outputs))
        }

        def place(kind: str, key: Any) -> tuple[int, int]:
            if kind in ("input", "output"):
                return key + (1 if kind == "input" else first_output), 0
            return (0, key) if kind == "arena" else (bases[key], 0)

        written = {v for node in self.nodes if node.op.writes for v in node.variables}
        plans = [_plan(node) for node in self.nodes]
        arrays = {
            "plans": ffi.new("lk_plan *[]", [plan.native for plan in plans]),
            "places": ffi.new("lk_place[]", [place(*location) for location in locations]),
            "input_bytes": ffi.new("int64_t[]", [value.spec.nbytes for value in graph.inputs]),
            "output_bytes": ffi.new("int64_t[]", [spec.nbytes for spec in self.output_specs]),
            "bindings": ffi.new(
                "lk_binding[]",
                [(v._cell, v in written, memory.backups.get(v, -1)) for v in variables],
            ),
            "constant_data": ffi.new("void *[]", [constant._data for constant in constants]),
        }
        counts = {
            "nodes": len(plans),
            "inputs": len(graph.inputs),
            "outputs": len(graph.outputs),
            "cells": len(variables),
            "constants": len(constants),
            "arena_bytes": memory.arena_bytes,
        }
        native = lib.lk_program_new(ffi.new("lk_program_layout *", {**counts, **arrays}))
        if not native:
            raise OutOfMemoryError("could not allocate a program")
        self._native = ffi.gc(native, lib.lk_program_free)
        self._borrowed = (plans, arrays, constants)
        self._variables = [(variable, variable in written) for variable in variables]
        if self.arena_bytes >= _LARGE_ARENA:  # it takes the place of the recording's buffers
            lib.lk_pool_trim()

    def run(self, inputs_and_outputs: list[Any], feed: Any = ffi.NULL) -> None:
        """Takes pointers. Any observers are profilers: the rest make a function run inline."""
        if NATIVE.shares_variables:
            for variable, is_written in self._variables:
                if (copy := variable._device_copy) is not None:
                    copy.release() if is_written else copy.fetch()
        profilers: Any = context.observers
        seconds = ffi.new("double[]", len(self.nodes)) if profilers else ffi.NULL
        if _run(self._native, inputs_and_outputs, feed, seconds):
            raise self._error()
        for profiler in profilers:
            profiler.observe_program(self.nodes, seconds, feed.steps_done if feed else 1)

    def __call__(self, inputs: Sequence[Tensor], queue: Queue | None = None) -> list[Tensor]:
        if queue is not None:  # a step that a device cannot run may follow one that failed there
            queue.finish()
        outputs = [allocate(spec) for spec in self.output_specs]
        self.run([tensor._data for tensor in (*inputs, *outputs)])
        return outputs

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
        if queue is not None:
            queue.finish()
        end = first + steps * batch_rows
        outputs: list[Any]
        if collect and order is None and end == batch_rows <= min(map(len, arrays)):
            outputs = [*starmap(np.empty, self._arrays_of_a_step)]
            self.run([*map(_pointer, arrays + outputs)])
            return 1, outputs
        rows = count_rows(arrays, order, first, end)
        if collect:
            outputs = [
                np.empty((steps * shape[0], *shape[1:]), dtype)
                for shape, dtype in self._arrays_of_a_step
            ]
            pointers = list(map(_pointer, arrays + outputs))
        else:
            outputs = [allocate(spec) for spec in self.output_specs]
            pointers = [*map(_pointer, arrays), *[output._data for output in outputs]]

        feed = ffi.new("lk_feed *", {"rows": rows, "first": first, "batch_rows": batch_rows})
        feed.steps, feed.seconds, feed.collect = steps, seconds, collect
        if order is not None:
            feed.order = _borrowed = _pointer("int64_t[]", np.ascontiguousarray(order, np.int64))
        try:
            self.run(pointers, feed)
        except LayerkitError as error:
            vars(error)["steps_done"] = feed.steps_done
            raise
        done = feed.steps_done
        return done, [y[: len(y) // steps * done] for y in outputs] if collect else outputs

    def _error(self) -> LayerkitError:
        index = lib.lk_last_fault().node
        if index < 0:
            return fault_error(None)
        node = self.nodes[index]
        error = fault_error(node.op, node.attributes)
        add_context(error, str(node.site))
        return error
