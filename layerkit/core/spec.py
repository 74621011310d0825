"""A tensor's shape and dtype, interned so that a plan is found by identity."""

import math

from layerkit.core.dim import Shape, is_known, public_shape
from layerkit.core.dtype_objects import DTYPES
from layerkit.core.dtypes import FLOATS, INEXACT, ITEM_BYTES
from layerkit.core.errors import OutOfMemoryError
from layerkit.core.tensor_shape import shape_over

_MOST_ELEMENTS = 2**45
_MOST_INTERNED = 4096
_interned: dict[tuple[Shape, str], "Spec"] = {}


class Spec:
    """What a shape rule takes and gives. Compare fields: equal specs need not be one object.

    `shape` and `dtype` are a plain tuple and a plain string, which are the fastest to work with.
    Users see `shown_shape` and `shown_dtype`, which also have TensorFlow's attributes.
    """

    __slots__ = (
        "shape",
        "dtype",
        "ndim",
        "size",
        "nbytes",
        "is_float",
        "has_gradient",
        "shown_shape",
        "shown_dtype",
    )

    def __init__(self, shape: Shape, dtype: str) -> None:
        self.shape = tuple(shape)
        self.dtype = dtype = str(dtype)
        self.shown_shape, self.shown_dtype = shape_over(shape), DTYPES[dtype]
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * ITEM_BYTES.get(dtype, 0)
        self.is_float = dtype in FLOATS
        self.has_gradient = dtype in INEXACT

    def __repr__(self) -> str:
        return f"{self.dtype}{list(public_shape(self.shape))}"


def intern_spec(shape: Shape, dtype: str) -> Spec:
    """The shared spec for tensors that hold values. Symbolic tensors never use these."""
    spec = _interned.get((shape, dtype))
    if spec is None:
        assert is_known(*shape)
        shape = tuple(map(int, shape))
        # Empty axes do not count, so that no product of a kernel's sizes can overflow.
        if math.prod(filter(None, shape)) > _MOST_ELEMENTS:
            raise OutOfMemoryError(f"a tensor of shape {shape} is too large to allocate")
        if len(_interned) >= _MOST_INTERNED:
            _interned.clear()
        spec = _interned[shape, str(dtype)] = Spec(shape, dtype)
    return spec
