"""Branches and loops as functions, for code written to run on Keras's compiled backends.

Python's own `if`, `while` and `for` do the same. Either way, a choice that depends on a tensor
reads its value, so a function that makes one stays eager.
"""

import abc
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from layerkit.core.context import Observer, context
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Size, agree, is_known
from layerkit.core.errors import ArgumentError, ShapeError, SymbolicError
from layerkit.core.symbolic import SymbolicTensor, is_unknown
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest
from layerkit.core.validation import as_count, as_int, as_size
from layerkit.ops.numpy.joining import concatenate, stack
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.shapes import moveaxis, reshape, stop_gradient

Function = Callable[..., Any]


def _holds(condition: Any) -> bool:
    return condition if type(condition) is bool else bool(as_tensor(condition))


def _tensors(nest: Any) -> Any:
    return map_nest(lambda leaf: None if leaf is None else as_tensor(leaf), nest)


class LoopTracer(Observer, abc.ABC):
    """An observer that can keep a `scan` of unknown length as a loop."""

    @abc.abstractmethod
    def trace_scan(self, f: Function, carry: Any, xs: Any, count: Size, reverse: bool) -> Any:
        """Records one step of `f`, and gives the symbolic results of the whole `scan`."""


def loop_tracer() -> LoopTracer | None:
    return next((each for each in context.observers if isinstance(each, LoopTracer)), None)


def _after_unknown_steps(nest: Any, leading: tuple[Size, ...] = ()) -> Any:
    """While a model is built, stands for the result of a loop whose length is not known."""
    if context.observers:
        raise SymbolicError("a loop whose length depends on the input cannot be exported")

    def placeholder(x: Tensor | None) -> Tensor | None:
        return (
            None if x is None else stop_gradient(SymbolicTensor(leading + x._spec.shape, x.dtype))
        )

    return map_nest(placeholder, _tensors(nest))


def _either(condition: Any, yes: Any, no: Any) -> Any:
    condition = reshape(condition, ())
    return map_nest(lambda a, b: None if a is None else where(condition, a, b), yes, no)


def cond(pred: Any, true_fn: Function, false_fn: Function) -> Any:
    """true_fn() if `pred` holds, and false_fn() if not.

    Args:
        pred: A bool, or a tensor of one value.
        true_fn: A function of no arguments.
        false_fn: Another, whose result has the same shapes and dtypes.
    """
    if is_unknown(pred):
        return _either(pred, true_fn(), false_fn())
    return true_fn() if _holds(pred) else false_fn()


def switch(index: Any, branches: Sequence[Function], *operands: Any) -> Any:
    """branches[index](*operands), with the index held within the list.

    Args:
        index: An integer, or a tensor of one.
        branches: A list of functions.
        *operands: Their arguments.
    """
    if not (isinstance(branches, list | tuple) and branches and all(callable(b) for b in branches)):
        raise ArgumentError(f"switch: expected a list of one or more functions, got {branches!r}")
    if not is_unknown(index):
        return branches[min(max(as_int(index, "switch's index"), 0), len(branches) - 1)](*operands)
    result = branches[0](*operands)
    for place, branch in enumerate(branches[1:], 1):
        result = _either(as_tensor(index) >= place, branch(*operands), result)
    return result


def while_loop(
    cond: Function, body: Function, loop_vars: Any, maximum_iterations: Any = None
) -> Any:
    """Replaces `loop_vars` with body(*loop_vars) for as long as cond(*loop_vars) holds.

    Args:
        cond: Gives whether to go on.
        body: Gives the next values.
        loop_vars: The first values: a tuple or list of them, or just one.
        maximum_iterations: The most steps, or None for no limit.
    """
    several = isinstance(loop_vars, list | tuple)
    state = _tensors(tuple(loop_vars) if several else (loop_vars,))
    most = None if maximum_iterations is None else as_int(maximum_iterations, "maximum_iterations")
    for _ in itertools.count() if most is None else range(most):
        if not is_unknown(going := cond(*state)) and not _holds(going):
            break
        result = body(*state)
        state = tuple(result) if several and isinstance(result, list | tuple) else (result,)
        if is_unknown(going):
            state = _after_unknown_steps(state)
            break
    return state if several else state[0]


def fori_loop(lower: Any, upper: Any, body_fun: Function, init_val: Any) -> Any:
    """Replaces `init_val` with body_fun(i, init_val) for each i from `lower` up to `upper`.

    Args:
        lower: The first `i`.
        upper: One more than the last.
        body_fun: Gives the next value.
        init_val: The first value: a tensor or a nest of them.
    """
    if is_unknown(lower) or is_unknown(upper):
        return _after_unknown_steps(body_fun(lower, init_val))
    for index in range(as_size(lower, "lower"), as_size(upper, "upper")):
        init_val = body_fun(index, init_val)
    return init_val


def _rows_in(xs: Any, length: Any = None) -> Size:
    sizes = [x._spec.shape[0] if x.ndim else None for x in flatten(xs) if x is not None]
    sizes += [] if length is None else [as_size(length, "length")]
    if not sizes or any(size is None or not agree(size, sizes[0]) for size in sizes):
        raise ShapeError(f"expected tensors with one number of rows, or a length; got {sizes}")
    return sizes[0]


def _rows_at(xs: Any, key: Any) -> Any:
    return map_nest(lambda x: None if x is None else x[key], xs)


def scan(
    f: Function,
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: Any = 1,
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` for each row x of `xs`. Gives the last carry and the stacked y.

    Args:
        f: Gives the next carry and this step's `y`, which may be None.
        init: The first carry.
        xs: A tensor, a nest of them with as many rows each, or None.
        length: The number of steps, if there is no `xs`.
        reverse: Whether to start from the last row. The `y`s keep the rows' order.
        unroll: Changes nothing: a recorded loop is always unrolled.
    """
    carry, xs = _tensors(init), _tensors(xs)
    if not is_known(count := _rows_in(xs, length)):
        if (exporter := loop_tracer()) is not None:
            return exporter.trace_scan(f, carry, xs, count, reverse)
        carry, y = f(carry, _rows_at(xs, 0))
        return _after_unknown_steps(carry), _after_unknown_steps(y, (count,))
    if count < 1:
        raise ShapeError("cannot loop over no rows, since the result's shape would be unknown")
    ys = [None] * as_count(count, "the number of steps")
    for index in reversed(range(count)) if reverse else range(count):
        carry, ys[index] = f(carry, _rows_at(xs, index))
    return carry, map_nest(lambda *rows: None if rows[0] is None else stack(rows), *ys)


def map(f: Function, xs: Any) -> Any:
    """f(x) for each row x of a tensor or a nest of them, stacked.

    Args:
        f: A function of one row.
        xs: A tensor, or a nest of them with as many rows each.
    """
    return scan(lambda _, x: (None, f(x)), None, xs)[1]


def vectorized_map(function: Function, elements: Any) -> Any:
    """The same as `map`: the rows are taken one at a time.

    Args:
        function: A function of one row.
        elements: A tensor, or a nest of them with as many rows each.
    """
    return map(function, elements)


def associative_scan(f: Function, elems: Any, reverse: bool = False, axis: int = 0) -> Any:
    """The running results of an associative f(earlier, later), in about log2(length) calls.

    Args:
        f: Joins two tensors or nests, for many places at once.
        elems: A tensor, or a nest of them of one length along `axis`.
        reverse: Whether to run from the end.
        axis: The axis to run along.
    """
    xs = map_nest(lambda x: moveaxis(x, axis, 0)[:: -1 if reverse else 1], elems)
    count, reach = _rows_in(xs), 1

    def in_place(key: slice) -> Any:
        return map_nest(lambda x: moveaxis(x[key], 0, axis), xs)

    if not is_known(count) and loop_tracer() is None:  # only the shapes are wanted
        return _after_unknown_steps(f(in_place(slice(None)), in_place(slice(None))))
    while reach < count:
        joined = f(in_place(slice(None, -reach)), in_place(slice(reach, None)))
        head = _rows_at(xs, slice(None, reach))
        xs = map_nest(lambda a, b: concatenate([a, moveaxis(b, axis, 0)]), head, joined)
        reach *= 2
    return in_place(slice(None, None, -1 if reverse else 1))
