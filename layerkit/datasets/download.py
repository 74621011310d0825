"""Fetching files into a cache."""

import hashlib
import os
import sys
import tempfile
from typing import Any

from layerkit.core.errors import ArgumentError, DataFileError, warn
from layerkit.core.validation import one_of
from layerkit.distribution.group import is_chief

_KERAS_BUCKET = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
_BLOCK_BYTES = 2**18
_TIMEOUT_SECONDS = 30


def cache_folder(cache_subdir: Any = "datasets", cache_dir: Any = None) -> str:
    """By default Keras's own cache, so that what either has fetched serves both."""
    home = cache_dir or os.environ.get("LAYERKIT_HOME") or os.environ.get("KERAS_HOME")
    return os.path.join(os.path.expanduser(home or "~/.keras"), cache_subdir)


def get_file(
    fname: Any = None,
    origin: str | None = None,
    untar: bool = False,
    md5_hash: str | None = None,
    file_hash: str | None = None,
    cache_subdir: Any = "datasets",
    hash_algorithm: str = "auto",
    extract: bool = False,
    archive_format: Any = "auto",
    cache_dir: Any = None,
    force_download: bool = False,
) -> str:
    """Downloads a file unless the cache has it. Gives its path, or with `extract` its folder's.

    Args:
        fname: Its name in the cache. By default the last part of `origin`.
        origin: Its URL.
        file_hash: Its checksum. A cached file that does not match is fetched again.
        hash_algorithm: "sha256", "md5", or "auto" to tell by the checksum's length.
        extract, archive_format: Whether to unpack it, and as "tar", "zip" or "auto".
        cache_dir, cache_subdir: Where it goes. `cache_dir` is by default $LAYERKIT_HOME,
            $KERAS_HOME or ~/.keras.
        force_download: Whether to fetch it even if the cache has it.
        untar, md5_hash: Older spellings of `extract` and `file_hash`.
    """
    if not isinstance(origin, str):
        raise ArgumentError(f"get_file needs the URL to fetch as `origin`, got {origin!r}")
    one_of("hash_algorithm", hash_algorithm, ("auto", "sha256", "md5"))
    formats = ["tar", "zip"] if archive_format == "auto" else archive_format
    formats = formats if isinstance(formats, list) and formats else [formats]
    formats = [one_of("archive_format", each, ("tar", "zip")) for each in formats]
    name = os.fspath(fname or origin.partition("#")[0].partition("?")[0].rpartition("/")[2])
    if name in ("", ".", "..") or os.path.basename(name) != name:
        raise ArgumentError(
            f"fname must be a bare file name, got {name!r}. Choose the folder with cache_dir."
        )
    folder, unpacks = cache_folder(cache_subdir, cache_dir), extract or untar
    # These are the names that Keras gives, since the cache is shared.
    keeps_name = not unpacks or (fname and "." in name)
    path = os.path.join(folder, name if keeps_name else f"{name}_archive")
    checksum = _Checksum(file_hash or md5_hash, hash_algorithm)

    is_cached = os.path.isfile(path) and not force_download
    is_stale = is_cached and bool(checksum.mismatch(path))
    if is_stale or not is_cached:
        _download(origin, path, checksum, is_stale)
    if not unpacks:
        return path
    unpacked = os.path.join(folder, f"{name.partition('.')[0]}_extracted" if keeps_name else name)
    from layerkit.datasets.archives import extract_archive  # slow to import

    extract_archive(path, unpacked, formats)
    return unpacked


def fetch(name: str, checksum: str, fname: Any = None, cache_subdir: str = "datasets") -> str:
    """One of the files that Keras serves for its datasets."""
    origin = _KERAS_BUCKET + name
    return get_file(fname or name, origin, file_hash=checksum, cache_subdir=cache_subdir)


class _Checksum:
    def __init__(self, expected: str | None, algorithm: str) -> None:
        self.expected = expected and expected.lower()
        by_length = "md5" if len(expected or "") == 32 else "sha256"
        self.algorithm = by_length if algorithm == "auto" else algorithm

    def mismatch(self, path: str) -> str | None:
        if not self.expected:
            return None
        digest = hashlib.new(self.algorithm, usedforsecurity=False)
        with open(path, "rb") as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
        found = digest.hexdigest()
        message = f"its {self.algorithm} checksum is {found}, not {self.expected}"
        return None if found == self.expected else message


def _download(origin: str, path: str, checksum: _Checksum, is_stale: bool) -> None:
    """`path` is replaced only by a whole file with the right checksum."""
    from http.client import HTTPException  # slow to import

    folder = os.path.dirname(path) or "."
    try:
        os.makedirs(folder, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", folder) as scratch:
            _copy_from(origin, temporary := os.path.join(scratch, os.path.basename(path)))
            if mismatch := checksum.mismatch(temporary):
                raise ValueError(mismatch)
            os.replace(temporary, path)
    except (OSError, ValueError, HTTPException) as error:
        raise DataFileError(
            f"could not fetch {origin}: {getattr(error, 'reason', error)}. With no network, get "
            f"that file elsewhere and save it as {path}"
            + (", in place of the one there, which has the wrong checksum" if is_stale else "")
        ) from error
    if is_stale:
        warn(f"{path} did not match its checksum, so it was fetched again")


def _copy_from(origin: str, path: str) -> None:
    from urllib.request import urlopen  # slow to import, as tqdm is

    from tqdm import tqdm

    with urlopen(origin, timeout=_TIMEOUT_SECONDS) as response, open(path, "wb") as file:
        size = int(response.headers.get("Content-Length") or 0)
        seconds = 0.1 if sys.stderr.isatty() else 10  # a log keeps every line
        style: dict[str, Any] = {
            "unit": "B",
            "unit_scale": True,
            "mininterval": seconds,
            "disable": not is_chief(),
        }
        with tqdm(desc=os.path.basename(path), total=size or None, **style) as bar:
            while block := response.read(_BLOCK_BYTES):
                bar.update(file.write(block))
        if file.tell() < size:
            raise OSError(f"the connection ended after {file.tell():,} of {size:,} bytes")
        file.flush()
        os.fsync(file.fileno())
