"""`tf.data.experimental`'s older forms of Dataset's methods, and the few that it alone has.

Most give a function for `Dataset.apply`.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, DTypeError, OutOfRangeError
from layerkit.core.tensor import Tensor
from layerkit.core.tree import map_nest
from layerkit.core.validation import as_int, whole_number
from layerkit.data import dataset as own
from layerkit.data.checking import Counted
from layerkit.data.elements import as_element
from layerkit.data.mapping import call_with
from layerkit.data.signature import with_shape
from layerkit.data.sources import Listed
from layerkit.data.stage import INFINITE
from layerkit.ops.sparse.composite import filler
from layerkit.tf.data.dataset import Dataset

Transformation = Callable[[own.Dataset], own.Dataset]


def _for_apply(method: str) -> Callable[..., Transformation]:
    def make(*args: Any, **kwargs: Any) -> Transformation:
        return lambda dataset: getattr(dataset, method)(*args, **kwargs)

    make.__name__ = make.__qualname__ = method
    make.__doc__ = f"`Dataset.{method}` with these arguments, as a function for `Dataset.apply`."
    return make


bucket_by_sequence_length = _for_apply("bucket_by_sequence_length")
dense_to_ragged_batch = _for_apply("ragged_batch")
dense_to_sparse_batch = _for_apply("sparse_batch")
enumerate_dataset = _for_apply("enumerate")
group_by_window = _for_apply("group_by_window")
ignore_errors = _for_apply("ignore_errors")
rejection_resample = _for_apply("rejection_resample")
scan = _for_apply("scan")
snapshot = _for_apply("snapshot")
take_while = _for_apply("take_while")
unbatch = _for_apply("unbatch")
unique = _for_apply("unique")

Counter = Dataset.counter
RandomDataset = Dataset.random
get_single_element = Dataset.get_single_element
load = Dataset.load
sample_from_datasets = Dataset.sample_from_datasets
save = Dataset.save


def cardinality(dataset: own.Dataset) -> Tensor:
    """`dataset.cardinality()`, as a scalar tensor."""
    return as_tensor(int(dataset.cardinality()), "int64")


def get_structure(dataset_or_iterator: Any) -> Any:
    """Its `element_spec`."""
    return dataset_or_iterator.element_spec


def get_next_as_optional(iterator: Any) -> Any:
    """`iterator.get_next_as_optional()`."""
    return iterator.get_next_as_optional()


def enable_debug_mode() -> None:
    """Has a pipeline's functions run eagerly, as they always do."""


def choose_from_datasets(
    datasets: Sequence[own.Dataset],
    choice_dataset: own.Dataset,
    stop_on_empty_dataset: bool = False,
) -> own.Dataset:
    """`Dataset.choose_from_datasets`, with another default."""
    return Dataset.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def from_list(elements: Sequence[Any], name: str | None = None) -> own.Dataset:
    """A dataset of these elements, which may differ in shape."""
    if not isinstance(elements, list) or not elements:
        raise ArgumentError(f"expected a list of one element or more, got {elements!r:.60}")
    return Dataset._lk_start(Listed(list(map(as_element, elements))))


def at(dataset: own.Dataset, index: Any) -> Any:
    """The element at `index`."""
    for element in itertools.islice(dataset.shard(2**62, whole_number("index", index, 0)), 1):
        return element
    raise OutOfRangeError(f"the dataset has no element {index}")


def assert_cardinality(expected_cardinality: int) -> Transformation:
    """Declares the number of elements. Reading raises if it turns out to be another."""
    count = whole_number("expected_cardinality", expected_cardinality, INFINITE)
    return lambda dataset: own.Dataset(Counted(dataset._stage, count))


def shuffle_and_repeat(buffer_size: int, count: Any = None, seed: Any = None) -> Transformation:
    """`shuffle`, and then `repeat`."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: int,
    num_parallel_batches: int | None = None,
    drop_remainder: bool = False,
    num_parallel_calls: int | None = None,
) -> Transformation:
    """`map`, and then `batch`. `num_parallel_batches` is a hint about speed."""
    return lambda data: data.map(map_func, num_parallel_calls).batch(batch_size, drop_remainder)


def parallel_interleave(
    map_func: Callable[..., own.Dataset],
    cycle_length: int,
    block_length: int = 1,
    sloppy: bool = False,
    buffer_output_elements: int | None = None,
    prefetch_input_elements: int | None = None,
) -> Transformation:
    """`interleave`. The last three arguments are hints about speed."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length)


def prefetch_to_device(device: str, buffer_size: int | None = None) -> Transformation:
    """`prefetch`. The device is a hint: each step takes its batch to where it runs."""
    return lambda dataset: dataset.prefetch(own.AUTOTUNE if buffer_size is None else buffer_size)


def copy_to_device(target_device: str, source_device: str = "/cpu:0") -> Transformation:
    """The same dataset. The devices are hints: each step takes its batch to where it runs."""
    return lambda dataset: dataset


def pad_to_cardinality(cardinality: int, mask_key: str = "valid") -> Transformation:
    """Adds elements of zeros to a dataset of dicts. Under `mask_key`, each says if it is real."""

    def zeros(spec: Any) -> Any:
        shape = with_shape(spec, [size or 0 for size in spec.shape]).shape
        return ops.broadcast_to(filler(spec), shape)

    def padded(dataset: own.Dataset) -> own.Dataset:
        if not isinstance(specs := dataset.element_spec, dict):
            raise DTypeError(f"pad_to_cardinality needs elements that are dicts, got {specs}")
        count = dataset.cardinality()
        if not 0 <= (count if count >= 0 else sum(1 for _ in dataset._whole())) <= cardinality:
            raise ArgumentError(f"the dataset has more than {cardinality} elements")
        padding = Dataset.from_tensors(map_nest(zeros, specs) | {mask_key: False}).repeat()
        whole = dataset.map(lambda x: x | {mask_key: True}).concatenate(padding).take(cardinality)
        return whole.apply(assert_cardinality(cardinality))

    return padded


class Reducer(NamedTuple):
    """For `group_by_reducer`: a key's first state, the next for an element, and the result."""

    init_func: Callable[[Any], Any]
    reduce_func: Callable[[Any, Any], Any]
    finalize_func: Callable[..., Any]


def group_by_reducer(key_func: Callable[..., Any], reducer: Reducer) -> Transformation:
    """An element for each whole-numbered key in rising order, folded from all that have it."""

    def results(dataset: own.Dataset) -> own.Dataset:
        states: dict[int, Any] = {}
        for element in dataset:
            if (key := as_int(call_with(key_func, element), "a key")) not in states:
                states[key] = as_element(reducer.init_func(as_tensor(key, "int64")))
            states[key] = as_element(reducer.reduce_func(states[key], element))
        final = [as_element(call_with(reducer.finalize_func, states[k])) for k in sorted(states)]
        return Dataset._lk_start(Listed(final))

    return lambda dataset: Dataset.range(1).flat_map(lambda _: results(dataset))
