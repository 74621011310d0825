"""Between strings and numbers: parsing, formatting and hashing."""

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import as_int, one_of, whole_number
from layerkit.ops.nn.categories import as_salt, hash_text
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.ops.strings.string_tensor import as_bytes, wrap_bytes
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import is_symbolic_text, map_strings, one_string, tensor_of

_MASK = 2**64 - 1
_MURMUR = 0xC6A4A7935BD1E995


def number_parser(dtype: str) -> Callable[[bytes], Any]:
    """A function from a number's text to its value, which raises if it is none of this dtype."""
    kind = DType(dtype)
    if not (kind.is_integer or kind.is_floating):
        raise DTypeError(f"text can be read as integers or floats, not as {dtype}")
    read: Any = int if kind.is_integer else float
    low, high = (kind.min, kind.max) if kind.is_integer else (None, None)

    def parse(text: bytes) -> Any:
        try:
            number = read(text)
            if b"_" not in text and (low is None or low <= number <= high):  # Python allows 1_000
                return number
        except ValueError:
            pass
        raise ArgumentError(f"{text.decode(errors='replace')!r:.60} is not a valid {dtype}")

    return parse


@published("strings.to_number")
def to_number(input: Any, out_type: Any = "float32", name: str | None = None) -> Any:
    """The number that each string spells, as `out_type`."""
    dtype = dtype_name(out_type)
    return map_strings(number_parser(dtype), input, dtype)


@published("strings.as_string")
def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Any:
    """Each value as text.

    Args:
        precision: For floats, the digits after the point; by default 6.
        scientific, shortest: For floats, whether to write them as `%e` or as `%g` does.
        width: The least length.
        fill: A flag of `printf`: "0" to pad with zeros, "-" to pad at the right, "+", " " or "#".
    """
    if isinstance(x := operand(input), RaggedTensor | SparseTensor):
        return x.with_values(as_string(x.values, precision, scientific, shortest, width, fill))
    if scientific and shortest:
        raise ArgumentError("choose scientific or shortest, not both")
    if not x.dtype.is_floating and (scientific or shortest or precision > -1):
        raise DTypeError(f"precision, scientific and shortest are for floats, got {x.dtype}")
    if x.dtype.is_complex:
        raise DTypeError("as_string takes real numbers: give it tf.math.real and tf.math.imag")
    form = "%" + one_of("fill", fill, ("", " ", "+", "-", "0", "#"))
    form += (str(width) if width > 0 else "") + (f".{precision}" if precision > -1 else "")
    letter = "e" if scientific else "g" if shortest else "f"
    form += letter if x.dtype.is_floating else "d" if x.dtype.is_integer else "s"
    if type(x) is SymbolicTensor:
        return SymbolicTensor(x._spec.shape, STRING)
    items = np.asarray(x).ravel().tolist()
    items = [b"true" if item else b"false" for item in items] if x.dtype == "bool" else items
    return tensor_of([form.encode() % item for item in items], STRING, x.shape)


def _summary(value: Any, ends: int, depth: int) -> bytes:
    if isinstance(value, bytes):
        return b'"' + value + b'"'
    if isinstance(value, int):
        return b"%d" % value
    if not isinstance(value, list):
        short = b"%g" % value
        return short if math.isclose(float(short), value, rel_tol=2**-24) else b"%.9g" % value
    between = b"\n" * (np.ndim(np.array(value[:1], object)) - 1)
    between += b" " * (depth + 1) if between else b" "
    shown = (
        [*value[:ends], ..., *value[len(value) - ends :]] if 0 <= 2 * ends < len(value) else value
    )
    parts = [b"..." if item is ... else _summary(item, ends, depth + 1) for item in shown]
    return b"[" + between.join(parts) + b"]"


@published("strings.format")
def format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Any:
    """One string: `template`, with one of `inputs` in place of each `placeholder`.

    Along each axis only the first and last `summarize` values are shown, or with -1 all.
    """
    tensors = list(map(operand, inputs if isinstance(inputs, list | tuple) else [inputs]))
    first, *rest = one_string(template, "template").split(one_string(placeholder, "placeholder"))
    if len(rest) != len(tensors):
        raise ArgumentError(f"the template has {len(rest)} places, for {len(tensors)} tensors")
    if SymbolicTensor in map(type, tensors):
        return SymbolicTensor((), STRING)
    ends = as_int(summarize, "summarize")
    shown = [_summary(x.tolist(), ends, 0) + after for x, after in zip(tensors, rest)]
    return wrap_bytes(b"".join([first, *shown]))


def _buckets(x: Any, count: int, salt: Any) -> Any:
    if isinstance(x, RaggedTensor | SparseTensor):
        return x.with_values(_buckets(x.values, count, salt))
    if is_symbolic_text(x):
        return SymbolicTensor(x._spec.shape, "int64")
    return hash_text(as_bytes(x), whole_number("num_buckets", count), as_salt(salt))


@published("strings.to_hash_bucket_fast")
def to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Any:
    """Each string's FarmHash modulo `num_buckets`, as int64."""
    return _buckets(input, num_buckets, None)


@published("strings.to_hash_bucket_strong")
def to_hash_bucket_strong(input: Any, num_buckets: int, key: Any, name: str | None = None) -> Any:
    """Each string's SipHash modulo `num_buckets`, as int64. `key` is two whole numbers."""
    return _buckets(input, num_buckets, list(key))


def _murmur(data: bytes) -> int:
    """Austin Appleby's MurmurHash64A, with TensorFlow's seed."""
    state, whole = 0xDECAFCAFFE ^ (len(data) * _MURMUR & _MASK), len(data) // 8 * 8
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        word = word * _MURMUR & _MASK
        state = (state ^ (word ^ word >> 47) * _MURMUR) * _MURMUR & _MASK
    if tail := data[whole:]:
        state = (state ^ int.from_bytes(tail, "little")) * _MURMUR & _MASK
    state = (state ^ state >> 47) * _MURMUR & _MASK
    return state ^ state >> 47


@published("strings.to_hash_bucket")
def to_hash_bucket(input: Any, num_buckets: int, name: str | None = None) -> Any:
    """Each string's MurmurHash modulo `num_buckets`, as int64."""
    count = whole_number("num_buckets", num_buckets)
    return map_strings(lambda data: _murmur(data) % count, input, "int64")
