"""Unpacking archives that may be hostile.

Only folders and plain files are ever made, so nothing can lead out of the target. A link within
the archive becomes a copy.
"""

import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from layerkit.core.errors import DataFileError

Members = Iterator[tuple[str, IO[bytes] | None]]  # None for a folder
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def _tar_members(path: str) -> Members:
    with tarfile.open(path) as archive:
        for member in archive:
            try:
                contents = archive.extractfile(member)
            except (KeyError, RecursionError):
                contents = None
            if contents is None and not member.isdir():
                raise DataFileError(
                    f"{path} has {member.name!r}, which is neither a file, a folder nor a link to "
                    "one of its own files"
                )
            yield member.name, contents
        while archive.fileobj.read(2**20):  # gzip checks the data only at its very end
            pass


def _zip_members(path: str) -> Members:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            yield member.filename, None if member.is_dir() else archive.open(member)


_FORMATS = {"tar": (tarfile.is_tarfile, _tar_members), "zip": (zipfile.is_zipfile, _zip_members)}


def _members(path: str, formats: list[str]) -> Members:
    for recognises, read in map(_FORMATS.__getitem__, formats):
        if recognises(path):
            return read(path)
    raise DataFileError(f"{path} is not a {' or '.join(formats)} archive")


def extract_archive(path: str, folder: str, formats: list[str]) -> None:
    """Nothing reaches `folder` until the whole archive has been read."""
    with tempfile.TemporaryDirectory(".partial", ".", os.path.dirname(folder)) as scratch:
        os.mkdir(temporary := os.path.join(scratch, "contents"))
        try:
            for name, contents in _members(path, formats):
                _write_member(temporary, name, contents, path)
        except DataFileError:
            raise
        except _DAMAGE as error:
            raise DataFileError(f"could not unpack {path}: {error}") from error
        try:
            os.rename(temporary, folder)
        except OSError:  # the folder is there, and may hold the user's own files
            shutil.copytree(temporary, folder, copy_function=os.replace, dirs_exist_ok=True)


def _write_member(folder: str, name: str, contents: IO[bytes] | None, archive: str) -> None:
    parts = name.replace("\\", "/").split("/")
    if ".." in parts or (name and not parts[0]):
        raise DataFileError(f"{archive} has {name!r}, which would be written outside its folder")
    target = os.path.join(folder, *parts)
    os.makedirs(target if contents is None else os.path.dirname(target), exist_ok=True)
    if contents is not None:
        with contents, open(target, "wb") as file:
            shutil.copyfileobj(contents, file)
