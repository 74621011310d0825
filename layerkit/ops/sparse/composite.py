"""What sparse and ragged tensors share: dense `values`, and a layout that says where they go."""

import copy
import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import STRING, standardize_dtype
from layerkit.core.errors import DTypeError, ShapeError, UnsupportedError
from layerkit.core.functions import FUNCTIONS, register_rule
from layerkit.core.operators import Operators
from layerkit.core.pickling import Picklable
from layerkit.core.tensor import Tensor
from layerkit.core.tensor_shape import TensorShape
from layerkit.ops.strings.string_tensor import as_string_tensor, is_textual

# Functions of one tensor, value by value, that take 0 to 0.
KEEP_ZERO = (
    *("abs", "absolute", "arcsin", "arcsinh", "arctan", "arctanh", "cast", "ceil", "copy", "elu"),
    *("erf", "expm1", "floor", "gelu", "isinf", "isnan", "leaky_relu", "log1p", "negative", "relu"),
    *("relu6", "round", "selu", "sign", "silu", "sin", "sinh", "softsign", "sqrt", "square"),
    *("stop_gradient", "swish", "tan", "tanh", "trunc"),
)


class Composite(Operators, Picklable):
    values: Any
    shape: TensorShape

    __array_ufunc__ = None  # so that `array + composite` is ours to compute

    @property
    def dtype(self) -> DType:
        """The dtype of the values."""
        return self.values.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def get_shape(self) -> Any:
        """The same as `shape`."""
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Raises unless the shape agrees with another.

        Args:
            shape: The sizes, in which None stands for any.
        """
        self.shape.assert_is_compatible_with(shape)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Any:
        return (self[row] for row in range(len(self)))

    def _replace(self, **attributes: Any) -> Any:
        other = copy.copy(self)
        vars(other).update(attributes)
        return other

    def _wanted_rows(self, key: Any) -> Tensor:
        if isinstance(key, tuple) or key is None:
            raise UnsupportedError(f"a {type(self).__name__} is indexed only by rows, got {key}")
        return ops.arange(len(self))[key]

    def __eq__(self, other: object) -> Any:
        return ops.equal(self, other) if self._is_text_beside(other) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return ops.not_equal(self, other) if self._is_text_beside(other) else super().__ne__(other)

    __hash__ = object.__hash__

    def _is_text_beside(self, other: object) -> bool:
        return isinstance(other, str) and self.dtype == STRING

    def __bool__(self) -> bool:
        raise DTypeError(f"a {type(self).__name__} is not a truth value: reduce it first")


def as_values(values: Any, dtype: Any = None) -> Any:
    """A dense tensor, of numbers or of strings."""
    dtype = None if dtype is None else standardize_dtype(dtype)
    if dtype == STRING or (dtype is None and is_textual(values)):
        return as_string_tensor(values)
    return as_tensor(values, dtype)


def filler(values: Any, given: Any = None) -> Any:
    """What stands where there is no value, in their dtype: by default 0, or "" among text."""
    if given is None:
        given = "" if values.dtype == STRING else 0
    return as_values(given, values.dtype)


def register_family(names: Iterable[str], kind: type, rule: Callable[..., Any]) -> None:
    """Registers `rule(function, *args, **kwargs)` for each of several functions."""
    for name in names:
        register_rule(name, kind)(functools.partial(rule, FUNCTIONS[name]))


def register_descriptions(kind: type) -> None:
    for name in ("shape", "ndim", "dtype"):
        register_rule(name, kind)(operator.attrgetter(name))


def rows_of_values(splits: Tensor, count: int) -> Tensor:
    """For each of `count` values, its row, where row i runs from splits[i] up to splits[i + 1]."""
    return ops.searchsorted(splits[1:], ops.arange(count), "right")


def spans_of_rows(splits: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For the values of the wanted rows in turn: their new rows, their old places, new splits."""
    if wanted.ndim != 1:
        raise ShapeError(f"expected a row, a slice or a vector of rows, got shape {wanted.shape}")
    starts = splits[wanted]
    new_splits = ops.pad(ops.cumsum(splits[wanted + 1] - starts), (1, 0))
    rows = rows_of_values(new_splits, int(new_splits[-1]))
    return rows, ops.arange(rows.size) + (starts - new_splits[:-1])[rows], new_splits
