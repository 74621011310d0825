"""Whatever holds one input or target, as something whose rows can be read."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_array, is_scipy_sparse
from layerkit.core.dtypes import NUMPY_DTYPES, dtype_for_array
from layerkit.core.errors import DTypeError, LayerkitError, ShapeError, add_context
from layerkit.core.functions import rules_for
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tree import flatten, is_nest
from layerkit.data.packing import pack_x_y_sample_weight, unpack_x_y_sample_weight
from layerkit.layers.base.calling import is_text
from layerkit.training.data_adapters import frames

_NATIVE = frozenset(NUMPY_DTYPES.values())
_MOST_ROWS_PER_QUERY = 256  # HDF5's cost for a list of rows grows with the square of its length
_SCALARS = (int, float, str, bytes, np.generic)


def is_native(value: Any) -> bool:
    """Whether the core can read this array's rows where they lie."""
    return isinstance(value, np.ndarray) and value.dtype in _NATIVE and value.flags.c_contiguous


def is_numeric(column: Any) -> bool:
    """Whether its rows are plain numbers, which a compiled step can take."""
    dtype = getattr(column, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not is_scipy_sparse(column)


def as_columns(given: Any, what: str, parts: int | None = None, trained: Any = None) -> Any:
    """A nest of columns. A list of plain values is one column, unless it has the `parts` wanted.

    `trained` has the names of the columns of the frames that the model was trained on.
    """
    if isinstance(given, dict):
        return {k: as_columns(item, f"{what}[{k!r}]", None, trained) for k, item in given.items()}
    if is_nest(given):
        is_split = (parts or 0) > 1 and len(given) == parts and all(map(is_nest, given))
        if is_split or not all(isinstance(leaf, _SCALARS) for leaf in flatten(given)):
            items = [
                as_columns(item, f"{what}[{i}]", None, trained) for i, item in enumerate(given)
            ]
            return items if isinstance(given, list) else tuple(items)
    if given is None:
        return None
    if trained and frames.is_frame(given):
        given = frames.in_trained_order(given, trained.get(what), what)
    try:
        column = _as_column(given)
    except LayerkitError as error:
        add_context(error, what)
        raise
    if not what.startswith("x") and is_text(column):
        raise DTypeError(
            f"{what} holds text, such as {column.item(0)!r:.40}. Turn labels into numbers first, "
            "with layers.StringLookup or numpy.unique(labels, return_inverse=True)."
        )
    return column


class Arity(NamedTuple):
    """How many inputs and outputs a model has, where that is known."""

    inputs: int | None
    outputs: int | None
    model: Any = None


def to_columns(arity: Arity, x: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    trained = getattr(getattr(arity.model, "_lk_shuffling", None), "column_names", None)
    if frames.is_frame(x):
        x = frames.split_among_inputs(arity.model, x)
    if frames.is_frame(y):
        y = frames.split_among_outputs(arity.model, y)
    return (
        as_columns(x, "x", arity.inputs, trained),
        as_columns(y, "y", arity.outputs, trained),
        as_columns(sample_weight, "sample_weight", arity.outputs),
    )


def is_ready(batch: Any) -> bool:
    """Whether a compiled step can take the batch as it is."""
    return all(type(x) is Tensor or x is None or is_native(x) for x in flatten(batch))


def read_batch(given: Any, arity: Arity) -> Any:
    """A batch as the user gave it, as columns in the form that `train_step` is given."""
    parts = unpack_x_y_sample_weight(given)
    return pack_x_y_sample_weight(*(parts if is_ready(parts) else to_columns(arity, *parts)))


def _as_column(given: Any) -> Any:
    if is_scipy_sparse(given):
        return given.tocsr()
    if rules_for(given) is not None:  # sparse and ragged tensors
        return given
    if isinstance(given, TensorLike):
        return given._as_tensor()._view()
    if frames.is_pandas(given):
        return _from_pandas(given)
    if not isinstance(given, np.ndarray | np.generic) and hasattr(given, "__getitem__"):
        if is_numeric(given) and hasattr(given, "shape"):  # such as an h5py dataset: not read yet
            return given
    if is_nest(given) and any(isinstance(leaf, str | bytes) for leaf in flatten(given)):
        given = np.array(given, dtype=object)
    if (
        "numpy.ma" in sys.modules
        and isinstance(given, np.ma.MaskedArray)
        and np.ma.is_masked(given)
    ):
        raise DTypeError("a masked array has no value in its masked places: use its `filled`")
    if hasattr(given, "__array__") and is_text(given := np.asarray(given)):
        return given
    array = as_array(given)
    dtype_for_array(array.dtype)  # refuses dates and complex numbers
    return array


def _from_pandas(table: Any) -> NDArray[Any]:
    if table.ndim == 1 and len(table) and np.ndim(table.iloc[0]):  # an array in each cell
        return as_array(table.tolist())
    frame = table.to_frame() if table.ndim == 1 else table
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes):
        return np.asarray(frame.to_numpy())
    columns = [_from_series(name, series) for name, series in frame.items()]
    text = [name for name, column in zip(frame.columns, columns) if is_text(column)]
    if text and len(text) < len(columns):
        raise DTypeError(
            f"the columns {text} hold text, and the others numbers. Encode them, or give them an "
            "input of their own that goes through a StringLookup."
        )
    return np.stack(columns, axis=1)


def _from_series(name: Any, series: Any) -> NDArray[Any]:
    missing = bool(series.isna().any())
    if series.dtype.kind in "biuf" and missing:
        return np.asarray(series.to_numpy("float64", na_value=np.nan))
    values = np.asarray(series.to_numpy())
    if values.dtype == object and any(isinstance(value, str | bytes) for value in values):
        if missing:
            raise DTypeError(f"the text column {name!r} has missing values: use its `fillna`")
        return values.astype(str).astype(object) if not is_text(values) else values
    try:
        return _as_column(values)
    except LayerkitError as error:
        add_context(error, f"the column {name!r}")
        raise


def text_column_names(given: Any) -> list[Any]:
    """The names of the pandas columns in a nest that are not numbers, for error messages."""
    frames = [x.to_frame() if x.ndim == 1 else x for x in flatten(given) if hasattr(x, "iloc")]
    return [name for x in frames for name, dtype in x.dtypes.items() if dtype.kind in "OUS"]


def count_rows(columns: Any) -> int:
    """The number of rows, which must be the same in every column of (x, y, sample_weight)."""
    names, sizes = ("x", "y", "sample_weight"), []
    for name, part in zip(names, columns):
        for column in flatten(part):
            if column is not None:
                if not len(column.shape):
                    raise ShapeError(f"{name} is a single value, but must have one row per example")
                sizes.append((name, column.shape[0]))
    if not sizes:
        raise ShapeError("there is no data: pass it as `x`")
    if len({size for _, size in sizes}) > 1:
        listed = ", ".join(f"{size} in {name}" for name, size in dict.fromkeys(sizes))
        advice = (
            "Each array in a list counts as an input or an output: join rows with np.stack."
            if len(sizes) > 2 * len(names)
            else "The first axis of each counts the examples, so check how they were split."
        )
        raise ShapeError(f"all the data must have the same number of rows, got {listed}. {advice}")
    return int(sizes[0][1])


def rows_of(batch: Any) -> Any:
    for leaf in flatten(batch):
        shape: Any = getattr(leaf, "shape", ())
        if len(shape):
            return shape[0]
    return 1


def row_bytes(column: Any) -> int:
    return 8 * int(np.prod(column.shape[1:])) if is_numeric(column) else 0


def read_rows(column: Any, rows: slice | NDArray[np.int64]) -> Any:
    """Some rows, in memory. Numbers come as an array that the core can read."""
    if column is None:
        return None
    if isinstance(rows, slice) or isinstance(column, np.ndarray) or not is_numeric(column):
        return in_memory(column[rows])
    # Files want their rows asked for in order, and once each.
    wanted, places = np.unique(rows, return_inverse=True)
    starts = range(0, len(wanted), _MOST_ROWS_PER_QUERY)
    pieces = [column[wanted[start : start + _MOST_ROWS_PER_QUERY]] for start in starts]
    return in_memory(np.concatenate(pieces or [column[:0]])[places])


def in_memory(column: Any) -> Any:
    if is_native(column) or not is_numeric(column):
        return column
    return np.asarray(column, dtype_for_array(column.dtype), order="C")
