"""A name that layerkit lacks leads to the page for Keras users, from every public module."""

import functools
import re
from pathlib import Path
from types import ModuleType

import pytest

import layerkit

PAGE = Path(__file__).parent.parent / "docs" / "keras.md"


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


def test_what_the_page_calls_absent_is_absent():
    rows = re.findall(r"^\| `keras([.\w]*)` \| (.*?) \|", PAGE.read_text(), re.MULTILINE)
    assert rows
    for path, names in rows:
        module = functools.reduce(getattr, path.split(".")[1:], layerkit)
        assert [name for name in re.findall(r"`(\w+)`", names) if hasattr(module, name)] == []
