"""Packs named values into the struct that a kernel declares with LK_PARAMS."""

import functools
import re
import struct
from collections.abc import Mapping
from typing import Any

_FIELD = re.compile(r"(\w+)\s*(?:\[(\d*)\])?")


@functools.cache
def _layout(declaration: str) -> dict[str, tuple[str, str | None]]:
    """Each field's struct code and array length: None for a scalar, "" if flexible."""
    layout = {}
    for statement in filter(str.strip, declaration.split(";")):
        c_type, fields = statement.split(maxsplit=1)
        for field in _FIELD.finditer(fields):
            layout[field[1]] = ({"int64_t": "q", "double": "d"}[c_type], field[2])
    return layout


def pack_params(declaration: str, values: Mapping[str, Any]) -> bytes:
    layout = _layout(declaration)
    if unknown := values.keys() - layout.keys():
        raise KeyError(f"no fields {sorted(unknown)} in `{declaration}`")
    codes, flat = [], []
    for name, (code, length) in layout.items():
        items = [values.get(name, 0)] if length is None else list(values.get(name, ()))
        count = int(length) if length else len(items)
        codes.append(f"{count}{code}")
        flat += items + [0] * (count - len(items))
    return struct.pack("".join(codes), *flat)
