"""What tensors and variables share: operators, and the manners of a NumPy array."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.functions import FUNCTIONS
from layerkit.core.spec import Spec

if TYPE_CHECKING:
    from layerkit.core.tensor import Tensor


def _method(name: str) -> Any:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return FUNCTIONS[name](self, *args, **kwargs)

    method.__doc__ = f"The same as `ops.{name}`."
    return method


def _reflected(name: str) -> Any:
    return lambda self, other: FUNCTIONS[name](other, self)


def _equality(name: str) -> Any:
    def compare(self: Any, other: Any) -> Any:
        comparable = not (other is None or isinstance(other, str) or type(other) is object)
        return FUNCTIONS[name](self, other) if comparable else NotImplemented

    return compare


def _reduction(name: str) -> Any:
    # np.sum(x) calls x.sum(dtype=None, out=None), so those two must be accepted.
    def reduce(self: Any, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        if out is not None or more.keys() - {"keepdims"}:
            return getattr(np, name)(np.asarray(self), axis=axis, out=out, **more)
        return FUNCTIONS[name](self if dtype is None else self.astype(dtype), axis=axis, **more)

    reduce.__doc__ = f"The same as `ops.{name}`."
    return reduce


class Operators:
    """Python's operators, as calls of the functions in `layerkit.ops`."""

    __slots__ = ()
    __array_priority__ = 100  # so that `array + tensor` is ours to compute

    __add__, __radd__ = _method("add"), _reflected("add")
    __sub__, __rsub__ = _method("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _method("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _method("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _method("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _method("mod"), _reflected("mod")
    __pow__, __rpow__ = _method("power"), _reflected("power")
    __matmul__, __rmatmul__ = _method("matmul"), _reflected("matmul")
    __and__, __rand__ = _method("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _method("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _method("bitwise_xor"), _reflected("bitwise_xor")
    __lshift__, __rlshift__ = _method("left_shift"), _reflected("left_shift")
    __rshift__, __rrshift__ = _method("right_shift"), _reflected("right_shift")
    __lt__, __le__ = _method("less"), _method("less_equal")
    __gt__, __ge__ = _method("greater"), _method("greater_equal")
    __eq__, __ne__ = _equality("equal"), _equality("not_equal")
    __neg__, __abs__ = _method("negative"), _method("absolute")
    __invert__ = _method("bitwise_invert")
    __getitem__ = _method("get_item")
    __hash__ = object.__hash__

    def __pos__(self) -> Any:
        return self


class TensorLike(Operators):
    """Something with a spec that ops accept in place of a tensor."""

    __slots__ = ()
    _spec: Spec

    def _as_tensor(self) -> "Tensor":
        raise NotImplementedError

    def _view(self) -> NDArray[Any]:
        """The values, read-only and not copied."""
        return self._as_tensor()._view()

    @property
    def shape(self) -> tuple[Any, ...]:
        return self._spec.shape

    @property
    def dtype(self) -> str:
        return self._spec.dtype

    @property
    def ndim(self) -> int:
        return self._spec.ndim

    @property
    def size(self) -> Any:
        return self._spec.size

    @property
    def T(self) -> Any:
        return FUNCTIONS["transpose"](self)

    def numpy(self) -> NDArray[Any]:
        """A copy of the values. `np.asarray` gives a read-only view instead."""
        return self._view().copy()

    def item(self) -> Any:
        """The only value, as a Python number."""
        if self._spec.size != 1:
            self._view()  # a symbolic tensor has a better error
            raise ShapeError(
                f"only a tensor with one value is a number or a truth value, but this one has "
                f"shape {self.shape}. Reduce it first, with ops.any, ops.all or ops.mean."
            )
        return self._view().item()

    def tolist(self) -> Any:
        """The values as nested lists."""
        return self._view().tolist()

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """The same as `ops.reshape`. The sizes may also be given one by one."""
        shape = shape[0] if len(shape) == 1 else shape
        if order != "C":
            return np.reshape(self._view(), shape, order=order)  # type: ignore[call-overload]
        return FUNCTIONS["reshape"](self, shape)

    def transpose(self, *axes: Any) -> Any:
        """The same as `ops.transpose`. The axes may also be given one by one."""
        return FUNCTIONS["transpose"](self, axes[0] if len(axes) == 1 else axes or None)

    astype, squeeze = _method("cast"), _method("squeeze")
    flatten = ravel = _method("ravel")
    sum, mean, prod = _reduction("sum"), _reduction("mean"), _reduction("prod")
    max, min = _reduction("max"), _reduction("min")
    any, all = _reduction("any"), _reduction("all")
    argmax, argmin = _reduction("argmax"), _reduction("argmin")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        view = self._view()
        return view.astype(dtype or view.dtype, copy=bool(copy))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self._spec.is_float or self._spec.ndim:
            raise DTypeError(f"only an integer scalar can be used as an index, got {self._spec}")
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item(), digits)

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if format_spec else str(self)

    def __len__(self) -> int:
        if not self._spec.ndim:
            raise DTypeError("a scalar tensor has no length")
        return int(self._spec.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(FUNCTIONS["any"](self == value))

    def __setitem__(self, key: Any, value: Any) -> None:
        raise DTypeError(
            "tensors cannot be changed in place. Make a new one with ops.where, ops.slice_update "
            "or ops.scatter_update, and give it to `assign` if this is a Variable."
        )
