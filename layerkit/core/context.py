"""What each thread is in the middle of: tapes, a recording, layer calls, a symbolic trace."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, TypeAlias

# (layer, the frame that called it or None, the training flag, the outermost call's serial)
Frame: TypeAlias = tuple[Any, Any, bool | None, int]


class Observer:
    """Sees every op that its thread runs: a tape, a recorder, a profiler, an exporter."""

    # Whether a compiled function must run its Python body for this observer to see the ops.
    needs_every_op = True

    def observe(
        self, op: Any, inputs: tuple[Any, ...], attributes: tuple[Any, ...], result: Any
    ) -> None:
        """`result` is a tensor, or a tuple of them for an op with several outputs or none."""

    def observe_read(self, variable: Any, value: Any) -> Any:
        """`value` was just read from `variable`. A tensor that this gives is read in its place."""

    def operands_of_write(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        """The first observer may have an op write to other variables than its own."""
        return inputs

    def observe_gradient_of(self, result: Any) -> None:
        """The ops that follow differentiate the one that made `result`, or with None, nothing."""


class Context(threading.local):
    observers: tuple[Observer, ...] = ()
    recorder: Any = None  # the observer that is recording a graph, if any
    symbolic = False  # whether shapes alone are being traced, and variables left unwritten
    frame: Frame | None = None
    last_calls: dict[int, Any] | None = None  # by the id of a layer: see added_losses.py
    most_bytes: int | None = None  # of any one tensor, while a file's config is followed
    shows_dims_to: Frame | None = None  # the call in which `.shape` has Dims in place of None


context = Context()


def add_observer(observer: Observer) -> None:
    context.observers = (*context.observers, observer)


def remove_observer(observer: Observer) -> None:
    context.observers = tuple(other for other in context.observers if other is not observer)


@contextlib.contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    add_observer(observer)
    try:
        yield
    finally:
        remove_observer(observer)


@contextlib.contextmanager
def isolated(symbolic: bool = False) -> Iterator[None]:
    """Hides the block from tapes and recordings. State is created in here."""
    saved = context.observers, context.recorder, context.symbolic
    context.observers, context.recorder, context.symbolic = (), None, symbolic
    try:
        yield
    finally:
        context.observers, context.recorder, context.symbolic = saved


def depends_on(owner: object) -> None:
    """Tells a recording, if there is one, that it is stale once an attribute of `owner` changes."""
    if context.recorder is not None:
        context.recorder.depends_on(owner)


def layer_path(frame: Frame | None) -> str:
    """The names of the layers being called, outermost first, as in "model/block/dense"."""
    names = []
    while frame is not None:
        names.append(frame[0].name)
        frame = frame[1]
    return "/".join(reversed(names))
