"""The one compile path: record, guard, optimise, and hand the graph to an engine.

`function` and the steps of `fit` differ only in their Policy.
"""

import math
import random
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from layerkit.core.errors import LayerkitError, StateError, warn
from layerkit.core.tensor import Tensor
from layerkit.graph import options, signature
from layerkit.graph.devices import current_engine
from layerkit.graph.engines.engine import Engine, LoweringError, Program, Queue
from layerkit.graph.engines.native import NATIVE
from layerkit.graph.engines.stages import Stages
from layerkit.graph.ir import Graph
from layerkit.graph.recorder import Recording
from layerkit.graph.undo import Undo

_MOST_SIGHTINGS = 512
_MOST_SIGNATURES_ON_A_DEVICE = 256  # each takes seconds to compile, so more are kept
# A first call may do things that later ones do not. Past this, each change is not worth a compile.
_MOST_DISAGREEMENTS_ON_A_DEVICE = 2


class Policy(NamedTuple):
    """How readily calls are compiled.

    Attributes:
        most_signatures: How many are kept. The oldest makes room.
        is_cautious: Whether two recordings in a row must agree and leave Python's state as it was,
            and a signature must come several times before it is recorded at all.
    """

    most_signatures: int
    is_cautious: bool


class Executable:
    """A graph on its engine. `program` is the whole of it, unless it returns to Python."""

    def __init__(self, graph: Graph, engine: Engine) -> None:
        engine.optimise(graph)
        self.graph = graph
        self.program: Program | None = None if graph.calls_python else engine.compile(graph)
        self.run = self.program or Stages(graph, engine)


class Candidate:
    """A recording that has a graph. It is compiled only when it is first run."""

    def __init__(self, recording: Recording, graph: Graph, fingerprint: list[Any]) -> None:
        self.graph, self.fingerprint = graph, fingerprint
        self.template, self.guard = recording.template, recording.guard
        self.executable: Executable | None = None
        self.lock = threading.Lock()


class Entry:
    """How far one signature is on the way to being replayed on one engine.

    Threads share it without a lock, so each field is read once and replaced whole.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.trusted: Candidate | None = None  # what may stand for the code
        self.untried: Candidate | None = None  # what the next recording must agree with
        self.latest: Candidate | None = None  # on a device, whose executable may serve again
        self.refusal: str | None = None
        self.disagreements = 0
        self.eager_calls_left: float = 0


def _python_random_state() -> Any:
    numpy_state = np.random.get_state()[1:3] if "numpy.random" in sys.modules else ((), 0)  # type: ignore[index]
    return random.getstate(), bytes(numpy_state[0]), numpy_state[1]


class Compiler:
    """The graphs of one function, by signature and engine.

    Attributes:
        recordings: How many times the function has been recorded.
        change: Words for what made the last recording out of date, if something did.
    """

    def __init__(self, name: str, policy: Policy) -> None:
        self.name, self._policy = name, policy
        self.entries: dict[tuple[Any, Engine], Entry] = {}
        self.sightings: dict[Any, int] = {}
        self.recordings = 0
        self.change: str | None = None
        self._warned: set[str] = set()

    def replayable(self, key: Any) -> Candidate | None:
        """The signature's recording, compiled, if a replay would do what the code would do now."""
        entry = self.entries.get((key, current_engine()))
        if entry is None or (candidate := entry.trusted) is None or options.must_run_inline():
            return None
        if change := candidate.guard.change():
            entry.trusted, self.change = None, change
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
            outputs = candidate.executable.run(tensors, queue)
            return signature.refill(candidate.template, iter(outputs))
        if queue is not None:
            queue.finish()
        entry = None if options.must_run_inline() else self._entry_to_record(key)
        if entry is None:
            return body(*signature.refill(arguments, map(signature.alias, tensors)))
        return self._record(entry, body, arguments, tensors)

    def graph(
        self, body: Callable[..., Any], arguments: tuple[Any, ...], key: Any, tensors: list[Tensor]
    ) -> Graph:
        """The optimised graph of such a call, which is made if it has not been recorded."""
        engine = current_engine()
        entry = self.entries.setdefault((key, engine), Entry(engine))
        if entry.refusal is None and (entry.trusted is None or entry.trusted.guard.change()):
            self._record(entry, body, arguments, tensors)
        if (candidate := entry.trusted) is None:
            raise StateError(f"{self.name} has no graph, because {entry.refusal}")
        return self._compile(candidate, entry).graph

    def runs_eagerly(self, reason: str) -> None:
        """For a call that cannot be a graph, which is news only if a device was asked for."""
        if not options.must_run_inline():
            self._leaves_device(current_engine(), reason)

    def warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warn(message)

    def _leaves_device(self, engine: Engine, reason: str) -> None:
        if engine is not NATIVE:
            message = f"{self.name} runs on the CPU and not on {engine.name!r}, because {reason}."
            self.warn_once(engine.name, message)

    def _entry_to_record(self, key: Any) -> Entry | None:
        engine = current_engine()
        entry = self.entries.get((key, engine))
        if entry is not None:
            entry.eager_calls_left -= 1
            return entry if entry.eager_calls_left < 0 else None
        if engine is NATIVE and self._policy.is_cautious and not self._is_common(key):
            return None
        most = self._policy.most_signatures if engine is NATIVE else _MOST_SIGNATURES_ON_A_DEVICE
        alike = [each for each in list(self.entries) if each[1] is engine]
        if len(alike) >= most:
            self.entries.pop(alike[0], None)
        return self.entries.setdefault((key, engine), Entry(engine))

    def _is_common(self, key: Any) -> bool:
        """The more signatures there are, the more often a new one must come to be worth a graph."""
        if len(self.sightings) >= _MOST_SIGHTINGS:
            self.sightings.clear()
        count = self.sightings.pop(key, 0) + 1
        if count <= 1 + 3 * len(self.entries):
            self.sightings[key] = count
        return key not in self.sightings

    def _record(
        self, entry: Entry, body: Callable[..., Any], arguments: Any, tensors: list[Tensor]
    ) -> Any:
        undo = None if entry.engine is NATIVE else Undo()
        random_state = self._policy.is_cautious and _python_random_state()
        try:
            recording = Recording(body, arguments, tensors, undo)
        except LayerkitError:
            if undo is not None:  # on a device, a step that fails changes nothing
                undo.restore()
            raise
        self.recordings += 1
        result = recording.take_result()
        if (graph := recording.graph) is None:
            self._refuse(entry, recording.refusal)
            return result
        is_compared = self._policy.is_cautious or undo is not None
        fingerprint = [*graph.fingerprint(), recording.result_key] if is_compared else []
        candidate = Candidate(recording, graph, fingerprint)
        if self._policy.is_cautious:
            self._try(candidate, entry, random_state)
        else:
            entry.trusted = candidate
        has_given_up = entry.disagreements > _MOST_DISAGREEMENTS_ON_A_DEVICE
        # A py_function must not run twice, so with one the recording's own results stand.
        if undo is None or has_given_up or graph.calls_python or not undo.saw_every_write():
            return result

        # The call is taken back and made again on the device. So no number depends on when the
        # graph was recorded, and a resumed run goes on bit for bit.
        earlier, entry.latest = entry.latest, candidate
        if earlier is not None and earlier.fingerprint == fingerprint:
            candidate.executable = earlier.executable
        undo.restore()
        outputs = self._compile(candidate, entry).run(tensors)
        return signature.refill(candidate.template, iter(outputs))

    def _refuse(self, entry: Entry, refusal: str | None) -> None:
        entry.trusted, entry.refusal, entry.eager_calls_left = None, refusal, math.inf
        reason = (
            f"{refusal}. To compile it, choose with ops.where, or move that code into "
            "layerkit.py_function"
        )
        if entry.engine is NATIVE:
            self.warn_once("eager", f"{self.name} runs eagerly, which is slower, because {reason}.")
        self._leaves_device(entry.engine, reason)

    def _try(self, candidate: Candidate, entry: Entry, random_state: Any) -> None:
        """Trusts a recording that agrees with the one before it."""
        earlier, entry.untried = entry.untried, candidate
        if earlier is None:
            return
        reason = _disagreement(earlier, candidate, random_state)
        if reason is None:
            entry.trusted, entry.untried, entry.disagreements = candidate, None, 0
            return
        entry.disagreements += 1
        if entry.engine is NATIVE or entry.disagreements > _MOST_DISAGREEMENTS_ON_A_DEVICE:
            entry.untried = None
            entry.eager_calls_left = 4**entry.disagreements  # try again later, ever more rarely
            self._leaves_device(entry.engine, f"{reason}. Keep what changes in a Variable")

    def _compile(self, candidate: Candidate, entry: Entry) -> Executable:
        with candidate.lock:
            if candidate.executable is None:
                try:
                    candidate.executable = Executable(candidate.graph, entry.engine)
                except LoweringError as error:
                    self._leaves_device(entry.engine, str(error))
                    candidate.executable = Executable(candidate.graph, NATIVE)
            return candidate.executable


def _disagreement(earlier: Candidate, later: Candidate, random_state: Any) -> str | None:
    """Why two recordings in a row do not show that the next call would do the same."""
    if earlier.fingerprint != later.fingerprint:
        entries = zip(later.graph.nodes, earlier.fingerprint, later.fingerprint)
        site = next((str(node.site) for node, old, new in entries if old != new), "last")
        return f"what it computes {site} changes from step to step"
    if change := earlier.guard.change():
        return f"{change} changes from step to step"
    if random_state != _python_random_state():
        return "it draws from Python's or NumPy's random generator"
    return None
