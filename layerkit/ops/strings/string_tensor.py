"""TensorFlow's tensors of bytes. They plug into the ops through `register_rule`."""

import functools
import inspect
import operator
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dtype_objects import DTYPES, DType
from layerkit.core.dtypes import STRING, standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError, OutOfRangeError, ShapeError
from layerkit.core.functions import FUNCTIONS, register_rule, rules_for
from layerkit.core.pickling import pickled_as
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Reference, Tensor, TensorLike
from layerkit.core.tensor_shape import TensorShape, shape_over
from layerkit.core.text import holds_text
from layerkit.core.tree import flatten, map_nest

_use_string_tensors = False


def use_string_tensors(enabled: bool = True) -> None:
    """Makes datasets and layers give text as string tensors, as TensorFlow programs expect."""
    global _use_string_tensors
    _use_string_tensors = enabled


def uses_string_tensors() -> bool:
    return _use_string_tensors


class StringTensor:
    """An immutable array of byte strings, whose dtype is `tf.string`. Make one with `tf.constant`.

    Args:
        value: Bytes, a `str` (which is stored as UTF-8) or a path; or a list or array of them.
    """

    __slots__ = ("_array",)
    __array_ufunc__ = None  # so that `array == strings` is ours to compute
    __hash__ = object.__hash__
    device = TensorLike.device

    def __init__(self, value: Any) -> None:
        self._array = as_bytes(value)

    @property
    def shape(self) -> TensorShape:
        return shape_over(self._array.shape)

    @property
    def dtype(self) -> DType:
        return DTYPES[STRING]

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Raises unless the shape agrees with `shape`, in which None stands for any size."""
        self.shape.assert_is_compatible_with(shape)

    def ref(self) -> Reference:
        """A key for a dict or a set, which compares by identity."""
        return Reference(self)

    def numpy(self) -> Any:
        """The bytes of a scalar, or else a NumPy array of `bytes` objects."""
        return self._array.copy()[()]

    def tolist(self) -> Any:
        """The values as nested lists."""
        return self._array.tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        array = self._array.astype(dtype or object) if copy or dtype else self._array.view()
        array.flags.writeable = array.base is None
        return array

    def __getitem__(self, key: Any) -> "StringTensor":
        try:
            return wrap_bytes(self._array[map_nest(_as_index, key)])
        except IndexError as error:
            raise OutOfRangeError(f"{error}, in a string tensor of shape {self.shape}") from None

    def __len__(self) -> int:
        if not self.ndim:
            raise DTypeError("a scalar tensor has no length. For its bytes, use tf.strings.length.")
        return len(self._array)

    def __iter__(self) -> Iterator["StringTensor"]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ShapeError(f"only one string is a truth value, but this has shape {self.shape}")
        return bool(self._array.item())

    def __int__(self) -> int:
        return int(self._array.item())

    def __float__(self) -> float:
        return float(self._array.item())

    def __add__(self, other: Any) -> Any:
        return _add(self, other)

    def __radd__(self, other: Any) -> Any:
        return _add(other, self)

    def __eq__(self, other: object) -> Any:
        return _equal(self, other) if is_textual(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return _not_equal(self, other) if is_textual(other) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_as(StringTensor, self._array)

    def __str__(self) -> str:
        if self.ndim:
            return str(self._array)
        return str(self._array.item().decode(errors="backslashreplace"))

    def __repr__(self) -> str:
        values = np.array2string(self._array, separator=", ", prefix="StringTensor(")
        return f"StringTensor({values}, shape={self.shape}, dtype=string)"


def wrap_bytes(values: Any) -> StringTensor:
    """A string tensor of `bytes`, or of an array of them that nothing will change."""
    tensor = StringTensor.__new__(StringTensor)
    tensor._array = np.asarray(values, object)
    return tensor


def is_textual(value: Any) -> bool:
    """Whether this is text in any form: Python's, NumPy's, a string tensor or a symbolic one."""
    if type(value) is StringTensor or type(value) is SymbolicTensor:
        return value.dtype == STRING
    return rules_for(value) is None and holds_text(value)


def as_string_tensor(value: Any) -> StringTensor:
    return value if type(value) is StringTensor else StringTensor(value)


def as_result(text: Any) -> Any:
    """An array of text in the form in which the program expects it."""
    return StringTensor(text) if _use_string_tensors else text


def as_bytes(value: Any) -> NDArray[Any]:
    """Text in any form, as an array of `bytes` objects that must not be changed."""
    if type(value) is StringTensor:
        return value._array
    if type(value) is bytes or type(value) is str:
        return np.array(_encoded(value), object)
    if type(value) is SymbolicTensor and value.dtype == STRING:
        value._view()  # which says that it has no values
    if isinstance(value, TensorLike):
        raise DTypeError(f"expected text, got {value.dtype}. Convert it with tf.strings.as_string.")
    if rules_for(value) is not None:
        raise DTypeError(f"expected a dense tensor of strings, got a {type(value).__name__}")
    if isinstance(value, list | tuple):
        value = map_nest(lambda x: x.tolist() if type(x) is StringTensor else x, value)
    array = np.asarray(value, object)
    items = [x if type(x) is bytes else _encoded(x) for x in array.ravel().tolist()]
    return np.array(items, object).reshape(array.shape)


def _encoded(item: Any) -> bytes:
    if isinstance(item, str):
        try:
            return item.encode(errors="surrogateescape")  # as in the names of files
        except UnicodeEncodeError:
            raise ArgumentError(f"{item!a:.60} has half of a surrogate pair") from None
    if isinstance(item, bytes | bytearray):
        return bytes(item)
    if isinstance(item, os.PathLike):
        return os.fsencode(item)
    if isinstance(item, list | tuple | np.ndarray):
        raise ShapeError("rows of text must be of equal length: use tf.ragged.constant")
    raise DTypeError(
        f"expected text, got the {type(item).__name__} {item!r:.40}. If it stands for a missing "
        'value, fill it first, as with series.fillna("").'
    )


def _as_index(part: Any) -> Any:
    return np.asarray(part) if isinstance(part, TensorLike) else part


def _pairwise(name: str, combine: Callable[..., Any], finish: Any, x1: Any, x2: Any) -> Any:
    for x in (x1, x2):
        if type(x) is not StringTensor and name in (rules := rules_for(x) or {}):
            return rules[name](x1, x2)  # a ragged tensor knows how to broadcast
    first, second = as_bytes(x1), as_bytes(x2)
    try:
        return finish(combine(first, second))
    except ValueError:
        raise ShapeError(f"shapes {first.shape} and {second.shape} do not broadcast") from None


_add = functools.partial(_pairwise, "add", np.add, wrap_bytes)
_equal = functools.partial(_pairwise, "equal", np.equal, as_tensor)
_not_equal = functools.partial(_pairwise, "not_equal", np.not_equal, as_tensor)


def register_rearrangement(name: str, *parameters: str) -> None:
    """Gives strings to a published function that only moves its values about.

    It runs on a number for each string of these `parameters`, with 0 for the empty one. A name
    that starts with "*" is that of a list of tensors.
    """
    signature_of = functools.cache(inspect.signature)

    def rule(*args: Any, **kwargs: Any) -> Any:
        for leaf in flatten((args, kwargs)):  # a ragged tensor's rule takes dense strings too
            if not isinstance(leaf, StringTensor) and name in (rules := rules_for(leaf) or {}):
                return rules[name](*args, **kwargs)
        function, table = FUNCTIONS[name], [np.array([b""], object)]
        bound, count = signature_of(function).bind(*args, **kwargs), 1

        def numbered(value: Any) -> Tensor:
            nonlocal count
            array = as_bytes(value)
            table.append(array.ravel())
            count += array.size
            return as_tensor(np.arange(count - array.size, count).reshape(array.shape))

        for parameter in parameters:
            if (value := bound.arguments.get(key := parameter.lstrip("*"))) is not None:
                is_list = key != parameter and isinstance(value, list | tuple)
                bound.arguments[key] = list(map(numbered, value)) if is_list else numbered(value)
        strings = wrap_bytes(np.concatenate(table))
        return map_nest(lambda ids: _take(strings, ids, 0), function(*bound.args, **bound.kwargs))

    register_rule(name, StringTensor)(rule)


@register_rule(ops.take, StringTensor)
def _take(x: Any, indices: Any, axis: int | None = None) -> Any:
    if is_textual(indices):
        raise DTypeError("indices must be whole numbers, got text")
    if "take" in (rules := rules_for(indices) or {}):
        return rules["take"](x, indices, axis)
    array = as_bytes(x)
    if type(indices) is SymbolicTensor:
        return SymbolicTensor(ops.take(np.zeros(array.shape), indices, axis)._spec.shape, STRING)
    try:
        return wrap_bytes(array.take(np.asarray(as_tensor(indices, "int64")), axis))
    except IndexError as error:
        raise OutOfRangeError(f"{error}, in a string tensor of shape {array.shape}") from None


@register_rule(ops.convert_to_tensor, StringTensor)
def _convert(x: Any, dtype: Any = None, sparse: Any = None, ragged: Any = None) -> StringTensor:
    if dtype is not None and standardize_dtype(dtype) != STRING:
        raise DTypeError(f"cannot cast text to {dtype}: use tf.strings.to_number")
    return as_string_tensor(x)


_RULES: dict[str, Callable[..., Any]] = {
    "add": _add,
    "equal": _equal,
    "not_equal": _not_equal,
    "cast": _convert,
    "array": _convert,
    "copy": as_string_tensor,
    "stop_gradient": as_string_tensor,
    "zeros_like": lambda x, dtype=None: (
        wrap_bytes(np.full(x.shape, b"", object))
        if dtype in (None, DTYPES[STRING])
        else ops.zeros(x.shape, dtype)
    ),
    "ones_like": lambda x, dtype=None: ops.ones(x.shape, dtype or STRING),
    "get_item": operator.getitem,
    "convert_to_numpy": np.array,
    **{name: operator.attrgetter(name) for name in ("shape", "ndim", "dtype", "size")},
}
for _name, _rule in _RULES.items():
    register_rule(_name, StringTensor)(_rule)

for _name, *_parameters in [
    *[(name, "x") for name in ("reshape", "expand_dims", "squeeze", "transpose", "ravel", "flip")],
    *[(name, "x") for name in ("moveaxis", "swapaxes", "broadcast_to", "tile", "repeat", "roll")],
    *[(name, "x") for name in ("split", "unstack", "take_along_axis")],
    ("slice", "inputs"),
    ("stack", "*x"),
    ("concatenate", "*xs"),
    ("where", "x1", "x2"),
    ("pad", "x", "constant_values"),
]:
    register_rearrangement(_name, *_parameters)
