"""The one place through which every op runs."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from layerkit.core.context import context
from layerkit.core.dim import Dim
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.plan import Plan, fault_error, infer
from layerkit.core.registry import Op
from layerkit.core.size_tensors import with_formulas
from layerkit.core.symbolic import SymbolicTensor, redirect_to_graph
from layerkit.core.tensor import Tensor, own, wrap
from layerkit.core.tree import flatten
from layerkit.native import ffi, lib

_MOST_PLANS_PER_OP = 1024
_spec_of, _data_of = attrgetter("_spec"), attrgetter("_data")
_cell_of, _device_copy_of = attrgetter("_cell"), attrgetter("_device_copy")
_new, _gc, _release = ffi.new, ffi.gc, lib.lk_buffer_release
_run_unary_into, _run_binary_into = lib.lk_run_unary_into, lib.lk_run_binary_into
_run_one, _run_unary, _run_binary = lib.lk_run_one, lib.lk_run_unary, lib.lk_run_binary
_run_ternary = lib.lk_run_ternary


def apply(op: Op, inputs: tuple[Any, ...], attributes: tuple[Any, ...] = ()) -> Any:
    """Runs an op on Tensors, after any Variables that it writes. Gives a Tensor or a tuple."""
    count = len(inputs)
    key: tuple[Any, ...]
    if count == 2:
        key = (inputs[0]._spec, inputs[1]._spec, attributes)
    elif count == 1:
        key = (inputs[0]._spec, attributes)
    elif count == 3:
        key = (inputs[0]._spec, inputs[1]._spec, inputs[2]._spec, attributes)
    else:
        key = (*map(_spec_of, inputs), attributes)
    try:
        plan = op.plans[key]
    except (KeyError, TypeError):
        plan = _plan_for(op, inputs, attributes, key)
        if plan is None:
            return _apply_symbolically(op, inputs, attributes)

    result: Any
    if plan.spec is None or op.writes:
        if op.writes and (observers := context.observers):
            inputs = observers[0].operands_of_write(inputs)
        result = _run_in_general(op, plan, inputs, attributes)
    else:
        if (native := plan.native) is None:
            data = inputs[0]._data
        elif plan.small is not None:
            data = _new(plan.small)
            if (
                _run_binary_into(native, inputs[0]._data, inputs[1]._data, data)
                if count == 2
                else _run_unary_into(native, inputs[0]._data, data)
            ):
                raise fault_error(op, attributes)
        else:
            if count == 2:
                buffer = _run_binary(native, inputs[0]._data, inputs[1]._data)
            elif count == 1:
                buffer = _run_unary(native, inputs[0]._data)
            elif count == 3:
                buffer = _run_ternary(native, inputs[0]._data, inputs[1]._data, inputs[2]._data)
            else:
                buffer = _run_one(native, [*map(_data_of, inputs)])
            if not buffer:
                raise fault_error(op, attributes)
            data = _gc(buffer, _release)
        result = Tensor()
        result._data = data
        result._spec = plan.spec
        result._notes = None
    for observer in context.observers:
        observer.observe(op, inputs, attributes, result)
    return result


def binary_operator(
    op: Op, general: Callable[[Any, Any], Any], attributes: tuple[Any, ...] = ()
) -> Callable[[Any, Any], Any]:
    """`apply`'s fast path as a tensor's method, which spares `a + b` three calls.

    `general` takes the rest. It must run `op` for any two tensors that the op has a plan for. An op
    may have only one such method.
    """
    plans = op.plans

    def operator(x1: Any, x2: Any) -> Any:
        if type(x2) is not Tensor:
            return general(x1, x2)
        # Most operands are alike, and one spec is a quicker key than a tuple.
        if (spec := x1._spec) is not x2._spec or (plan := plans.get(spec)) is None:
            if (plan := plans.get((spec, x2._spec, attributes))) is None:
                return general(x1, x2)
            if spec is x2._spec:
                plans[spec] = plan
        result = Tensor()
        if plan.small is not None:
            result._data = memory = _new(plan.small)
            if _run_binary_into(plan.native, x1._data, x2._data, memory):
                raise fault_error(op, attributes)
        elif buffer := _run_binary(plan.native, x1._data, x2._data):
            result._data = _gc(buffer, _release)
        else:
            raise fault_error(op, attributes)
        result._spec = plan.spec
        result._notes = None
        for observer in context.observers:
            observer.observe(op, (x1, x2), attributes, result)
        return result

    operator.__code__ = operator.__code__.replace(co_name=op.name)  # for profilers
    return operator


def _plan_for(
    op: Op, inputs: tuple[Any, ...], attributes: tuple[Any, ...], key: tuple[Any, ...]
) -> Plan | None:
    """Makes and caches the plan, or gives None if there are no values to compute on."""
    if any(type(x) is SymbolicTensor for x in inputs):
        return None
    if any(type(leaf) is Dim for leaf in flatten(attributes)):
        return None
    try:
        hash(attributes)
    except TypeError:
        raise DTypeError(f"{op.name}: cannot use {op.named(attributes)} as its options") from None
    variables = sum(type(x) is not Tensor for x in inputs) if op.writes else 0
    plan = Plan(op, key[:-1], attributes, variables)
    for spec in plan.specs:
        if context.most_bytes is not None and spec.nbytes > context.most_bytes:
            raise ShapeError(f"a tensor of shape {spec.shape} is past the limit for this file")
    if len(op.plans) >= _MOST_PLANS_PER_OP:
        op.plans.clear()
    op.plans[key] = plan
    return plan


def _run_in_general(
    op: Op, plan: Plan, inputs: tuple[Any, ...], attributes: tuple[Any, ...]
) -> Any:
    if op.writes:
        if context.symbolic:
            return _symbolic_outputs(op, inputs, attributes)
        if context.recorder is not None:
            context.recorder.before_write(inputs)
    # A variable's `_data` is a property, which an optimizer's many variables would each pay for.
    variables = inputs[: plan.variables]
    cell_of = _data_of if any(map(_device_copy_of, variables)) else _cell_of
    operands = [*map(cell_of, variables), *map(_data_of, inputs[plan.variables :])]
    if not plan.specs:
        if lib.lk_run(plan.native, operands, ffi.NULL):
            raise fault_error(op, attributes)
        return ()
    buffers = ffi.new("void *[]", len(plan.specs))
    if lib.lk_run(plan.native, operands, buffers):
        raise fault_error(op, attributes)
    outputs = tuple(map(wrap, map(own, buffers), plan.specs))
    return outputs if plan.spec is None else outputs[0]


def _symbolic_outputs(op: Op, inputs: tuple[Any, ...], attributes: tuple[Any, ...]) -> Any:
    output = infer(op, [x._spec for x in inputs], attributes)
    if isinstance(output, tuple):
        return tuple(SymbolicTensor(spec.shape, spec.dtype) for spec in output)
    return SymbolicTensor(output.shape, output.dtype)


def _apply_symbolically(op: Op, inputs: tuple[Any, ...], attributes: tuple[Any, ...]) -> Any:
    if not context.symbolic:
        raise redirect_to_graph(op.name)
    result = _symbolic_outputs(op, inputs, attributes)
    if type(result := with_formulas(op.name, inputs, attributes, result)) is Tensor:
        return result
    for observer in context.observers:
        observer.observe(op, inputs, attributes, result)
    return result
