"""Copying what a URL holds to a file, and telling it from other replies."""

import gzip
import mimetypes
import os
from typing import Any
from urllib.request import urlopen

from layerkit.console.progress_bar import ProgressBar
from layerkit.datasets.archives import most_unpacked_bytes

_BLOCK_BYTES = 2**18
_TIMEOUT_SECONDS = 30


def copy_from(origin: str, path: str) -> Any:
    """Writes the reply's body as it comes, and gives its headers."""
    with urlopen(origin, timeout=_TIMEOUT_SECONDS) as response, open(path, "wb") as file:
        if response.status not in (None, 200, 203):  # a local file has none
            raise OSError(f"the server answered {response.status}, and did not send the whole file")
        size = int(response.headers.get("Content-Length") or 0)
        with ProgressBar(f"Downloading {os.path.basename(path)}", size or None, unit="B") as bar:
            while block := response.read(_BLOCK_BYTES):
                bar.advance(file.write(block))
            if file.tell() < size:
                raise OSError(f"the connection ended after {file.tell():,} of {size:,} bytes")
        return response.headers


def decode(path: str, headers: Any, name: str) -> None:
    """Undoes the reply's Content-Encoding, and refuses what cannot be the file called `name`."""
    encoding = headers.get("Content-Encoding", "").strip().lower()
    if encoding in ("gzip", "x-gzip"):
        _gunzip(path, keeps_one_layer=name.endswith((".gz", ".tgz")))
    elif encoding not in ("", "identity"):
        raise OSError(f"the server sent it with the Content-Encoding {encoding!r}")
    with open(path, "rb") as file:
        start = file.read(256)
    if not start:
        raise OSError("the reply was empty")
    is_page = start.lstrip().lower().startswith((b"<!doctype html", b"<html"))
    expected = mimetypes.guess_type(name)[0] or "html"
    if is_page and headers.get_content_type() == "text/html" and "ml" not in expected:
        raise OSError(f"the server sent a web page, such as one to sign in on, and not {name}")


def _gunzip(path: str, keeps_one_layer: bool) -> None:
    most = most_unpacked_bytes(os.path.getsize(path))
    with gzip.open(path) as source:
        if keeps_one_layer and not source.peek(2).startswith(b"\x1f\x8b"):
            return  # servers say this of files that are themselves compressed
        with open(plain := f"{path}.plain", "wb") as file:
            while block := source.read(_BLOCK_BYTES):
                if file.tell() + file.write(block) > most:
                    raise OSError(f"it unpacks to more than {most:,} bytes, the limit for its size")
    os.replace(plain, path)
