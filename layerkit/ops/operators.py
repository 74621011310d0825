"""Gives tensors their operators."""

from layerkit.core.dispatch import binary_operator
from layerkit.core.functions import FUNCTIONS
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.arithmetic import ADD, DIVIDE, MULTIPLY, SUBTRACT


def install_operators() -> None:
    fast = {"__add__": ADD, "__sub__": SUBTRACT, "__mul__": MULTIPLY, "__truediv__": DIVIDE}
    for method, op in fast.items():
        setattr(Tensor, method, binary_operator(op, FUNCTIONS[op.name]))
