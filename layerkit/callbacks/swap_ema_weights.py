"""Evaluating with the moving averages of the weights."""

from layerkit.callbacks.callback import Callback, Logs
from layerkit.callbacks.optimizers import optimizers_of
from layerkit.core.errors import ArgumentError
from layerkit.core.variable import Variable


class SwapEMAWeights(Callback):
    """Puts the optimizer's moving averages in the weights' place while evaluating or predicting.

    Args:
        swap_on_epoch: Whether to do so between epochs too, so that the callbacks after this one,
            such as ModelCheckpoint, see the averages.
    """

    def __init__(self, swap_on_epoch: bool = False) -> None:
        self.swap_on_epoch = swap_on_epoch
        self._lk_swapped = False

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        _use_averages(self, False)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        _use_averages(self, self.swap_on_epoch)

    def _lk_after_epoch(self) -> None:
        # For a backup, and since `fit` ends by copying the averages into the weights.
        _use_averages(self, False)

    def on_test_begin(self, logs: Logs = None) -> None:
        _use_averages(self, True)

    def on_test_end(self, logs: Logs = None) -> None:
        _use_averages(self, False)

    on_predict_begin, on_predict_end = on_test_begin, on_test_end


def _pairs(callback: SwapEMAWeights) -> list[tuple[Variable, Variable]]:
    averaging = [each for each in optimizers_of(callback.model).values() if each.use_ema]
    if not averaging:
        raise ArgumentError("SwapEMAWeights needs an optimizer with use_ema=True")
    return [
        (weight, slots["average"])
        for optimizer in averaging
        for weight, slots in optimizer._lk_optimizer.slots.items()
    ]


def _use_averages(callback: SwapEMAWeights, wanted: bool) -> None:
    if wanted != callback._lk_swapped:
        for weight, average in _pairs(callback):
            value = weight.value
            weight.assign(average)
            average.assign(value)
        callback._lk_swapped = wanted
