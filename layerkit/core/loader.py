"""The one way from here to loading/, which alone knows every class that a file can name."""

from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any, Protocol


class Loader(Protocol):
    """What configs and pickles need to know about the whole library."""

    FAMILIES: tuple[str, ...]

    def built_ins(self, family: str) -> Mapping[str, Any]:
        """The classes and functions of a family such as "layers", by name or alias."""

    def published_function(self, name: str) -> Callable[..., Any] | None:
        """The function on tensors that a model's node names, such as "activations.relu"."""

    def make_variable(self, initializer: Any, **options: Any) -> Any:
        """A Variable, for a config that has one among a layer's arguments."""

    def find_definition(self, package: str, name: str) -> Any:
        """The class or function that a pickle names."""

    def is_unpickler(self, frame: FrameType | None) -> bool:
        """Whether this frame may be unpickling, rather than importing or reading an attribute."""

    def moved_definition(self, module: str, name: str) -> Any:
        """What a pickle means by this name in a module that no longer has it."""

    def upgrade(self, owner: object, attributes: Any) -> dict[str, Any]:
        """The saved form of an object whose pickle, having no version, holds its attributes."""


_find_loader: Callable[[], Loader]


def provide_loader(find: Callable[[], Loader]) -> None:
    """loading/ calls it as layerkit is imported."""
    global _find_loader
    _find_loader = find


def loader() -> Loader:
    return _find_loader()
