"""Tables from keys to values. Those that never change compile, if their keys are numbers."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.context import context, isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, StateError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable
from layerkit.core.validation import whole_number
from layerkit.ops.nn.categories import hash_integers
from layerkit.ops.sparse.composite import Composite, filler
from layerkit.ops.strings.string_tensor import wrap_bytes
from layerkit.tf.lookup.initializers import KeyValueTensorInitializer
from layerkit.tf_ops.conversion import dtype_name, operand
from layerkit.tf_ops.strings.mapping import map_strings
from layerkit.tf_ops.strings.numbers import to_hash_bucket_fast


class _Table(Trackable):
    def __init__(self, key_dtype: Any, value_dtype: Any, name: str | None) -> None:
        self._dtypes, self.name = (dtype_name(key_dtype), dtype_name(value_dtype)), name
        if self.key_dtype != STRING and not self.key_dtype.is_integer:
            raise DTypeError(f"keys must be text or integers, got {self.key_dtype}")

    @property
    def key_dtype(self) -> DType:
        """The keys' dtype."""
        return DType(self._dtypes[0])

    @property
    def value_dtype(self) -> DType:
        """The values' dtype."""
        return DType(self._dtypes[1])

    def _keys(self, keys: Any) -> Any:
        x = operand(keys, self.key_dtype if isinstance(keys, list) and not keys else None)
        if (x.dtype == STRING) != (self.key_dtype == STRING) or x.dtype.is_floating:
            raise DTypeError(f"this table's keys are {self.key_dtype}, got {x.dtype}")
        if type(x) is SymbolicTensor and not context.symbolic:
            x._view()  # which says to use a layer
        return x

    def _for_values(self, keys: Any, function: Callable[[Any], Any]) -> Any:
        if isinstance(x := self._keys(keys), Composite):
            return x.with_values(self._for_values(x.values, function))  # type: ignore[attr-defined]
        return function(x)

    def lookup(self, keys: Any) -> Any:
        raise NotImplementedError

    def __getitem__(self, keys: Any) -> Any:
        return self.lookup(keys)


class StaticHashTable(_Table):
    """A table that never changes. `table[keys]` is `table.lookup(keys)`.

    Args:
        initializer: A KeyValueTensorInitializer or a TextFileInitializer.
        default_value: The value of any other key.
    """

    _lk_untracked = frozenset({"_pairs", "_sorted", "_values", "_places"})

    def __init__(
        self,
        initializer: KeyValueTensorInitializer,
        default_value: Any,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(initializer.key_dtype, initializer.value_dtype, name)
        with isolated():
            pairs: dict[Any, Any] = {}
            for key, value in zip(initializer.keys.tolist(), initializer.values.tolist()):
                if pairs.setdefault(key, value) is not value and pairs[key] != value:
                    raise StateError(f"the key {key!r} has two values: {pairs[key]!r}, {value!r}")
            keys = sorted(pairs)
            self._pairs = (
                operand(keys, self.key_dtype),
                operand([pairs[k] for k in keys], self.value_dtype),
            )
            # The default comes last, for any key that is not found.
            default = ops.reshape(filler(initializer.values, default_value), (1,))
            self._values = ops.concatenate([self._pairs[1], default])
        self._places = dict(zip(keys, range(len(keys)))) if self.key_dtype == STRING else {}

    @property
    def default_value(self) -> Any:
        """The value of any other key."""
        return self._values[-1]

    def _places_of(self, x: Any) -> Any:
        count = len(self._values) - 1
        if self.key_dtype == STRING:
            return map_strings(lambda key: self._places.get(key, count), x, "int32")
        known = as_tensor(self._pairs[0], "int64")
        places = ops.searchsorted(known, x := as_tensor(x, "int64"))
        return ops.where(ops.take(ops.pad(known, (0, 1)), places, 0) == x, places, count)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key, in a dense, ragged or sparse tensor like `keys`."""
        return self._for_values(keys, lambda x: ops.take(self._values, self._places_of(x), 0))

    def size(self, name: str | None = None) -> Tensor:
        """The number of keys."""
        return as_tensor(len(self._values) - 1, "int64")

    def export(self, name: str | None = None) -> tuple[Any, Any]:
        """The keys in rising order, and their values."""
        return self._pairs


class StaticVocabularyTable(_Table):
    """A table of int64 ids, in which any other key is hashed to one of the ids after them.

    Args:
        initializer: As in StaticHashTable, or None to hash every key.
        num_oov_buckets: How many ids there are for other keys.
        lookup_key_dtype: The dtype of the keys that are looked up; by default the initializer's.
    """

    def __init__(
        self,
        initializer: KeyValueTensorInitializer | None,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        own = STRING if initializer is None else initializer.key_dtype
        super().__init__(lookup_key_dtype or own, "int64", name)
        if initializer is None:
            initializer = KeyValueTensorInitializer([], [], self.key_dtype, "int64")
        if not initializer.value_dtype.is_integer:
            raise DTypeError(f"a vocabulary's values are int64, got {initializer.value_dtype}")
        self._buckets = whole_number("num_oov_buckets", num_oov_buckets)
        self._known = StaticHashTable(initializer, -1)

    def _ids(self, x: Any) -> Tensor:
        ids = as_tensor(self._known.lookup(x), "int64")
        hashed = (to_hash_bucket_fast if x.dtype == STRING else hash_integers)(x, self._buckets)
        return ops.where(ids == -1, hashed + self._known.size(), ids)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The id of each key, in a dense, ragged or sparse tensor like `keys`."""
        return self._for_values(keys, self._ids)

    def size(self, name: str | None = None) -> Tensor:
        """The number of ids, those for other keys included."""
        return self._known.size() + self._buckets


def _eager(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def refusing(*args: Any, **kwargs: Any) -> Any:
        if context.recorder is not None:
            context.recorder.refuse("it uses a lookup table that can change")
        return method(*args, **kwargs)

    return refusing


class MutableHashTable(_Table):
    """A table that keys can be put in and taken from. Code that uses it runs eagerly.

    Args:
        default_value: The value of any other key. Every value has its shape.
        checkpoint: Whether a Checkpoint saves what it holds.
    """

    _lk_untracked = frozenset({"_items", "_default"})

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        name: str | None = "MutableHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(key_dtype, value_dtype, name)
        self._default, self._is_saved = self._array(default_value), checkpoint
        self._items: dict[Any, Any] = {}

    def _array(self, values: Any) -> Any:
        return np.array(operand(values, self.value_dtype))

    def _tensor(self, values: list[Any], shape: tuple[int, ...]) -> Any:
        array = np.array(values, self._default.dtype).reshape(*shape, *self._default.shape)
        return wrap_bytes(array) if self.value_dtype == STRING else as_tensor(array)

    def _each(self, keys: Any, values: Any) -> Any:
        """Pairs of a key and its value, to which `values` broadcasts."""
        shape, inner = (x := self._keys(keys)).shape, self._default.shape
        try:
            rows = np.broadcast_to(self._array(values), (*shape, *inner)).reshape(x.size, *inner)
        except ValueError as error:
            raise ShapeError(f"expected values of shape {(*shape, *inner)}: {error}") from None
        return zip(np.ravel(x).tolist(), rows.tolist())

    @_eager
    def lookup(self, keys: Any, dynamic_default_values: Any = None, name: str | None = None) -> Any:
        """The value of each key, or else the default: `dynamic_default_values` if it is given."""
        defaults = self._default if dynamic_default_values is None else dynamic_default_values

        def found(x: Any) -> Any:
            if type(x) is SymbolicTensor:
                return SymbolicTensor((*x._spec.shape, *self._default.shape), self.value_dtype)
            return self._tensor(
                [self._items.get(*pair) for pair in self._each(x, defaults)], x.shape
            )

        return self._for_values(keys, found)

    @_eager
    def insert(self, keys: Any, values: Any, name: str | None = None) -> None:
        """Gives each key its value."""
        if not context.symbolic:
            self._items.update(self._each(keys, values))

    @_eager
    def remove(self, keys: Any, name: str | None = None) -> None:
        """Takes out those of the keys that it has."""
        for key in () if context.symbolic else np.ravel(self._keys(keys)).tolist():
            self._items.pop(key, None)

    @_eager
    def size(self, name: str | None = None) -> Tensor:
        """The number of keys."""
        return as_tensor(len(self._items), "int64")

    @_eager
    def export(self, name: str | None = None) -> tuple[Any, Any]:
        """The keys in the order in which they came, and their values."""
        values = self._tensor(list(self._items.values()), (len(self._items),))
        return operand(list(self._items), self.key_dtype), values

    def get_checkpoint_state(self) -> Any:
        """The keys and the values, as arrays."""
        return list(map(np.array, self.export())) if self._is_saved else None

    def set_checkpoint_state(self, state: Any) -> None:
        """Takes what `get_checkpoint_state` gave, in place of all that it holds."""
        if state is not None:
            self._items = dict(self._each(*state))


class DenseHashTable(MutableHashTable):
    """A MutableHashTable. `empty_key` and `deleted_key` may not be used as keys.

    `initial_num_buckets` is a hint about speed.
    """

    def __init__(
        self,
        key_dtype: Any,
        value_dtype: Any,
        default_value: Any,
        empty_key: Any,
        deleted_key: Any,
        initial_num_buckets: int | None = None,
        name: str | None = "MutableDenseHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        super().__init__(key_dtype, value_dtype, default_value, name, checkpoint)
        self._reserved: list[Any] = []
        reserved = [self._keys(key) for key in (empty_key, deleted_key)]
        if any(key.ndim for key in reserved):
            raise ShapeError("a table's keys must be scalars")
        self._reserved = [key.tolist() for key in reserved]

    def _keys(self, keys: Any) -> Any:
        x = super()._keys(keys)
        if not isinstance(x, Composite | SymbolicTensor):
            if not set(self._reserved).isdisjoint(np.ravel(x).tolist()):
                raise ArgumentError(f"empty_key and deleted_key, {self._reserved}, cannot be used")
        return x

    insert_or_assign = MutableHashTable.insert
    erase = MutableHashTable.remove
