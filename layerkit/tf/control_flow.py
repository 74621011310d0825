"""Branches and loops as functions. They are Python's own, so any of them may read tensors' values.

`parallel_iterations`, `swap_memory` and `name` are hints and labels, which change no result.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dtype_objects import DType
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.functions import rules_for
from layerkit.core.symbolic import SymbolicTensor, is_unknown
from layerkit.core.tensor import Tensor
from layerkit.core.tensor_spec import TensorSpec
from layerkit.core.validation import as_int
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.tf import nest
from layerkit.tf.tensor_array import TensorArray
from layerkit.tf.tensors import as_tensors
from layerkit.tf_ops.conversion import convert_to_tensor, operand

Function = Callable[..., Any]


def _checked(function: Any, what: str) -> Function:
    if not callable(function):
        raise DTypeError(f"{what} must be a function, got {function!r:.60}")
    return function


def _unwrapped(result: Any) -> Any:
    return result[0] if isinstance(result, list | tuple) and len(result) == 1 else result


def _stopped(result: Any, back_prop: bool) -> Any:
    if back_prop:
        return result
    return nest.map_structure(lambda x: ops.stop_gradient(x) if type(x) is Tensor else x, result)


def cond(
    pred: Any,
    true_fn: Function | None = None,
    false_fn: Function | None = None,
    name: str | None = None,
) -> Any:
    """`true_fn()` if the scalar `pred` holds, and `false_fn()` if not, as tensors."""
    branches = _checked(true_fn, "true_fn"), _checked(false_fn, "false_fn")
    return as_tensors(ops.cond(pred, *branches))


def case(
    pred_fn_pairs: Any,
    default: Function | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """The result of the first function whose predicate holds.

    Args:
        pred_fn_pairs: A list of (scalar predicate, function).
        default: The function for when none holds. By default the last one.
        exclusive: Whether it is an error for several to hold.
        strict: Whether a result that is a list of one stays a list.
        name: A label.
    """
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    if default is None and not pairs:
        raise ArgumentError("case needs a default, or at least one (predicate, function) pair")
    if exclusive and (count := sum(bool(p) for p, _ in pairs if not is_unknown(p))) > 1:
        raise ArgumentError(f"at most one predicate of an exclusive case may hold, but {count} do")
    chosen = _checked(pairs.pop()[1] if default is None else default, "default")
    for pred, branch in reversed(pairs):
        chosen = functools.partial(ops.cond, pred, _checked(branch, "each branch"), chosen)
    return as_tensors(chosen() if strict else _unwrapped(chosen()))


def switch_case(
    branch_index: Any, branch_fns: Any, default: Function | None = None, name: str = "switch_case"
) -> Any:
    """The result of the function with the number `branch_index`.

    Args:
        branch_index: An integer scalar.
        branch_fns: A list of functions, or a dict or list of pairs that numbers them from 0.
        default: The function for any other number. By default the last one.
        name: A label.
    """
    is_list = not isinstance(branch_fns, Mapping) and all(map(callable, branch_fns))
    table = dict(enumerate(branch_fns) if is_list else branch_fns)
    if not table or sorted(table) != list(range(len(branch_fns))):
        raise ArgumentError(f"the branches must be numbered 0, 1, 2 and so on; got {list(table)}")
    pairs = [(ops.equal(branch_index, number), branch) for number, branch in table.items()]
    return case(pairs, default or table[len(table) - 1], strict=True)


def while_loop(
    cond: Function,
    body: Function,
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: Any = None,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` with `body(*loop_vars)` for as long as `cond(*loop_vars)` holds.

    Args:
        loop_vars: A list or a tuple, of nests of tensors and TensorArrays.
        shape_invariants: Not needed, since any shape may change from step to step.
        back_prop: Whether gradients flow through the loop.
        maximum_iterations: The most steps to take.
    """
    _checked(cond, "cond"), _checked(body, "body")
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise ArgumentError(f"loop_vars must be a list or a tuple of values, got {loop_vars!r:.60}")
    state = nest.map_structure(as_tensors, loop_vars)
    has_limit = maximum_iterations is not None and not is_unknown(maximum_iterations)
    for _ in range(as_int(maximum_iterations, "the limit")) if has_limit else itertools.count():
        going = cond(*state)
        if not is_unknown(going) and not going:
            break
        result = body(*state)
        result = result if isinstance(result, list | tuple) else [result]
        state = nest.pack_sequence_as(state, as_tensors(nest.flatten(result)))
        if is_unknown(going) or is_unknown(maximum_iterations):
            state = nest.map_structure(_after_unknown_steps, state)
            break
    return _stopped(state, back_prop)


def _after_unknown_steps(value: Any) -> Any:
    """What stands for a loop's result while a model's shapes are worked out."""
    if isinstance(value, TensorArray):
        return value.write(SymbolicTensor((), "int32"), value.read(SymbolicTensor((), "int32")))
    return ops.fori_loop(0, SymbolicTensor((), "int32"), lambda _, x: x, value)


def _columns(elems: Any) -> tuple[Any, int | None]:
    """The nest with tensors for leaves, and their number of rows. A list of numbers is a leaf."""
    if isinstance(elems, list) and all(map(np.isscalar, nest.flatten(elems))):
        elems = operand(elems)
    elems = nest.map_structure(operand, elems)
    counts = [x.shape[0] if len(x.shape) else -1 for x in nest.flatten(elems)]
    if not counts or -1 in counts or len(set(counts) - {None}) > 1:
        shapes = [tuple(x.shape) for x in nest.flatten(elems)]
        raise ShapeError(f"expected tensors with the same number of rows, got shapes {shapes}")
    return elems, None if None in counts else counts[0]


def _rows(elems: Any, reverse: bool = False) -> Iterator[Any]:
    columns = [
        ops.unstack(x) if rules_for(x) is None and len(x) else [x[i] for i in range(x.shape[0])]
        for x in nest.flatten(elems)
    ]
    rows = list(zip(*columns))
    return (nest.pack_sequence_as(elems, row) for row in (reversed(rows) if reverse else rows))


def _stacked(signature: Any, results: list[Any]) -> Any:
    """Each leaf of `signature` is a dtype or a spec, and says how its column is put together."""
    specs, rows = nest.flatten(signature), list(map(nest.flatten, results))
    for row in rows:
        if len(row) != len(specs):
            raise ArgumentError(
                f"the function gave {len(row)} results where {len(specs)} were expected. Say what "
                "it gives in fn_output_signature."
            )
    columns = [_column(spec, [row[at] for row in rows]) for at, spec in enumerate(specs)]
    return nest.pack_sequence_as(signature, columns)


def _column(spec: Any, rows: list[Any]) -> Any:
    dtype = DType(spec if isinstance(spec, type) else getattr(spec, "dtype", spec))
    if isinstance(spec, RaggedTensor) or hasattr(spec, "ragged_rank"):
        lengths = [row.shape[0] for row in rows]
        values = ops.concatenate(rows) if rows else convert_to_tensor([], dtype)
        return RaggedTensor.from_row_lengths(values, lengths)
    shape = spec.shape if isinstance(spec, TensorSpec) else None
    array = TensorArray(dtype, len(rows), element_shape=shape)
    for place, row in enumerate(rows):
        array.write(place, row)
    return array.stack()


def map_fn(
    fn: Function,
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """`fn` of each row of `elems`, stacked.

    Args:
        elems: A tensor of shape (rows, ...), or a nest of them.
        dtype, fn_output_signature: A dtype or a spec for each result, in a nest like the results'.
            A ragged spec lets the results' lengths differ.
        back_prop: Whether gradients flow through it.
        infer_shape: Whatever it is, dense results must all have one shape.
    """
    _checked(fn, "fn")
    elems, count = _columns(elems)
    if count is None:
        return ops.map(fn, elems)
    results = [fn(row) for row in _rows(elems)]
    signature = dtype if fn_output_signature is None else fn_output_signature
    if signature is None:
        is_ragged = isinstance(elems, RaggedTensor) and results and np.ndim(results[0])
        signature = as_tensors(results[0]) if results and not is_ragged else elems
    return _stopped(_stacked(signature, results), back_prop)


def vectorized_map(
    fn: Function, elems: Any, fallback_to_while_loop: bool = True, warn: bool = True
) -> Any:
    """The same as `map_fn(fn, elems)`, except that a tensor with one row is used for every row.

    The rows are always taken in a loop, whatever `fallback_to_while_loop` and `warn` are.
    """
    elems = nest.map_structure(operand, elems)
    most = max((x.shape[0] or 0 for x in nest.flatten(elems) if x.ndim), default=0)

    def widened(x: Any) -> Any:
        return ops.broadcast_to(x, (most, *x.shape[1:])) if x.ndim and x.shape[0] == 1 else x

    return map_fn(fn, nest.map_structure(widened, elems))


def _running(fn: Function, elems: Any, initializer: Any, reverse: bool) -> Iterator[Any]:
    """The running values. With no initializer, the first row is the first of them."""
    total = None if initializer is None else as_tensors(initializer)
    for row in _rows(elems, reverse):
        total = row if total is None else as_tensors(fn(total, row))
        yield total


def _traced_scan(fn: Function, elems: Any, initializer: Any, reverse: bool) -> tuple[Any, Any]:
    first = nest.map_structure(lambda x: x[0], elems) if initializer is None else initializer
    return ops.scan(lambda total, row: (fn(total, row),) * 2, first, elems, reverse=reverse)


def scan(
    fn: Function,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Each running value of `total = fn(total, row)` over the rows of `elems`, stacked.

    Args:
        initializer: The total to start from. By default the first row.
        back_prop: Whether gradients flow through it.
        infer_shape: Whatever it is, the totals must all have one shape.
        reverse: Whether to start at the last row. The result keeps the rows' order.
    """
    _checked(fn, "fn")
    elems, count = _columns(elems)
    if count is None:
        return _traced_scan(fn, elems, initializer, reverse)[1]
    totals = list(_running(fn, elems, initializer, reverse))[:: -1 if reverse else 1]
    signature = elems if initializer is None else as_tensors(initializer)
    return _stopped(_stacked(signature, totals), back_prop)


def _fold(fn: Function, elems: Any, initializer: Any, back_prop: bool, reverse: bool) -> Any:
    _checked(fn, "fn")
    elems, count = _columns(elems)
    if count is None:
        return _traced_scan(fn, elems, initializer, reverse)[0]
    if not count and initializer is None:
        raise ShapeError("a fold over no rows needs an initializer")
    last = functools.reduce(lambda _, x: x, _running(fn, elems, initializer, reverse), initializer)
    return _stopped(as_tensors(last), back_prop)


def foldl(
    fn: Function,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last running value of `scan(fn, elems, initializer, back_prop=back_prop)`."""
    return _fold(fn, elems, initializer, back_prop, reverse=False)


def foldr(
    fn: Function,
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The same as `foldl`, from the last row to the first."""
    return _fold(fn, elems, initializer, back_prop, reverse=True)
