"""Comparisons, logic and choosing by a condition."""

from typing import Any

from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.operators import op_table
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.elementwise import Elementwise, binary, broadcast_shapes


class _Where(Elementwise):
    is_analytic = False

    def _rule(self, condition: Spec, yes: Spec, no: Spec) -> Spec:  # type: ignore[override]
        if condition.dtype != "bool" or yes.dtype != no.dtype:
            raise DTypeError(f"expected a bool and two of one dtype, got {[condition, yes, no]}")
        return Spec(broadcast_shapes(condition.shape, yes.shape, no.shape), yes.dtype)


EQUAL = Elementwise("equal", gives="bool")
NOT_EQUAL = Elementwise("not_equal", gives="bool")
LESS = Elementwise("less", gives="bool")
LESS_EQUAL = Elementwise("less_equal", gives="bool")
BITWISE_AND = Elementwise("bitwise_and")
BITWISE_OR = Elementwise("bitwise_or")
BITWISE_XOR = Elementwise("bitwise_xor")
WHERE = _Where(
    "where",
    None,
    lambda g, _, condition, yes, no: where(condition, g, 0),
    lambda g, _, condition, yes, no: where(condition, 0, g),
)


def equal(x1: Any, x2: Any) -> Tensor:
    """x1 == x2"""
    return binary(EQUAL, x1, x2)


def not_equal(x1: Any, x2: Any) -> Tensor:
    """x1 != x2"""
    return binary(NOT_EQUAL, x1, x2)


def less(x1: Any, x2: Any) -> Tensor:
    """x1 < x2"""
    return binary(LESS, x1, x2)


def less_equal(x1: Any, x2: Any) -> Tensor:
    """x1 <= x2"""
    return binary(LESS_EQUAL, x1, x2)


def greater(x1: Any, x2: Any) -> Tensor:
    """x1 > x2"""
    return binary(LESS, x2, x1)


def greater_equal(x1: Any, x2: Any) -> Tensor:
    """x1 >= x2"""
    return binary(LESS_EQUAL, x2, x1)


def bitwise_and(x: Any, y: Any) -> Tensor:
    """x & y, for integers and booleans."""
    return binary(BITWISE_AND, x, y)


def bitwise_or(x: Any, y: Any) -> Tensor:
    """x | y, for integers and booleans."""
    return binary(BITWISE_OR, x, y)


def bitwise_xor(x: Any, y: Any) -> Tensor:
    """x ^ y, for integers and booleans."""
    return binary(BITWISE_XOR, x, y)


def bitwise_invert(x: Any) -> Tensor:
    """~x, for integers and booleans."""
    x = as_tensor(x)
    return bitwise_xor(x, {"bool": True, "uint8": 255}.get(x.dtype, -1))


def logical_and(x1: Any, x2: Any) -> Tensor:
    """Whether both are non-zero."""
    return bitwise_and(as_tensor(x1, "bool"), as_tensor(x2, "bool"))


def logical_or(x1: Any, x2: Any) -> Tensor:
    """Whether either is non-zero."""
    return bitwise_or(as_tensor(x1, "bool"), as_tensor(x2, "bool"))


def logical_xor(x1: Any, x2: Any) -> Tensor:
    """Whether exactly one is non-zero."""
    return bitwise_xor(as_tensor(x1, "bool"), as_tensor(x2, "bool"))


def logical_not(x: Any) -> Tensor:
    """Whether `x` is zero."""
    return bitwise_invert(as_tensor(x, "bool"))


def where(condition: Any, x1: Any = None, x2: Any = None) -> Tensor:
    """`x1` where the condition holds and `x2` elsewhere. With neither, the same as `nonzero`.

    Args:
        condition: Booleans. It and the other two broadcast together.
        x1: The values where it is true.
        x2: The values where it is false.
    """
    if x1 is None and x2 is None:
        return op_table.nonzero(condition)
    if x1 is None or x2 is None:
        raise ArgumentError("where: give both x1 and x2, or neither")
    return apply(WHERE, (as_tensor(condition, "bool"), *promote(x1, x2)))


bitwise_not = bitwise_invert
