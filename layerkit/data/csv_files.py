"""Datasets of the rows of CSV files."""

import contextlib
import csv
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DataFileError, MissingFileError, add_context
from layerkit.core.validation import as_sizes, whole_number
from layerkit.data.batching import Batch
from layerkit.data.dataset import Dataset
from layerkit.data.files import check_compression, local_paths, matching_paths, read_lines
from layerkit.data.records import FileStage, over_files
from layerkit.data.signature import TensorSpec
from layerkit.data.stage import SKIPPED, Elements, Failure, Run, Wanted
from layerkit.data.text_files import check_encoding
from layerkit.tf_ops.io.csv_records import RecordFormat
from layerkit.tf_ops.strings.numbers import number_parser

_INFERRED = ("int32", "int64", "float32", "float64", STRING)  # each holds those before it
_OTHER_DELIMITERS = ",;\t|"


class _Layout:
    """How the rows of some files are stored."""

    def __init__(self, form: RecordFormat, header: bool, compression: Any, encoding: Any) -> None:
        self.form, self.header, self.encoding = form, header, encoding
        self.compression = check_compression(compression)
        self.names: list[str] | None = None  # of the selected columns
        self.width: int | None = None  # of every row, if that is known

    def records(self, path: str) -> Iterator[tuple[int, list[str] | csv.Error]]:
        """Each record's line and fields, or what is wrong with it. The header is among them.

        In a table of several columns, blank lines are left out, and so are the empty rows that a
        spreadsheet leaves at its end.
        """
        lines = read_lines(path, self.compression, self.encoding)
        reader = self.form.reader(line.decode("latin-1") + "\n" for line in lines)
        is_table, empty_rows = (self.width or len(self.form.dtypes)) != 1, []
        while True:
            line = reader.line_num + 1
            try:
                fields = next(reader, None)
            except csv.Error as error:
                yield line, error
                continue
            if fields is None:
                return
            if is_table and not any(map(str.strip, fields)):
                empty_rows += [(line, fields)] * (len(fields) > 1)
                continue
            yield from empty_rows
            empty_rows.clear()
            yield line, fields or [""]

    def selected(self, fields: list[str] | csv.Error) -> list[str]:
        if isinstance(fields, csv.Error):
            raise ArgumentError(f"this is not a CSV record: {fields}. See to its quotes.")
        if self.width not in (None, len(fields)):
            raise ArgumentError(
                f"expected {self.width} fields between {self.form.delimiter!r}, as in the first "
                f"line, got {len(fields)}. Check field_delim, and remove any title or notes."
            )
        return self.form.select(fields)

    def rows(self, path: str) -> Iterator[tuple[int, list[str] | csv.Error]]:
        return itertools.islice(self.records(path), int(self.header), None)


@contextlib.contextmanager
def _at(path: str, line: int) -> Iterator[None]:
    try:
        yield
    except ArgumentError as error:
        add_context(error, f"{path}, line {line}")
        raise


class _Row:
    """A record's values, as a leaf. A batch of them becomes columns all at once."""

    def __init__(self, values: list[Any]) -> None:
        self.values = values


class _Rows(FileStage):
    keeps_places = True

    def __init__(self, layout: _Layout, as_tensors: bool, paths: list[str]) -> None:
        super().__init__(paths, tuple(TensorSpec((), dtype) for dtype in layout.form.dtypes))
        self.layout, self.as_tensors = layout, as_tensors

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        layout, form = self.layout, self.layout.form
        parsers = form.parsers()
        rows = ((path, *row) for path in self.paths for row in layout.rows(path))
        for index, (path, line, fields) in enumerate(rows):
            if not wanted(index):
                yield SKIPPED
                continue
            try:
                with _at(path, line):
                    values = form.values(layout.selected(fields), parsers, layout.names)
            except ArgumentError as error:
                if run.on_error is None:
                    raise
                yield Failure(error)
            else:
                yield tuple(form.columns([values], ())) if self.as_tensors else _Row(values)


class CsvDataset(Dataset):
    """The rows of some CSV files, each a tuple of scalars.

    Args:
        filenames, compression_type, buffer_size: As in TextLineDataset.
        record_defaults: For each column, the value of a missing field, or a dtype if none may be.
        header: Whether each file's first row is left out.
        field_delim, use_quote_delim, na_value, select_cols: As in `tf.io.decode_csv`.
        exclude_cols: The numbers of the columns that are not wanted, in place of `select_cols`.
    """

    def __init__(
        self,
        filenames: Any,
        record_defaults: Sequence[Any],
        compression_type: str | None = None,
        buffer_size: int | None = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: Any = None,
        exclude_cols: Any = None,
    ) -> None:
        width = None
        if exclude_cols is not None:
            if select_cols is not None:
                raise ArgumentError("give select_cols or exclude_cols, not both")
            width = len(record_defaults) + len(excluded := set(as_sizes(exclude_cols)))
            select_cols = [column for column in range(width) if column not in excluded]
        form = RecordFormat(record_defaults, field_delim, use_quote_delim, na_value, select_cols)
        layout = _Layout(form, bool(header), compression_type, None)
        layout.width = width
        super().__init__(over_files(functools.partial(_Rows, layout, True), filenames, None))


def _header(layout: _Layout, paths: list[str]) -> list[str]:
    headers = []
    for path in paths:
        _, fields = next(layout.records(path), (1, csv.Error("it is empty")))
        if isinstance(fields, csv.Error):
            raise DataFileError(f"cannot read the header of {path}: {fields}")
        headers.append([field.encode("latin-1").decode() for field in fields])
        if headers[-1] != headers[0]:
            raise ArgumentError(f"{path} has the columns {headers[-1]}, not {headers[0]}")
    names, others = headers[0], set(_OTHER_DELIMITERS) - {layout.form.delimiter}
    if len(names) == 1 and (found := sorted(others & set(names[0]))):
        raise ArgumentError(
            f"the first line of {paths[0]} is one field, {names[0]!r:.80}. If it is the header, "
            f"pass field_delim={found[0]!r}. If it is a title, remove it."
        )
    return names


def _column_numbers(select_columns: Any, names: list[str]) -> list[int]:
    numbers = []
    for column in names if select_columns is None else select_columns:
        if column not in (names if isinstance(column, str) else range(len(names))):
            raise ArgumentError(f"select_columns has {column!r}, but the columns are {names}")
        numbers.append(names.index(column) if isinstance(column, str) else int(column))
    if len(set(numbers)) < len(numbers) or len(set(names)) < len(names):
        raise ArgumentError(f"a column is named twice, in {select_columns or names}")
    return sorted(numbers)


def _holds(dtype: str, fields: list[bytes]) -> bool:
    if dtype == STRING:
        return True
    try:
        numbers = list(map(number_parser(dtype), fields))
    except ArgumentError:
        return False
    most = float(np.finfo("float32").max) if dtype == "float32" else math.inf
    return all(abs(x) <= most or not math.isfinite(x) for x in numbers)


def _inferred_defaults(layout: _Layout, paths: list[str], count: Any, skips: bool) -> list[Any]:
    rows = []
    numbered = ((path, *row) for path in paths for row in layout.rows(path))
    for path, line, fields in itertools.islice(numbered, count):
        with contextlib.suppress(*[ArgumentError] * skips), _at(path, line):
            rows.append(layout.selected(fields))
    defaults: list[Any] = []
    for index in range(len(layout.form.dtypes)):
        given = [x[index].encode("latin-1") for x in rows if x[index] not in layout.form.missing]
        dtype = next(each for each in _INFERRED if _holds(each, given)) if given else STRING
        defaults.append("" if dtype == STRING else np.zeros((), dtype))
    return defaults


def _named(names: list[str], label: str | None, columns: Sequence[Any]) -> Any:
    features = dict(zip(names, columns))
    return features if label is None else (features, features.pop(label))


def _join(layout: _Layout, label: str | None, rows: Sequence[_Row]) -> Any:
    columns = layout.form.columns([row.values for row in rows], -1)
    return _named(layout.names or [], label, columns)


def make_csv_dataset(
    file_pattern: Any,
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[str | int] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
    encoding: str = "utf-8",
) -> Dataset:
    """Batches from CSV files: a dict with a vector for each column, or that and the labels.

    Args:
        file_pattern: A glob pattern, or a list of them.
        column_names: By default, those in the header.
        column_defaults: As CsvDataset's `record_defaults`, for the selected columns. By default
            each gets 0 or "", in the dtype that its first `num_rows_for_inference` values need.
        label_name: The column that is the labels.
        select_columns: The names or numbers of the columns wanted; by default, all.
        field_delim, use_quote_delim, na_value, header, compression_type: As in CsvDataset.
        num_epochs: How many passes to make. With None there is no end, and every batch is full.
        shuffle, shuffle_buffer_size, shuffle_seed: Whether and how to shuffle files and rows.
        num_parallel_reads: From how many files a row is taken in turn.
        prefetch_buffer_size, sloppy: Hints about speed.
        ignore_errors: Whether to leave out rows that cannot be read.
        encoding: That of the files. The text that comes out is UTF-8.
    """
    paths = [path for each in local_paths(file_pattern) for path in matching_paths(each)]
    if not paths:
        raise MissingFileError(f"no file matches {file_pattern!r}")
    form = functools.partial(
        RecordFormat, delimiter=field_delim, quotes=use_quote_delim, missing=na_value
    )
    layout = _Layout(
        form([], selected=None), bool(header), compression_type, check_encoding(encoding)
    )
    if column_names is None and not header:
        raise ArgumentError("files with no header need column_names")
    names = _header(layout, paths) if column_names is None else list(column_names)
    selected = _column_numbers(select_columns, names)
    layout.width, layout.names = len(names), [names[number] for number in selected]
    layout.form = form([""] * len(selected), selected=selected)
    if column_defaults is None:
        column_defaults = _inferred_defaults(layout, paths, num_rows_for_inference, ignore_errors)
    if len(column_defaults) != len(selected):
        raise ArgumentError(f"column_defaults needs a value for each of {layout.names}")
    if label_name is not None and label_name not in layout.names:
        raise ArgumentError(f"label_name is {label_name!r}, but the columns are {layout.names}")
    layout.form = form(column_defaults, selected=selected)

    files: Any = paths
    if shuffle and len(paths) > 1:
        files = Dataset.from_tensor_slices(paths).shuffle(len(paths), shuffle_seed)
    rows = Dataset(over_files(functools.partial(_Rows, layout, False), files, num_parallel_reads))
    rows = rows.ignore_errors() if ignore_errors else rows
    rows = rows.shuffle(shuffle_buffer_size, shuffle_seed) if shuffle else rows
    size, is_endless = whole_number("batch_size", batch_size), num_epochs is None
    join = functools.partial(_join, layout, label_name)
    batches = Batch(rows.repeat(num_epochs)._stage, size, is_endless, join)
    specs = [TensorSpec([size if is_endless else None], dtype) for dtype in layout.form.dtypes]
    batches.spec = _named(layout.names, label_name, specs)
    return Dataset(batches)
