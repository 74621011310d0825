"""State that is not a variable: plain data, NumPy arrays and generators, to JSON and back."""

import collections
import enum
import json
import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.checkpoint.format.manifest import DTYPES
from layerkit.checkpoint.io import limits
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import CheckpointError, UnsupportedError
from layerkit.core.tensor import Tensor

SCALARS = frozenset({bool, int, float, str, bytes, type(None)})
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_EXACT_IN_JSON = frozenset({bool, int, str, type(None)})
_MOST_INLINE_CHARACTERS = 4096
# Each kind of bit generator, and where its state has an index that NumPy takes on trust.
_BIT_GENERATORS: dict[str, Callable[[Any], bool]] = {
    "MT19937": lambda state: 0 <= state["state"]["pos"] <= 624,
    "Philox": lambda state: 0 <= state["buffer_pos"] <= 4,
    "PCG64": bool,
    "PCG64DXSM": bool,
    "SFC64": bool,
}


def encode(state: Any) -> tuple[Any, list[NDArray[Any]]]:
    """A JSON form, and the arrays to which it refers by position."""
    arrays: list[NDArray[Any]] = []
    encoded = _encode(state, arrays, 0)
    if len(text := json.dumps(encoded, separators=(",", ":"))) > _MOST_INLINE_CHARACTERS:
        limits.check_json(text.encode(), "the checkpoint could not be read back")
        encoded = _refer("json", np.frombuffer(text.encode(), "uint8"), arrays)
    return encoded, arrays


def _refer(tag: str, array: NDArray[Any], arrays: list[NDArray[Any]]) -> dict[str, int]:
    if array.dtype.name not in DTYPES or array.ndim > limits.MOST_AXES:
        raise UnsupportedError(f"a checkpoint cannot hold an array of dtype {array.dtype}")
    arrays.append(array)
    return {tag: len(arrays) - 1}


def _encode(item: Any, arrays: list[NDArray[Any]], depth: int) -> Any:
    if depth > limits.MOST_STATE_DEPTH:
        raise UnsupportedError(f"plain data may be nested {limits.MOST_STATE_DEPTH} deep at most")

    def each(items: Any) -> list[Any]:
        if set(map(type, items)) <= _EXACT_IN_JSON:
            return list(items)
        return [_encode(inner, arrays, depth + 1) for inner in items]

    if type(item) in _EXACT_IN_JSON:
        return item
    if isinstance(item, np.str_ | np.bytes_):
        return _encode(item.item(), arrays, depth)
    if isinstance(item, str) and not isinstance(item, enum.Enum):  # such as a dtype
        return str.__str__(item)
    if isinstance(item, np.ma.MaskedArray):
        return {"masked": each([item.data, np.ma.getmaskarray(item)])}
    if isinstance(item, np.ndarray | np.generic) and _is_stored_as_bytes(item.dtype):
        content = np.frombuffer(item.tobytes(), "uint8")
        shape = list(item.shape) if isinstance(item, np.ndarray) else None
        description = np.lib.format.dtype_to_descr(item.dtype)
        return {"raw": each([description, shape, content])}
    if isinstance(item, np.generic):
        return _refer("scalar", np.asarray(item), arrays)
    if type(item) is float:
        return item if math.isfinite(item) else {"float": str(item)}
    if type(item) is bytes:
        return {"bytes": item.hex()}
    if isinstance(item, Tensor):
        return _refer("tensor", item._view(), arrays)
    if isinstance(item, np.ndarray):
        if item.dtype.kind not in "OSTU":
            return _refer("array", item, arrays)
        kind = item.dtype.kind.replace("T", "O")
        return {"items": [kind, list(item.shape), each(item.ravel().tolist())]}
    if isinstance(item, list | collections.deque):
        return each(item)
    if isinstance(item, tuple):
        return {"tuple": each(item)}
    if isinstance(item, dict):
        return {"dict": [each(item.keys()), each(item.values())]}
    if isinstance(item, GENERATORS) and not isinstance(item, random.SystemRandom):
        tag = next(kind.__name__ for kind in GENERATORS if isinstance(item, kind))
        return {tag: _encode(_state_of(item), arrays, depth + 1)}
    raise UnsupportedError(f"a checkpoint cannot hold a {type(item).__name__}")


def _is_stored_as_bytes(dtype: np.dtype[Any]) -> bool:
    """Records, complex numbers, dates and the like."""
    return dtype.kind in "VcMmf" and dtype.name not in DTYPES and not dtype.hasobject


def _array_of_bytes(description: Any, shape: list[int] | None, content: NDArray[Any]) -> Any:
    if not _is_stored_as_bytes(dtype := np.lib.format.descr_to_dtype(description)):
        raise ValueError(f"not a dtype that is stored as bytes: {dtype}")
    array = np.frombuffer(bytearray(content.tobytes()), dtype)
    return array[0] if shape is None else array.reshape(shape)


def _state_of(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.bit_generator.state


def _set_state(generator: Any, state: Any) -> Any:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.bit_generator.state = state
    return generator


def decode(encoded: Any, arrays: Sequence[NDArray[Any]], name: str) -> Any:
    """The inverse of `encode`, for the file called `name`."""
    try:
        if isinstance(encoded, dict) and "json" in encoded:
            encoded = limits.parse_json(arrays[encoded["json"]].tobytes(), name)
        return _decode(encoded, arrays, 0)
    except CheckpointError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise limits.damaged(name, f"it holds invalid data ({error!r:.120})") from None


def _decode(item: Any, arrays: Sequence[NDArray[Any]], depth: int) -> Any:
    if depth > limits.MOST_STATE_DEPTH:
        raise ValueError(f"nested more than {limits.MOST_STATE_DEPTH} deep")

    def each(items: Any) -> list[Any]:
        if set(map(type, items)) <= SCALARS:
            return list(items)
        return [_decode(inner, arrays, depth + 1) for inner in items]

    if not isinstance(item, dict):
        return each(item) if isinstance(item, list) else item
    [(tag, body)] = item.items()
    match tag:
        case "float":
            return float(body)
        case "bytes":
            return bytes.fromhex(body)
        case "array":
            return arrays[body]
        case "scalar":
            return arrays[body][()]
        case "tensor":
            return as_tensor(arrays[body])
        case "tuple":
            return tuple(each(body))
        case "dict":
            return dict(zip(each(body[0]), each(body[1]), strict=True))
        case "items":
            return _array_of_items(body[0], body[1], each(body[2]))
        case "raw":
            return _array_of_bytes(*each(body))
        case "masked":
            return np.ma.MaskedArray(*each(body[:2]))
        case "Random":
            return _set_state(random.Random(0), _decode(body, arrays, depth + 1))
        case "Generator" | "RandomState":
            state = _decode(body, arrays, depth + 1)
            if _BIT_GENERATORS[kind := state["bit_generator"]](state):
                return _set_state(getattr(np.random, tag)(getattr(np.random, kind)(0)), state)
    raise ValueError(tag)


def _array_of_items(kind: str, shape: list[int], items: list[Any]) -> NDArray[Any]:
    array = np.fromiter(items, object, len(items)).reshape(shape)
    if kind == "O":
        return array
    if not set(map(type, items)) <= {{"U": str, "S": bytes}[kind]}:
        raise ValueError("not text")
    lengths = list(map(len, items))  # NumPy pads each item to the length of the longest
    if 4 * max(lengths, default=0) * len(items) > 16 * limits.most_expanded_bytes(sum(lengths)):
        raise ValueError("padded past the limit")
    return array.astype(kind)


def refill(old: Any, new: Any, filled: dict[int, tuple[Any, Any]]) -> Any:
    """Gives `old` with the contents of `new` where that can be done in place, and else `new`.

    `filled` keeps what each object was given, so that none is given two different things.
    """
    if type(new) in SCALARS or filled.setdefault(id(old), (old, new))[1] is not new:
        return new
    if isinstance(old, np.ndarray) and fits_in(old, new):
        old[...] = new
        return old
    if isinstance(old, GENERATORS) and fits_in(old, new):
        return _set_state(old, _state_of(new))
    if isinstance(old, dict) and isinstance(new, dict):
        items = {key: refill(old.get(key), item, filled) for key, item in new.items()}
        old.clear()
        for key, item in items.items():
            old[key] = item
        return old
    if isinstance(old, list | tuple | collections.deque) and isinstance(new, list | tuple):
        merged = [refill(*pair, filled) for pair in zip(old, new)] + list(new[len(old) :])
        if isinstance(old, tuple):
            is_named = hasattr(old, "_make") and len(old) == len(merged)
            return old._make(merged) if is_named else type(new)(merged)  # type: ignore[attr-defined]
        old.clear()
        old.extend(merged)
        return old
    return new


def _kind_of(generator: Any) -> Any:
    state = _state_of(generator)
    return type(generator), isinstance(state, dict) and state["bit_generator"]


def fits_in(old: Any, new: Any) -> bool:
    """Whether `old` can stand for `new` without being replaced."""
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        in_memory = type(old) is np.ndarray and old.flags.writeable  # and not mapped from a file
        return (
            in_memory
            and type(new) is np.ndarray
            and (old.shape, old.dtype) == (new.shape, new.dtype)
        )
    if isinstance(old, tuple) and isinstance(new, tuple):
        return len(old) == len(new) and all(map(fits_in, old, new))
    if isinstance(old, GENERATORS) and isinstance(new, GENERATORS):
        return bool(_kind_of(old) == _kind_of(new))
    if type(old) in SCALARS or isinstance(old, np.generic):
        return type(old) is type(new) and bool(old == new)
    return any(isinstance(old, kind) and isinstance(new, kind) for kind in (dict, list))


def copy_of(state: Any) -> Any:
    arrays: list[NDArray[Any]] = []
    encoded = _encode(state, arrays, 0)
    return _decode(encoded, [np.array(array) for array in arrays], 0)
