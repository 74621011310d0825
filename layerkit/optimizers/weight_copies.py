"""Slots that follow a variable's own value, such as its moving average.

If other weights are loaded or assigned, such a slot would bring the old ones back. So when training
pauses, the checksums of each slot and of its variable are noted as a pair. A slot that is later
found as it was, beside a variable that is not, starts again from the variable.
"""

import zlib
from collections.abc import Iterator

from layerkit.core.context import context, isolated
from layerkit.core.variable import Variable
from layerkit.optimizers.state import OptimizerState


def _checksum(variable: Variable) -> int:
    with isolated():
        return zlib.crc32(variable.value._view().data)


def _compared(
    state: OptimizerState, names: tuple[str, ...]
) -> Iterator[tuple[Variable, Variable, tuple[int, int], bool]]:
    """Each slot with its variable, their checksums, and whether the variable has been replaced."""
    noted = {of_slot for of_slot, _ in state.checksums}
    for variable, slots in state.slots.items():
        for slot in [slots[name] for name in names if name in slots]:
            pair = _checksum(slot), _checksum(variable)
            yield slot, variable, pair, pair[0] in noted and pair not in state.checksums


def current_checksums(state: OptimizerState, names: tuple[str, ...]) -> set[tuple[int, int]]:
    """What to note now. A slot that is already out of date stays so."""
    found = [(pair, is_stale) for _, _, pair, is_stale in _compared(state, names)]
    stale = {pair[0] for pair, is_stale in found if is_stale}
    earlier = {pair for pair in state.checksums if pair[0] in stale}
    return earlier | {pair for pair, is_stale in found if not is_stale}


def note_pause(state: OptimizerState, names: tuple[str, ...]) -> None:
    if context.recorder is None:
        state.checksums = current_checksums(state, names)


def follow_replaced_weights(state: OptimizerState, names: tuple[str, ...]) -> None:
    if state.checksums and context.recorder is None:
        for slot, variable, _, is_stale in _compared(state, names):
            if is_stale:
                slot.assign(variable)
        state.checksums = set()
