"""Where a table's keys and values come from."""

from typing import Any

from layerkit import ops
from layerkit.core.context import isolated
from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DataFileError, DTypeError, ShapeError
from layerkit.core.validation import whole_number
from layerkit.data.dataset import Dataset
from layerkit.data.files import local_path, read_lines
from layerkit.tf_ops.conversion import convert_to_tensor, dtype_name
from layerkit.tf_ops.strings.mapping import one_string, tensor_of
from layerkit.tf_ops.strings.numbers import number_parser


class KeyValueTensorInitializer:
    """A vector of `keys` and one of `values`, converted to `key_dtype` and `value_dtype`."""

    def __init__(
        self,
        keys: Any,
        values: Any,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        with isolated():
            self.keys = convert_to_tensor(keys, key_dtype)
            self.values = convert_to_tensor(values, value_dtype)
        if self.keys.ndim != 1 or self.keys.shape != self.values.shape:
            raise ShapeError(f"expected two vectors alike: {self.keys.shape}, {self.values.shape}")

    @property
    def key_dtype(self) -> DType:
        """The keys' dtype."""
        return self.keys.dtype

    @property
    def value_dtype(self) -> DType:
        """The values' dtype."""
        return self.values.dtype


class DatasetInitializer(KeyValueTensorInitializer):
    """The pairs of a key and a value that a `dataset` has."""

    def __init__(self, dataset: Dataset) -> None:
        pairs = list(dataset._whole())
        if not pairs or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
            raise DTypeError("expected a dataset of pairs, each a key and a value")
        keys, values = map(list, zip(*pairs))
        super().__init__(keys, values)


class TextFileIndex:
    """What of a line is its key or its value, in place of a column's number."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(KeyValueTensorInitializer):
    """A key and a value from each line of a text file, which is read at once.

    Args:
        key_index, value_index: The number of a column between `delimiter`s, or a TextFileIndex.
        key_dtype, value_dtype: Text or numbers.
        vocab_size: How many lines to read; by default, all.
        value_index_offset: What is added to a line's number.
    """

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        lines = list(read_lines(path := local_path(filename)))
        while lines and not lines[-1]:
            lines.pop()
        count = len(lines) if vocab_size is None else whole_number("vocab_size", vocab_size)
        if len(lines) < count:
            raise DataFileError(f"{path} has {len(lines)} lines, fewer than vocab_size, {count}")
        if b"" in (lines := lines[:count]):
            raise DataFileError(f"line {lines.index(b'') + 1} of {path} is blank: remove it")
        between = one_string(delimiter, "delimiter")

        def column(index: int, dtype: str) -> Any:
            if whole_number("an index", index, -2) == TextFileIndex.LINE_NUMBER:
                return ops.arange(count, dtype=dtype) + value_index_offset
            parse, items = bytes if dtype == STRING else number_parser(dtype), []
            for number, line in enumerate(lines, 1):
                try:
                    items.append(parse(line if index < 0 else line.split(between)[index]))
                except (ArgumentError, IndexError):
                    raise DataFileError(
                        f"line {number} of {path} has no {dtype} in column {index}, between "
                        f"{delimiter!r}: {line!r:.60}"
                    ) from None
            return tensor_of(items, dtype)

        keys = column(key_index, dtype_name(key_dtype))
        super().__init__(keys, column(value_index, dtype_name(value_dtype)))
