"""Replaces a file so that, whatever happens, its path holds the whole old one or the whole new."""

import contextlib
import io
import os
import platform
import re
import stat
import time
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from layerkit.checkpoint.io.source import is_stream
from layerkit.core.errors import CheckpointError, LayerkitError, warn
from layerkit.native import system

# The writer's host and process, and then a random part. layerkit 0.1.0 had only the last.
_UNFINISHED = re.compile(r"\.layerkit-(?:([0-9a-f]{8})-([0-9]{1,9})-)?[0-9a-f]{16}\.partial")
_SECONDS_UNTIL_ABANDONED = 3600
_own_temporaries: set[str] = set()  # the names of those that this process is writing
_BLOCK = 8 * 2**20


class _TemporaryFile(io.RawIOBase):
    """The temporary file. The disk starts on each block while the next is being written."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._unflushed = descriptor, 0

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data)
        while rest:
            count = os.write(self._descriptor, rest[:_BLOCK])
            rest, self._unflushed = rest[count:], self._unflushed + count
            if self._unflushed >= _BLOCK and hasattr(os, "posix_fadvise"):
                # On pages that are still dirty, this advice starts the writing and drops nothing.
                start = max(0, self.tell() - self._unflushed)
                with contextlib.suppress(OSError):
                    advice = os.POSIX_FADV_DONTNEED
                    os.posix_fadvise(self._descriptor, start, self._unflushed, advice)
                self._unflushed = 0
        return len(whole)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return os.lseek(self._descriptor, offset, whence)

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@contextlib.contextmanager
def replacing(target: Any) -> Iterator[Any]:
    """Gives a binary stream that becomes the file at `target` if the block ends without an error.

    A file object is given back as it is.
    """
    if is_stream(target, "write"):
        yield target
        return
    path = os.path.realpath(target)
    folder = os.path.dirname(path)
    if _is_special(path):
        raise CheckpointError(f"cannot save to {os.fsdecode(target)}, which is not a regular file")
    try:
        os.makedirs(folder, exist_ok=True)
        clear_leftovers(folder)
        with _locked_temporary(path) as (temporary, file):
            with _TemporaryFile(file.fileno()) as raw:  # closed first, so a failure flushes nothing
                yield (stream := io.BufferedWriter(raw, 2**18))
                stream.flush()
            system.sync(file.fileno())
            if system.IS_WINDOWS:  # which moves no open file, and lets no one read a locked one
                file.close()
            system.replace(temporary, path)
    except OSError as error:
        if isinstance(error, LayerkitError):
            raise
        failure = CheckpointError(
            f"could not save {os.fsdecode(target)}: {error.strerror or error}. Any file that was "
            "there is unchanged."
        )
        failure.errno = error.errno
        raise failure from error
    try:
        system.sync_folder(folder)
    except OSError as error:  # the new file is in place by now, so this is no failed save
        warn(f"could not sync {folder} ({error.strerror}): a power cut may undo this save")


def _is_special(path: str) -> bool:
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except OSError:
        return False


def write(target: Any, pieces: Iterable[Any]) -> None:
    """Makes these buffers the whole of a file, or writes them to a file object."""
    with replacing(target) as stream:
        for piece in pieces:
            while piece:  # an unbuffered stream may take only some
                count = stream.write(piece)
                piece = b"" if count is None else memoryview(piece)[count:]


@contextlib.contextmanager
def _locked_temporary(path: str) -> Iterator[tuple[str, io.FileIO]]:
    """The lock ends with the process, which is how a leftover is told from a save under way."""
    while True:
        name = f".layerkit-{_host()}-{os.getpid()}-{os.urandom(8).hex()}.partial"
        temporary = os.path.join(os.path.dirname(path), name)
        file = io.FileIO(system.create(temporary, like=path), "w")
        try:
            _own_temporaries.add(name)
            system.lock(file.fileno(), wait=True)  # some network disks have no locks
            if os.path.exists(temporary):  # or else another save cleared it before it was locked
                yield temporary, file
                return
        finally:
            with contextlib.suppress(OSError):
                file.close()
            with contextlib.suppress(OSError):
                os.unlink(temporary)
            _own_temporaries.discard(name)


def _host() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _may_be_in_use(path: str, host: str | None, process: str | None) -> bool:
    """On a network disk a lock may not show, so the writer must be known to have gone."""
    if process is None or time.time() - os.path.getmtime(path) > _SECONDS_UNTIL_ABANDONED:
        return False
    if host != _host():
        return True
    if int(process) == os.getpid():
        return os.path.basename(path) in _own_temporaries
    return system.is_running(int(process))


def clear_leftovers(folder: str) -> None:
    """Deletes the temporary files of saves that were killed."""
    with contextlib.suppress(OSError):
        for match in filter(None, map(_UNFINISHED.fullmatch, os.listdir(folder))):
            path = os.path.join(folder, match[0])
            with contextlib.suppress(OSError):
                if not _may_be_in_use(path, match[1], match[2]):
                    with io.FileIO(system.open_existing(path, writable=True), "r+") as leftover:
                        if system.lock(leftover.fileno(), wait=False):
                            os.unlink(path)
