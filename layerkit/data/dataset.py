"""Datasets: descriptions of a pipeline, each of which can be read any number of times."""

import builtins
import functools
import glob
import os
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.trackable import Kind, Trackable
from layerkit.core.tree import map_nest
from layerkit.core.validation import one_of, refuse, whole_number
from layerkit.data import position
from layerkit.data.batching import Batch, Unbatch
from layerkit.data.distributed import iterator_over
from layerkit.data.elements import as_columns, as_element, stack_padded
from layerkit.data.iterator import DatasetIterator
from layerkit.data.mapping import Cache, Filter, FlatMap, Map, Prefetch
from layerkit.data.ordering import Repeat, Select, Shuffle
from layerkit.data.signature import conform, signature_from
from layerkit.data.sources import Concatenate, Generated, Progression, Slices, zipped
from layerkit.data.stage import INFINITE, UNKNOWN, Stage
from layerkit.native.cores import usable_cores
from layerkit.ops.random.seed_generator import fresh_seed

AUTOTUNE = -1
_AUTOTUNED_PREFETCH = 2
_NEGATED_CLASS = re.compile(r"\[\^([^/\]]+\])")  # which Python's glob spells [!...]


class Dataset(Trackable):
    """A sequence of elements, each a tensor or a tuple or dict of them. Text stays in NumPy.

    Start from `from_tensor_slices`, `from_generator` or `range`. Each method gives a new dataset.
    Read one with `for`, or give it to `fit`. In a Checkpoint it saves how far its shuffles and
    random numbers have gone, and none of its data.
    """

    _lk_untracked = frozenset({"_stage"})
    _lk_kind = Kind.AUXILIARY

    def __init__(self, stage: Stage) -> None:
        if not isinstance(stage, Stage):
            raise DTypeError("make a Dataset with Dataset.from_tensor_slices or from_generator")
        self._stage = stage

    @staticmethod
    def from_tensor_slices(tensors: Any) -> "Dataset":
        """The rows of an array, or of a tuple or dict of arrays, which are not copied.

        Lists, tensors and pandas objects count as arrays. Memory-mapped arrays and h5py datasets
        are read a batch at a time.
        """
        return Dataset(Slices(as_columns(tensors)))

    @staticmethod
    def from_tensors(tensors: Any) -> "Dataset":
        """A dataset of one element."""
        element = as_element(tensors)
        return Dataset(Generated(lambda: [element], lambda same: same, 1))

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Iterable[Any] | None = None,
        output_signature: Any = None,
    ) -> "Dataset":
        """What `generator(*args)` yields. It is called again for each pass.

        `output_signature`, a nest of TensorSpecs, is optional: it casts dtypes and checks shapes.
        `output_types` and `output_shapes` are an older way to give it.
        """
        if not callable(generator):
            raise DTypeError(
                "from_generator takes a function, to call again for each pass: pass `generate` "
                "rather than `generate()`"
            )
        if output_types is not None or output_shapes is not None:
            if output_signature is not None or output_types is None:
                raise ArgumentError("give output_signature, or output_types with any output_shapes")
            output_signature = signature_from(output_types, output_shapes)
        convert: Callable[[Any], Any] = as_element
        if output_signature is not None:
            convert = functools.partial(conform, output_signature)
        make = functools.partial(generator, *(() if args is None else args))
        return Dataset(Generated(make, convert, UNKNOWN))

    @staticmethod
    def range(*args: int, output_type: Any = "int64") -> "Dataset":
        """The numbers of Python's `range(*args)`."""
        numbers = builtins.range(*(whole_number("a range's bound", n, None) for n in args))
        return Dataset(Slices(Progression(numbers, standardize_dtype(output_type))))

    @staticmethod
    def list_files(
        file_pattern: Any, shuffle: bool | None = None, seed: int | None = None
    ) -> "Dataset":
        """The paths that match one or more glob patterns: shuffled, unless `shuffle=False`."""
        patterns = [file_pattern] if isinstance(file_pattern, str | os.PathLike) else file_pattern
        patterns = [_NEGATED_CLASS.sub(r"[!\1", os.fsdecode(each)) for each in patterns]
        paths = sorted({path for each in patterns for path in glob.glob(each)})
        if not paths:
            raise ArgumentError(f"no file matches {file_pattern!r}")
        dataset = Dataset.from_tensor_slices(paths)
        return dataset.shuffle(len(paths), seed) if shuffle in (None, True) else dataset

    @staticmethod
    def zip(*args: Any, datasets: Any = None) -> "Dataset":
        """An element of each dataset together, nested as they are, until the shortest ends."""
        nest = datasets if not args else args[0] if len(args) == 1 else args
        return Dataset(zipped(map_nest(_stage_of, tuple(nest) if type(nest) is list else nest)))

    def concatenate(self, dataset: "Dataset") -> "Dataset":
        """These elements, and then the other's."""
        return Dataset(Concatenate(self._stage, _stage_of(dataset)))

    def enumerate(self, start: int = 0) -> "Dataset":
        """Pairs of a count and an element."""
        counts = Dataset.range(start, sys.maxsize // 2)._stage
        return Dataset(zipped((Repeat(counts, None), self._stage)))

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
    ) -> "Dataset":
        """`map_func` of each element. It runs eagerly, so it may be any Python code.

        Its globals and its closure's variables keep the values that they have now. What it draws
        depends on the seed, the pass and the element's index. `num_parallel_calls` threads share
        the calls, unless it uses a Variable or a generator of NumPy's or Python's. The order is
        always kept, which `deterministic=False` also allows.
        """
        workers = 1 if num_parallel_calls is None else num_parallel_calls
        workers = whole_number("num_parallel_calls", _tuned(workers, usable_cores()))
        return Dataset(Map(self._stage, _function("map", map_func), workers))

    def flat_map(self, map_func: Callable[..., "Dataset"]) -> "Dataset":
        """The elements of each dataset that `map_func` makes of an element."""
        return Dataset(FlatMap(self._stage, _function("flat_map", map_func), _iterator_of))

    def filter(self, predicate: Callable[..., Any]) -> "Dataset":
        """The elements for which `predicate` is true."""
        return Dataset(Filter(self._stage, _function("filter", predicate), stop=False))

    def take_while(self, predicate: Callable[..., Any]) -> "Dataset":
        """The elements before the first for which `predicate` is false."""
        return Dataset(Filter(self._stage, _function("take_while", predicate), stop=True))

    def shuffle(
        self, buffer_size: int, seed: int | None = None, reshuffle_each_iteration: bool = True
    ) -> "Dataset":
        """Draws each element at random from a buffer of the next `buffer_size`.

        For a full shuffle pass `dataset.cardinality()`. Over arrays the buffer holds only row
        numbers. With no `seed`, `utils.set_random_seed` decides.
        """
        if buffer_size == UNKNOWN:
            buffer_size = sys.maxsize
        size = whole_number("buffer_size", buffer_size)
        seed = fresh_seed() if seed is None else whole_number("seed", seed, None) % 2**63
        again = one_of("reshuffle_each_iteration", reshuffle_each_iteration, (True, False, None))
        return Dataset(Shuffle(self._stage, size, seed, again is None or bool(again)))

    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
    ) -> "Dataset":
        """Stacks each `batch_size` elements. The last batch is short, or with the option dropped.

        The last two arguments are hints to tf.data, which cannot change a result.
        """
        return Dataset(Batch(self._stage, whole_number("batch_size", batch_size), drop_remainder))

    def padded_batch(
        self,
        batch_size: int,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: bool = False,
    ) -> "Dataset":
        """`batch` for elements of unequal size, which are padded at the end of each axis.

        Args:
            padded_shapes: A shape for each leaf. A size of None is the largest in the batch.
            padding_values: One value, or one for each leaf. By default 0, or "" for text.
        """
        join = functools.partial(stack_padded, shapes=padded_shapes, values=padding_values)
        size = whole_number("batch_size", batch_size)
        return Dataset(Batch(self._stage, size, drop_remainder, join))

    def unbatch(self) -> "Dataset":
        """Each element's rows, one by one."""
        return Dataset(Unbatch(self._stage))

    def repeat(self, count: int | None = None) -> "Dataset":
        """`count` passes, or with None passes without end. Each is shuffled afresh."""
        times = None if count is None else whole_number("count", count, least=-1)
        return Dataset(Repeat(self._stage, None if times == -1 else times))

    def take(self, count: int) -> "Dataset":
        """The first `count` elements, or with -1 all.

        Of a shuffled dataset it is a new sample on each pass. If `skip` cuts the same dataset too,
        the two are one fixed split.
        """
        stop = whole_number("count", count, least=-1)
        return Dataset(Select(self._stage, 0, None if stop == -1 else stop, 1))

    def skip(self, count: int) -> "Dataset":
        """All but the first `count` elements, or with -1 none."""
        start = whole_number("count", count, least=-1)
        return self.take(0) if start == -1 else Dataset(Select(self._stage, start, None, 1))

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """Every `num_shards`-th element from `index`. A `map` before it skips the others."""
        step, start = whole_number("num_shards", num_shards), whole_number("index", index, 0)
        if start >= step:
            raise ArgumentError(f"index must be below num_shards, {step}; got {start}")
        return Dataset(Select(self._stage, start, None, step))

    def cache(self, filename: str = "") -> "Dataset":
        """Keeps the first whole pass in memory, and gives it again from there."""
        refuse("filename", filename, 'save arrays and open them with np.load(..., mmap_mode="r")')
        return Dataset(Cache(self._stage))

    def prefetch(self, buffer_size: int) -> "Dataset":
        """Makes up to `buffer_size` elements ahead of the reader, in a thread.

        A pipeline that uses a Variable, or a generator of NumPy's or Python's, is not run ahead,
        so that a seed still gives one result.
        """
        size = whole_number("buffer_size", _tuned(buffer_size, _AUTOTUNED_PREFETCH), least=0)
        return Dataset(Prefetch(self._stage, size) if size else self._stage)

    def apply(self, transformation_func: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """`transformation_func(self)`, for chaining."""
        return Dataset(_stage_of(transformation_func(self)))

    def reduce(self, initial_state: Any, reduce_func: Callable[[Any, Any], Any]) -> Any:
        """Folds the elements into `initial_state` with `reduce_func(state, element)`."""
        return as_element(functools.reduce(reduce_func, self, as_element(initial_state)))

    def cardinality(self) -> int:
        """The number of elements, INFINITE_CARDINALITY (-1) or UNKNOWN_CARDINALITY (-2)."""
        return _Count(self._stage.count())

    def as_numpy_iterator(self) -> DatasetIterator:
        """An iterator that gives arrays in place of tensors."""
        return DatasetIterator(self._stage, as_numpy=True)

    def get_checkpoint_state(self) -> list[int] | None:
        """The seeds of its shuffles and functions, and the number of passes that each has begun."""
        return position.as_numbers(position.next_pass(self._stage)) or None

    def set_checkpoint_state(self, state: list[int] | None) -> None:
        """Makes later passes shuffle and draw as they would have after `get_checkpoint_state`."""
        position.set_next_pass(self._stage, state or [])

    def __iter__(self) -> DatasetIterator:
        return iterator_over(self._stage)

    def _whole(self) -> DatasetIterator:
        """Every row of every batch, where `iter` would give one rank's share."""
        return DatasetIterator(self._stage)

    def __len__(self) -> int:
        count = self._stage.count()
        if count < 0:
            reason = "has no end" if count == INFINITE else "must be read to know its length"
            raise DTypeError(f"this dataset {reason}")
        return count

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        count = self._stage.count()
        length = {INFINITE: "endless", UNKNOWN: "unknown length"}.get(count, f"{count} elements")
        return f"<Dataset, {length}>"


class _Count(int):
    """An int, for scripts that ask tf.data's count for its `numpy()`."""

    def numpy(self) -> Any:
        return np.int64(self)


def _tuned(value: Any, automatic: int) -> Any:
    return automatic if value == AUTOTUNE else value


def _stage_of(dataset: Any) -> Stage:
    if not isinstance(dataset, Dataset):
        raise DTypeError(f"expected a Dataset, got {type(dataset).__name__}")
    return dataset._stage


def _iterator_of(dataset: Any) -> DatasetIterator:
    return DatasetIterator(_stage_of(dataset))


def _function(method: str, function: Any) -> Callable[..., Any]:
    if not callable(function):
        raise DTypeError(f"{method} takes a function, got {function!r:.60}")
    return function
