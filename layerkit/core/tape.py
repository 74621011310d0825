"""The gradient tape."""

import contextlib
import enum
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from layerkit.core.context import Observer, add_observer, context, remove_observer
from layerkit.core.conversion import as_tensor, scalar
from layerkit.core.errors import (
    ArgumentError,
    DTypeError,
    GradientError,
    ShapeError,
    StateError,
    add_context,
)
from layerkit.core.operators import op_table
from layerkit.core.registry import Step
from layerkit.core.tensor import Tensor, TensorLike, wrap
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.tree import flatten, is_nest, map_nest, pack_like
from layerkit.core.variable import Variable

# (op, inputs, attributes, result). The op is None where a variable was read.
Entry = tuple[Any, tuple[Any, ...], tuple[Any, ...], Any]

_ONE_NEEDED = [True]


class GradientTape(Observer):
    """Records the ops run in its `with` block, to differentiate them afterwards.

    Args:
        persistent: Whether `gradient` may be called more than once. If not, the first call lets go
            of all that was recorded, and the tape's next block starts afresh.
        watch_accessed_variables: Whether trainable variables are watched without being asked for.

    Example:
        ```python
        import layerkit as keras

        x = keras.Variable(3.0)
        with keras.GradientTape() as tape:
            y = x * x
        assert float(tape.gradient(y, x)) == 6.0
        ```
    """

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent = persistent
        self._asked_to_watch_variables = watch_accessed_variables
        self.reset()

    def reset(self) -> None:
        """Forgets all that was recorded and watched."""
        self._entries: list[Entry] = []
        self._watched: dict[Any, None] = {}  # a set that keeps its order
        self._variables: dict[Variable, None] = {}  # which outlasts `gradient`
        self._spent, self._watches_variables = False, self._asked_to_watch_variables

    def __enter__(self) -> "GradientTape":
        if self in context.observers:
            raise StateError("this tape is already recording; nest a second tape instead")
        if self._spent:  # a new block starts afresh, with what has been watched since
            watched = list(self._watched)
            self.reset()
            self.watch(watched)
        add_observer(self)
        return self

    def __exit__(self, *_: object) -> None:
        remove_observer(self)

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """Leaves the block's ops off this tape."""
        if self not in context.observers:
            raise StateError("stop_recording works only inside the tape's `with` block")
        remove_observer(self)
        try:
            yield
        finally:
            add_observer(self)

    def watch(self, tensor: Any) -> None:
        """Records from now on what is computed from a tensor, so that it can be a source.

        Args:
            tensor: A tensor, a variable or a nest of them.
        """
        leaves = _differentiable(tensor)
        self._watched.update(dict.fromkeys(leaves))
        self._variables.update({x: None for x in leaves if isinstance(x, Variable)})

    def watched_variables(self) -> tuple[Variable, ...]:
        """The variables being watched, in the order they were met."""
        return tuple(self._variables)

    def observe(
        self, op: Any, inputs: tuple[Any, ...], attributes: tuple[Any, ...], result: Any
    ) -> None:
        watched = self._watched
        for x in inputs:
            if x in watched:
                break
        else:
            return
        if op.gradient is None:
            return
        if type(result) is tuple:
            watched.update({output: None for output in result if output._spec.has_gradient})
        elif result._spec.has_gradient:
            watched[result] = None
        self._entries.append((op, inputs, attributes, result))

    def observe_read(self, variable: Any, value: Any) -> None:
        watched = self._watched
        if (variable.trainable and self._watches_variables) or variable in watched:
            if value._spec.has_gradient:
                watched[variable] = watched[value] = self._variables[variable] = None
                self._entries.append((None, (variable,), (), value))

    @with_short_traceback
    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Any = "none",
    ) -> Any:
        """The gradient of the sum of `target` with respect to each source, nested as they are.

        Args:
            target: A tensor or a nest of them.
            sources: Watched tensors and variables, in any nest.
            output_gradients: Weights for the target's values, in place of ones.
            unconnected_gradients: "none" or "zero": what a source gets if the target does not
                depend on it.
        """
        wants_zeros = _wants_zeros(unconnected_gradients)
        is_flat = (
            type(sources) is list
            and {*map(type, sources)} == {Variable}
            and self._variables.keys() >= {*sources}
        )
        wanted = sources if is_flat else _differentiable(sources)
        seeds = _seeds(target, output_gradients)
        found = _backpropagate(self._take_entries(wanted), seeds, wanted)
        gradients = list(map(found.get, wanted))
        if wants_zeros:
            gradients = [_zeros_like(x) if g is None else g for g, x in zip(gradients, wanted)]
        return gradients if is_flat else pack_like(sources, gradients)

    def jacobian(
        self,
        target: Any,
        sources: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The derivative of each value of `target`, with shape `target.shape + source.shape`.

        Args:
            target: One tensor. There is a backward pass for each of its values.
            sources: Watched tensors and variables, in any nest.
            unconnected_gradients: "none" or "zero": what a source gets if the target does not
                depend on it.
            parallel_iterations: TensorFlow's hint about speed, which changes nothing.
            experimental_use_pfor: Another such hint.
        """
        return pack_like(sources, self._derivatives(target, sources, unconnected_gradients, 0))

    def batch_jacobian(
        self,
        target: Any,
        source: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """Each row's own jacobian, with shape `target.shape + source.shape[1:]`.

        Args:
            target: A tensor (batch, ...), whose rows each depend on that row of `source` alone.
            source: A watched tensor (batch, ...).
            unconnected_gradients: "none" or "zero": what a source gets if the target does not
                depend on it.
            parallel_iterations: TensorFlow's hint about speed, which changes nothing.
            experimental_use_pfor: Another such hint.
        """
        shapes: list[Any] = [getattr(x, "shape", ()) for x in (target, source)]
        if min(map(len, shapes)) < 2 or shapes[0][0] != shapes[1][0]:
            raise ShapeError(
                "batch_jacobian needs a target and a source with two axes or more and as many "
                f"rows, got shapes {shapes[0]} and {shapes[1]}"
            )
        return self._derivatives(target, source, unconnected_gradients, 1)[0]

    def _derivatives(
        self, target: Any, sources: Any, unconnected_gradients: Any, batch_axes: int
    ) -> list[Any]:
        wants_zeros = _wants_zeros(unconnected_gradients)
        wanted = _differentiable(sources)
        if is_nest(target) or not _seeds(target, None):
            raise ArgumentError("a jacobian's target must be one tensor, of floats")
        entries = self._take_entries(wanted)
        rows = []
        for index in np.ndindex(target._spec.shape[batch_axes:]):
            seed = np.zeros(target._spec.shape, str(target.dtype))
            seed[(..., *index)] = 1
            rows.append(_backpropagate(list(entries), {target: as_tensor(seed)}, wanted))

        def assemble(source: Any) -> Any:
            shape = target._spec.shape + source._spec.shape[batch_axes:]
            if not (rows and source in rows[0]):
                return op_table.zeros(shape, source.dtype) if wants_zeros or not rows else None
            stacked = op_table.stack([row[source] for row in rows])
            if batch_axes:
                stacked = stacked.transpose(1, 0, *range(2, stacked.ndim))
            return stacked.reshape(shape)

        return list(map(assemble, wanted))

    def _take_entries(self, sources: list[Any]) -> list[tuple[Entry, list[bool]]]:
        """The entries that depend on a source, each with which of its inputs do."""
        if self._spent:
            raise GradientError(
                "this tape has already given its gradient. Make it with persistent=True to ask "
                "more than once."
            )
        # An unwatched source may feed recorded ops too, but those are only part of its gradient.
        reached, relevant = self._watched.keys() & sources, []
        is_reached = reached.__contains__
        for entry in self._entries:
            if entry[0] is None:  # half of a small model's entries are reads of variables
                if entry[1][0] in reached:
                    relevant.append((entry, _ONE_NEEDED))
                    reached.add(entry[3])
            elif True in (needed := [*map(is_reached, entry[1])]):
                relevant.append((entry, needed))
                result = entry[3]
                if type(result) is tuple:
                    reached.update(output for output in result if output._spec.has_gradient)
                elif result._spec.has_gradient:
                    reached.add(result)
        if not self._persistent:
            self._entries, self._watched = [], {}
            self._spent, self._watches_variables = True, False
        return relevant


def is_taping() -> bool:
    observers = context.observers
    return bool(observers) and any(isinstance(observer, GradientTape) for observer in observers)


def _to_tensorflow(x: TensorLike, dtype: Any = None, name: str | None = None) -> Any:
    """The real TensorFlow calls this for its ops' arguments. A tape cannot follow them there."""
    for tape in context.observers:
        if isinstance(tape, GradientTape):
            if x in tape._watched or (isinstance(x, Variable) and x.trainable):
                raise GradientError(
                    "a function of the real TensorFlow was given a tensor whose gradient is being "
                    "recorded, and would cut it off. Use layerkit.tf or layerkit.ops in its place, "
                    "or start the program with `layerkit run`."
                )
    return sys.modules["tensorflow"].convert_to_tensor(np.asarray(x), dtype, name=name)


TensorLike.__tf_tensor__ = _to_tensorflow  # type: ignore[attr-defined]


def _backpropagate(
    entries: list[tuple[Entry, list[bool]]], gradients: dict[Any, Any], sources: list[Any]
) -> dict[Any, Any]:
    """Empties `entries` from the end, so that each tensor is freed as soon as it has served."""
    kept = set(sources)
    step = Step()

    def maker_of(x: Tensor) -> Any:
        for entry, _ in reversed(entries):
            if entry[0] is not None:
                return (entry[0], entry[2]) if entry[3] is x and x not in kept else None
        return None

    step.watched, step.gated, step.found, step.maker_of = is_taping(), None, gradients, maker_of

    def take(output: Tensor) -> Any:
        return gradients.get(output) if output in kept else gradients.pop(output, None)

    observers = context.observers
    try:
        while entries:
            (op, inputs, step.attributes, result), needed = entries.pop()
            if type(result) is tuple:
                upstream: Any = [None if g is None else g._as_tensor() for g in map(take, result)]
                if all(g is None for g in upstream):
                    continue
            elif (
                upstream := gradients.get(result) if result in kept else gradients.pop(result, None)
            ) is None:
                continue
            elif op is None and inputs[0] not in gradients:  # a variable that was read once
                gradients[inputs[0]] = upstream
                continue
            elif op is not None and type(upstream) is not Tensor:
                upstream = upstream._as_tensor()  # only a variable takes a gradient in another form
            step.inputs, step.output, step.needed = inputs, result, needed
            for observer in observers:
                observer.observe_gradient_of(result)
            parts = (upstream,) if op is None else op.gradient(step, upstream)
            for x, part, is_needed in zip(inputs, parts, needed):
                if is_needed and part is not None:
                    earlier = gradients.get(x)
                    gradients[x] = part if earlier is None else earlier + part
    finally:
        for observer in observers:
            observer.observe_gradient_of(None)
    for source in sources:
        if type(source) is Tensor and source in gradients:
            gradients[source] = gradients[source]._as_tensor()
    return gradients


def _differentiable(nest: Any) -> list[Any]:
    leaves = flatten(nest)
    for leaf in leaves:
        if not isinstance(leaf, (Tensor, Variable)):
            raise DTypeError(
                f"a tape follows tensors and variables, got {type(leaf).__name__}. Convert it "
                "with layerkit.tensor before the `with` block, and watch the result."
            )
        if not leaf._spec.has_gradient:
            raise DTypeError(
                f"there is no gradient with respect to an integer or boolean, got {leaf._spec}. "
                "Cast it to float32 before watching it."
            )
    return leaves


def _weights_for(target: Any, weights: Any) -> list[Any]:
    """One for each target. They are nested as it is, or listed in its order."""
    given = flatten(weights)
    if not (is_nest(target) and len(given) == len(flatten(target))) or isinstance(weights, dict):
        given = []
        try:
            map_nest(lambda _, weight: given.append(weight), target, weights)
        except ArgumentError as error:
            add_context(error, "output_gradients")
            raise
    return given


def _seeds(target: Any, weights: Any) -> dict[Any, Any]:
    if weights is None and type(target) is Tensor and not (spec := target._spec).shape:
        return {target: wrap(scalar(1, spec.dtype)._data, spec)} if spec.has_gradient else {}
    targets = flatten(target)
    given = [None] * len(targets) if weights is None else _weights_for(target, weights)
    seeds: dict[Any, Any] = {}
    for output, weight in zip(targets, given):
        if not isinstance(output, (Tensor, Variable)):
            raise DTypeError(
                f"the target must be a tensor computed under the tape, got {type(output).__name__}"
            )
        if not output._spec.has_gradient:
            continue
        if weight is None:
            seed = op_table.ones_like(output)
        elif (seed := as_tensor(weight, output.dtype)).shape != output.shape:
            raise ShapeError(
                f"expected an output gradient of shape {output.shape}, got {seed.shape}"
            )
        seeds[output] = seeds[output] + seed if output in seeds else seed
    return seeds


def _zeros_like(source: Any) -> Any:
    return op_table.zeros(source._spec.shape, source.dtype)


def _wants_zeros(unconnected_gradients: Any) -> bool:
    if isinstance(unconnected_gradients, enum.Enum):  # TensorFlow's UnconnectedGradients
        unconnected_gradients = unconnected_gradients.value
    if unconnected_gradients not in ("none", "zero"):
        raise ArgumentError(
            f"unconnected_gradients must be 'none' or 'zero', got {unconnected_gradients!r}"
        )
    return unconnected_gradients == "zero"
