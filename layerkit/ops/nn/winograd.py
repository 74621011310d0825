"""Cuts a convolution over two axes into the pieces that Winograd's algorithm takes.

core_c/kernels/support/winograd.h has the algorithm and the table's layout.
"""

import itertools
import math
from typing import NamedTuple

from layerkit.core.dim import Shape
from layerkit.ops.nn.windows import Window

_TILE, _TAPS, _POINTS = 4, 3, 6
_LEAST_CHANNELS = 12
_MOST_TAPS, _MOST_PHASES = 81, 16
# The choice must not depend on the batch, or a row's bits would. It is made for this many images,
# or for this many tiles if that is more, since the smallest images come in larger batches.
_USUAL_BATCH, _USUAL_TILES = 4, 16


class _Piece(NamedTuple):
    """Up to three taps along one axis. A missing one is -1, and spares the point at its end."""

    origin: int
    taps: tuple[int, ...]

    @property
    def points(self) -> range:
        return range(self.taps[0] < 0, _POINTS - (self.taps[-1] < 0))


class _Axis(NamedTuple):
    """Targets `target_step` apart form a phase, whose windows move by `source_step`."""

    source_step: int
    target_step: int
    tiles: int
    phases: list[list[_Piece]]
    products: int  # the taps that meet a source pixel, over all targets


def _axis(
    backwards: bool, targets: int, sources: int, size: int, stride: int, dilation: int, before: int
) -> _Axis:
    def source(target: int, tap: int) -> int | None:
        if not backwards:
            return target * stride + tap * dilation - before
        place, rest = divmod(target + before - tap * dilation, stride)
        return None if rest else place

    period = math.lcm(stride, dilation)
    source_step, target_step = (
        (period // stride, period) if backwards else (period, period // stride)
    )
    phases, products = [], 0
    for phase in range(min(target_step, targets, _MOST_PHASES + 1)):
        reads = [(at, tap) for tap in range(size) if (at := source(phase, tap)) is not None]
        reads.sort(key=lambda read: (read[0] % source_step, read[0]))
        pieces = []
        for _, group in itertools.groupby(reads, lambda read: read[0] % source_step):
            places, taps = zip(*group)
            for first in range(0, len(taps), _TAPS):
                some = taps[first : first + _TAPS]
                is_short = len(some) < _TAPS
                slots = (*[-1] * is_short, *some, -1)[:_TAPS]
                pieces.append(_Piece(places[first] - is_short * source_step, slots))
        phases.append(pieces)
        count = len(range(phase, targets, target_step))
        for at, _ in reads:
            products += max(
                0, min(count, -((at - sources) // source_step)) - max(0, -(at // source_step))
            )
    tiles = -(-targets // (target_step * _TILE))
    return _Axis(source_step, target_step, tiles, phases, products)


def _saves_time(down: _Axis, across: _Axis, depth: int, columns: int, batch: int | None) -> bool:
    """Compares rough counts of cycles for one image, on vectors of 8 lanes."""
    per_tile = weights = 0.0
    for lines, row in itertools.product(down.phases, across.phases):
        per_tile += 16 * columns
        for first, second in itertools.product(lines, row):
            positions = len(first.points) * len(second.points)
            per_tile += positions * (depth + 8) * columns / 16 + 14 * depth
            weights += 8 * depth * columns
    tiles = down.tiles * across.tiles
    ours = tiles * per_tile + weights / (batch or max(_USUAL_BATCH, _USUAL_TILES // max(tiles, 1)))
    return ours < 0.85 * down.products * across.products * depth * columns / 16


def tiling(
    window: Window, image: Shape, result: Shape, backwards: bool = False, batch: int | None = None
) -> list[int] | None:
    """The `lk_tiling` that computes `result` from `image`, or the other way round.

    None where the plain sums are as fast for `batch` images, or for a usual batch. One spatial
    axis is never tiled: rounding errors spread within a tile, and a causal result would depend on
    later steps.
    """
    source, target = (result, image) if backwards else (image, result)
    is_small = min(source[-1], target[-1]) < _LEAST_CHANNELS
    if len(window.size) != 2 or is_small or not 1 < math.prod(window.size) <= _MOST_TAPS:
        return None
    befores = [before for before, _ in window.pads(image[1:-1])]
    sizes = zip(target[1:3], source[1:3], window.size, window.strides, window.dilation, befores)
    down, across = axes = [_axis(backwards, *each) for each in sizes]
    is_whole = all(all(axis.phases) for axis in axes)  # each phase has a tap
    count = len(down.phases) * len(across.phases)
    if not (
        is_whole
        and count <= _MOST_PHASES
        and _saves_time(down, across, source[-1], target[-1], batch)
    ):
        return None

    phases: list[tuple[int, ...]] = []
    pieces: list[tuple[int, ...]] = []
    for (y, lines), (x, row) in itertools.product(*(enumerate(axis.phases) for axis in axes)):
        phases.append((y, x, len(pieces), len(lines) * len(row)))
        for first, second in itertools.product(lines, row):
            taps = [
                -1 if min(i, j) < 0 else i * window.size[1] + j
                for i in first.taps
                for j in second.taps
            ]
            positions = sum(1 << j * _POINTS + i for i in first.points for j in second.points)
            pieces.append((first.origin, second.origin, *taps, positions))
    return [
        *(source[0], source[-1], target[-1], math.prod(window.size), *source[1:3], *target[1:3]),
        *(down.source_step, across.source_step, down.target_step, across.target_step),
        *(down.tiles, across.tiles, len(phases), max(phase[-1] for phase in phases)),
        *itertools.chain(*phases, *pieces),
    ]


def gradient_tiling(window: Window, image: Shape, result: Shape) -> list[int] | None:
    """The tiling for the gradient of the weights, which has one phase.

    That gradient sums over rows and steps, so tiles may span them. A batch of sequences is then one
    image, or with dilation each sequence is an image whose lines are as long as the gaps.
    """
    if len(window.size) == 1:
        (before, after), (size,), (gap,) = *window.pads(image[1:-1]), window.size, window.dilation
        if gap == 1:
            window = Window((1, size), (1, *window.strides), ((0, 0), (before, after)), (1, 1))
            image, result = (1, *image), (1, *result)
        elif window.strides == (1,) and not any(x % gap for x in (image[1], before, after)):
            window = Window((size, 1), (1, 1), ((before // gap, after // gap), (0, 0)), (1, 1))
            image, result = ((x[0], x[1] // gap, gap, x[2]) for x in (image, result))
    if max(window.dilation) > 1 or 0 in image:
        return None
    return tiling(window, image, result, batch=image[0])
