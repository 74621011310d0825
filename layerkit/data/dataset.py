"""Datasets: descriptions of a pipeline, each of which can be read any number of times."""

import bisect
import builtins
import functools
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from layerkit.core.dtype_objects import DTYPES
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.trackable import Kind, Trackable
from layerkit.core.tree import convert_sequences, map_nest
from layerkit.core.validation import as_sizes, one_of, refuse, whole_number
from layerkit.data import position
from layerkit.data.batching import Batch, Padding, RaggedJoin, Rebatch, Unbatch, stack_sparse
from layerkit.data.checking import IgnoreErrors, Unique
from layerkit.data.closures import bound_now
from layerkit.data.distributed import iterator_over
from layerkit.data.element_spec import element_spec, ragged_rank
from layerkit.data.elements import (
    Nested,
    as_columns,
    as_element,
    padded_shapes,
    to_numpy,
    with_string_tensors,
)
from layerkit.data.files import local_path, matching_paths
from layerkit.data.iterator import DatasetIterator
from layerkit.data.mapping import Cache, Filter, FlatMap, Map, Prefetch, Scan
from layerkit.data.mixing import Choose, RandomNumbers, Resample, Sample
from layerkit.data.nesting import GroupByWindow, Interleave, Window
from layerkit.data.options import Options, WithOptions
from layerkit.data.ordering import Repeat, Select, Shuffle
from layerkit.data.signature import conform, signature_from
from layerkit.data.sources import Concatenate, Generated, Listed, Progression, Slices, zipped
from layerkit.data.stage import INFINITE, UNKNOWN, Stage
from layerkit.data.storage import DiskCache, Saved, save_elements
from layerkit.native.cores import usable_cores
from layerkit.ops.random.seed_generator import fresh_seed

AUTOTUNE = -1
_AUTOTUNED_PREFETCH = 2
_AUTOTUNED_CYCLE = 4  # it decides the order of elements, so it must not depend on the machine


class Dataset(Trackable, Nested):
    """A sequence of elements, each a tensor or a tuple or dict of them. Text stays in NumPy.

    Start from `from_tensor_slices`, `from_generator` or `range`. Each method gives a new dataset.
    Read one with `for`, or give it to `fit`. In a Checkpoint it saves how far its shuffles and
    random numbers have gone, and none of its data.

    One that starts from `tf.data.Dataset`, or under `layerkit run`, gives text as string tensors.

    Args:
        stage: The last step of a pipeline. The methods supply it: do not call the class yourself.

    Example:
        ```python
        import numpy as np
        import layerkit as keras

        x, y = np.arange(20.0).reshape(10, 2), np.arange(10)
        rows = keras.data.Dataset.from_tensor_slices((x, y))
        batches = rows.shuffle(10).map(lambda x, y: (x / 20, y)).batch(4)
        assert [len(y) for x, y in batches] == [4, 4, 2]
        ```
    """

    _lk_untracked = frozenset({"_stage"})
    _lk_kind = Kind.AUXILIARY
    _lk_string_tensors = False  # whether the datasets that this class starts give them

    def __init__(self, stage: Stage) -> None:
        if not isinstance(stage, Stage):
            raise DTypeError("make a Dataset with Dataset.from_tensor_slices or from_generator")
        self._stage = stage

    @classmethod
    def _lk_start(cls, stage: Stage) -> "Dataset":
        stage.string_tensors |= cls._lk_string_tensors
        return Dataset(stage)

    @classmethod
    def from_tensor_slices(cls, tensors: Any, name: str | None = None) -> "Dataset":
        """The rows of an array, or of a tuple or dict of arrays, which are not copied.

        Args:
            tensors: Arrays whose first axes have one size. Lists, tensors and pandas objects count
                as arrays. Memory-mapped arrays and h5py datasets are read a batch at a time.
            name: A label, which changes nothing.
        """
        if isinstance(tensors, list) and tensors and isinstance(tensors[0], Dataset):
            return cls._lk_start(Listed([Dataset(_stage_of(each)) for each in tensors]))
        return cls._lk_start(Slices(as_columns(tensors)))

    @classmethod
    def from_tensors(cls, tensors: Any, name: str | None = None) -> "Dataset":
        """A dataset of one element.

        Args:
            tensors: The element: an array, or a tuple or dict of them.
            name: A label, which changes nothing.
        """
        element = as_element(tensors)
        return cls._lk_start(Generated(lambda: [element], lambda same: same, 1))

    @classmethod
    def from_generator(
        cls,
        generator: Callable[..., Iterable[Any]],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Iterable[Any] | None = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> "Dataset":
        """What `generator(*args)` yields.

        Args:
            generator: A function that gives an iterable. It is called again for each pass.
            output_types: A dtype for each leaf: an older way to give `output_signature`.
            output_shapes: A shape for each leaf, to go with `output_types`.
            args: The arguments of `generator`.
            output_signature: A TensorSpec for each leaf. If given, dtypes are cast and shapes
                checked.
            name: A label, which changes nothing.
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
        args = () if args is None else tuple(args)
        if cls._lk_string_tensors:  # tf.data hands them over in NumPy
            args = to_numpy(with_string_tensors(as_element(args)))
        stage = Generated(functools.partial(generator, *args), convert, UNKNOWN)
        stage.spec = convert_sequences(output_signature, tuple)
        return cls._lk_start(stage)

    @classmethod
    def range(cls, *args: int, output_type: Any = "int64", name: str | None = None) -> "Dataset":
        """The numbers of Python's `range(*args)`.

        Args:
            *args: `stop`, or `start, stop`, or `start, stop, step`.
            output_type: The numbers' dtype.
            name: A label, which changes nothing.
        """
        numbers = builtins.range(*(whole_number("a range's bound", n, None) for n in args))
        return cls._lk_start(Slices(Progression(numbers, standardize_dtype(output_type))))

    @classmethod
    def counter(
        cls, start: int = 0, step: int = 1, dtype: Any = "int64", name: str | None = None
    ) -> "Dataset":
        """Evenly spaced numbers, without end.

        Args:
            start: The first number.
            step: What is added each time.
            dtype: The numbers' dtype.
            name: A label, which changes nothing.
        """
        start, step = whole_number("start", start, None), whole_number("step", step, None)
        stop = start + (step or 1) * (sys.maxsize // 2 // abs(step or 1) if step else 1)
        return cls.range(start, stop, step or 1, output_type=dtype).repeat()

    @classmethod
    def random(
        cls,
        seed: int | None = None,
        rerandomize_each_iteration: bool | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """Random int64 scalars from 0 to below 2**32, without end.

        Args:
            seed: Makes the draws repeatable. With None, `utils.set_random_seed` decides.
            rerandomize_each_iteration: Whether each pass draws anew. By default it does only with
                no `seed`.
            name: A label, which changes nothing.
        """
        again = _draws_again(seed, rerandomize_each_iteration)
        return cls._lk_start(RandomNumbers(seed=_seed(seed), reshuffle=again))

    @classmethod
    def load(
        cls,
        path: Any,
        element_spec: Any = None,
        compression: str | None = None,
        reader_func: Any = None,
        wait: bool = False,
    ) -> "Dataset":
        """The elements that `save` wrote.

        Args:
            path: The folder.
            element_spec: The result's `element_spec`; by default, that of its first elements.
            compression: Not needed, since the folder says what it has.
            reader_func: Makes the result from a dataset of the shards, of which there is one.
            wait: Must be False: the dataset must already be saved.
        """
        refuse("wait", wait, "load the dataset once it has been saved")
        stage = Saved(local_path(path))
        stage.spec = element_spec
        dataset = cls._lk_start(stage)
        return cls._lk_start(Listed([dataset])).apply(reader_func) if reader_func else dataset

    @classmethod
    def list_files(
        cls,
        file_pattern: Any,
        shuffle: bool | None = None,
        seed: int | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """The paths that match a pattern. It raises if there are none.

        Args:
            file_pattern: A glob pattern, or a list of them.
            shuffle: Whether each pass has a new order. None means True.
            seed: Makes the draws repeatable. With None, `utils.set_random_seed` decides.
            name: A label, which changes nothing.
        """
        if not (paths := matching_paths(file_pattern)):
            raise ArgumentError(f"no file matches {file_pattern!r}")
        dataset = cls.from_tensor_slices(paths)
        return dataset.shuffle(len(paths), seed) if shuffle in (None, True) else dataset

    @classmethod
    def zip(cls, *args: Any, datasets: Any = None, name: str | None = None) -> "Dataset":
        """An element of each dataset together, nested as they are, until the shortest ends.

        Args:
            *args: Several datasets, or one tuple or dict of them.
            datasets: That tuple or dict, by keyword.
            name: A label, which changes nothing.
        """
        nest = datasets if not args else args[0] if len(args) == 1 else args
        return Dataset(zipped(map_nest(_stage_of, tuple(nest) if type(nest) is list else nest)))

    @classmethod
    def sample_from_datasets(
        cls,
        datasets: Sequence["Dataset"],
        weights: Any = None,
        seed: int | None = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: bool | None = None,
    ) -> "Dataset":
        """Each element from one of `datasets`, chosen at random.

        Args:
            datasets: A list of datasets.
            weights: How likely each is, or a dataset of such lists; by default, all alike.
            seed: Makes the draws repeatable. With None, `utils.set_random_seed` decides.
            stop_on_empty_dataset: Whether to end on choosing one that has ended, or when all have.
            rerandomize_each_iteration: Whether each pass draws anew. By default it does only with
                no `seed`.
        """
        stages = _stages_of(datasets)
        weights = [1] * len(stages) if weights is None else weights
        weights = weights._stage if isinstance(weights, Dataset) else weights
        again = _draws_again(seed, rerandomize_each_iteration)
        return Dataset(Sample(stages, weights, bool(stop_on_empty_dataset), _seed(seed), again))

    @classmethod
    def choose_from_datasets(
        cls,
        datasets: Sequence["Dataset"],
        choice_dataset: "Dataset",
        stop_on_empty_dataset: bool = True,
    ) -> "Dataset":
        """For each index in `choice_dataset`, the next element of that one of `datasets`.

        Args:
            datasets: A list of datasets.
            choice_dataset: A dataset of integer scalars.
            stop_on_empty_dataset: Whether choosing one that has ended is the end, or is skipped.
        """
        choices = _stage_of(choice_dataset)
        return Dataset(Choose(_stages_of(datasets), choices, bool(stop_on_empty_dataset)))

    def concatenate(self, dataset: "Dataset", name: str | None = None) -> "Dataset":
        """These elements, and then those of another dataset.

        Args:
            dataset: The one that comes second.
            name: A label, which changes nothing.
        """
        return Dataset(Concatenate(self._stage, _stage_of(dataset)))

    def enumerate(self, start: int = 0, name: str | None = None) -> "Dataset":
        """Pairs of a count and an element.

        Args:
            start: The first count.
            name: A label, which changes nothing.
        """
        counts = Dataset.range(start, sys.maxsize // 2)._stage
        return Dataset(zipped((Repeat(counts, None), self._stage)))

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
    ) -> "Dataset":
        """`map_func` of each element. It runs eagerly, so it may be any Python code.

        Its globals and its closure's variables keep the values that they have now. What it draws
        depends on the seed, the pass and the element's index.

        Args:
            map_func: Gives the new element. A tuple's items are its arguments.
            num_parallel_calls: How many threads share the calls, or AUTOTUNE for one a core. A
                function that uses a Variable, or a generator of NumPy's or Python's, gets one.
            deterministic: False would allow any order, but the order is always kept.
            synchronous: A hint about speed, which changes nothing.
            use_unbounded_threadpool: Another such hint.
            name: A label, which changes nothing.
        """
        workers = 1 if num_parallel_calls is None else num_parallel_calls
        workers = whole_number("num_parallel_calls", _tuned(workers, usable_cores()))
        return Dataset(Map(self._stage, _function("map", map_func), workers))

    def flat_map(self, map_func: Callable[..., "Dataset"], name: str | None = None) -> "Dataset":
        """The elements of each dataset that `map_func` makes of an element.

        Args:
            map_func: Makes a Dataset of an element. A tuple's items are its arguments.
            name: A label, which changes nothing.
        """
        return Dataset(FlatMap(self._stage, _function("flat_map", map_func), iterator_of))

    def interleave(
        self,
        map_func: Callable[..., "Dataset"],
        cycle_length: int | None = None,
        block_length: int | None = None,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """As `flat_map`, but it takes elements from several of the datasets in turn.

        Args:
            map_func: Makes a Dataset of an element. A tuple's items are its arguments.
            cycle_length: How many datasets are open at once; by default, 4 on any machine.
            block_length: How many elements each gives in its turn; by default, 1.
            num_parallel_calls: A hint about speed, which changes nothing.
            deterministic: False would allow any order, but the order is always kept.
            name: A label, which changes nothing.
        """
        cycle = cycle_length_of("cycle_length", AUTOTUNE if cycle_length is None else cycle_length)
        block = whole_number("block_length", 1 if block_length is None else block_length)
        function = _function("interleave", map_func)
        return Dataset(Interleave(self._stage, function, iterator_of, cycle, block))

    def scan(
        self, initial_state: Any, scan_func: Callable[[Any, Any], Any], name: str | None = None
    ) -> "Dataset":
        """A map that carries a state from each element to the next.

        Args:
            initial_state: The state at the start of each pass.
            scan_func: `scan_func(state, element)` gives the next state and the new element.
            name: A label, which changes nothing.
        """
        return Dataset(Scan(self._stage, as_element(initial_state), _function("scan", scan_func)))

    def window(
        self,
        size: int,
        shift: int | None = None,
        stride: int = 1,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> "Dataset":
        """Windows over the elements. Each leaf of a window is a Dataset.

        Args:
            size: The number of elements in a window.
            shift: How far each window starts after the last; by default, `size`.
            stride: The distance between a window's elements.
            drop_remainder: Whether the short windows at the end are dropped.
            name: A label, which changes nothing.
        """
        size, stride = whole_number("size", size), whole_number("stride", stride)
        shift = size if shift is None else whole_number("shift", shift)
        return Dataset(Window(self._stage, size, shift, stride, bool(drop_remainder), Dataset))

    def group_by_window(
        self,
        key_func: Callable[..., Any],
        reduce_func: Callable[[Any, "Dataset"], "Dataset"],
        window_size: int | None = None,
        window_size_func: Callable[[Any], Any] | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """Sorts elements into groups by key, and hands on each group once it is full.

        The groups that are not full come at the end.

        Args:
            key_func: Gives an element's integer key.
            reduce_func: `reduce_func(key, group)` makes a Dataset, whose elements are the result's.
            window_size: The number of elements in a full group.
            window_size_func: Gives that number for a key, in place of `window_size`.
            name: A label, which changes nothing.
        """
        if (window_size is None) == (window_size_func is None):
            raise ArgumentError("give either window_size or window_size_func")
        size = window_size_func or functools.partial(
            _first, whole_number("window_size", window_size)
        )
        key, reduce, size = (_function("group_by_window", f) for f in (key_func, reduce_func, size))
        return Dataset(GroupByWindow(self._stage, key, reduce, size, Dataset, iterator_of))

    def bucket_by_sequence_length(
        self,
        element_length_func: Callable[..., Any],
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> "Dataset":
        """Padded batches, each of elements whose lengths are between the same two boundaries.

        Args:
            element_length_func: Gives an element's length.
            bucket_boundaries: The rising lengths at which each bucket but the first begins.
            bucket_batch_sizes: A size for each bucket, and so one more than the boundaries.
            padded_shapes: A shape for each leaf. A size of None is the largest in the batch.
            padding_values: One value, or one for each leaf. By default 0, or "" for text.
            pad_to_bucket_boundary: Whether to pad to the bucket's greatest length, not the batch's.
            no_padding: Whether to use `batch` instead.
            drop_remainder: Whether each bucket's short last batch is dropped.
            name: A label, which changes nothing.
        """
        ends = list(as_sizes(bucket_boundaries))
        sizes = [whole_number("a batch size", size) for size in bucket_batch_sizes]
        if len(sizes) != len(ends) + 1 or ends != sorted(ends):
            raise ArgumentError(f"expected rising boundaries and one more size: {ends}, {sizes}")
        length_of = bound_now(_function("bucket_by_sequence_length", element_length_func))

        def batches(key: Any, group: Dataset) -> Dataset:
            if no_padding:
                return group.batch(sizes[key], drop_remainder)
            shapes = padded_shapes
            if pad_to_bucket_boundary:
                if key == len(ends):
                    raise ArgumentError(f"a length reaches the last boundary of {ends}: add one")
                shapes = _filled_shapes(self.element_spec, shapes, ends[key] - 1)
            return group.padded_batch(sizes[key], shapes, padding_values, drop_remainder)

        def bucket(*parts: Any) -> int:
            return bisect.bisect_right(ends, int(length_of(*parts)))

        dataset = self.group_by_window(bucket, batches, window_size_func=sizes.__getitem__)
        dataset._stage.gives_batches = True
        return dataset

    def unique(self, name: str | None = None) -> "Dataset":
        """Each distinct element, the first time that it comes.

        Args:
            name: A label, which changes nothing.
        """
        return Dataset(Unique(self._stage))

    def ignore_errors(self, log_warning: bool = False, name: str | None = None) -> "Dataset":
        """Leaves out the elements that a function or a CSV reader could not make.

        Only what data can cause is ignored: ValueError, OSError and layerkit's errors. If every
        element fails, the first error is raised.

        Args:
            log_warning: Whether each error is logged.
            name: A label, which changes nothing.
        """
        return Dataset(IgnoreErrors(self._stage, bool(log_warning)))

    def rejection_resample(
        self,
        class_func: Callable[..., Any],
        target_dist: Any,
        initial_dist: Any = None,
        seed: int | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """Pairs of a class and an element, dropped at random until the classes have given shares.

        Args:
            class_func: Gives an element's class, an integer from 0.
            target_dist: The share that each class should have.
            initial_dist: The shares that they have now; by default, those seen so far.
            seed: Makes the draws repeatable. With None, `utils.set_random_seed` decides.
            name: A label, which changes nothing.
        """
        classify = bound_now(_function("rejection_resample", class_func))
        pairs = self.map(lambda *parts: (classify(*parts), parts if len(parts) > 1 else parts[0]))
        return Dataset(Resample(pairs._stage, target_dist, initial_dist, _seed(seed)))

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> "Dataset":
        """The elements for which `predicate` is true.

        Args:
            predicate: Gives a bool for an element. A tuple's items are its arguments.
            name: A label, which changes nothing.
        """
        return Dataset(Filter(self._stage, _function("filter", predicate), stop=False))

    def take_while(self, predicate: Callable[..., Any], name: str | None = None) -> "Dataset":
        """The elements before the first for which `predicate` is false.

        Args:
            predicate: Gives a bool for an element. A tuple's items are its arguments.
            name: A label, which changes nothing.
        """
        return Dataset(Filter(self._stage, _function("take_while", predicate), stop=True))

    def shuffle(
        self,
        buffer_size: int,
        seed: int | None = None,
        reshuffle_each_iteration: bool = True,
        name: str | None = None,
    ) -> "Dataset":
        """Draws each element at random from a buffer of those that come next.

        Args:
            buffer_size: The buffer's size. For a full shuffle pass `dataset.cardinality()`. Over
                arrays the buffer holds only row numbers.
            seed: Makes the draws repeatable. With None, `utils.set_random_seed` decides.
            reshuffle_each_iteration: Whether each pass has a new order.
            name: A label, which changes nothing.
        """
        if buffer_size == UNKNOWN:
            buffer_size = sys.maxsize
        size = whole_number("buffer_size", buffer_size)
        seed = _seed(seed)
        again = one_of("reshuffle_each_iteration", reshuffle_each_iteration, (True, False, None))
        return Dataset(Shuffle(self._stage, size, seed, again is None or bool(again)))

    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """Stacks elements of one shape, so that each leaf gains a first axis of `batch_size`.

        Args:
            batch_size: The number of elements in a batch.
            drop_remainder: Whether a short last batch is dropped.
            num_parallel_calls: A hint about speed, which changes nothing.
            deterministic: False would allow any order, but the order is always kept.
            name: A label, which changes nothing.
        """
        return Dataset(Batch(self._stage, whole_number("batch_size", batch_size), drop_remainder))

    def padded_batch(
        self,
        batch_size: int,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> "Dataset":
        """`batch` for elements of unequal size, which are padded at the end of each axis.

        Args:
            batch_size: The number of elements in a batch.
            padded_shapes: A shape for each leaf. A size of None is the largest in the batch.
            padding_values: One value, or one for each leaf. By default 0, or "" for text.
            drop_remainder: Whether a short last batch is dropped.
            name: A label, which changes nothing.
        """
        join = Padding(padded_shapes, padding_values)
        size = whole_number("batch_size", batch_size)
        return Dataset(Batch(self._stage, size, drop_remainder, join))

    def ragged_batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        row_splits_dtype: Any = "int64",
        name: str | None = None,
    ) -> "Dataset":
        """`batch`, in which each leaf whose sizes may differ becomes a RaggedTensor.

        Args:
            batch_size: The number of elements in a batch.
            drop_remainder: Whether a short last batch is dropped.
            row_splits_dtype: "int32" or "int64".
            name: A label, which changes nothing.
        """
        ranks = functools.partial(_ragged_ranks, self._stage)
        join = RaggedJoin(ranks, standardize_dtype(row_splits_dtype))
        size = whole_number("batch_size", batch_size)
        return Dataset(Batch(self._stage, size, drop_remainder, join))

    def sparse_batch(self, batch_size: int, row_shape: Any, name: str | None = None) -> "Dataset":
        """`batch` for tensors of unequal size, which become the rows of a SparseTensor.

        Args:
            batch_size: The number of elements in a batch.
            row_shape: The dense shape of one row. A size of -1 or None is the largest in the batch.
            name: A label, which changes nothing.
        """
        shape = as_sizes([-1 if size is None else size for size in row_shape])
        join = functools.partial(stack_sparse, shape)
        return Dataset(Batch(self._stage, whole_number("batch_size", batch_size), False, join))

    def rebatch(
        self, batch_size: Any, drop_remainder: bool = False, name: str | None = None
    ) -> "Dataset":
        """The same rows, in batches of another size.

        Args:
            batch_size: The new size, or a list of sizes to use in turn.
            drop_remainder: Whether a short last batch is dropped.
            name: A label, which changes nothing.
        """
        sizes = [whole_number("batch_size", size) for size in as_sizes(batch_size) or [0]]
        return Dataset(Rebatch(self._stage, sizes, bool(drop_remainder)))

    def unbatch(self, name: str | None = None) -> "Dataset":
        """Each element's rows, one by one.

        Args:
            name: A label, which changes nothing.
        """
        return Dataset(Unbatch(self._stage))

    def repeat(self, count: int | None = None, name: str | None = None) -> "Dataset":
        """Several passes, one after another. Each is shuffled afresh.

        Args:
            count: How many. With None or -1 there is no end.
            name: A label, which changes nothing.
        """
        times = None if count is None else whole_number("count", count, least=-1)
        return Dataset(Repeat(self._stage, None if times == -1 else times))

    def take(self, count: int, name: str | None = None) -> "Dataset":
        """The first elements.

        Of a shuffled dataset it is a new sample on each pass. If `skip` cuts the same dataset too,
        the two are one fixed split.

        Args:
            count: How many, or -1 for all.
            name: A label, which changes nothing.
        """
        stop = whole_number("count", count, least=-1)
        return Dataset(Select(self._stage, 0, None if stop == -1 else stop, 1))

    def skip(self, count: int, name: str | None = None) -> "Dataset":
        """All but the first elements.

        Args:
            count: How many to leave out, or -1 for all.
            name: A label, which changes nothing.
        """
        start = whole_number("count", count, least=-1)
        return self.take(0) if start == -1 else Dataset(Select(self._stage, start, None, 1))

    def shard(self, num_shards: int, index: int, name: str | None = None) -> "Dataset":
        """Every `num_shards`-th element from `index`. A `map` before it skips the others.

        Args:
            num_shards: The number of parts.
            index: The part to keep, from 0.
            name: A label, which changes nothing.
        """
        step, start = whole_number("num_shards", num_shards), whole_number("index", index, 0)
        if start >= step:
            raise ArgumentError(f"index must be below num_shards, {step}; got {start}")
        return Dataset(Select(self._stage, start, None, step))

    def cache(self, filename: str = "", name: str | None = None) -> "Dataset":
        """Keeps the first whole pass, and gives it again from there.

        What is kept goes with the dataset: for something that lasts, use `save`.

        Args:
            filename: A path in the folder where it is kept. By default it is kept in memory.
            name: A label, which changes nothing.
        """
        if not (path := local_path(filename or "")):
            return Dataset(Cache(self._stage))
        return Dataset(DiskCache(self._stage, os.path.dirname(path) or "."))

    def snapshot(
        self,
        path: Any,
        compression: str | None = "AUTO",
        reader_func: Any = None,
        shard_func: Any = None,
        name: str | None = None,
    ) -> "Dataset":
        """`cache` on disk.

        Args:
            path: The folder, which is made if need be.
            compression: A hint, which changes nothing.
            reader_func: Must be None, since there is one shard.
            shard_func: Must be None too.
            name: A label, which changes nothing.
        """
        refuse("reader_func or shard_func", reader_func or shard_func, "a snapshot has one shard")
        os.makedirs(folder := local_path(path), exist_ok=True)
        return Dataset(DiskCache(self._stage, folder))

    def save(
        self,
        path: Any,
        compression: str | None = None,
        shard_func: Any = None,
        checkpoint_args: Any = None,
    ) -> None:
        """Writes every element to a folder, for `load`.

        Args:
            path: The folder.
            compression: "GZIP", or None.
            shard_func: Must be None, since there is one shard.
            checkpoint_args: Must be None: a dataset is saved whole or not at all.
        """
        refuse("shard_func", shard_func, "a saved dataset has one shard")
        refuse("checkpoint_args", checkpoint_args, "a dataset is saved whole or not at all")
        is_packed = one_of("compression", compression, (None, "NONE", "GZIP")) == "GZIP"
        if self.cardinality() == INFINITE:
            raise ArgumentError("this dataset has no end: use `take`, or leave out `repeat`")
        save_elements(self._whole(), local_path(path), is_packed, self._stage.string_tensors)

    def with_options(self, options: Options, name: str | None = None) -> "Dataset":
        """The same elements, with tf.data's hints about speed.

        Args:
            options: A `tf.data.Options`.
            name: A label, which changes nothing.
        """
        return Dataset(WithOptions(self._stage, options))

    def options(self) -> Options:
        """All that `with_options` has set in this pipeline. A later setting wins."""
        stages = (x for x in reversed(self._stage.upstream()) if isinstance(x, WithOptions))
        return functools.reduce(Options.merge, (stage.options for stage in stages), Options())

    @property
    def element_spec(self) -> Any:
        """A spec for each leaf of an element. A size that may vary is None.

        If a `map` cannot run on symbolic tensors, or a source declares nothing, the first 16
        elements are read to see.
        """
        return element_spec(self._stage)

    def get_single_element(self, name: str | None = None) -> Any:
        """The one element. It raises if there are none, or more.

        Args:
            name: A label, which changes nothing.
        """
        elements = list(itertools.islice(DatasetIterator(self._stage), 2))
        if len(elements) != 1:
            raise ArgumentError(f"expected one element, got {'more' if elements else 'none'}")
        return elements[0]

    def prefetch(self, buffer_size: int, name: str | None = None) -> "Dataset":
        """Makes elements ahead of the reader, in a thread.

        A pipeline that uses a Variable, or a generator of NumPy's or Python's, is not run ahead, so
        that a seed still gives one result.

        Args:
            buffer_size: How many elements to have ready. AUTOTUNE is 2.
            name: A label, which changes nothing.
        """
        size = whole_number("buffer_size", _tuned(buffer_size, _AUTOTUNED_PREFETCH), least=0)
        return Dataset(Prefetch(self._stage, size) if size else self._stage)

    def apply(self, transformation_func: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """`transformation_func(self)`, for chaining.

        Args:
            transformation_func: Makes a Dataset from a Dataset.
        """
        return Dataset(_stage_of(transformation_func(self)))

    def reduce(
        self, initial_state: Any, reduce_func: Callable[[Any, Any], Any], name: str | None = None
    ) -> Any:
        """Folds all the elements into one state, and returns it.

        Args:
            initial_state: The state before the first element.
            reduce_func: `reduce_func(state, element)` gives the next state.
            name: A label, which changes nothing.
        """
        shown = self._stage.shown
        return shown(
            as_element(functools.reduce(reduce_func, self, shown(as_element(initial_state))))
        )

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
        iterator = DatasetIterator(self._stage)
        iterator._for_model = True
        return iterator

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

    dtype, shape = DTYPES["int64"], TensorShape(())

    def numpy(self) -> Any:
        return np.int64(self)


def _tuned(value: Any, automatic: int) -> Any:
    return automatic if value == AUTOTUNE else value


def _stage_of(dataset: Any) -> Stage:
    if not isinstance(dataset, Dataset):
        raise DTypeError(f"expected a Dataset, got {type(dataset).__name__}")
    return dataset._stage


def _stages_of(datasets: Iterable[Any]) -> list[Stage]:
    if not (stages := list(map(_stage_of, datasets))):
        raise ArgumentError("expected at least one dataset")
    return stages


def _seed(seed: Any) -> int:
    return fresh_seed() if seed is None else whole_number("seed", seed, None) % 2**63


def _draws_again(seed: Any, option: bool | None) -> bool:
    return seed is None if option is None else bool(option)


def cycle_length_of(name: str, value: Any) -> int:
    return whole_number(name, _tuned(value, _AUTOTUNED_CYCLE))


def _first(value: Any, _: Any) -> Any:
    return value


def _ragged_ranks(stage: Stage) -> Any:
    return map_nest(ragged_rank, element_spec(stage))


def _filled_shapes(specs: Any, shapes: Any, length: int) -> Any:
    """Padded shapes in which each size that is not known is `length`."""

    def filled(spec: Any, shape: Any) -> list[int]:
        return [length if n is None else n for n in (spec.shape if shape is None else shape)]

    return map_nest(filled, specs, padded_shapes(specs, shapes))


def iterator_of(dataset: Any) -> DatasetIterator:
    return DatasetIterator(_stage_of(dataset))


def _function(method: str, function: Any) -> Callable[..., Any]:
    if not callable(function):
        raise DTypeError(f"{method} takes a function, got {function!r:.60}")
    return function
