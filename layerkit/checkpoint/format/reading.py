"""Opens layerkit's files, and reads verified values from them."""

import contextlib
import hashlib
import operator
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.checkpoint.format import hdf5_structure, layout
from layerkit.checkpoint.format.manifest import DTYPES, Manifest, check_version, size_of
from layerkit.checkpoint.io import limits
from layerkit.checkpoint.io.safe_hdf5 import SafeHdf5
from layerkit.checkpoint.io.safe_zip import Archive
from layerkit.checkpoint.io.source import Source, open_source, sniff
from layerkit.core.settings import get_num_threads
from layerkit.core.spec import intern_spec
from layerkit.core.tensor import allocate, array_over
from layerkit.native import lib

_BLOCK = 2**19  # read, and then digested while it is still in the cache
_BYTES_PER_THREAD = 16 * 2**20
_MOST_THREADS = 4


class SavedFile:
    """An open file as layerkit wrote it, whose values are read straight from their offsets."""

    def __init__(self, manifest: Manifest, source: Source) -> None:
        self.manifest, self._source = manifest, source

    def read(self, keys: Iterable[tuple[str, int]]) -> dict[Any, Any]:
        """Verified values, each asked for as ("tensor", number) or as ("array", number)."""
        found: dict[Any, Any] = {}
        places: list[tuple[int, NDArray[Any]]] = []
        for form, number in keys:
            shape, dtype = (self.manifest.values[number][field] for field in ("shape", "dtype"))
            if form == "tensor":
                tensor = found[form, number] = allocate(intern_spec(tuple(shape), dtype))
                array = array_over(tensor._data, tensor._spec)
            else:
                array = found[form, number] = np.empty(shape, DTYPES[dtype])
            places.append((number, array))
        places.sort(key=lambda place: place[0])
        total = sum(array.nbytes for _, array in places)
        threads = min(get_num_threads(), _MOST_THREADS, total // _BYTES_PER_THREAD)
        with _small_pages([item._data for key, item in found.items() if key[0] == "tensor"]):
            if threads > 1:
                with ThreadPoolExecutor(threads) as pool:
                    list(pool.map(self._fill_all, _runs(places)))
            else:
                self._fill_all(places)
        return found

    def verify(self) -> None:
        """Checks every value against its digest."""
        block = bytearray(_BLOCK)
        for value in self.manifest.values:
            self._pass_through(value, memoryview(block), reuse=True)

    def _fill_all(self, places: list[tuple[int, NDArray[Any]]]) -> None:
        for number, array in places:
            self._pass_through(self.manifest.values[number], layout.bytes_of(array), reuse=False)
            if array.dtype.kind == "b":  # kernels rely on a boolean being 0 or 1
                np.not_equal(array.view("uint8"), 0, out=array)

    def _pass_through(self, value: dict[str, Any], buffer: memoryview, reuse: bool) -> None:
        digest, size, source = 0, size_of(value), self._source_of(value)
        for start in range(0, size, _BLOCK):
            count = min(_BLOCK, size - start)
            block = buffer[:count] if reuse else buffer[start : start + count]
            source(start, block)
            digest = zlib.crc32(block, digest)
        if digest != value["crc32"]:
            fault = f"the value {value['dataset']!r} does not match its digest"
            raise limits.damaged(self.manifest.name, fault)

    def _source_of(self, value: dict[str, Any]) -> Any:
        return lambda start, block: self._source.fill(value.get("offset", 0) + start, block)


class _RewrittenFile(SavedFile):
    """A file that an HDF5 program has added to or copied, so that its values must be looked up."""

    def __init__(self, hdf5: SafeHdf5, source: Source) -> None:
        name, self._hdf5 = source.name, hdf5
        shape, dtype = hdf5.describe(layout.MANIFEST_DATASET)
        _check_manifest_size(int(np.prod(shape)) * dtype.itemsize, name)
        text = hdf5.read(layout.MANIFEST_DATASET).tobytes()
        content = limits.parse_json(text, name)
        if isinstance(content, dict) and type(content.get("version")) is int:
            check_version(content["version"], name)
        if hdf5.read(layout.DIGEST_DATASET).tobytes() != hashlib.sha256(text).digest():
            raise limits.damaged(name, "its manifest does not match its digest")
        super().__init__(Manifest(content, name, limits.most_expanded_bytes(source.size)), source)
        for value in self.manifest.values:
            if hdf5.describe(value["dataset"]) != (tuple(value["shape"]), DTYPES[value["dtype"]]):
                raise limits.damaged(name, f"{value['dataset']!r} has another shape or dtype")

    def _source_of(self, value: dict[str, Any]) -> Any:
        content = layout.bytes_of(self._hdf5.read(value["dataset"]))

        def fill(start: int, block: memoryview) -> None:
            block[:] = content[start : start + len(block)]

        return fill


@contextlib.contextmanager
def _small_pages(buffers: list[Any]) -> Iterator[None]:
    """A virtual machine may have to get a new huge page from its host, which outlasts the read."""
    for buffer in buffers:
        lib.lk_buffer_use_huge_pages(buffer, False)
    try:
        yield
    finally:
        for buffer in buffers:
            lib.lk_buffer_use_huge_pages(buffer, True)


def _runs(places: list[tuple[int, NDArray[Any]]]) -> Iterator[list[tuple[int, NDArray[Any]]]]:
    """Groups small values, so that each task is worth handing to a thread."""
    run, size = [], 0
    for place in places:
        run.append(place)
        if (size := size + place[1].nbytes) >= 8 * _BLOCK:
            yield run
            run, size = [], 0
    yield run


@contextlib.contextmanager
def open_if_ours(source: Source) -> Iterator[SavedFile | None]:
    """Gives None only for an HDF5 file or a zip archive that bears no mark of layerkit's."""
    if sniff(source) == "hdf5":
        with _open_hdf5(source) as saved:
            yield saved
        return
    archive = Archive(source)
    metadata = (
        archive.read(layout.METADATA_MEMBER) if layout.METADATA_MEMBER in archive.names else b""
    )
    if b'"layerkit_version"' not in metadata and layout.WEIGHTS_MEMBER not in archive.names:
        yield None
        return
    weights = archive.open(layout.WEIGHTS_MEMBER, verify=False)
    with _open_hdf5(weights) as saved:
        if saved is None and b'"layerkit_version"' in metadata:
            raise limits.damaged(source.name, "layerkit wrote it, but its manifest is gone")
        for name, digest in saved.manifest.members.items() if saved else ():
            if zlib.crc32(archive.read(name)) != digest:
                raise limits.damaged(source.name, f"{name} has changed since it was saved")
        yield saved


@contextlib.contextmanager
def open_saved(target: Any) -> Iterator[SavedFile]:
    """Opens a path or a stream that must hold a file of layerkit's."""
    with open_source(target) as source, open_if_ours(source) as saved:
        if saved is None:
            raise limits.ForeignFileError(
                f"{source.name} was not written by layerkit. If Keras wrote it, open it with "
                "load_model or load_weights."
            )
        yield saved


@contextlib.contextmanager
def _open_hdf5(source: Source) -> Iterator[SavedFile | None]:
    head = source.at(0, layout.VALUES_START)
    # Nearly the magic is damage, and not another program's file.
    marked = sum(map(operator.eq, head[layout.HEADER_START :], layout.MAGIC)) >= 6
    if marked and (manifest := _manifest_by_header(head, source)):
        yield SavedFile(manifest, source)
        return
    with SafeHdf5(source) as hdf5:
        yield _RewrittenFile(hdf5, source) if marked or layout.GROUP in hdf5 else None


def _manifest_by_header(head: bytes, source: Source) -> Manifest | None:
    """Gives None if HDF5 has made the file longer. Damage is refused here, before HDF5 sees it."""
    name = source.name
    if len(head) < layout.VALUES_START:
        raise limits.damaged(name, "it is truncated")
    _, version, start, length, size = layout.HEADER.unpack_from(head, layout.HEADER_START)
    size_for_hdf5 = int.from_bytes(head[28:36], "little")
    if size < size_for_hdf5 == source.size:
        return None
    if size != source.size:
        fault = "is truncated" if size > source.size else "has grown"
        raise limits.damaged(name, f"it {fault}, having {source.size:,} bytes and not {size:,}")
    if not layout.VALUES_START <= start <= size - length:
        raise limits.damaged(name, "its header is invalid")
    _check_manifest_size(length, name)
    digest = hashlib.sha256(hdf5_structure.as_closed(head)[: layout.DIGEST_START])
    for offset in range(start, size, _BLOCK):
        digest.update(source.at(offset, _BLOCK))
    if digest.digest() != head[layout.DIGEST_START :]:
        raise limits.damaged(name, "its manifest and structure do not match their digest")
    check_version(version, name)
    return Manifest(limits.parse_json(source.at(start, length), name), name, size)


def _check_manifest_size(size: int, name: str) -> None:
    if size > limits.MOST_JSON_BYTES:
        raise limits.past_limit(name, "its manifest's size in bytes", size, limits.MOST_JSON_BYTES)
