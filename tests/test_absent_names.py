"""A name that layerkit lacks leads to the page for Keras users, from every public module."""

from types import ModuleType

import pytest

import layerkit


def public_modules():
    found = [layerkit]
    for module in found:
        members = [getattr(module, name) for name in module.__all__]
        found += [item for item in members if isinstance(item, ModuleType) and item not in found]
    return found


@pytest.mark.parametrize("module", public_modules(), ids=lambda module: module.__name__)
def test_an_absent_name_points_to_the_page(module):
    with pytest.raises(AttributeError, match=r"'Nonesuch'.*docs/keras\.md"):
        module.Nonesuch  # noqa: B018
