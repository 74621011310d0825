"""Keeps an unpacked folder in step with its archive, and loses none of the user's files in it."""

import contextlib
import os
import tempfile
import zlib

from layerkit.core.errors import warn
from layerkit.datasets.archives import unpack
from layerkit.datasets.records import read_record, write_record

_BLOCK_BYTES = 2**20


def _crc_of(path: str) -> int:
    crc = 0
    with open(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return crc


def _stamp_of(archive: str) -> str:
    """Changes with the archive's contents, and is quick to find however large they are."""
    with open(archive, "rb") as file:
        head = zlib.crc32(file.read(_BLOCK_BYTES))
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _BLOCK_BYTES, 0))
        return f"{read_record(archive).get('sha256')} {size} {head} {zlib.crc32(file.read())}"


def extract(archive: str, folder: str, formats: list[str], is_new: bool = False) -> None:
    """Nothing reaches `folder` until the whole archive has been read.

    If the folder was made from this archive, only its missing files are put back. `is_new` says
    that it was not, where it has no record.
    """
    record, stamp = read_record(folder), _stamp_of(archive)
    old: dict[str, int] = record.get("files", {})
    is_same = record.get("stamp") == stamp if record else not is_new
    if record and is_same and all(os.path.lexists(os.path.join(folder, name)) for name in old):
        return
    with tempfile.TemporaryDirectory(".partial", ".", os.path.dirname(folder)) as scratch:
        os.mkdir(fresh := os.path.join(scratch, "contents"))
        files = unpack(archive, fresh, formats)
        try:
            os.rename(fresh, folder)
        except OSError:  # the folder is there, and may hold the user's own files
            if not is_same:
                _clear(folder, old, files)
            _add_missing(fresh, folder)
    write_record(folder, {"archive": os.path.basename(archive), "stamp": stamp, "files": files})


def _clear(folder: str, old: dict[str, int], new: dict[str, int]) -> None:
    """Removes the old members, and what is in the way of the new. Edited files are set aside."""
    aside = None
    for name in old.keys() | new.keys():
        path = os.path.normpath(os.path.join(folder, name))
        if not (path.startswith(os.path.normpath(folder) + os.sep) and os.path.isfile(path)):
            continue
        if _crc_of(path) in (old.get(name), new.get(name)):
            os.unlink(path)
        else:
            parent, stem = os.path.split(folder)
            aside = aside or tempfile.mkdtemp(prefix=f"{stem}_edited_", dir=parent)
            os.makedirs(os.path.dirname(kept := os.path.join(aside, name)), exist_ok=True)
            os.rename(path, kept)
        with contextlib.suppress(OSError):  # an emptied folder would still count as a class
            while name := os.path.dirname(name):
                os.rmdir(os.path.join(folder, name))
    if aside:
        warn(f"{folder} has a new archive's files. Those that you had edited are now in {aside}.")


def _add_missing(fresh: str, folder: str) -> None:
    for root, _, names in os.walk(fresh):
        os.makedirs(there := os.path.join(folder, os.path.relpath(root, fresh)), exist_ok=True)
        for name in names:
            if not os.path.lexists(os.path.join(there, name)):
                os.rename(os.path.join(root, name), os.path.join(there, name))
