"""Running a model on shapes alone, and keeping the ops that it calls."""

from collections.abc import Callable
from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.context import context, isolated, observed_by
from layerkit.core.dim import Size
from layerkit.core.errors import UnsupportedError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, pack_like
from layerkit.ops.core.control_flow import LoopTracer


class Call(NamedTuple):
    op: str
    inputs: tuple[Any, ...]
    attributes: dict[str, Any]
    outputs: list[Any]
    frame: Any


class Traced(NamedTuple):
    """The leaves of a function's result, and the calls that lead to them."""

    calls: list[Call]
    results: list[Any]


class Effects:
    """What a trace did with variables."""

    def __init__(self) -> None:
        self.assignments: list[Call] = []
        self.reads: dict[int, tuple[Tensor, Any]] = {}  # (value, variable) by the value's id


def trace(function: Callable[[], Any], effects: Effects) -> Traced:
    tracer = _Tracer(effects)
    with isolated(symbolic=True), observed_by(tracer):
        results = flatten(function())
    wanted, needed = set(map(id, results)), []
    for call in reversed(tracer.calls):
        if not wanted.isdisjoint(map(id, call.outputs)):
            wanted.update(map(id, call.inputs))
            needed.append(call)
    return Traced(needed[::-1], results)


def _tensors_in(nest: Any) -> list[Tensor]:
    return [ops.convert_to_tensor(leaf) for leaf in flatten(nest) if leaf is not None]


def _filled(nest: Any, tensors: list[Any]) -> Any:
    """The nest with the tensors in place of the leaves that are not None."""
    waiting = iter(tensors)
    return pack_like(nest, [None if leaf is None else next(waiting) for leaf in flatten(nest)])


class _Tracer(LoopTracer):
    """Keeps the ops that depend on the inputs. The others have run, and are constants."""

    def __init__(self, effects: Effects) -> None:
        self.effects, self.calls = effects, list[Call]()

    def observe(
        self, op: Any, inputs: tuple[Any, ...], attributes: tuple[Any, ...], result: Any
    ) -> None:
        call = Call(op.name, inputs, op.named(attributes), flatten(result), context.frame)
        if op.name == "assign":
            self.effects.assignments.append(call)
        if SymbolicTensor in map(type, call.outputs):
            self.calls.append(call)

    def observe_read(self, variable: Any, value: Any) -> None:
        self.effects.reads[id(value)] = (value, variable)

    def trace_scan(self, f: Any, carry: Any, xs: Any, count: Size, reverse: bool) -> Any:
        """`ops.scan` as one call, which holds the trace of a step."""
        carried, scanned = _tensors_in(carry), _tensors_in(xs) or [ops.arange(count)]
        states = [SymbolicTensor(x._spec.shape, x.dtype) for x in carried]
        rows = [SymbolicTensor(x._spec.shape[1:], x.dtype) for x in scanned]
        given: list[Any] = []

        def one_step() -> list[Tensor]:
            given.extend(f(_filled(carry, states), _filled(xs, rows)))
            return _tensors_in(given)

        step = trace(one_step, self.effects)
        kinds = [[(x.ndim, x.dtype) for x in side] for side in (carried, step.results)]
        if len(_tensors_in(given[0])) != len(carried) or kinds[0] != kinds[1][: len(carried)]:
            raise UnsupportedError("a loop's state must keep its structure, ranks and dtypes")
        outputs = [SymbolicTensor(x._spec.shape, x.dtype) for x in carried]
        outputs += [
            SymbolicTensor((count, *y._spec.shape), y.dtype) for y in step.results[len(carried) :]
        ]
        # What the step takes from outside is an input too, so that it is computed first.
        inputs = (*step.results, *(x for call in step.calls for x in call.inputs))
        options = {"step": step, "stand_ins": states + rows, "rows": len(rows), "reverse": reverse}
        self.calls.append(
            Call("scan", (*carried, *scanned, *inputs), options, outputs, context.frame)
        )
        return _filled(tuple(given), outputs)
