"""The drawing behind `History.plot`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from layerkit.core.errors import ArgumentError, StateError
from layerkit.summary.figures import PLAIN_TEXT, new_figure, save_figure

_MOST_COLUMNS = 3


def plot_history(
    history: Mapping[str, Sequence[Any]],
    epochs: Mapping[str, Sequence[int]],
    metrics: str | Sequence[str] | None = None,
    to_file: Any = None,
) -> Any:
    """A matplotlib Figure with a panel for each metric, for training and validation together."""
    history = {key: values for key, values in history.items() if _are_numbers(values)}
    known = list(dict.fromkeys(name.removeprefix("val_") for name in history))
    if not known:
        raise StateError("there is nothing to plot: no epoch has ended yet")
    names = [metrics] if isinstance(metrics, str) else list(metrics or known)
    for name in names:
        if name not in (*known, *history):
            raise ArgumentError(f"the history has no {name!r}; it has {', '.join(history)}")
    columns = min(len(names), _MOST_COLUMNS)
    rows = math.ceil(len(names) / columns)
    figure = new_figure("History.plot", figsize=(4 * columns, 3 * rows), layout="constrained")
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, place)
        for key in (name, f"val_{name}"):
            if key in history:
                _draw_curve(axes, epochs.get(key, ()), history[key], key.startswith("val_"))
        axes.set_title(name, **PLAIN_TEXT)
        axes.set_xlabel("epoch")
        axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        axes.grid(alpha=0.3)
        axes.legend()
    if to_file is not None:
        save_figure(figure, to_file)
    return figure


def _are_numbers(values: Sequence[Any]) -> bool:
    return len(values) > 0 and all(np.asarray(value).dtype.kind in "biuf" for value in values)


def _draw_curve(axes: Any, epochs: Sequence[int], values: Sequence[Any], held_out: bool) -> None:
    # People join the lists of two runs by hand, and then the epochs are not known.
    logged = np.add(epochs if len(epochs) == len(values) else range(len(values)), 1)
    curves = np.asarray(values, "float64").reshape(len(values), -1)
    label, color = ("validation", "C1") if held_out else ("training", "C0")
    axes.plot(logged, curves, marker=".", color=color)[0].set_label(label)
