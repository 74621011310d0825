"""What `fit` returns."""

import weakref
from typing import Any

from layerkit.callbacks.callback import Callback, Logs
from layerkit.core.pickling import Picklable


class History(Callback):
    """The logs of one `fit`, which returns it.

    Attributes:
        history: For each key of the logs, such as "val_loss", the list of its values.
        epoch: The indices of the epochs that ran.
    """

    _lk_untracked = frozenset({"history", "epoch", "_lk_logged_at"})

    def __init__(self) -> None:
        self.history: dict[str, list[Any]] = {}
        self.epoch: list[int] = []
        self._lk_logged_at: dict[str, list[int]] = {}  # not every key comes in every epoch

    def on_train_begin(self, logs: Logs = None) -> None:
        self.epoch.clear()

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self.epoch.append(epoch)
        for key, value in (logs or {}).items():
            self.history.setdefault(key, []).append(value)
            self._lk_logged_at.setdefault(key, []).append(epoch)

    def plot(self, metrics: Any = None, to_file: Any = None) -> Any:
        """Draws each metric beside its validation curve. It needs matplotlib.

        Args:
            metrics: A key of the logs or a list of them; by default, all.
            to_file: A path to save the picture to, whose ending gives the format.

        Returns:
            The matplotlib Figure.
        """
        from layerkit.callbacks.history_plot import plot_history

        return plot_history(self.history, self._lk_logged_at, metrics, to_file)


class HistoryLink(Picklable):
    """How a model holds its History, which holds the model, without making a cycle."""

    _living: weakref.ref[History] | None = None

    def __init__(self, history: History) -> None:
        self._living = weakref.ref(history)
        self.records = history.history, history.epoch, history._lk_logged_at

    def follow(self, model: Any) -> History:
        history = None if self._living is None else self._living()
        if history is None:
            history = History()
            history.history, history.epoch, history._lk_logged_at = self.records
            history.model, self._living = model, weakref.ref(history)
        return history

    def __getstate__(self) -> dict[str, Any]:
        return {"records": self.records}
