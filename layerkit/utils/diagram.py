"""Drawing boxes and arrows in rows, with matplotlib."""

import itertools
from statistics import fmean
from typing import Any

import numpy as np

from layerkit.core.optional import require
from layerkit.summary.figures import PLAIN_TEXT, new_figure

# Sizes are in points.
_FONT, _LETTER, _LINE = 10, 6.03, 13
_PADDING, _GAP = 7, 22
_MOST_PIXELS = 2**15


class Box:
    """One with no lines is a bend in an arrow that passes a row."""

    def __init__(self, lines: list[str], sources: list["Box"]) -> None:
        self.lines, self.sources = lines, list(dict.fromkeys(sources))
        self.row: int = max((source.row + 1 for source in sources), default=0)
        self.place = 0.0  # of its middle, along the row

    def size(self) -> tuple[float, float]:
        if not self.lines:
            return 0, 0
        width = max(map(len, self.lines)) * _LETTER
        return width + 2 * _PADDING, len(self.lines) * _LINE + _PADDING


def _in_rows(boxes: list[Box]) -> list[list[Box]]:
    rows: list[list[Box]] = [[] for _ in range(max(box.row for box in boxes) + 1)]
    for box in boxes:
        for index, source in enumerate(box.sources):
            while source.row + 1 < box.row:
                source = box.sources[index] = Box([], [source])
                rows[source.row].append(source)
        rows[box.row].append(box)
    return rows


def _spread(row: list[Box], axis: int) -> None:
    """Puts each box as near as it can be to the middle of its sources."""
    wanted = {box: fmean([each.place for each in box.sources] or [0]) for box in row}
    row.sort(key=wanted.__getitem__)
    row[0].place = wanted[row[0]]
    for before, box in itertools.pairwise(row):
        clear = before.place + (before.size()[axis] + box.size()[axis]) / 2 + _GAP
        box.place = max(wanted[box], clear)
    drift = fmean(box.place - wanted[box] for box in row)
    for box in row:
        box.place -= drift


def draw(boxes: list[Box], sideways: bool, square: bool, dpi: float) -> Any:
    """A Figure. Sources come before the boxes that use them. `square` arrows have right angles."""
    rows, along = _in_rows(boxes), int(sideways)
    for row in rows:
        _spread(row, along)
    depths = [max(box.size()[1 - along] for box in row) for row in rows]
    ends = np.cumsum(np.add(depths, _GAP))
    first = min(box.place - box.size()[along] / 2 for row in rows for box in row) - _GAP
    last = max(box.place + box.size()[along] / 2 for row in rows for box in row) + _GAP

    def point(place: float, depth: float) -> tuple[float, float]:
        return (depth, place - first) if sideways else (place - first, depth)

    def edge(box: Box, side: int) -> float:
        return ends[box.row] - depths[box.row] / 2 + side * box.size()[1 - along] / 2

    width, height = point(last, ends[-1] + _GAP)
    dpi = min(dpi, _MOST_PIXELS * 72 / max(width, height))
    figure = new_figure("plot_model", figsize=(width / 72, height / 72), dpi=dpi)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    for box in itertools.chain(*rows):
        if box.lines:
            _draw_box(axes, box, *point(box.place, edge(box, 0)))
        for source in box.sources:
            turn = ends[source.row] + _GAP / 3
            path = [(source.place, edge(source, 1)), (box.place, edge(box, -1))]
            path[1:1] = [(source.place, turn), (box.place, turn)] if square else []
            _draw_arrow(axes, [point(*each) for each in path], head=bool(box.lines))
    return figure


def _draw_box(axes: Any, box: Box, x: float, y: float) -> None:
    patches = require("matplotlib.patches", "plot_model")
    width, height = box.size()
    corner = x - width / 2, y - height / 2
    axes.add_patch(patches.Rectangle(corner, width, height, fc="#eef3fa", ec="#334", lw=0.8))
    style = {"family": "monospace", "size": _FONT, "ha": "center", "va": "center", **PLAIN_TEXT}
    for index, line in enumerate(box.lines):
        down = (index - (len(box.lines) - 1) / 2) * _LINE
        axes.text(x, y + down, line, weight="normal" if index else "bold", **style)


def _draw_arrow(axes: Any, points: list[tuple[float, float]], head: bool) -> None:
    patches, paths = (require(f"matplotlib.{name}", "plot_model") for name in ("patches", "path"))
    style = {"arrowstyle": "-|>" if head else "-", "mutation_scale": 9, "color": "#334", "lw": 0.8}
    axes.add_patch(patches.FancyArrowPatch(path=paths.Path(points), **style))
