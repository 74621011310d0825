"""A preset's JSON files, read with checks that name the file and the option."""

from collections.abc import Mapping
from typing import Any, TypeVar

from layerkit.core.errors import CheckpointError, UnsupportedError

T = TypeVar("T")

_LARGEST_NUMBER = 2**31 - 1


class Config:
    """A JSON object. An option that is null counts as absent, but is listed in `nulls`."""

    def __init__(self, values: Any, name: str) -> None:
        if not isinstance(values, dict):
            raise CheckpointError(f"{name} must be a JSON object, got {values!r:.60}")
        self.values: dict[str, Any] = {key: x for key, x in values.items() if x is not None}
        self.name, self.nulls = name, values.keys() - self.values.keys()

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def get(self, key: str, default: Any, *kinds: type) -> Any:
        value = self.values.get(key, default)
        if key in self and type(value) not in kinds:
            raise self.invalid(key, " or ".join(kind.__name__ for kind in kinds))
        return value

    def whole(
        self, key: str, default: int | None = None, least: int = 1, most: int = _LARGEST_NUMBER
    ) -> int:
        value = self.values.get(key, default)
        if type(value) is not int or not least <= value <= most:
            raise self.invalid(key, f"a whole number from {least} to {most:,}")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        value: Any = self.values.get(key, default)
        if type(value) not in (int, float) or not 0 <= value < 1e300:
            raise self.invalid(key, "a number from 0 up")
        return float(value)

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.get(key, default, bool, int))

    def text(self, key: str, default: str = "") -> str:
        return str(self.get(key, default, str))

    def numbers(self, key: str, default: Any, *kinds: type) -> list[Any]:
        """One number or a list of them, as a list."""
        value = self.values.get(key, default)
        items = value if isinstance(value, list) else [value]
        if not all(type(item) in kinds for item in items):
            raise self.invalid(key, f"one {kinds[0].__name__} or a list of them")
        return items

    def section(self, key: str) -> "Config":
        return Config(self.values.get(key, {}), f"{key} in {self.name}")

    def choice(self, key: str, choices: Mapping[Any, T], default: Any) -> T:
        """What the option's value stands for."""
        value = self.values.get(key, default)
        if value not in list(choices):
            raise self.unsupported(key, f"only {', '.join(map(repr, choices))}")
        return choices[value]

    def require(self, **implemented: Any) -> None:
        """Refuses each of these options, unless it is absent or has the value given here."""
        for key, value in implemented.items():
            if self.values.get(key, value) != value:
                raise self.unsupported(key, f"only {value!r}" if value else "")

    def invalid(self, key: str, wanted: str) -> CheckpointError:
        found = f"got {self.values[key]!r:.60}" if key in self else "but it is missing"
        return CheckpointError(f"{key} in {self.name} must be {wanted}, {found}")

    def unsupported(self, key: str, implemented: str) -> UnsupportedError:
        rest = f"implements {implemented}" if implemented else "does not implement that"
        found = f"{key}={self.values.get(key)!r:.80}"
        return UnsupportedError(f"{self.name} has {found}, and layerkit {rest}")
