"""Elements on disk: for the life of a dataset, or saved as docs/checkpoint-format.md says."""

import contextlib
import gzip
import json
import os
import pickle
import secrets
import tempfile
import weakref
from collections.abc import Iterable
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING
from layerkit.core.errors import DataFileError, DTypeError, LayerkitError, UnsupportedError
from layerkit.core.tree import children
from layerkit.data.files import naming_errors, opened
from layerkit.data.stage import SKIPPED, Elements, Run, Stage, Wanted
from layerkit.native import system
from layerkit.ops.sparse.composite import as_values
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.ops.strings.string_tensor import wrap_bytes

_FORMAT = "layerkit dataset 1"
_DESCRIPTION = "dataset.json"


class DiskCache(Stage):
    """Keeps the first whole pass in a file with no name, which no later program can find stale."""

    def __init__(self, source: Stage, folder: str) -> None:
        super().__init__(source)
        self.folder = folder
        self.kept: tuple[Any, list[int]] | None = None  # the file, and where each element ends

    def __getstate__(self) -> Any:
        return super().__getstate__() | {"kept": None}

    def count(self) -> int:
        return self.sources[0].count() if self.kept is None else len(self.kept[1]) - 1

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        if self.kept is not None:
            file, ends = self.kept
            for index, (start, end) in enumerate(zip(ends, ends[1:])):  # noqa: RUF007
                yield _unpickled(file.fileno(), start, end) if wanted(index) else SKIPPED
            return
        with contextlib.ExitStack() as unfinished, self.sources[0].read(run.first()) as elements:
            with naming_errors("keep a cache in", self.folder):
                file, ends = unfinished.enter_context(tempfile.TemporaryFile(dir=self.folder)), [0]
            for element in elements:
                with naming_errors("keep a cache in", self.folder):
                    ends.append(ends[-1] + file.write(pickle.dumps(element)))
                    file.flush()
                yield element
            weakref.finalize(self, unfinished.pop_all().close)
        self.kept = file, ends


def _unpickled(descriptor: int, start: int, end: int) -> Any:
    system.read_at(descriptor, start, content := memoryview(bytearray(end - start)))
    return pickle.loads(content)


def _outline(part: Any, chunks: list[bytes]) -> Any:
    """A part of an element as JSON. The bytes of its tensors go to `chunks`."""
    if part is None:
        return None
    if isinstance(part, dict):
        return {"dict": [[key, _outline(item, chunks)] for key, item in children(part)]}
    if isinstance(part, tuple | list):
        return {"tuple": [_outline(item, chunks) for item in part]}
    if isinstance(part, RaggedTensor):
        return {"ragged": _outline((part.values, part.row_splits), chunks)}
    if isinstance(part, SparseTensor):
        return {"sparse": _outline((part.indices, part.values, part.dense_shape), chunks)}
    if (
        isinstance(part, Iterable)
        and not hasattr(part, "shape")
        and not isinstance(part, str | bytes)
    ):
        raise DTypeError(f"only tensors can be saved, got a {type(part).__name__}")
    tensor = as_values(part)
    array = np.asarray(tensor)
    if tensor.dtype == STRING:
        chunks += (items := array.ravel().tolist())
        return {"strings": [array.shape, list(map(len, items))]}
    chunks.append(array.astype(array.dtype.newbyteorder("<")).tobytes())
    return {"numbers": [array.shape, str(tensor.dtype)]}


def _exactly(file: Any, count: int) -> bytes:
    parts = []
    while count > 0:  # in pieces, so that a damaged size takes no more memory than the file has
        if not (part := file.read(min(count, 2**24))):
            raise EOFError("it ends too soon")
        parts.append(part)
        count -= len(part)
    return b"".join(parts)


def _rebuilt(outline: Any, file: Any) -> Any:
    if outline is None:
        return None
    [(kind, inside)] = outline.items()
    if kind == "dict":
        return {key: _rebuilt(item, file) for key, item in inside}
    if kind == "tuple":
        return tuple(_rebuilt(item, file) for item in inside)
    if kind == "strings":
        items = [_exactly(file, length) for length in inside[1]]
        return wrap_bytes(np.array(items, object).reshape(inside[0]))
    if kind == "numbers":
        dtype = np.dtype(inside[1]).newbyteorder("<")
        data = _exactly(file, int(np.prod(inside[0])) * dtype.itemsize)
        return as_tensor(np.frombuffer(data, dtype).reshape(inside[0]), inside[1])
    return {"ragged": RaggedTensor, "sparse": SparseTensor}[kind](*_rebuilt(inside, file))


def save_elements(
    elements: Iterable[Any], folder: str, is_packed: bool, text_tensors: bool
) -> None:
    """The description is replaced last, so the folder holds the whole old dataset or the new."""
    name = f"elements-{secrets.token_hex(8)}"
    path, description = os.path.join(folder, name), os.path.join(folder, _DESCRIPTION)
    with naming_errors("write", folder):
        os.makedirs(folder, exist_ok=True)
        old = Saved(folder).path if os.path.exists(description) else None
    try:
        count = 0
        with open(path, "xb") as raw:
            # Level 0 stores the bytes as they are, with a checksum.
            with gzip.GzipFile("", "wb", 6 if is_packed else 0, raw, 0) as file:
                for count, element in enumerate(elements, 1):  # noqa: B007
                    chunks: list[bytes] = []
                    file.write(json.dumps(_outline(element, chunks)).encode() + b"\n")
                    file.writelines(chunks)
            raw.flush()
            system.sync(raw.fileno())
        with open(path + ".json", "x", encoding="ascii") as text:
            facts = {"file": name, "count": count, "string_tensors": text_tensors}
            json.dump({"format": _FORMAT, **facts}, text)
            text.flush()
            system.sync(text.fileno())
        system.replace(path + ".json", description)
    except Exception:
        for each in filter(os.path.exists, (path, path + ".json")):
            os.remove(each)
        raise
    if old is not None:
        system.discard(old)


class Saved(Stage):
    gives_batches = False

    def __init__(self, folder: str) -> None:
        super().__init__()
        description = os.path.join(folder, _DESCRIPTION)
        if not os.path.exists(description) and os.path.exists(f"{folder}/dataset_spec.pb"):
            raise UnsupportedError(f"TensorFlow saved {folder} in its own format: save it again")
        with opened(description) as file, self._decoding(description):
            facts = json.load(file)
            if facts["format"] != _FORMAT or not facts["file"].removeprefix("elements-").isalnum():
                raise ValueError(f"it says {facts}")
            self.path, self.length = os.path.join(folder, facts["file"]), int(facts["count"])
            self.string_tensors |= bool(facts["string_tensors"])

    @staticmethod
    @contextlib.contextmanager
    def _decoding(path: str) -> Any:
        try:
            yield
        except (LayerkitError, ValueError, TypeError, LookupError, AttributeError) as error:
            raise DataFileError(f"{path} is damaged, or is not a saved dataset: {error}") from None

    def count(self) -> int:
        return self.length

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        with opened(self.path, "GZIP") as file:
            for _ in range(self.length):
                with self._decoding(self.path):
                    element = _rebuilt(json.loads(file.readline()), file)
                yield element
            if file.read(1):  # which also checks the checksum
                raise DataFileError(f"{self.path} has more than its {self.length} elements")
