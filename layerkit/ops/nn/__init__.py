"""The names of `keras.ops.nn`."""

import sys
from typing import Any


def __getattr__(name: str) -> Any:
    return vars(sys.modules["layerkit.ops"]).get(name) or object.__getattribute__(sys, name)
