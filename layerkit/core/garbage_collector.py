"""Keeps Python's cycle collector out of an import, a save or a load."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many lasting objects, which each collection would go through again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def collector_skipped() -> Iterator[None]:
    """For an import, whose objects never die. They go straight to the oldest generation."""
    with collector_paused():
        yield
        if not gc.get_freeze_count():  # what a program has frozen stays so
            gc.freeze()
            gc.unfreeze()
