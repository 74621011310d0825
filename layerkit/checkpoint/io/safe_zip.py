"""Reads untrusted zip archives. Nothing is extracted to disk."""

import contextlib
import io
import struct
import zipfile
import zlib
from collections.abc import Iterator

from layerkit.checkpoint.io import limits
from layerkit.checkpoint.io.source import Source, source_of_stream
from layerkit.core.errors import LayerkitError

_LOCAL_HEADER = struct.Struct("<4s22xHH")  # signature, lengths of the name and the extra field
_DIRECTORY_BYTES = 512 * limits.MOST_ZIP_MEMBERS
_BLOCK = 2**20
# What zipfile raises for a damaged archive.
_FAULTS = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, OverflowError)


class _ShortReads(Source):
    """zipfile reads an archive's directory in one piece, and so is stopped before parsing it."""

    def read(self, size: int | None = -1) -> bytes:
        count = self.size - self._position if size is None or size < 0 else size
        if count > _DIRECTORY_BYTES:
            what = "the size of its zip directory in bytes"
            raise limits.past_limit(self.name, what, count, _DIRECTORY_BYTES)
        return super().read(count)


class Archive:
    """`names` lists the members."""

    def __init__(self, source: Source) -> None:
        self._source = source
        with self._reporting_damage():
            self._zip = zipfile.ZipFile(_ShortReads(source.name, source.size, source._read))
        self.names = self._zip.namelist()
        members = self._zip.infolist()
        if len(members) > limits.MOST_ZIP_MEMBERS:
            what = "the number of its members"
            raise limits.past_limit(source.name, what, len(members), limits.MOST_ZIP_MEMBERS)
        declared = sum(member.file_size for member in members)
        if declared > (most := limits.most_expanded_bytes(source.size)):
            raise limits.past_limit(source.name, "its declared size in bytes", declared, most)
        if any(name.endswith("/data.pkl") for name in self.names):
            raise limits.ForeignFileError(
                f"{source.name} is a PyTorch file, which layerkit does not read."
            )

    def read(self, name: str, most_bytes: int = limits.MOST_JSON_BYTES) -> bytes:
        """A member's bytes, checked against its CRC."""
        member = self._find(name)
        if member.file_size > most_bytes:
            what = f"the size of {name} in bytes"
            raise limits.past_limit(self._source.name, what, member.file_size, most_bytes)
        content = io.BytesIO()
        with self._reporting_damage(), self._zip.open(member) as stream:
            while block := stream.read(_BLOCK):
                content.write(block)
        return content.getvalue()

    def open(self, name: str, verify: bool = True) -> Source:
        """A member, read in place unless it is compressed. `verify` checks its CRC first."""
        member, source = self._find(name), self._source
        if member.compress_type != zipfile.ZIP_STORED:
            return source_of_stream(io.BytesIO(self.read(name, member.file_size)), source.name)
        header = bytearray(_LOCAL_HEADER.size)
        source.fill(member.header_offset, header)
        signature, *lengths = _LOCAL_HEADER.unpack(header)
        if signature != b"PK\3\4":
            raise limits.damaged(source.name, f"{name} is not where its directory says")
        window = source.window(member.header_offset + len(header) + sum(lengths), member.file_size)
        if verify:
            found = 0
            for start in range(0, window.size, _BLOCK):
                found = zlib.crc32(window.at(start, _BLOCK), found)
            if found != member.CRC:
                raise limits.damaged(source.name, f"{name} does not match its checksum")
        return window

    def _find(self, name: str) -> zipfile.ZipInfo:
        if name not in self.names:
            raise limits.DamagedFileError(
                f"{self._source.name} is a zip archive with no {name}, so it is damaged or is no "
                "saved model"
            )
        member = self._zip.getinfo(name)
        # Other methods cannot be told to stop at the size that was declared.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise limits.damaged(self._source.name, f"{name} is neither stored nor deflated")
        return member

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except LayerkitError:
            raise
        except (*_FAULTS, RuntimeError, ValueError) as error:
            fault = f"it is truncated or is not a valid zip archive ({error})"
            raise limits.damaged(self._source.name, fault) from None
