"""Fetching files into a cache."""

import contextlib
import hashlib
import os
import tempfile
import zlib
from typing import Any

from layerkit.core.errors import ArgumentError, DataFileError, warn
from layerkit.core.validation import one_of
from layerkit.datasets.records import read_record, write_record

_KERAS_BUCKET = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
_BLOCK_BYTES = 2**18


def cache_folder(cache_subdir: Any = "datasets", cache_dir: Any = None) -> str:
    """By default Keras's own cache, so that what either has fetched serves both."""
    home = cache_dir or os.environ.get("LAYERKIT_HOME") or os.environ.get("KERAS_HOME")
    if "://" in os.fsdecode(home or ""):
        raise ArgumentError(f"the cache must be a local folder, got {home!r}")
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
    """Downloads a file unless the cache has it.

    If another URL's file has that name in the cache, this one goes into a folder of its own there.
    Files that were unpacked earlier stay as they are, until the archive changes.

    Args:
        fname: Its name in the cache. By default the last part of `origin`.
        origin: Its URL.
        untar: An older spelling of `extract`.
        md5_hash: An older spelling of `file_hash`.
        file_hash: Its checksum. A cached file that does not match is fetched again.
        cache_subdir: Its folder within the cache.
        hash_algorithm: "sha256", "md5", or "auto" to tell by the checksum's length.
        extract: Whether to unpack it.
        archive_format: "tar", "zip", or "auto" for either.
        cache_dir: The cache. By default $LAYERKIT_HOME, $KERAS_HOME or ~/.keras.
        force_download: Whether to fetch it even if the cache has it.

    Returns:
        The file's path, or with `extract` that of the folder with its contents.

    Example:
        ```python
        from pathlib import Path

        import layerkit as keras

        Path("rows.csv").write_text("1,2")
        path = keras.utils.get_file(origin=Path("rows.csv").resolve().as_uri(), cache_dir="cache")
        assert Path(path).read_text() == "1,2"
        ```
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
    source = hashlib.sha256(origin.partition("#")[0].encode()).hexdigest()  # it may hold a secret
    checksum = _Checksum(file_hash or md5_hash, hash_algorithm)
    # These are the names that Keras gives, since the cache is shared.
    keeps_name = not unpacks or (fname and "." in name)
    file_name = name if keeps_name else f"{name}_archive"
    folder_name = f"{name.partition('.')[0]}_extracted" if keeps_name else name
    path, unpacked = os.path.join(folder, file_name), os.path.join(folder, folder_name)
    if _is_taken(path, source, checksum) or (unpacks and _is_taken_folder(unpacked, file_name)):
        path, unpacked = (os.path.join(folder, source[:16], x) for x in (file_name, folder_name))

    record = read_record(path)
    is_cached = os.path.isfile(path) and not force_download
    is_cached = is_cached and not (unpacks and record.get("broken_size") == os.path.getsize(path))
    is_stale = is_cached and bool(checksum.mismatch(path))
    is_new = is_stale or not is_cached or not (checksum.expected or os.path.getsize(path))
    if is_new and unpacks and os.path.isdir(unpacked) and not read_record(unpacked):
        with contextlib.suppress(OSError):  # learns which of its files are the old archive's
            _extract(path, unpacked, formats, is_new=False)
    if is_new:
        _download(origin, source, path, checksum, is_stale)
    elif not record:
        with contextlib.suppress(OSError):  # the cache may be read-only
            write_record(path, {"source": source})
    if not unpacks:
        return path
    try:
        _extract(path, unpacked, formats, is_new)
    except DataFileError:
        if is_new and not checksum.expected:  # the server may do better next time
            write_record(path, {"source": source, "broken_size": os.path.getsize(path)})
        raise
    return unpacked


def _is_taken(path: str, source: str, checksum: "_Checksum") -> bool:
    if os.path.isdir(path):
        return True
    if read_record(path).get("source", source) == source:
        return False
    return not checksum.expected or bool(checksum.mismatch(path))  # a mirror has the same file


def _is_taken_folder(folder: str, archive: str) -> bool:
    return os.path.isfile(folder) or read_record(folder).get("archive", archive) != archive


def _extract(path: str, folder: str, formats: list[str], is_new: bool) -> None:
    from layerkit.datasets.extracted import extract  # slow to import

    extract(path, folder, formats, is_new)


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
        found = _digest_of(path, self.algorithm)
        message = f"its {self.algorithm} checksum is {found}, not {self.expected}"
        return None if found == self.expected else message


def _digest_of(path: str, algorithm: str) -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    with open(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


def _download(origin: str, source: str, path: str, checksum: _Checksum, is_stale: bool) -> None:
    """`path` is replaced only by a whole file with the right checksum."""
    from http.client import HTTPException  # slow to import, as the next two are
    from urllib.error import HTTPError

    from layerkit.datasets import transfer

    folder, name = os.path.split(path)
    try:
        os.makedirs(folder or ".", exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", folder or ".") as scratch:
            headers = transfer.copy_from(origin, temporary := os.path.join(scratch, name))
            if not checksum.expected or checksum.mismatch(temporary):
                transfer.decode(temporary, headers, name.removesuffix("_archive"))
                if mismatch := checksum.mismatch(temporary):
                    raise ValueError(mismatch)
            with open(temporary, "rb+") as file:
                os.fsync(file.fileno())
            write_record(path, {"source": source, "sha256": _digest_of(temporary, "sha256")})
            os.replace(temporary, path)
    except (OSError, ValueError, EOFError, zlib.error, HTTPException) as error:
        cause = getattr(error, "reason", error)
        if isinstance(error, HTTPError):
            cause = f"the server answered {error.code} {cause}".strip()
            error.close()
        raise DataFileError(
            f"could not fetch {origin}: {cause}. With no network, get that file elsewhere and "
            f"save it as {path}"
            + (", in place of the one there, which has the wrong checksum" if is_stale else "")
        ) from error
    if is_stale:
        warn(f"{path} did not match its checksum, so it was fetched again")
