"""A progress bar for hand-written loops."""

import sys
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from layerkit.distribution.group import is_chief


class Progbar:
    """Shows progress and running means on standard output. A log file gets only the last line.

    Args:
        target: The number of steps, or None if unknown.
        width: The bar's width in characters.
        verbose: 0 for silence, 1 for a bar, 2 for one line at the end.
        interval: The fewest seconds between two drawings.
        stateful_metrics: Names whose last value is shown, and not their mean.
        stateless_metrics: If given, the only names whose mean is shown.
        unit_name: What a step is called.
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
        self._current = self._drawn_width = 0
        self._started = self._drawn_at = time.monotonic()

    def add(self, n: int, values: Iterable[tuple[str, Any]] | None = None) -> None:
        """Moves on by `n` steps."""
        self.update(self._current + n, values)

    def update(
        self,
        current: int,
        values: Iterable[tuple[str, Any]] | None = None,
        finalize: bool | None = None,
    ) -> None:
        """Moves to step `current`. `values` are (name, value) for the steps since the last call."""
        steps, self._current = max(current - self._current, 1), current
        for name, value in values or ():
            total, count = self._sums.get(name, (0.0, 0)) if self._is_averaged(name) else (0.0, 0)
            self._sums[name] = total + float(np.mean(value)) * steps, count + steps
        if finalize is None:
            finalize = self.target is not None and current >= self.target
        now = time.monotonic()
        is_terminal = getattr(sys.stdout, "isatty", bool)()  # a stream of the user's may lack it
        redraws = self.verbose == 1 and (is_terminal or "ipykernel" in sys.modules)
        is_due = finalize or (redraws and now - self._drawn_at >= self.interval)
        if self.verbose and is_due and is_chief():
            line = self._line(now - self._started, finalize).ljust(self._drawn_width)
            print("\r" * redraws + line, end="\n" * finalize, flush=True)
            self._drawn_at, self._drawn_width = now, len(line)

    def _is_averaged(self, name: str) -> bool:
        listed = self.stateless_metrics is None or name in self.stateless_metrics
        return listed and name not in self.stateful_metrics

    def _line(self, seconds: float, finalize: bool) -> str:
        each = seconds / max(self._current, 1)
        head = f"{self._current}/{'?' if self.target is None else self.target}"
        if self.target and self.verbose == 1:
            done = min(self.width * self._current // self.target, self.width)
            head += f" [{'=' * done:.<{self.width}}]"
        left = self.target and not finalize
        clock = (
            f"{each * ((self.target or 0) - self._current):.0f}s left"
            if left
            else f"{seconds:.0f}s"
        )
        scale, unit = (1, "s") if each >= 1 else (1e3, "ms") if each >= 1e-3 else (1e6, "us")
        parts = [head, clock, f"{each * scale:.0f}{unit}/{self.unit_name}"]
        for name, (total, count) in self._sums.items():
            mean = total / count
            parts.append(f"{name}: {mean:.4f}" if abs(mean) > 1e-3 else f"{name}: {mean:.4e}")
        return " - ".join(parts)
