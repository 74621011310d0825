"""The factors and value ranges that image layers take."""

from typing import Any, TypeAlias

import numpy as np

from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor

Range: TypeAlias = tuple[float, float]

BYTES: Range = (0.0, 255.0)


def checked_factor(name: str, value: Any, least: float = -1, most: float = 1) -> Any:
    """Checks a factor, and gives it as plain floats."""
    numbers = np.asarray(value, object)
    is_factor = numbers.shape in ((), (2,)) and np.asarray(value).dtype.kind in "iuf"
    if not is_factor or not np.all((least <= numbers) & (numbers <= most)):
        raise ArgumentError(
            f"{name} must be a number or a pair of them, from {least} to {most}; got {value!r}"
        )
    return tuple(map(float, numbers)) if numbers.ndim else float(numbers)


def bounds_of(factor: Any) -> Range:
    """A factor's range, where one number f means (-f, f)."""
    low, high = sorted((-factor, factor) if np.ndim(factor) == 0 else factor)
    return low, high


def checked_range(name: str, value: Any, least: float = 0, most: float = 1) -> Range:
    """A factor's range, where one number f means (0, f)."""
    factor = checked_factor(name, value, least, most)
    return bounds_of(factor if isinstance(factor, tuple) else (max(0.0, float(least)), factor))


def checked_share(name: str, value: Any) -> float:
    if np.ndim(value):
        raise ArgumentError(f"{name} must be one number from 0 to 1, got {value!r}")
    return float(checked_factor(name, value, least=0))


def checked_alpha(value: float) -> float:
    """The parameter of a Beta distribution."""
    if not value > 0:
        raise ArgumentError(f"alpha must be positive, got {value!r}")
    return float(value)


def checked_value_range(value: Any) -> Range:
    if np.shape(value) != (2,) or value[0] == value[1]:
        raise ArgumentError(f"value_range must be a pair such as (0, 255), got {value!r}")
    return float(min(value)), float(max(value))


def rescaled(x: Tensor, old: Range, new: Range) -> Tensor:
    if tuple(old) == tuple(new):
        return x
    return (x - old[0]) / (old[1] - old[0]) * (new[1] - new[0]) + new[0]
