"""Event files, and which of them summaries go to."""

import contextlib
import itertools
import os
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from layerkit.core.context import context
from layerkit.core.errors import StateError, UnsupportedError
from layerkit.core.optional import require
from layerkit.distribution.group import is_chief

_serials = itertools.count()


def tensorboardx(module: str) -> Any:
    return require(f"tensorboardX.{module}", "writing logs for TensorBoard")


class Setting(NamedTuple):
    """One that was made inside a recording stays with its graph. Others are read at each run."""

    value: Any
    recorder: Any = None


class _Defaults(threading.local):
    writer = Setting(None)
    step = Setting(None)
    condition = Setting(True)

    def settings(self) -> dict[str, Setting]:
        return {"writer": self.writer, "step": self.step, "condition": self.condition}


defaults = _Defaults()


@contextlib.contextmanager
def _using(**values: Any) -> Iterator[None]:
    before = {name: old for name, old in defaults.settings().items() if name in values}
    vars(defaults).update({name: Setting(x, context.recorder) for name, x in values.items()})
    try:
        yield
    finally:
        vars(defaults).update(before)


class SummaryWriter:
    """An event file. Make one with `create_file_writer`.

    Args:
        file: tensorboardX's `EventsWriter`, or None to write nothing.
    """

    def __init__(self, file: Any) -> None:
        self._file, self._lock = file, threading.Lock()
        self._close = weakref.finalize(self, file.close if file else bool)

    @contextlib.contextmanager
    def as_default(self, step: Any = None) -> Iterator["SummaryWriter"]:
        """Sends this thread's summaries here, for a `with` block.

        Args:
            step: The step of the summaries that give none: an integer or a Variable.
        """
        with _using(writer=self, **({} if step is None else {"step": step})):
            yield self

    def set_as_default(self, step: Any = None) -> None:
        """Sends this thread's summaries here from now on.

        Args:
            step: The step of the summaries that give none: an integer or a Variable.
        """
        defaults.writer = Setting(self)
        if step is not None:
            defaults.step = Setting(step)

    def flush(self) -> None:
        """Returns at once, since every summary is flushed as it is written."""

    def close(self) -> None:
        """Closes the file. Dropping the writer does the same."""
        self._close()

    def _write(self, value: Any, step: int) -> None:
        if not self._close.alive:
            raise StateError("this summary writer is closed")
        event = tensorboardx("proto.event_pb2").Event(wall_time=time.time(), step=step)
        event.summary.value.append(value)
        with self._lock:
            self._file.write_event(event)
            self._file.flush()


def create_file_writer(
    logdir: Any,
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
) -> SummaryWriter:
    """A writer of a new event file. Among several ranks, only rank 0 writes.

    Args:
        logdir: A local folder, which is made if need be.
        max_queue: The most summaries that may wait. None ever does.
        flush_millis: The longest that one may wait. Each is written at once.
        filename_suffix: What the file's name ends in.
        name: A label, which changes nothing.
    """
    if "://" in os.fsdecode(logdir):
        raise UnsupportedError(
            f"logdir must be a local folder, got {logdir!r}. Write locally, and copy the logs."
        )
    events_writer = tensorboardx("event_file_writer").EventsWriter
    if not is_chief():
        return create_noop_writer()
    folder = os.path.abspath(logdir)
    os.makedirs(folder, exist_ok=True)
    suffix = f".{os.getpid()}.{next(_serials):06}{filename_suffix or ''}"
    return SummaryWriter(events_writer(os.path.join(folder, "events"), suffix))


def create_noop_writer() -> SummaryWriter:
    """A writer that drops what it is given."""
    return SummaryWriter(None)


def flush(writer: SummaryWriter | None = None) -> None:
    """Returns at once, since every summary is flushed as it is written.

    Args:
        writer: The writer; by default, the current one.
    """


def record_if(condition: Any) -> contextlib.AbstractContextManager[None]:
    """A `with` block in which summaries are written only if a condition holds.

    Args:
        condition: A bool, a scalar tensor, or a function that is called for each summary.
    """
    return _using(condition=condition)
