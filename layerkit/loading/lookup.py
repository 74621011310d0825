"""What `core.loader` hands to the packages that come before this one."""

from typing import Any

from layerkit.core.variable import Variable
from layerkit.loading.built_ins import FAMILIES, built_ins, published_function
from layerkit.loading.pickles.moved_modules import is_unpickler, moved_definition

__all__ = [
    "FAMILIES",
    "built_ins",
    "find_definition",
    "is_unpickler",
    "make_variable",
    "moved_definition",
    "published_function",
    "upgrade",
]


def find_definition(package: str, name: str) -> Any:
    from layerkit.loading.pickles import definitions

    return definitions.find_definition(package, name)


def make_variable(initializer: Any, **options: Any) -> Variable:
    return Variable(initializer, **options)


def upgrade(owner: object, attributes: Any) -> dict[str, Any]:
    from layerkit.loading.pickles import version_0

    return version_0.upgrade(owner, attributes)
