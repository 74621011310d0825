"""A graph with no Python in it, laid out for the C executor."""

from collections.abc import Sequence
from typing import Any

from layerkit.core.context import context
from layerkit.core.errors import LayerkitError, OutOfMemoryError, add_context
from layerkit.core.plan import Plan, fault_error
from layerkit.core.tensor import Tensor, allocate
from layerkit.graph.engines.memory_plan import MemoryPlan
from layerkit.graph.ir import Graph, Node
from layerkit.native import ffi, lib

_run = lib.lk_program_run
_LARGE_ARENA = 8 * 2**20


def _plan(node: Node) -> Plan:
    specs = node.input_specs
    return node.op.plans.get((*specs, node.attributes)) or Plan(
        node.op, specs, node.attributes, len(node.variables)
    )


def _address(variable: Any) -> int:
    return int(ffi.cast("uintptr_t", variable._data))


class Program:
    def __init__(self, graph: Graph) -> None:
        memory = MemoryPlan(graph)
        self.nodes = memory.nodes
        self.output_specs = [value.spec for value in graph.outputs]
        self.arena_bytes, self.intermediate_bytes = memory.arena_bytes, memory.intermediate_bytes

        homes = [
            home
            for node in self.nodes
            for home in (
                *(("variable", variable) for variable in node.variables),
                *map(memory.home, node.inputs + node.outputs),
            )
        ]
        variables = sorted({key for kind, key in homes if kind == "variable"}, key=_address)
        constants = list({key: None for kind, key in homes if kind == "constant"})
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
            "places": ffi.new("lk_place[]", [place(*home) for home in homes]),
            "input_bytes": ffi.new("int64_t[]", [value.spec.nbytes for value in graph.inputs]),
            "output_bytes": ffi.new("int64_t[]", [spec.nbytes for spec in self.output_specs]),
            "bindings": ffi.new(
                "lk_binding[]",
                [(v._data, v in written, memory.backups.get(v, -1)) for v in variables],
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
        self._borrowed = (plans, arrays, variables, constants)
        if self.arena_bytes >= _LARGE_ARENA:  # it takes the place of the recording's buffers
            lib.lk_pool_trim()

    def run(self, inputs_and_outputs: list[Any], feed: Any = ffi.NULL) -> None:
        """Takes pointers. Any observers are profilers: the rest make a function run inline."""
        profilers: Any = context.observers
        seconds = ffi.new("double[]", len(self.nodes)) if profilers else ffi.NULL
        if _run(self._native, inputs_and_outputs, feed, seconds):
            raise self._error()
        for profiler in profilers:
            profiler.observe_program(self.nodes, seconds, feed.steps_done if feed else 1)

    def __call__(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        outputs = [allocate(spec) for spec in self.output_specs]
        self.run([tensor._data for tensor in (*inputs, *outputs)])
        return outputs

    def _error(self) -> LayerkitError:
        index = lib.lk_last_fault().node
        if index < 0:
            return fault_error(None)
        node = self.nodes[index]
        error = fault_error(node.op, node.attributes)
        layer = f"in layer {node.site.layer!r}, " if node.site.layer else ""
        add_context(error, f"{layer}at {node.site.line}")
        return error
