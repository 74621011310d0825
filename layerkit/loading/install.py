"""Connects loading/ to the packages that come before it, when layerkit is imported."""

import functools

from layerkit.core.loader import Loader, provide_loader
from layerkit.loading.pickles.moved_modules import answer_unpicklers


@functools.cache
def _lookup() -> Loader:
    from layerkit.loading import lookup  # on first use, which keeps the start fast

    return lookup


def install() -> None:
    provide_loader(_lookup)
    answer_unpicklers()
