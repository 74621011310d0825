"""Reading archives that may be damaged or hostile.

Only folders and plain files are ever made, so nothing can lead out of the target. A link within
the archive becomes a copy.
"""

import io
import lzma
import os
import posixpath
import shutil
import tarfile
import zipfile
import zlib
from typing import IO, Any

from layerkit.console.progress_bar import ProgressBar
from layerkit.core.errors import DataFileError
from layerkit.native import system

# An archive may unpack to a fixed allowance, and a multiple of its own size on top of that.
FREE_BYTES, BYTES_PER_BYTE = 2**31, 200
FREE_MEMBERS, BYTES_PER_MEMBER = 200_000, 32
_MOST_HEADER_BYTES = 2**24
_MOST_LINKS_IN_A_ROW = 40
_BLOCK_BYTES = 2**20
_LONG_HEADERS = (
    *(tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK),
    *(tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE),
)
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)


def most_unpacked_bytes(packed_bytes: int) -> int:
    return FREE_BYTES + BYTES_PER_BYTE * packed_bytes


class _Target:
    """A new folder that takes an archive's members, up to the limits.

    Attributes:
        files: The CRC-32 of each file that has been written, by its path in the folder.
    """

    def __init__(self, archive: str, folder: str, bar: ProgressBar) -> None:
        self.archive, self._folder, size = archive, folder, os.path.getsize(archive)
        self._most_bytes = min(most_unpacked_bytes(size), shutil.disk_usage(folder).free)
        self._most_members = FREE_MEMBERS + size // BYTES_PER_MEMBER
        self._bytes = self._members = 0
        self._bar = bar
        self.files: dict[str, int] = {}

    def expect(self, members: int, size: int) -> None:
        self._members, self._bytes = self._members + members, self._bytes + size
        if self._members > self._most_members:
            excess = f"has more than {self._most_members:,} members"
        elif self._bytes > self._most_bytes:
            excess = f"unpacks to more than {self._most_bytes:,} bytes"
        else:
            return
        raise DataFileError(
            f"{self.archive} {excess}, the limit for its size and the disk's free space. If you "
            "trust it, unpack it with shutil.unpack_archive."
        )

    def place_of(self, name: str) -> str:
        parts = name.replace("\\", "/").split("/")
        if ".." in parts or (any(parts) and not parts[0]) or os.path.splitdrive(name)[0]:
            raise DataFileError(
                f"{self.archive} has {name!r}, which would be written outside its folder"
            )
        parts = [part for part in parts if part not in ("", ".")]
        if not all(map(system.is_plain_name, parts)):
            raise DataFileError(f"{self.archive} has {name!r}, which no file here can be called")
        return "/".join(parts)

    def add_folder(self, name: str) -> None:
        os.makedirs(os.path.join(self._folder, self.place_of(name)), exist_ok=True)

    def add_file(self, name: str, contents: IO[bytes]) -> None:
        place, crc = self.place_of(name), 0
        self.add_folder(posixpath.dirname(place))
        with contents, open(os.path.join(self._folder, place), "wb") as file:
            while block := contents.read(_BLOCK_BYTES):
                self._bar.advance(file.write(block))
                crc = zlib.crc32(block, crc)
        self.files[place] = crc

    def add_copies(self, links: dict[str, str]) -> None:
        for name, source in links.items():
            for _ in range(_MOST_LINKS_IN_A_ROW):
                source = links.get(source, source)
            if source not in self.files:
                raise self.odd_member(name)
            self.expect(0, os.path.getsize(path := os.path.join(self._folder, source)))
            with open(path, "rb") as contents:
                self.add_file(name, contents)

    def odd_member(self, name: str) -> DataFileError:
        return DataFileError(
            f"{self.archive} has {name!r}, which is neither a file, a folder nor a link to one of "
            "its own files"
        )


class _CheckedHeader(tarfile.TarInfo):
    """`tarfile` takes a header that it cannot read for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            is_plain = isinstance(archive.fileobj, io.BufferedReader)  # with no checksum at its end
            is_end = isinstance(error, tarfile.EOFHeaderError) or (  # type: ignore[attr-defined]
                isinstance(error, tarfile.EmptyHeaderError) and not is_plain  # type: ignore[attr-defined]
            )
            if is_end:
                raise
            raise tarfile.ReadError(
                f"it is damaged or cut short at byte {archive.offset}"
            ) from None

    def _proc_member(self, archive: Any) -> Any:  # which tarfile provides for subclasses
        if self.size < 0 or (self.type in _LONG_HEADERS and self.size > _MOST_HEADER_BYTES):
            raise tarfile.ReadError(f"a header claims {self.size:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


def _unpack_tar(target: _Target) -> None:
    links: dict[str, str] = {}
    with tarfile.open(target.archive, tarinfo=_CheckedHeader) as archive:
        for member in archive:
            target.expect(1, member.size)
            if member.isdir():
                target.add_folder(member.name)
            elif member.issym() or member.islnk():
                place = target.place_of(member.name)
                start = posixpath.dirname(place) if member.issym() else ""
                links[place] = posixpath.normpath(posixpath.join(start, member.linkname))
            elif (contents := archive.extractfile(member)) is not None:
                target.add_file(member.name, contents)
            else:
                raise target.odd_member(member.name)
        while rest := archive.fileobj.read(_BLOCK_BYTES):  # gzip checks the data only at its end
            target.expect(0, len(rest))
            if b"ustar" in rest:
                raise tarfile.ReadError("it has more members after a blank header")
    target.add_copies(links)


def _unpack_zip(target: _Target) -> None:
    with zipfile.ZipFile(target.archive) as archive:
        members = archive.infolist()
        target.expect(len(members), sum(member.file_size for member in members))
        for member in members:
            if member.filename.endswith(("/", "\\")):
                target.add_folder(member.filename)
            else:
                target.add_file(member.filename, archive.open(member))


def _is_tar(path: str) -> bool:
    try:
        with tarfile.open(path, tarinfo=_CheckedHeader) as archive:
            return archive.next() is not None or not zipfile.is_zipfile(path)
    except tarfile.TarError:
        return False


_FORMATS = {"tar": (_is_tar, _unpack_tar), "zip": (zipfile.is_zipfile, _unpack_zip)}


def unpack(path: str, folder: str, formats: list[str]) -> dict[str, int]:
    """Fills an empty folder. Gives the CRC-32 of each file, by its path there."""
    bar = ProgressBar(f"Unpacking {os.path.basename(path)}", unit="B")
    target = _Target(path, folder, bar)
    try:
        for recognises, read in map(_FORMATS.__getitem__, formats):
            if recognises(path):
                with bar:
                    read(target)
                return target.files
    except DataFileError:
        raise
    except _DAMAGE as error:
        raise DataFileError(f"could not unpack {path}: {error}") from error
    raise DataFileError(f"{path} is not a {' or '.join(formats)} archive")
