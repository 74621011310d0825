"""Records of comma-separated values.

Text is handled as Latin-1, in which each byte is a character, so a field keeps its bytes.
"""

import csv
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from layerkit.core.context import isolated
from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, ShapeError, add_context
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import as_sizes
from layerkit.ops.strings.string_tensor import as_bytes
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import is_symbolic_text, one_string, tensor_of
from layerkit.tf_ops.strings.numbers import number_parser


class RecordFormat:
    """How records are cut into fields, and which of those become values of which dtypes."""

    def __init__(
        self, defaults: Iterable[Any], delimiter: Any, quotes: bool, missing: Any, selected: Any
    ) -> None:
        self.delimiter = one_string(delimiter, "field_delim").decode("latin-1")
        if len(self.delimiter) != 1 or self.delimiter in '\r\n"':
            raise ArgumentError(f"field_delim must be one ASCII character, got {delimiter!r}")
        self.quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
        self.missing = ("", one_string(missing, "na_value").decode("latin-1"))
        columns = list(map(_dtype_and_default, defaults))
        self.dtypes, self.defaults = [x for x, _ in columns], [x for _, x in columns]
        self.selected = None if selected is None else list(as_sizes(selected, "select_cols"))
        if self.selected is not None and (
            self.selected != sorted(set(self.selected))
            or min(self.selected, default=-1) < 0
            or len(self.selected) != len(columns)
        ):
            raise ArgumentError(
                f"select_cols must be {len(columns)} rising column numbers, one for each of "
                f"record_defaults; got {selected}"
            )

    def reader(self, lines: Iterable[str]) -> Any:
        quoting: Any = self.quoting
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=True)

    def select(self, fields: list[str]) -> list[str]:
        wanted = len(self.dtypes) if self.selected is None else self.selected[-1] + 1
        if len(fields) < wanted or (self.selected is None and len(fields) > wanted):
            raise ArgumentError(
                f"expected {wanted} fields between {self.delimiter!r}, got {len(fields)}: "
                f"{self.delimiter.join(fields)!r:.80}. If field_delim is another, give it."
            )
        return fields if self.selected is None else [fields[i] for i in self.selected]

    def parsers(self) -> list[Any]:
        return [bytes if dtype == STRING else number_parser(dtype) for dtype in self.dtypes]

    def values(self, fields: list[str], parsers: list[Any], names: Any = None) -> list[Any]:
        """The Python values of one record's selected fields."""
        values = []
        for index, (field, parse) in enumerate(zip(fields, parsers)):
            try:
                if field not in self.missing:
                    values.append(parse(field.encode("latin-1")))
                elif (default := self.defaults[index]) is not None:
                    values.append(default)
                else:
                    raise ArgumentError("it is empty, and has no default")
            except ArgumentError as error:
                number = index if self.selected is None else self.selected[index]
                add_context(error, f"the column {names[index] if names else number!r}")
                raise
        return values

    def columns(self, rows: Sequence[Sequence[Any]], shape: Any) -> list[Any]:
        """A tensor for each column of some records' values."""
        columns = zip(*rows) if rows else [()] * len(self.dtypes)
        return [tensor_of(column, dtype, shape) for column, dtype in zip(columns, self.dtypes)]


def _dtype_and_default(given: Any) -> tuple[str, Any]:
    """A column's dtype, and its default or None. A bare dtype or an empty vector has none."""
    if isinstance(given, DType | np.dtype | type):
        return dtype_name(given), None
    with isolated():
        tensor = operand(given)
        if tensor.size > 1 or tensor.ndim > 1:
            raise ShapeError(f"a default is a scalar or a vector of one or none, got {given!r:.60}")
        return str(tensor.dtype), np.asarray(tensor).item() if tensor.size else None


@published("io.decode_csv")
def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Any = None,
    name: str | None = None,
) -> list[Any]:
    """A tensor for each column, in the shape of `records`, each string of which is one record.

    Args:
        record_defaults: For each column, the value of a missing field, which also gives the dtype.
            An empty vector means that none may be missing.
        use_quote_delim: Whether a field may be put in double quotes.
        na_value: What stands for a missing field, beside an empty one.
        select_cols: The rising numbers of the columns wanted; by default, all.
    """
    form = RecordFormat(record_defaults, field_delim, use_quote_delim, na_value, select_cols)
    if is_symbolic_text(records):
        return [SymbolicTensor(records._spec.shape, dtype) for dtype in form.dtypes]
    array, parsers, rows = as_bytes(records), form.parsers(), []
    for record in array.ravel().tolist():
        try:
            fields = next(form.reader([record.decode("latin-1")])) or [""]
        except csv.Error as error:
            raise ArgumentError(f"{record!r:.80} is not one CSV record: {error}") from None
        rows.append(form.values(form.select(fields), parsers))
    return form.columns(rows, array.shape)
