"""Compiled steps for `fit`, `evaluate` and `predict`, which must give just what eager code gives.

Nobody asked for these to be compiled, so the evidence has to be stronger than for `function`: two
recordings in a row must agree, and leave no Python state changed.
"""

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.context import depends_on, isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import NUMPY_DTYPES
from layerkit.core.errors import ArgumentError, LayerkitError, warn
from layerkit.core.spec import intern_spec
from layerkit.core.tensor import Tensor, TensorLike, allocate, from_array, wrap
from layerkit.core.tree import flatten, map_nest
from layerkit.graph import options, signature
from layerkit.graph.engines.native import Program
from layerkit.graph.executable import Executable
from layerkit.graph.function import eager_notice
from layerkit.graph.recorder import Recording
from layerkit.native import ffi
from layerkit.ops.numpy.gather import GATHER
from layerkit.ops.numpy.shapes import STOP_GRADIENT

_MOST_SIGNATURES, _MOST_SIGHTINGS = 32, 512
_DTYPE_NAMES = {dtype: name for name, dtype in NUMPY_DTYPES.items()}
_pointer = ffi.from_buffer


class _Entry:
    """How far one signature is on the way to being compiled."""

    def __init__(self) -> None:
        self.recording: Any = None
        self.fingerprint: Any = None
        self.compiled: tuple[Executable, Recording] | None = None
        self.disagreements = 0
        self.eager_steps_left: float = 0


def _python_random_state() -> Any:
    numpy_state = np.random.get_state()[1:3] if "numpy.random" in sys.modules else ((), 0)  # type: ignore[index]
    return random.getstate(), bytes(numpy_state[0]), numpy_state[1]


class CompiledStep:
    """Runs `function(owner, batch)`. The owner comes with each call, so it is not kept alive."""

    def __init__(self, function: Callable[[Any, Any], Any], name: str = "the step") -> None:
        self.eager = False
        self._function, self._name = function, name
        self._entries: dict[Any, _Entry] = {}
        self._sightings: dict[Any, int] = {}
        self._warned = False

    @property
    def executables(self) -> list[Executable]:
        return [entry.compiled[0] for entry in self._entries.values() if entry.compiled]

    def __call__(self, owner: Any, batch: Any) -> Any:
        tensors: list[Tensor] = []
        try:
            key = signature.split(batch, tensors)
        except signature.NotATensorError:
            return self._run_eagerly(owner, map_nest(_tensor_if_numeric, batch))
        if compiled := self._compiled(key):
            return signature.refill(compiled[1].template, iter(compiled[0](tensors)))
        entry = None if self.eager or options.must_run_inline() else self._entry_to_record(key)
        if entry is None:
            return self._run_eagerly(owner, signature.refill(batch, map(signature.alias, tensors)))
        return self._record(entry, owner, batch, tensors)

    def run_rows(
        self,
        owner: Any,
        arrays: Any,
        order: NDArray[np.int64] | None,
        first: int,
        batch_rows: int,
        steps: int,
        seconds: float,
        collect: bool = False,
    ) -> tuple[int, Any]:
        """Runs 1 to `steps` batches of the rows `order[first:]`, starting none after `seconds`.

        Gives the number of steps and the last one's outputs, or with `collect` all their outputs
        joined as arrays. Arrays that C can read as they lie are not copied. If a step fails
        after others have run, the error's `steps_done` counts those.
        """
        leaves: list[NDArray[Any]] = []
        compiled = None if self.eager else self._compiled(_rows_key(arrays, batch_rows, leaves))
        program = compiled and compiled[0].program
        if not (compiled and program and leaves and batch_rows):
            rows = (
                slice(first, first + batch_rows)
                if order is None
                else order[first : first + batch_rows]
            )
            batch = map_nest(lambda x: _take(x, rows), arrays)
            is_ready = self.eager and {*map(type, flatten(batch))} == {Tensor}
            outputs = self._run_eagerly(owner, batch) if is_ready else self(owner, batch)
            return 1, map_nest(_as_rows, outputs) if collect else outputs

        done, results = _feed(program, leaves, order, first, batch_rows, steps, seconds, collect)
        template = compiled[1].template
        return done, results[0] if type(template) is signature.Slot else signature.refill(
            template, iter(results)
        )

    def _compiled(self, key: Any) -> tuple[Executable, Recording] | None:
        entry = self._entries.get(key)
        compiled = entry and entry.compiled
        if not (entry and compiled) or self.eager or options.must_run_inline():
            return None
        if compiled[1].guard.change():
            entry.compiled = None
            return None
        return compiled

    def _run_eagerly(self, owner: Any, batch: Any) -> Any:
        depends_on(owner)
        return map_nest(_bare, self._function(owner, batch))

    def _entry_to_record(self, key: Any) -> _Entry | None:
        entry = self._entries.get(key)
        if entry is not None:
            entry.eager_steps_left -= 1
            return entry if entry.eager_steps_left < 0 else None
        # The more signatures there are, the more often a new one must come to be worth compiling.
        if len(self._sightings) >= _MOST_SIGHTINGS:
            self._sightings.clear()
        sightings = self._sightings[key] = self._sightings.get(key, 0) + 1
        if sightings <= 1 + 3 * len(self._entries):
            return None
        if len(self._entries) >= _MOST_SIGNATURES:
            self._entries.pop(next(iter(self._entries)), None)
        self._sightings.pop(key, None)
        return self._entries.setdefault(key, _Entry())

    def _record(self, entry: _Entry, owner: Any, batch: Any, tensors: list[Tensor]) -> Any:
        random_state = _python_random_state()
        recording = Recording(lambda batch: self._run_eagerly(owner, batch), (batch,), tensors)
        result = recording.take_result()
        if recording.graph is None:
            entry.eager_steps_left = float("inf")
            if not self._warned:
                self._warned = True
                warn(eager_notice(self._name, str(recording.refusal)))
            return result
        earlier, wanted = entry.recording, entry.fingerprint
        fingerprint = (recording.graph.fingerprint(), recording.result_key)
        entry.recording = entry.fingerprint = None
        if earlier is None:
            entry.recording, entry.fingerprint = recording, fingerprint
        elif (
            fingerprint == wanted
            and not earlier.guard.change()
            and random_state == _python_random_state()
        ):
            entry.compiled, entry.disagreements = (Executable(recording.graph), recording), 0
        else:  # try again later, ever more rarely
            entry.disagreements += 1
            entry.eager_steps_left = 4**entry.disagreements
        return result


def _readable_dtype(array: NDArray[Any]) -> str | None:
    """The array's dtype, if the core can read it as it lies."""
    flags = array.flags
    return _DTYPE_NAMES.get(array.dtype) if flags.c_contiguous and flags.aligned else None


def _take(array: Any, rows: Any) -> Any:
    """Some rows of an array. Plain numbers go straight into a tensor, which saves a copy."""
    dtype = _readable_dtype(array) if isinstance(array, np.ndarray) else None
    if dtype is None or dtype == "bool":
        return None if array is None else array[rows]
    if type(rows) is slice:
        return from_array(array[rows], dtype)
    with isolated():  # these two borrow the arrays' memory, so nothing may keep them
        whole = wrap(_pointer(array), intern_spec(array.shape, dtype))
        order = wrap(
            _pointer(np.ascontiguousarray(rows, np.int64)), intern_spec(rows.shape, "int64")
        )
        return apply(GATHER, (whole, order), (0, False, True))


def _tensor_if_numeric(leaf: Any) -> Any:
    return as_tensor(leaf) if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biuf" else leaf


def _bare(leaf: Any) -> Any:
    """A result as it is now, without the masks and logits that only layers and losses want."""
    if not isinstance(leaf, TensorLike):
        return leaf
    tensor = leaf._as_tensor()
    if tensor._notes:
        tensor = apply(STOP_GRADIENT, (tensor,))
    return tensor


def _as_rows(leaf: Any) -> Any:
    return np.atleast_1d(leaf.numpy()) if isinstance(leaf, Tensor) else leaf


def _rows_key(nest: Any, rows: int, leaves: list[NDArray[Any]]) -> Any:
    """What `signature.split` would give for a batch, or a key that matches nothing."""
    if isinstance(nest, np.ndarray):
        leaves.append(nest)
        return ((rows, *nest.shape[1:]), _readable_dtype(nest), None)
    if isinstance(nest, list | tuple):
        return (type(nest), *[_rows_key(item, rows, leaves) for item in nest])
    if isinstance(nest, dict):
        return (dict, *[(key, _rows_key(item, rows, leaves)) for key, item in nest.items()])
    return None if nest is None else object()


def _feed(
    program: Program,
    arrays: list[NDArray[Any]],
    order: Any,
    first: int,
    batch_rows: int,
    steps: int,
    seconds: float,
    collect: bool,
) -> tuple[int, list[Any]]:
    rows, end = min(map(len, arrays)), first + steps * batch_rows
    if first < 0 or steps < 1 or end > (rows if order is None else len(order)):
        raise ArgumentError(f"rows {first} to {end} were asked for, which the data does not have")
    outputs: list[Any]
    if collect:
        outputs = [
            np.empty((steps * (spec.shape or (1,))[0], *spec.shape[1:]), NUMPY_DTYPES[spec.dtype])
            for spec in program.output_specs
        ]
        pointers = list(map(_pointer, arrays + outputs))
    else:
        outputs = [allocate(spec) for spec in program.output_specs]
        pointers = [*map(_pointer, arrays), *[output._data for output in outputs]]
    if order is None and end == batch_rows:
        program.run(pointers)
        return 1, outputs

    feed = ffi.new("lk_feed *", {"rows": rows, "first": first, "batch_rows": batch_rows})
    feed.steps, feed.seconds, feed.collect = steps, seconds, collect
    if order is not None:
        feed.order = order = _pointer("int64_t[]", np.ascontiguousarray(order, np.int64))
    try:
        program.run(pointers, feed)
    except LayerkitError as error:
        vars(error)["steps_done"] = feed.steps_done
        raise
    done = feed.steps_done
    return done, [y[: len(y) // steps * done] for y in outputs] if collect else outputs
