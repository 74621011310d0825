"""Datasets of the lines of files, or of their records of one length."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from layerkit.core.dtypes import STRING
from layerkit.core.errors import DataFileError
from layerkit.core.validation import whole_number
from layerkit.data.dataset import Dataset, cycle_length_of, iterator_of
from layerkit.data.files import check_compression, local_paths, opened, read_lines
from layerkit.data.mapping import FlatMap
from layerkit.data.nesting import Interleave
from layerkit.data.signature import TensorSpec
from layerkit.data.stage import SKIPPED, Elements, Run, Stage, Wanted
from layerkit.ops.strings.string_tensor import wrap_bytes


class FileStage(Stage):
    """What some files hold, one file after another."""

    gives_batches = False

    def __init__(self, paths: list[str], spec: Any) -> None:
        super().__init__()
        self.paths, self.spec, self.string_tensors = paths, spec, True


class _Strings(FileStage):
    def __init__(self, read: Callable[[str], Iterator[bytes]], paths: list[str]) -> None:
        super().__init__(paths, TensorSpec((), STRING))
        self.read_file = read

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        for index, item in enumerate(x for path in self.paths for x in self.read_file(path)):
            yield wrap_bytes(item) if wanted(index) else SKIPPED


def _one_file(make: Callable[[list[str]], Stage], path: Any) -> Dataset:
    return Dataset(make(local_paths(path)))


def over_files(make: Callable[[list[str]], Stage], filenames: Any, at_once: Any) -> Stage:
    """`make(paths)`; or if several are read at once, an element from each in turn."""
    cycle = 1 if at_once is None else cycle_length_of("num_parallel_reads", at_once)
    if not isinstance(filenames, Dataset):
        if cycle == 1:
            return make(local_paths(filenames))
        filenames = Dataset.from_tensor_slices(local_paths(filenames))
    parts = filenames._stage, functools.partial(_one_file, make), iterator_of
    stage = FlatMap(*parts) if cycle == 1 else Interleave(*parts, cycle, 1)
    stage.spec, stage.string_tensors = make([]).spec, True
    return stage


class TextLineDataset(Dataset):
    """The lines of some files, as scalar string tensors without their line ends.

    Args:
        filenames: A path, a list of them or a Dataset of them.
        compression_type: "GZIP", "ZLIB" or None.
        buffer_size: A hint about speed.
        num_parallel_reads: From how many files a line is taken in turn.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: int | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        read = functools.partial(read_lines, compression=check_compression(compression_type))
        make = functools.partial(_Strings, read)
        super().__init__(over_files(make, filenames, num_parallel_reads))


def _read_records(size: int, header: int, footer: int, compression: str, path: str) -> Any:
    with opened(path, compression) as file:
        is_whole, held = len(file.read(header)) == header, file.read(footer)
        while len(held := held + file.read(size)) == size + footer:
            record, held = held[:size], held[size:]
            yield record
    if len(held) != footer or not is_whole:
        raise DataFileError(
            f"{path} is not a header of {header} bytes, records of {size} and a footer of {footer}"
        )


class FixedLengthRecordDataset(Dataset):
    """The records of some binary files, as scalar string tensors of `record_bytes` each.

    Args:
        header_bytes, footer_bytes: How much to leave out at the start and the end of each file.
        filenames, buffer_size, compression_type, num_parallel_reads: As in TextLineDataset.
    """

    def __init__(
        self,
        filenames: Any,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        buffer_size: int | None = None,
        compression_type: str | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        read = functools.partial(
            _read_records,
            whole_number("record_bytes", record_bytes),
            whole_number("header_bytes", header_bytes or 0, 0),
            whole_number("footer_bytes", footer_bytes or 0, 0),
            check_compression(compression_type),
        )
        make = functools.partial(_Strings, read)
        super().__init__(over_files(make, filenames, num_parallel_reads))
