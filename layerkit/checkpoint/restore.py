"""Carries out a restore: read and verify all that is needed, then change everything or nothing."""

import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from layerkit.checkpoint import edges, keras_hooks
from layerkit.checkpoint.format import plain
from layerkit.checkpoint.format.manifest import Manifest, Node, some_of
from layerkit.checkpoint.format.reading import SavedFile, open_saved
from layerkit.checkpoint.matching import Matching, Pairing
from layerkit.core.context import isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import CheckpointError, LayerkitError, ShapeError, warn
from layerkit.core.pickling import Picklable, saved_form
from layerkit.core.protocols import OptimizerLike, is_layer, is_optimizer
from layerkit.core.tensor import Tensor
from layerkit.core.trackable import Trackable, mark_changed, state_grew
from layerkit.core.variable import Variable
from layerkit.native import lib

_MOST_LOSS_FUNCTIONS = 10_000  # of one layer. A file can claim any number.


def assign_all(pairs: Iterable[tuple[Variable, Any]]) -> None:
    """Gives each variable its value, cast to its dtype, or else changes none of them."""
    with isolated():
        changes = [
            (variable, _pooled(value, variable), variable._as_tensor()) for variable, value in pairs
        ]
    try:
        for variable, new, _ in changes:
            lib.lk_cell_replace(variable._data, new._data)
    except BaseException:  # Ctrl-C
        for variable, _, old in changes:
            lib.lk_cell_replace(variable._data, old._data)
        raise


class _Fresh:
    """A tensor that was read from a file, whose memory a variable can therefore take over."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor


def _pooled(value: Any, variable: Variable) -> Tensor:
    if isinstance(value, _Fresh):
        tensor = as_tensor(value.tensor, variable.dtype)
    else:
        tensor = as_tensor(as_tensor(value, variable.dtype)._view())
    if tensor._spec.shape != variable._spec.shape:
        raise ShapeError(f"{variable.path} has shape {variable.shape}, but got {tensor.shape}")
    return tensor


class Restore(Picklable):
    """One restore, which lives on for as long as any of it waits.

    Args:
        manifest, origin: The file, and its path or stream, in case more is needed from it later.
        root: The node at which matching starts.
        allow_missing: Whether a variable may have no saved value.
        skip_mismatch: Whether what does not fit is left alone, with a warning.
        into_model: For `load_weights` and `load_model`, after which a model's new optimizer and
            new layers start afresh.
        rebuilt: Whether the objects were just made from the file's own configs.
    """

    def __init__(
        self,
        manifest: Manifest,
        origin: Any,
        root: int,
        *,
        allow_missing: bool = False,
        skip_mismatch: bool = False,
        into_model: bool = False,
        rebuilt: bool = False,
    ) -> None:
        self.manifest, self.root = manifest, root
        self._origin = os.path.abspath(origin) if isinstance(origin, str | os.PathLike) else origin
        self.allow_missing, self._skip_mismatch = allow_missing, skip_mismatch
        self.into_model, self.rebuilt = into_model, rebuilt
        self.restored: set[int] = set()
        self.expected: set[int] = set()  # the nodes whose values were read to wait
        self.missing: dict[str, None] = {}
        self.pending: dict[Any, Any] = {}  # those values
        self.found: dict[int, tuple[weakref.ref[Any], int]] = {}
        self.found_nodes: set[int] = set()
        self._optimizers: list[weakref.ref[Any]] = []  # those with slots left over
        self._lock = threading.RLock()  # several threads may build the layers that wait

    def node_of(self, live: Any) -> int | None:
        """The node with which an earlier round paired this object."""
        pair = self.found.get(id(live))
        return pair[1] if pair and pair[0]() is live else None

    def is_same_optimizer(self, optimizer: OptimizerLike, node: Node) -> bool:
        """Whether a model's optimizer is the one that was saved, and not one with new settings."""
        if node.get("class") != type(optimizer).__name__ or self._skip_mismatch:
            return False
        if self.rebuilt or not self.into_model or edges.slots_of(optimizer):
            return True
        return bool(node.get("learning_rate") == edges.learning_rate_of(optimizer))

    def start(self, saved: SavedFile, *roots: Any) -> None:
        self.start_each(saved, [(root, self.root) for root in roots])

    def start_each(self, saved: SavedFile, pairs: Iterable[tuple[Any, int]]) -> None:
        """Matches from each of these live objects and its node."""
        matching = Matching(self)
        for live, node in pairs:
            matching.start_at(live, node)
        matching.finish(first=True)
        self._carry_out(matching, saved)

    def resume(self, owner: Trackable, pairing: Pairing, only: str | None = None) -> None:
        """Restores what waits on an object that has just grown. A failure leaves it waiting."""
        was_built = pairing.node is None or self.manifest.nodes[pairing.node].get("built", True)
        with self._lock:
            try:
                owner._lk_restore = None
                matching = Matching(self)
                matching.follow_edges(owner, pairing.renewed(), pairing.unbuilt and was_built, only)
                matching.finish(first=False)
                self._carry_out(matching, None)
            except BaseException:
                owner._lk_restore = pairing
                raise
        for optimizer in [reference() for reference in self._optimizers]:
            if (
                optimizer is not None
                and optimizer is not owner
                and optimizer._lk_restore is not None
            ):
                slots = edges.slots_of(optimizer)
                if any(variable in slots for variable, _ in matching.variables):
                    state_grew(optimizer)

    def _carry_out(self, matching: Matching, saved: SavedFile | None) -> None:
        name, nodes = self.manifest.name, self.manifest.nodes
        if matching.problems:
            self._report(matching)
        pairs: list[Any] = [*matching.variables, *matching.states, *matching.data]
        merges = [merge for merge in matching.merges if id(merge.weight) in matching.found]
        needed = [pair[-1] for pair in pairs] + [n for merge in merges for n in merge.saved_nodes]
        later = self._expected_by(matching)
        with isolated():
            values = self._read([*needed, *later], saved)

            def state_at(number: int) -> Any:
                arrays = [values["array", value] for value in self.manifest.values_of(number)]
                return plain.decode(nodes[number]["state"], arrays, name)

            def tensor_at(number: int) -> Any:
                return values["tensor", nodes[number]["value"]]

            new: dict[Variable, Any] = {v: _Fresh(tensor_at(n)) for v, n in matching.variables}
            for merge in merges:
                new.update(merge.values(tensor_at))
            decoded = {pair[-1]: state_at(pair[-1]) for pair in matching.data}
            _refuse_changes_to_tuples(matching, decoded, name)
            _change(
                matching,
                [(live, state_at(number)) for live, number in matching.states],
                list(new.items()),
                decoded,
                name,
                self._layers_that_load_their_own(matching),
            )
        for key in self.keys_of(needed):
            self.pending.pop(key, None)
        self.pending.update({key: values[key] for key in self.keys_of(later)})
        self.expected.update(later)
        self.restored.update(needed)
        self._remember(matching)

    def _layers_that_load_their_own(self, matching: Matching) -> list[Any]:
        """A checkpoint gives back the very bits, so their hooks are for a model's files alone."""
        return [
            owner
            for owner, pairing in (matching.pairings if self.into_model else ())
            if is_layer(owner) and keras_hooks.only_loads(owner)
            if pairing.node is not None and not pairing.unbuilt
            if id(owner) in matching.found or matching.variables
        ]

    def _report(self, matching: Matching) -> None:
        problems = some_of(matching.problems, separator="\n  ")
        if self._skip_mismatch:
            warn(f"some of {self.manifest.name} was skipped:\n  {problems}")
            return
        self.missing.update(dict.fromkeys(matching.missing))
        way_out = "Pass skip_mismatch=True to load only what fits"
        if not self.into_model:
            way_out += ", or allow_missing=True to let variables keep their values"
        elif self.rebuilt:
            way_out = "The code of a custom layer may have changed since it was saved"
        held = self.manifest.nodes[self.root].get("edges")
        if held and not (matching.variables or self.rebuilt or self.restored):
            way_out += f". The file holds {some_of(held)}, any of which part= can choose"
        raise CheckpointError(
            f"{self.manifest.name} does not fit what it is loaded into:\n  {problems}\n{way_out}."
        )

    def _expected_by(self, matching: Matching) -> list[int]:
        """What waits to be built. It is read now, so that the file may be deleted or replaced."""
        nodes, paired = self.manifest.nodes, {number for _, number in matching.found.values()}
        expected = {
            number: None
            for owner, pairing in matching.pairings
            if pairing.unbuilt or not (is_layer(owner) or isinstance(owner, edges.Names))
            if isinstance(owner, Trackable) and not is_optimizer(owner)
            for number in pairing.left
            if pairing.unbuilt or "config" not in nodes[number]  # a whole model is just not wanted
        }
        waiting = list(expected)
        slots = list(matching.pending_slots)
        while waiting:
            node = nodes[waiting.pop()]
            slots += [(owner, slot) for owner, _, slot in node.get("slots", ())]
            for child in node.get("edges", {}).values():
                if not (child in expected or child in paired or child in self.found_nodes):
                    expected[child] = None
                    waiting.append(child)
        for owner, slot in slots:
            if any(owner in known for known in (expected, paired, self.found_nodes, self.expected)):
                expected[slot] = None
        return list(expected)

    def keys_of(self, numbers: Sequence[int]) -> list[tuple[str, int]]:
        manifest = self.manifest
        return [
            ("tensor" if manifest.nodes[number]["kind"] == "variable" else "array", value)
            for number in numbers
            for value in manifest.values_of(number)
        ]

    def _read(self, numbers: Sequence[int], saved: SavedFile | None) -> dict[Any, Any]:
        keys = dict.fromkeys(self.keys_of(numbers))
        values = {key: self.pending[key] for key in keys if key in self.pending}
        unread = [key for key in keys if key not in values]
        if saved is not None or not unread:
            return {**values, **saved.read(unread)} if saved else values
        try:
            with open_saved(self._origin) as saved:
                if saved.manifest.values == self.manifest.values:
                    return {**values, **saved.read(unread)}
            fault = "it has been replaced"
        except (LayerkitError, ValueError) as error:
            fault = str(error)
        raise CheckpointError(
            f"what was just attached has values in {self.manifest.name}, which can no longer be "
            f"read: {fault}. Attach it before the restore."
        )

    def _remember(self, matching: Matching) -> None:
        self.missing.update(dict.fromkeys(matching.missing))
        for live, number in matching.found.values():
            self.found[id(live)] = weakref.ref(live), number
            self.found_nodes.add(number)
            trainable = self.manifest.nodes[number].get("trainable", True)
            if self.rebuilt and isinstance(live, Variable):
                live.trainable = trainable
            elif self.rebuilt and is_layer(live):
                live._lk_trainable = trainable
                saved = self.manifest.nodes[number].get("loss_functions", 0)
                live._lk_expect_loss_functions(min(saved, _MOST_LOSS_FUNCTIONS))
        for owner, pairing in matching.pairings:
            if isinstance(owner, Trackable) and (pairing.left or pairing.unbuilt):
                owner._lk_restore = pairing
                if id(owner) in matching.found and is_optimizer(owner):
                    self._optimizers.append(weakref.ref(owner))
        for live, _ in matching.states:  # taking its state may have given it more variables
            if live._lk_restore is not None and not live._lk_restore.unbuilt:
                state_grew(live)

    def __getstate__(self) -> dict[str, Any]:
        """A copy of an object that still waits gets its own copy of what it waits for."""
        manifest = self.manifest
        state = {
            "manifest": {"nodes": manifest.nodes, "values": manifest.values},
            "name": manifest.name,
            "origin": self._origin if isinstance(self._origin, str) else None,
            "root": self.root,
            "allow_missing": self.allow_missing,
            "skip_mismatch": self._skip_mismatch,
            "into_model": self.into_model,
            "rebuilt": self.rebuilt,
            "restored": self.restored,
            "expected": self.expected,
            "missing": self.missing,
            "pending": self.pending,
            "found": [(reference(), number) for reference, number in self.found.values()],
            "found_nodes": self.found_nodes,
            "optimizers": [reference() for reference in self._optimizers],
        }
        return saved_form({}, state)

    def _lk_load(self, state: dict[str, Any]) -> None:
        content = {"format": "layerkit", "version": 1, **state["manifest"]}
        manifest = Manifest(content, state["name"], sys.maxsize)
        options = ("allow_missing", "skip_mismatch", "into_model", "rebuilt")
        given = {name: state[name] for name in options}
        Restore.__init__(self, manifest, state["origin"], state["root"], **given)
        self.restored, self.expected = state["restored"], state["expected"]
        self.missing, self.pending = state["missing"], state["pending"]
        self.found = {id(x): (weakref.ref(x), n) for x, n in state["found"] if x is not None}
        self.found_nodes = state["found_nodes"]
        self._optimizers = [weakref.ref(x) for x in state["optimizers"] if x is not None]


def _refuse_changes_to_tuples(matching: Matching, decoded: dict[int, Any], name: str) -> None:
    for _, holder, _, old, number in matching.data:
        if isinstance(holder, tuple) and not plain.fits_in(old, decoded[number]):
            raise CheckpointError(
                f"{name} has {decoded[number]!r:.60} in place of {old!r:.60}, which is in a tuple "
                "or is the root, and so cannot be replaced. Hold it in a list or by a name."
            )


def _set_state(live: Any, state: Any, name: str) -> None:
    try:
        live.set_checkpoint_state(state)
    except Exception as error:
        cause = str(error) if isinstance(error, LayerkitError) else f"{error!r:.300}"
        raise CheckpointError(
            f"a {type(live).__name__} cannot take its state in {name}: {cause}"
        ) from error
    mark_changed(live)


def _change(
    matching: Matching,
    states: list[tuple[Any, Any]],
    variables: list[tuple[Variable, Any]],
    decoded: dict[int, Any],
    name: str,
    loading_their_own: list[Any],
) -> None:
    """Users' hooks can fail, and then all is put back."""
    owners = [owner for owner, _ in matching.pairings if isinstance(owner, Trackable)]
    superseded = [(owner, vars(owner).pop("_lk_restore", None)) for owner in owners]
    earlier: list[tuple[Any, Any]] = []
    has_hooks = loading_their_own or any(type(x) is keras_hooks.KerasHooks for x, _ in states)
    values = [(variable, _Fresh(variable.value)) for variable, _ in variables if has_hooks]
    try:
        for live, state in states:
            with contextlib.suppress(Exception):  # a new object may have no state to give yet
                earlier.append((live, plain.copy_of(live.get_checkpoint_state())))
            _set_state(live, state, name)
        assign_all(variables)
        for layer in loading_their_own:
            keras_hooks.load_own_again(layer)
    except BaseException:
        for live, state in reversed(earlier):
            if state is not None:
                live.set_checkpoint_state(state)
        assign_all(values)
        for owner, pairing in superseded:
            owner._lk_restore = pairing
        raise
    filled: dict[int, Any] = {}
    for owner, holder, key, old, number in matching.data:
        value = plain.refill(old, decoded[number], filled)
        if not isinstance(holder, tuple):
            edges.put(holder, key, value)
        if isinstance(owner, Trackable):
            mark_changed(owner)
