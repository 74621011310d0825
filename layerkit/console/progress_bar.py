"""The progress of any long job, on standard output.

    with ProgressBar(f"Downloading {name}", size, unit="B") as bar:
        while block := response.read(2**18):
            bar.advance(file.write(block))

    for path in track(paths, "Reading images", len(paths), unit="file"):
        ...

A terminal or a notebook gets a bar after a second, and a log a plain line after half a minute.
A job that ends sooner prints nothing.
"""

import functools
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

from layerkit.console.output import output_kind, printable, say
from layerkit.distribution.group import is_chief

T = TypeVar("T")
Values = Mapping[str, Any] | None

_FIRST_LOG_SECONDS = 30.0
_MOST_LOG_SECONDS = 900.0
_NOTEBOOK_COLUMNS = 110
_SEPARATOR = " - "


class ProgressBar:
    """One job's progress. One thread updates it.

    Args:
        title: What the job is.
        total: The units in the job, or None if that is unknown.
        unit: What is counted. "B" is shown as kB, MB or GB.
        visible: False for silence.
        done: The units that an earlier run did.
        delay: The seconds before the bar is first drawn.
        interval: The fewest seconds between two drawings.
        width: The most columns for the bar itself.
    """

    def __init__(
        self,
        title: str,
        total: int | None = None,
        unit: str = "step",
        *,
        visible: bool = True,
        done: int = 0,
        delay: float = 1.0,
        interval: float = 0.1,
        width: int = 20,
    ) -> None:
        self.title, self.total, self.unit, self.done = title, total, unit, done
        self.was_shown = False
        self._first, self._interval, self._width = done, interval, width
        self._drawing: Any = None
        self._started = perf_counter()
        self._due = self._started + delay if visible and is_chief() else math.inf
        self._log_due = self._started + _FIRST_LOG_SECONDS

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.clear()
        if self.was_shown and error_type is None:
            self.finish()

    def advance(self, count: int = 1) -> None:
        self.update(self.done + count)

    def update(self, done: int, values: Callable[[], Values] = dict) -> None:
        """`values` gives numbers to show by name. It is called only if they will be shown."""
        self.done = done
        if (now := perf_counter()) < self._due:
            return
        self._due = now + self._interval
        if output_kind() != "log":
            self._draw(_describe(values()))
        elif now >= self._log_due:
            # The gaps grow with the job, so that a night's work leaves a page and not a book.
            gap = min(max((now - self._started) / 4, _FIRST_LOG_SECONDS), _MOST_LOG_SECONDS)
            self._log_due, self.was_shown = now + gap, True
            parts = [printable(self.title), self._count(self.done), self._clock()]
            say(_joined(parts + _describe(values())))

    def clear(self) -> None:
        """Takes the bar off the screen, until the next update."""
        if self._drawing is not None:
            self._drawing.close()
            self._drawing = None

    def finish(self, values: Values = None) -> None:
        """Replaces the bar with a line that stays."""
        self.clear()
        self.total = self.total or self.done
        seconds = _duration(perf_counter() - self._started)
        parts = [printable(self.title), self._count(self.done), seconds, self._pace()]
        parts += _describe(values)
        say(_wrapped(parts, _columns()) if output_kind() == "terminal" else _joined(parts))

    def _count(self, done: int) -> str:
        if self.unit != "B":
            return f"{done}/{self.total or '?'}"
        size, name = _byte_unit(self.total or done)
        total = f"/{self.total / size:.1f}" if self.total else ""
        return f"{done / size:.1f}{total} {name}"

    def _seconds_each(self) -> float:
        return (perf_counter() - self._started) / max(self.done - self._first, 1)

    def _pace(self) -> str:
        if self.unit != "B":
            return f"{_duration(self._seconds_each())}/{self.unit}"
        rate = 1 / max(self._seconds_each(), 1e-12)
        size, name = _byte_unit(rate)
        return f"{rate / size:.1f} {name}/s"

    def _clock(self) -> str:
        if self.total and self._first < self.done < self.total:
            return f"{_minutes(self._seconds_each() * (self.total - self.done))} left"
        return _minutes(perf_counter() - self._started)

    def _draw(self, values: list[str]) -> None:
        """Shows what fits. The count matters most, then the title, a value and the time left."""
        from tqdm.utils import disp_len, disp_trim

        columns = _columns()
        count = self._count(self.done).rjust(len(self._count(self.total or 0)))
        title = disp_trim(printable(self.title), max(columns - len(count) - 1, 0))
        head = f"{title} {count}" if title else count
        room = columns - disp_len(head)
        width = min(self._width, columns // 8) if self.total and room >= 40 else 0
        room -= width + 3 if width else 0
        clock, pace, shown = self._clock(), self._pace(), set()
        for part in (*values[:1], clock, *values[1:], pace):
            if (room := room - len(_SEPARATOR) - disp_len(part)) >= 0:
                shown.add(part)
        tail = "".join(_SEPARATOR + part for part in (clock, pace, *values) if part in shown)
        layout = _escaped(head) + (f" |{{bar:{width}}}|" if width else "") + _escaped(tail)
        done = min(self.done, self.total or 0)
        if self._drawing is None:
            self._drawing = _tqdm_class()(
                total=self.total,
                initial=done,
                bar_format=layout,
                file=sys.stdout,
                leave=False,
                ncols=columns,
                nrows=20,  # some terminals report none, and tqdm would then hide the bar
                position=0 if output_kind() == "notebook" else None,  # which cannot move up
            )
        else:
            self._drawing.bar_format, self._drawing.ncols, self._drawing.n = layout, columns, done
            self._drawing.refresh()
        self.was_shown = True


def track(
    items: Iterable[T],
    title: str,
    total: int | None = None,
    unit: str = "step",
    *,
    visible: bool = True,
) -> Iterator[T]:
    """Gives the items, and counts each on a ProgressBar once the caller is done with it."""
    with ProgressBar(title, total, unit, visible=visible) as bar:
        for item in items:
            yield item
            bar.advance()


@functools.cache
def _tqdm_class() -> type:
    from tqdm import tqdm

    return type("Bar", (tqdm,), {"monitor_interval": 0})  # no thread of its own


def _columns() -> int:
    """One short of the terminal's width, because a full line wraps on some."""
    if output_kind() == "notebook":
        return _NOTEBOOK_COLUMNS
    import shutil  # slow to import, and a quiet run needs no width

    return max(shutil.get_terminal_size().columns - 1, 1)


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _joined(parts: list[str]) -> str:
    return _SEPARATOR.join(filter(None, parts))


def _wrapped(parts: list[str], columns: int) -> str:
    """Breaks lines between the parts, where a terminal would break them within a number."""
    first, *others = filter(None, parts)
    lines = [first]
    for part in others:
        if len(lines[-1] + _SEPARATOR + part) <= columns:
            lines[-1] += _SEPARATOR + part
        else:
            lines.append(f"  {part}")
    return "\n".join(lines)


def _describe(values: Values) -> list[str]:
    return [printable(f"{name}: {_number(value)}") for name, value in (values or {}).items()]


def _number(value: Any) -> str:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or not array.size:
        return str(value)
    mean = float(array.mean())
    return f"{mean:.4f}" if not mean or 1e-3 <= abs(mean) < 1e6 else f"{mean:.4e}"


def _byte_unit(count: float) -> tuple[float, str]:
    return (1e9, "GB") if count >= 1e9 else (1e6, "MB") if count >= 1e6 else (1e3, "kB")


def _duration(seconds: float) -> str:
    if seconds >= 100:
        return _minutes(seconds)
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e6:.0f} us"


def _minutes(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"
