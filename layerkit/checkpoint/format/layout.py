"""Where things lie in a file, and writing them there.

    HDF5's superblock | header | values | manifest | the manifest's digest | HDF5's structure

HDF5 takes the header for unused space. It lets a reader find the manifest, and verify every byte
that is not a value, with no HDF5 parser.
"""

import hashlib
import json
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.checkpoint.format import hdf5_structure
from layerkit.checkpoint.format.manifest import DTYPES, VERSION, Node
from layerkit.checkpoint.io import limits
from layerkit.core.version import __version__

MAGIC = b"layerkit"
# The magic, the format's version, the manifest's offset and length, and the file's length.
HEADER = struct.Struct("<8s4Q")
HEADER_START = hdf5_structure.SUPERBLOCK_BYTES
DIGEST_START = HEADER_START + HEADER.size
VALUES_START = DIGEST_START + 32

GROUP = ".layerkit"
MANIFEST_DATASET, DIGEST_DATASET = f"{GROUP}/manifest", f"{GROUP}/sha256"
# The members of a .keras archive.
WEIGHTS_MEMBER, CONFIG_MEMBER, METADATA_MEMBER = "model.weights.h5", "config.json", "metadata.json"

_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def bytes_of(array: NDArray[Any]) -> Any:
    """A flat view of a contiguous array's bytes."""
    return array.reshape(-1).view("uint8").data


def pieces_of_file(
    nodes: list[Node], arrays: Sequence[NDArray[Any]], datasets: Sequence[str], **fields: Any
) -> list[Any]:
    """The buffers that make the file, in order. `fields` go in the manifest."""
    values, contents, offset = list[dict[str, Any]](), [], VALUES_START
    for array, dataset in zip(arrays, datasets, strict=True):
        array = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
        contents.append(content := bytes_of(array))
        value = {"dataset": dataset, "dtype": _NAMES[array.dtype], "shape": array.shape}
        values.append({**value, "offset": offset, "crc32": zlib.crc32(content)})
        offset += len(content)
    writer = f"layerkit {__version__}"
    manifest = {"format": "layerkit", "version": VERSION, "writer": writer, **fields}
    text = json.dumps({**manifest, "nodes": nodes, "values": values}, separators=(",", ":"))
    limits.check_json(encoded := text.encode(), "the checkpoint could not be read back")
    return surround(contents, values, encoded)


def surround(contents: list[Any], values: list[dict[str, Any]], manifest: bytes) -> list[Any]:
    """Puts what comes before and after the values' bytes round them."""
    start = VALUES_START + sum(map(len, contents))
    tail = manifest + hashlib.sha256(manifest).digest()
    datasets: list[hdf5_structure.Dataset] = [
        *((value["dataset"], value["dtype"], value["shape"], value["offset"]) for value in values),
        (MANIFEST_DATASET, "uint8", [len(manifest)], start),
        (DIGEST_DATASET, "uint8", [32], start + len(manifest)),
    ]
    structure, root = hdf5_structure.structure(datasets, start + len(tail))
    tail += structure
    size = start + len(tail)
    head = hdf5_structure.superblock(root, size)
    head += HEADER.pack(MAGIC, VERSION, start, len(manifest), size)
    return [head + hashlib.sha256(head + tail).digest(), *contents, tail]
