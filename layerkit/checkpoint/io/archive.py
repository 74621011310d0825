"""Writes a zip archive of uncompressed members."""

import io
import stat
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

from layerkit.checkpoint.io.atomic import replacing, write

_BLOCK = 2**19  # zipfile digests each block and then writes it, while it is still in the cache


class _ForwardOnly(io.RawIOBase):
    """A user's stream, in which zipfile must not seek: it may append, or compress."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, data: Any) -> int:
        write(self._stream, [data])
        return len(data)


def write_archive(target: Any, members: Mapping[str, Sequence[Any]]) -> None:
    """Saves to a path or a file object. Each member is a list of buffers, which are not copied."""
    with (
        replacing(target) as stream,
        zipfile.ZipFile(_ForwardOnly(stream) if stream is target else stream, "w") as archive,
    ):
        for name, pieces in members.items():
            member = zipfile.ZipInfo(name)
            member.file_size = sum(map(len, pieces))  # which decides whether it needs ZIP64
            member.external_attr = (stat.S_IFREG | 0o644) << 16
            with archive.open(member, "w") as content:
                for piece in pieces:
                    for start in range(0, len(piece), _BLOCK):
                        content.write(memoryview(piece)[start : start + _BLOCK])
