"""What layers have given to `add_loss`. Each thread has its own, as it has its own calls."""

import itertools
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from layerkit.core.context import context

next_serial = itertools.count(1).__next__  # of an outermost call of a layer


class LastCall:
    """The serial of the call in which a layer last took part, and what it added then."""

    __slots__ = ("_layer", "serial", "losses")

    def __init__(self, layer: object, table: dict[int, "LastCall"]) -> None:
        key = id(layer)
        self._layer = weakref.ref(layer, lambda _: table.pop(key, None))
        self.serial = 0
        self.losses: tuple[Any, ...] = ()


def note_call(layer: object, serial: int) -> LastCall:
    """Forgets what earlier calls added. It is needed only once `context.last_calls` has any."""
    if (table := context.last_calls) is None:
        table = context.last_calls = {}
    if (call := table.get(id(layer))) is None:
        call = table[id(layer)] = LastCall(layer, table)
    if call.serial < serial:
        call.serial, call.losses = serial, ()
    return call


def add(layer: object, losses: tuple[Any, ...]) -> None:
    if context.frame is not None:
        call = note_call(layer, context.frame[3])
    elif (call := note_call(layer, 0)).serial == 0:
        call.serial = next_serial()
    call.losses += losses
    _tell_recorder(layer)


def added_by(layers: Sequence[object]) -> list[Any]:
    """The losses that these layers have added since the last call of the first one began."""
    if not (table := context.last_calls):
        return []
    since = first.serial if (first := table.get(id(layers[0]))) else 0
    losses: list[Any] = []
    for layer in layers:
        if (call := table.get(id(layer))) and call.losses and call.serial >= since:
            losses += call.losses
            _tell_recorder(layer)
    return losses


def _tell_recorder(layer: object) -> None:
    if context.recorder is not None:
        context.recorder.observe_added_losses(layer)


class RecordedCalls:
    """Leaves `losses` after a replay as the calls that were recorded would have left it.

    Attributes:
        count: How many losses they added. These are the graph's last outputs.
    """

    def __init__(self, calls: Iterable[tuple[object, int]], outputs: list[Any]) -> None:
        """Takes each layer with the serial of its last call, and extends `outputs`."""
        table, first = context.last_calls or {}, len(outputs)
        self._calls: list[tuple[weakref.ref[Any], int, slice]] = []
        for layer, serial in sorted(calls, key=lambda call: call[1]):
            start = len(outputs) - first
            outputs += table[id(layer)].losses if id(layer) in table else ()
            self._calls.append((weakref.ref(layer), serial, slice(start, len(outputs) - first)))
        self.count = len(outputs) - first

    def replay(self, losses: Sequence[Any]) -> None:
        recorded = serial = 0
        for reference, old, own in self._calls:
            if old != recorded:
                recorded, serial = old, next_serial() if context.frame is None else context.frame[3]
            if (layer := reference()) is not None:
                note_call(layer, serial).losses += tuple(losses[own])
