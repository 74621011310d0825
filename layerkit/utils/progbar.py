"""A progress bar for hand-written loops."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from layerkit.console.progress_bar import ProgressBar


class Progbar:
    """Shows progress and running means on standard output, as `fit` does.

    Args:
        target: The number of steps, or None if unknown.
        width: The most columns for the bar itself.
        verbose: 0 for silence, 1 for a bar, 2 for one line at the end.
        interval: The fewest seconds between two drawings.
        stateful_metrics: Names whose last value is shown, and not their mean.
        stateless_metrics: If given, the only names whose mean is shown.
        unit_name: What a step is called.

    Example:
        ```python
        import layerkit as keras

        bar = keras.utils.Progbar(100)
        for step in range(100):
            bar.add(1, [("loss", 1 / (step + 1))])
        ```
    """

    def __init__(
        self,
        target: int | None,
        width: int = 20,
        verbose: int = 1,
        interval: float = 0.05,
        stateful_metrics: Iterable[str] | None = None,
        stateless_metrics: Iterable[str] | None = None,
        unit_name: str = "step",
    ) -> None:
        self.target, self.width, self.verbose, self.interval = target, width, verbose, interval
        self.stateful_metrics = set(stateful_metrics or ())
        self.stateless_metrics = None if stateless_metrics is None else set(stateless_metrics)
        self.unit_name = unit_name
        self._sums: dict[str, tuple[float, int]] = {}
        self._bar = ProgressBar(
            "", target, unit_name, visible=verbose == 1, delay=0, interval=interval, width=width
        )

    def add(self, n: int, values: Iterable[tuple[str, Any]] | None = None) -> None:
        """Moves on by some steps.

        Args:
            n: How many.
            values: (name, value) pairs for those steps.
        """
        self.update(self._bar.done + n, values)

    def update(
        self,
        current: int,
        values: Iterable[tuple[str, Any]] | None = None,
        finalize: bool | None = None,
    ) -> None:
        """Moves to a step.

        Args:
            current: How many steps are done.
            values: (name, value) pairs for the steps since the last call.
            finalize: Whether this is the last call. By default, whether `target` is reached.
        """
        steps = max(current - self._bar.done, 1)
        for name, value in values or ():
            total, count = self._sums.get(name, (0.0, 0)) if self._is_averaged(name) else (0.0, 0)
            self._sums[name] = total + float(np.mean(value)) * steps, count + steps
        if finalize is None:
            finalize = self.target is not None and current >= self.target
        self._bar.total = self.target  # download hooks set it once they know it
        if finalize and self.verbose:
            self._bar.done = current
            self._bar.finish(self._means())
        else:
            self._bar.update(current, self._means)

    def _is_averaged(self, name: str) -> bool:
        listed = self.stateless_metrics is None or name in self.stateless_metrics
        return listed and name not in self.stateful_metrics

    def _means(self) -> dict[str, float]:
        return {name: total / count for name, (total, count) in self._sums.items()}
