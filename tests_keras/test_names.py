"""Each of Keras's public names exists here, or is on the page for Keras users."""

from pathlib import Path
from types import ModuleType

import pytest

import layerkit

keras = pytest.importorskip("keras")
PAGE = Path(__file__).parent.parent / "docs" / "keras.md"


def test_every_absent_name_is_listed():
    listed = PAGE.read_text().partition("## What is absent")[2]
    pairs, unlisted = [(keras, layerkit)], []
    for theirs, ours in pairs:
        for name in dir(theirs):
            if name.startswith("_") or name == "src":
                continue
            if not hasattr(ours, name):
                unlisted += [f"{theirs.__name__}.{name}"] * (f"`{name}`" not in listed)
            elif isinstance(member := getattr(theirs, name), ModuleType):
                pairs.append((member, getattr(ours, name)))
    assert unlisted == []
