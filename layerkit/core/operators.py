"""The ops that lower modules call, and the Python operators that call them.

Tensors and tapes need a few ops, and every op needs tensors. So the ops reach them through
`op_table`, which `layerkit.ops` fills as it is imported.
"""

from collections.abc import Callable
from typing import Any

Unary = Callable[[Any], Any]
Binary = Callable[[Any, Any], Any]
Reduction = Callable[..., Any]


class OpTable:
    """Public functions of `layerkit.ops`, each under its own name."""

    absolute: Unary
    bitwise_invert: Unary
    conjugate: Unary
    exp: Unary
    log: Unary
    negative: Unary
    nonzero: Unary
    ones_like: Unary
    ravel: Unary
    stack: Unary
    stop_gradient: Unary
    zeros_like: Unary

    add: Binary
    bitwise_and: Binary
    bitwise_or: Binary
    bitwise_xor: Binary
    cast: Binary
    divide: Binary
    equal: Binary
    floor_divide: Binary
    get_item: Binary
    greater: Binary
    greater_equal: Binary
    left_shift: Binary
    less: Binary
    less_equal: Binary
    matmul: Binary
    mod: Binary
    multiply: Binary
    not_equal: Binary
    power: Binary
    reshape: Binary
    right_shift: Binary
    squeeze: Binary
    subtract: Binary
    transpose: Binary
    zeros: Binary

    all: Reduction
    any: Reduction
    argmax: Reduction
    argmin: Reduction
    max: Reduction
    mean: Reduction
    min: Reduction
    prod: Reduction
    sum: Reduction

    # `stack` as its file defines it, for use inside other ops. See `functions.publish_all`.
    bare_stack: Unary


op_table = OpTable()


def _is_comparable(value: object) -> bool:
    return not (value is None or isinstance(value, str) or type(value) is object)


class Operators:
    """Python's operators, as calls of the functions in `layerkit.ops`."""

    __slots__ = ()
    __array_priority__ = 100  # so that `array + tensor` is ours to compute
    __hash__ = object.__hash__

    def __add__(self, other: Any) -> Any:
        return op_table.add(self, other)

    def __radd__(self, other: Any) -> Any:
        return op_table.add(other, self)

    def __sub__(self, other: Any) -> Any:
        return op_table.subtract(self, other)

    def __rsub__(self, other: Any) -> Any:
        return op_table.subtract(other, self)

    def __mul__(self, other: Any) -> Any:
        return op_table.multiply(self, other)

    def __rmul__(self, other: Any) -> Any:
        return op_table.multiply(other, self)

    def __truediv__(self, other: Any) -> Any:
        return op_table.divide(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return op_table.divide(other, self)

    def __floordiv__(self, other: Any) -> Any:
        return op_table.floor_divide(self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return op_table.floor_divide(other, self)

    def __mod__(self, other: Any) -> Any:
        return op_table.mod(self, other)

    def __rmod__(self, other: Any) -> Any:
        return op_table.mod(other, self)

    def __pow__(self, other: Any) -> Any:
        return op_table.power(self, other)

    def __rpow__(self, other: Any) -> Any:
        return op_table.power(other, self)

    def __matmul__(self, other: Any) -> Any:
        return op_table.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return op_table.matmul(other, self)

    def __and__(self, other: Any) -> Any:
        return op_table.bitwise_and(self, other)

    def __rand__(self, other: Any) -> Any:
        return op_table.bitwise_and(other, self)

    def __or__(self, other: Any) -> Any:
        return op_table.bitwise_or(self, other)

    def __ror__(self, other: Any) -> Any:
        return op_table.bitwise_or(other, self)

    def __xor__(self, other: Any) -> Any:
        return op_table.bitwise_xor(self, other)

    def __rxor__(self, other: Any) -> Any:
        return op_table.bitwise_xor(other, self)

    def __lshift__(self, other: Any) -> Any:
        return op_table.left_shift(self, other)

    def __rlshift__(self, other: Any) -> Any:
        return op_table.left_shift(other, self)

    def __rshift__(self, other: Any) -> Any:
        return op_table.right_shift(self, other)

    def __rrshift__(self, other: Any) -> Any:
        return op_table.right_shift(other, self)

    def __lt__(self, other: Any) -> Any:
        return op_table.less(self, other)

    def __le__(self, other: Any) -> Any:
        return op_table.less_equal(self, other)

    def __gt__(self, other: Any) -> Any:
        return op_table.greater(self, other)

    def __ge__(self, other: Any) -> Any:
        return op_table.greater_equal(self, other)

    def __eq__(self, other: object) -> Any:
        return op_table.equal(self, other) if _is_comparable(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return op_table.not_equal(self, other) if _is_comparable(other) else NotImplemented

    def __pos__(self) -> Any:
        return self

    def __neg__(self) -> Any:
        return op_table.negative(self)

    def __abs__(self) -> Any:
        return op_table.absolute(self)

    def __invert__(self) -> Any:
        return op_table.bitwise_invert(self)

    def __getitem__(self, key: Any) -> Any:
        return op_table.get_item(self, key)
