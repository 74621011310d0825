"""The one compile path: record, guard, optimise, and hand the graph to an engine.

`function` and the steps of `fit` differ only in their Policy.
"""

import random
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from layerkit.core.context import context
from layerkit.core.errors import LayerkitError, StateError, warn
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten
from layerkit.graph import options, signature
from layerkit.graph.devices import current_engine
from layerkit.graph.engines.engine import Engine, LoweringError, Program, Queue
from layerkit.graph.engines.native import NATIVE
from layerkit.graph.engines.stages import Stages
from layerkit.graph.ir import HOST, Graph
from layerkit.graph.recorder import Recording
from layerkit.graph.repeatable.guard import Guard
from layerkit.graph.undo import Undo

_MOST_SIGHTINGS = 512
_MOST_SIGNATURES_ON_A_DEVICE = 256  # each takes seconds to compile, so more are kept
# First calls do things that later ones do not. Past this many failures, tries become ever rarer.
_FREE_FAILURES = 2
_REPLAYS_THAT_PAY = 16  # a graph that is out of date sooner counts as a failure


class Policy(NamedTuple):
    """How readily calls are recorded.

    Attributes:
        most_signatures: How many are kept. The oldest makes room.
        recorded_at_once: How many are recorded when first seen. Others must come several times.
    """

    most_signatures: int
    recorded_at_once: int


class Executable:
    """A graph on its engine. `program` is the whole of it, unless it returns to Python."""

    def __init__(self, graph: Graph, engine: Engine, guard: Guard | None) -> None:
        engine.optimise(graph)
        self.graph, self.engine = graph, engine
        self.program: Program | None = None if graph.calls_python else engine.compile(graph)
        self.run = self.program or Stages(graph, engine, guard)


class Candidate:
    """A recording that has a graph. It is compiled only when it is first run."""

    def __init__(self, recording: Recording, graph: Graph) -> None:
        self.graph, self.fingerprint = graph, [*graph.fingerprint(), recording.result_key]
        self.template, self.calls = recording.template, recording.calls
        self.guard, self.code = recording.guard, recording.code
        self.executable: Executable | None = None
        self.replays = 0
        self.lock = threading.Lock()

    def change(self) -> str | None:
        return None if self.guard is None else self.guard.change()

    def result(self, outputs: Sequence[Any], are_joined: bool = False) -> Any:
        """What the call returns. With `are_joined`, the outputs are those of several in a row."""
        if count := self.calls.count:
            losses = list(outputs[-count:])
            for at, value in enumerate(self.graph.outputs[-count:] if are_joined else ()):
                losses[at] = losses[at][-(value.spec.shape or (1,))[0] :].reshape(value.spec.shape)
            self.calls.replay(losses)
        elif context.last_calls:
            self.calls.replay(())
        if type(self.template) is signature.Slot and not self.template.notes:
            return outputs[0]
        return signature.refill(self.template, iter(outputs))


class Entry:
    """How far one signature is on the way to being replayed on one engine.

    Threads share it without a lock, so each field is read once and replaced whole.
    """

    def __init__(self, engine: Engine, tensors: list[Tensor]) -> None:
        self.engine, self.specs = engine, [tensor._spec for tensor in tensors]
        self.trusted: Candidate | None = None  # what may stand for the code
        self.untried: Candidate | None = None  # what the next recording must agree with
        self.latest: Candidate | None = None  # on a device, whose executable may serve again
        self.reason: str | None = None  # for the last failure
        self.failures = self.eager_calls_left = 0
        self.is_counted = False
        self.finalizers: list[Any] = []

    def __str__(self) -> str:
        title, candidate = f"({', '.join(map(str, self.specs))})", self.trusted
        if candidate is None and self.failures > _FREE_FAILURES:
            return f"{title}: eager, because {self.reason}"
        if candidate is None:
            hint = f". The last try failed because {self.reason}" if self.reason else ""
            return f"{title}: eager until two calls in a row agree{hint}"
        engine = candidate.executable.engine if candidate.executable else self.engine
        sites = [str(node.site) for node in candidate.graph.nodes if node.op is HOST]
        notes = [f", but for the py_function {site}" for site in dict.fromkeys(sites)]
        if engine is not self.engine:
            notes.append(f" and not for {self.engine.name!r}, because {self.reason}")
        return f"{title}: compiled for {engine.name!r}{''.join(notes)}"


def _python_random_state() -> Any:
    numpy_state = np.random.get_state()[1:3] if "numpy.random" in sys.modules else ((), 0)  # type: ignore[index]
    return random.getstate(), bytes(numpy_state[0]), numpy_state[1]


class Compiler:
    """The graphs of one function, by signature and engine.

    A graph is replayed once two recordings in a row have been admitted, have the same ops and
    constants, and the second has left the first one's snapshot as it was.

    Attributes:
        graphs_begun: One for each signature, and one more whenever a graph went out of date.
    """

    def __init__(self, name: str, policy: Policy) -> None:
        self.name, self._policy = name, policy
        self.entries: dict[tuple[Any, Engine], Entry] = {}
        self.sightings: dict[Any, int] = {}
        self.graphs_begun = 0
        self._eager_reason: str | None = None
        self._warned: set[str] = set()

    def replayable(self, key: Any) -> Candidate | None:
        """The signature's recording, compiled, if a replay would do what the code would do now."""
        entry = self.entries.get((key, current_engine()))
        if entry is None or (candidate := entry.trusted) is None or options.must_run_inline():
            return None
        if change := candidate.change():
            entry.trusted, entry.is_counted = None, False
            if candidate.replays >= (_REPLAYS_THAT_PAY if entry.engine is NATIVE else 1):
                entry.failures = 0
            self._fail(entry, f"{change} keeps changing")
            return None
        if candidate.executable is None:  # only now, since a signature may never come again
            self._compile(candidate, entry)
        return candidate

    def call(
        self,
        body: Callable[..., Any],
        arguments: tuple[Any, ...],
        key: Any,
        tensors: list[Tensor],
        queue: Queue | None = None,
    ) -> Any:
        """`body(*arguments)`, where `signature.split` found this key and these tensors."""
        candidate = self.replayable(key)
        if candidate is not None and candidate.executable is not None:
            candidate.replays += 1
            return candidate.result(candidate.executable.run(tensors, queue))
        if queue is not None:
            queue.finish()
        entry = None if options.must_run_inline() else self._entry_to_record(key, tensors)
        if entry is not None:
            return self._record(entry, body, arguments, tensors)[0]
        given = signature.Arguments(arguments, map(signature.alias, tensors))
        with given:
            return body(*given.nest)

    def graph(
        self, body: Callable[..., Any], arguments: tuple[Any, ...], key: Any, tensors: list[Tensor]
    ) -> Graph:
        """The optimised graph of such a call, which is made if none is being replayed."""
        entry = self._entry(key, current_engine(), tensors)
        if (candidate := entry.trusted or entry.untried) is None or candidate.change():
            entry.trusted = None
            candidate = self._record(entry, body, arguments, tensors)[1]
        if candidate is None:
            raise StateError(f"{self.name} has no graph, because {entry.reason}")
        return self._compile(candidate, entry).graph

    def explain(self) -> str:
        lines = [str(entry) for entry in list(self.entries.values())]
        if self.sightings:
            lines.append(f"{len(self.sightings)} rare signatures: eager, until one is common")
        if self._eager_reason:
            lines.append(f"eager where {self._eager_reason}")
        if options.are_all_eager():
            lines = ["eager, because of run_functions_eagerly"]
        return "\n  ".join([self.name, *(lines or ["not called yet"])])

    def runs_eagerly(self, reason: str) -> None:
        """For a call that cannot be a graph."""
        if not options.must_run_inline():
            self._eager_reason = reason
            self._leaves_device(current_engine(), reason)

    def _leaves_device(self, engine: Engine, reason: str) -> None:
        """Running eagerly is no news, unless a device was asked for."""
        if engine is not NATIVE and engine.name not in self._warned:
            self._warned.add(engine.name)
            warn(f"{self.name} runs on the CPU and not on {engine.name!r}, because {reason}.")

    def _entry_to_record(self, key: Any, tensors: list[Tensor]) -> Entry | None:
        engine = current_engine()
        entry = self.entries.get((key, engine))
        if entry is not None:
            entry.eager_calls_left -= 1
            return entry if entry.eager_calls_left < 0 else None
        if engine is NATIVE and not self._is_common(key):
            return None
        most = self._policy.most_signatures if engine is NATIVE else _MOST_SIGNATURES_ON_A_DEVICE
        alike = [each for each in list(self.entries) if each[1] is engine]
        if len(alike) >= most:
            self.entries.pop(alike[0], None)
        return self._entry(key, engine, tensors)

    def _is_common(self, key: Any) -> bool:
        """The more signatures there are, the more often a new one must come to be worth a graph."""
        if len(self.entries) < self._policy.recorded_at_once:
            return True
        if len(self.sightings) >= _MOST_SIGHTINGS:
            self.sightings.clear()
        count = self.sightings.pop(key, 0) + 1
        if count <= 1 + 3 * (len(self.entries) - self._policy.recorded_at_once):
            self.sightings[key] = count
        return key not in self.sightings

    def _record(
        self,
        entry: Entry,
        body: Callable[..., Any],
        arguments: Any,
        tensors: list[Tensor],
    ) -> tuple[Any, Candidate | None]:
        earlier, entry.untried = entry.untried, None
        change = earlier and earlier.change()
        undo, random_state = None if entry.engine is NATIVE else Undo(), _python_random_state()
        try:
            recording = Recording(body, arguments, tensors, undo)
        except LayerkitError:
            if undo is not None:  # on a device, a step that fails changes nothing
                undo.restore()
            raise
        self.graphs_begun += not entry.is_counted
        entry.is_counted = True
        result, graph = recording.take_result(), recording.graph
        candidate = None if graph is None else Candidate(recording, graph)
        if candidate is None or recording.refusal is not None:
            # A value that is read on a device is a reason to warn at once.
            self._fail(entry, str(recording.refusal), is_final=candidate is None)
        elif earlier is None:
            entry.untried = candidate
        elif change:
            self._fail(entry, f"{change} keeps changing", candidate)
        elif reason := _disagreement(earlier, candidate, random_state):
            self._fail(entry, reason, candidate)
        else:
            entry.trusted = candidate
        if candidate is None or undo is None or entry.eager_calls_left > 0:
            return result, candidate
        # A py_function must not run twice, so with one the recording's own results stand.
        if candidate.graph.calls_python or not undo.saw_every_write():
            return result, candidate

        # The call is taken back and made again on the device. So no number depends on when the
        # graph was recorded, and a resumed run goes on bit for bit.
        latest, entry.latest = entry.latest, candidate
        if latest is not None and latest.fingerprint == candidate.fingerprint:
            candidate.executable = latest.executable
        undo.restore()
        return candidate.result(self._compile(candidate, entry).run(tensors)), candidate

    def _entry(self, key: Any, engine: Engine, tensors: list[Tensor]) -> Entry:
        """It goes, with its graph, when an object among its arguments does."""
        entry, own = Entry(engine, tensors), weakref.ref(self)

        def forget(_: object) -> None:
            if (compiler := own()) is not None:
                compiler.entries.pop((key, engine), None)

        targets = [part.target() for part in flatten(key) if type(part) is signature.Identity]
        entry.finalizers = [weakref.ref(x, forget) for x in targets if type(x).__weakrefoffset__]
        return self.entries.setdefault((key, engine), entry)

    def _fail(
        self, entry: Entry, reason: str, candidate: Candidate | None = None, is_final: bool = False
    ) -> None:
        """Counts a try that gave no graph to replay. The next may begin from `candidate`."""
        entry.failures, entry.reason = entry.failures + 1, reason
        if entry.failures <= _FREE_FAILURES:
            entry.untried = candidate
        else:
            entry.eager_calls_left = 4 ** (entry.failures - _FREE_FAILURES)
        if is_final or entry.failures > _FREE_FAILURES:
            self._leaves_device(entry.engine, reason)

    def _compile(self, candidate: Candidate, entry: Entry) -> Executable:
        with candidate.lock:
            if candidate.executable is None:
                try:
                    candidate.executable = Executable(
                        candidate.graph, entry.engine, candidate.guard
                    )
                except LoweringError as error:
                    entry.reason = str(error)
                    self._leaves_device(entry.engine, entry.reason)
                    candidate.executable = Executable(candidate.graph, NATIVE, candidate.guard)
            return candidate.executable


def _disagreement(earlier: Candidate, later: Candidate, random_state: Any) -> str | None:
    """Why two recordings in a row do not show that the next call would do the same."""
    if change := earlier.change():
        return f"it changes {change}"
    if earlier.fingerprint != later.fingerprint:
        entries = zip(later.graph.nodes, earlier.fingerprint, later.fingerprint)
        site = next((str(node.site) for node, old, new in entries if old != new), "last")
        return f"what it computes {site} changes from call to call"
    if not later.code <= earlier.code:  # whose state the earlier snapshot does not cover
        return "the code that it runs changes from call to call"
    if random_state != _python_random_state():
        return "it draws from Python's or NumPy's random generator"
    return None
