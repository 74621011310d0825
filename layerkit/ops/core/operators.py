"""Gives tensors their operators and methods."""

from layerkit import ops
from layerkit.core.dispatch import binary_operator
from layerkit.core.operators import op_table
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy import arithmetic, joining, logic
from layerkit.ops.numpy.indexing import quick_item
from layerkit.ops.numpy.matrix_product import MATMUL


def install_operators() -> None:
    """Fills `op_table` with the published functions, which also take symbolic and sparse inputs."""
    op_table.absolute = ops.absolute
    op_table.add = ops.add
    op_table.all = ops.all
    op_table.any = ops.any
    op_table.argmax = ops.argmax
    op_table.argmin = ops.argmin
    op_table.bitwise_and = ops.bitwise_and
    op_table.bitwise_invert = ops.bitwise_invert
    op_table.bitwise_or = ops.bitwise_or
    op_table.bitwise_xor = ops.bitwise_xor
    op_table.cast = ops.cast
    op_table.conjugate = ops.conjugate
    op_table.divide = ops.divide
    op_table.equal = ops.equal
    op_table.exp = ops.exp
    op_table.floor_divide = ops.floor_divide
    op_table.get_item = ops.get_item
    op_table.greater = ops.greater
    op_table.greater_equal = ops.greater_equal
    op_table.left_shift = ops.left_shift
    op_table.less = ops.less
    op_table.less_equal = ops.less_equal
    op_table.log = ops.log
    op_table.matmul = ops.matmul
    op_table.max = ops.max
    op_table.mean = ops.mean
    op_table.min = ops.min
    op_table.mod = ops.mod
    op_table.multiply = ops.multiply
    op_table.negative = ops.negative
    op_table.nonzero = ops.nonzero
    op_table.not_equal = ops.not_equal
    op_table.ones_like = ops.ones_like
    op_table.power = ops.power
    op_table.prod = ops.prod
    op_table.ravel = ops.ravel
    op_table.reshape = ops.reshape
    op_table.right_shift = ops.right_shift
    op_table.squeeze = ops.squeeze
    op_table.stack = ops.stack
    op_table.stop_gradient = ops.stop_gradient
    op_table.subtract = ops.subtract
    op_table.sum = ops.sum
    op_table.transpose = ops.transpose
    op_table.zeros = ops.zeros
    op_table.zeros_like = ops.zeros_like
    op_table.bare_stack = joining.stack

    for method, op, function in [
        ("__add__", arithmetic.ADD, ops.add),
        ("__sub__", arithmetic.SUBTRACT, ops.subtract),
        ("__mul__", arithmetic.MULTIPLY, ops.multiply),
        ("__truediv__", arithmetic.DIVIDE, ops.divide),
        ("__lt__", logic.LESS, ops.less),
        ("__le__", logic.LESS_EQUAL, ops.less_equal),
        ("__eq__", logic.EQUAL, Tensor.__eq__),
        ("__ne__", logic.NOT_EQUAL, Tensor.__ne__),
    ]:
        setattr(Tensor, method, binary_operator(op, function))
    Tensor.__matmul__ = binary_operator(MATMUL, ops.matmul, (False, False, None))  # type: ignore[method-assign]
    Tensor.__getitem__ = quick_item  # type: ignore[method-assign,assignment]
