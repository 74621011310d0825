"""Forms: values that can be compared and saved, with each object in them replaced by its name.

A form is None, a number, a string, bytes, a `Data`, or a list that starts with a tag.
"""

import collections
import contextlib
import copy
import json
import zlib
from typing import Any

import numpy as np

from layerkit.checkpoint.format import plain
from layerkit.core.serialization import serialize
from layerkit.core.tensor import Tensor

_MOST_COPIED_BYTES = 64 * 2**20
FACTORIES = {kind.__name__: kind for kind in (list, dict, set, int, float)}
EMPTY: dict[str, Any] = {
    kind.__name__: kind for kind in (list, dict, set, collections.OrderedDict, collections.Counter)
}


class Data:
    """An array, a tensor, a NumPy number or a generator. It is compared by its digest."""

    def __init__(self, value: Any, copied: bool = False) -> None:
        encoded, arrays = plain.encode(value)
        digests = [
            (x.shape, x.dtype, zlib.crc32(np.ascontiguousarray(x).view(np.uint8).data))
            for x in arrays
        ]
        self._digest = encoded, digests
        small = sum(array.nbytes for array in arrays) <= _MOST_COPIED_BYTES
        self.value = (
            copy.deepcopy(value) if copied and small and type(value) is not Tensor else value
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Data) and self._digest == other._digest

    __hash__ = None  # type: ignore[assignment]


def is_data(item: Any) -> bool:
    """Whether this is a mutable object that a `Data` can stand for."""
    if type(item) is np.ndarray:
        return not item.dtype.hasobject
    return type(item) in plain.GENERATORS


def for_file(form: Any) -> Any:
    """The form as plain data."""
    if isinstance(form, Data):
        return ["data", form.value]
    if isinstance(form, list) and not set(map(type, form)) <= plain.SCALARS:
        return list(map(for_file, form))
    return form


def names_in(form: Any) -> list[str]:
    """The objects that a form refers to."""
    if not isinstance(form, list) or form[0] == "data":
        return []
    return [form[1]] if form[0] == "object" else [x for item in form[1:] for x in names_in(item)]


def container_recipe(item: Any) -> list[Any] | None:
    """How to make an empty container like this one."""
    if type(item) is collections.deque:
        return ["deque", item.maxlen]
    if type(item) is collections.defaultdict and item.default_factory in FACTORIES.values():
        return ["defaultdict", getattr(item.default_factory, "__name__", "")]
    return ["empty", type(item).__name__] if type(item) in EMPTY.values() else None


def config_text(item: Any) -> str | None:
    with contextlib.suppress(Exception):  # a user's get_config may do anything
        return json.dumps(serialize(item))
    return None
