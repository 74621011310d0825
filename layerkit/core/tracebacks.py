"""Takes layerkit's frames out of a traceback, and leaves the user's.

The work is done where an error leaves layerkit, in an `except` clause that ends with a bare
`raise`. That adds no frame, and costs a call that succeeds nothing.
"""

import functools
from collections.abc import Callable
from types import TracebackType
from typing import Any, TypeVar, cast

from layerkit.core.errors import PACKAGE_FOLDER, LayerkitError
from layerkit.core.settings import is_traceback_filtering_enabled

F = TypeVar("F", bound=Callable[..., Any])


def shorten_traceback(error: BaseException) -> None:
    """Does so for the error, and for those that led to it."""
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen and is_traceback_filtering_enabled():
        seen.add(id(link))
        _drop_own_frames(link)
        # An error that layerkit both raised and caught is no concern of the user's.
        while (handled := link.__context__) is not None and all(map(_is_own, _entries(handled))):
            link.__context__ = handled.__context__
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)


def with_short_traceback(function: F) -> F:
    """For public functions that can afford one more call."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            shorten_traceback(error)
            raise

    return cast(F, wrapper)


def _drop_own_frames(error: BaseException) -> None:
    entries = _entries(error)
    # Python's own errors, such as a KeyError, make no sense without the line that raised them.
    origin = None if isinstance(error, LayerkitError) or not entries else entries[-1]
    if origin is not None and origin.tb_frame.f_globals is globals():
        origin = None  # a call with wrong arguments, which the user's line shows
    first = None
    for entry in reversed(entries):
        if entry is origin or not _is_own(entry):
            entry.tb_next, first = first, entry
    error.__traceback__ = first
    if entries and entries[0] is not first:
        entries[0].tb_next = first  # Python 3.10 raises again with the entry that it began with


def _entries(error: BaseException) -> list[TracebackType]:
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    return entries


def _is_own(entry: TracebackType) -> bool:
    frame = entry.tb_frame
    is_plumbing = frame.f_globals.get("__name__") == "contextlib"
    return is_plumbing or frame.f_code.co_filename.startswith(PACKAGE_FOLDER)
