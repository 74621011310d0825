"""The geometry of sliding windows, for convolution and pooling."""

import math
from collections.abc import Iterator, Sized
from typing import Any, NamedTuple

from layerkit.core.dim import Shape, Size, is_known, public_shape, shapes_agree
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_int, as_sizes, is_channels_first
from layerkit.ops.numpy.shapes import moveaxis

MOST_AXES = 3
_LARGEST = 2**31 - 1  # so that no offset in a kernel can overflow


class Window(NamedTuple):
    """Each field has an entry for each spatial axis.

    `padding` is "same", "valid", or a (before, after) pair for each axis. "same" keeps
    ceil(size / stride) positions, and puts any odd zero at the end.
    """

    size: tuple[int, ...]
    strides: tuple[int, ...]
    padding: Any
    dilation: tuple[int, ...]

    def extents(self) -> list[int]:
        return [(size - 1) * gap + 1 for size, gap in zip(self.size, self.dilation)]

    def pads(self, image: Shape) -> list[tuple[int, int]]:
        """The zeros before and after each axis. "same" needs the sizes of strided axes known."""
        if self.padding != "same":
            return [(0, 0)] * len(image) if self.padding == "valid" else list(self.padding)
        totals = [
            max(extent - 1 - (size - 1) % stride, 0)
            for size, extent, stride in zip(image, self.extents(), self.strides)
        ]
        return [(total // 2, total - total // 2) for total in totals]

    def positions(self, x: Spec) -> Shape:
        """How many places the window has along each axis of a batch of images."""
        if x.ndim != len(self.size) + 2 or not 1 <= len(self.size) <= MOST_AXES:
            raise ShapeError(
                f"expected a batch axis, {len(self.size)} spatial axes (1 to {MOST_AXES}) and a "
                f"channel axis, got shape {public_shape(x.shape)}"
            )
        if min(self.size) < 1 or max(math.prod(self.size), *self.extents()) > _LARGEST:
            raise ShapeError(f"a window of {self.size} dilated by {self.dilation} is out of range")
        image = x.shape[1:-1]
        if self.padding == "same":
            return tuple((size + step - 1) // step for size, step in zip(image, self.strides))
        spare = [
            size + sum(pair) - extent
            for size, pair, extent in zip(image, self.pads(image), self.extents())
        ]
        if any(is_known(room) and room < 0 for room in spare):
            raise ShapeError(
                f"a window of {tuple(self.extents())} does not fit in an image of "
                f"{public_shape(image)}. Use padding='same', a smaller window or a larger input."
            )
        return tuple(room // step + 1 for room, step in zip(spare, self.strides))

    def check_result(self, x: Spec, result: Spec) -> None:
        """That `result` has the batch and the positions of this window over `x`."""
        expected = (x.shape[0], *self.positions(x))
        if not shapes_agree(result.shape[:-1], expected):
            raise ShapeError(f"expected {public_shape(expected)} and channels, got {result}")

    def table(self, image: Shape, result: Shape, backwards: bool = False) -> list[int]:
        """The `lk_windows` that computes `result` from `image`, or the other way round."""
        source, target = (result, image) if backwards else (image, result)
        befores = [before for before, _ in self.pads(image[1:-1])]
        axes = [(1, 1, 1, 1, 1, 0)] * (MOST_AXES - len(self.size))
        axes += zip(target[1:-1], source[1:-1], self.size, self.strides, self.dilation, befores)
        header, spans = [source[0], source[-1], target[-1]], list[tuple[int, ...]]()
        for axis in axes:
            steps, found = (_backward_axis if backwards else _forward_axis)(*axis)
            header += [*axis[:3], *steps, len(spans), len(found)]
            spans += found
        return header + [field for span in spans for field in span]


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def _runs(
    count: int, taps: int, start: int, step: int, reach: int, sources: int
) -> Iterator[tuple[int, int, int, int, int]]:
    """Runs of positions p that have the same taps t with 0 <= start + p step + t reach < sources.

    Yields the first position, their number, the first tap's source, that tap and the taps' number.
    """
    position = 0
    while position < count:
        origin = start + position * step
        low = min(max(_ceil_div(-origin, reach), 0), taps)
        high = min(max(_ceil_div(sources - origin, reach), 0), taps)
        end = count
        for tap, edge in ((low, 0), (high, sources)):
            if tap:  # until the tap before it crosses the edge
                end = min(end, _ceil_div(edge - start - (tap - 1) * reach, step))
        yield position, end - position, origin + low * reach, low, high - low
        position = end


def _forward_axis(
    targets: int, sources: int, size: int, stride: int, dilation: int, before: int
) -> tuple[tuple[int, ...], list[Any]]:
    return (1, stride, dilation, 1), list(_runs(targets, size, -before, stride, dilation, sources))


def _backward_axis(
    targets: int, sources: int, size: int, stride: int, dilation: int, before: int
) -> tuple[tuple[int, ...], list[Any]]:
    """With taps reversed, tap t of target i is (i + shift + t dilation) / stride, where whole."""
    shift, common = before - (size - 1) * dilation, math.gcd(stride, dilation)
    period, reach, spans = stride // common, dilation // common, []
    for phase in range(min(stride, targets)):
        first = -(phase + shift) // common * pow(reach, -1, period) % period
        taps = 0 if (phase + shift) % common else max(_ceil_div(size - first, period), 0)
        start = (phase + shift + first * dilation) // stride
        count = _ceil_div(targets - phase, stride)
        for position, length, source, tap, used in _runs(count, taps, start, 1, reach, sources):
            spans.append((phase + position * stride, length, source, first + tap * period, used))
    return (stride, 1, reach, period), spans


def per_axis(value: Any, rank: int, name: str, least: int = 1) -> tuple[int, ...]:
    """One whole number or `rank` of them, as a tuple of `rank`."""
    if type(value) is int:
        values = (value,) * rank
    else:
        given = as_sizes(() if value is None else value, f"`{name}`")
        values = tuple([as_int(size, f"`{name}`") for size in given])
        values *= 1 if isinstance(value, Sized) else rank
    if len(values) != rank or not all(least <= size <= _LARGEST for size in values):
        raise ArgumentError(
            f"`{name}` must be a whole number from {least} up, or {rank} of them; got {value!r}"
        )
    return values


def padding_of(value: Any, *others: str) -> str:
    choices = ("valid", "same", *others)
    if not isinstance(value, str) or value.lower() not in choices:
        raise ArgumentError(f"`padding` must be one of {choices}, got {value!r}")
    return value.lower()


def spatial_rank(x: Tensor) -> int:
    if not 3 <= x._spec.ndim <= MOST_AXES + 2:
        raise ShapeError(
            f"expected a batch axis, 1 to {MOST_AXES} spatial axes and a channel axis, got shape "
            f"{x.shape}"
        )
    return x._spec.ndim - 2


def to_channels_last(x: Tensor, data_format: str | None) -> Tensor:
    return moveaxis(x, 1, -1) if is_channels_first(data_format) else x


def from_channels_last(x: Tensor, data_format: str | None) -> Tensor:
    return moveaxis(x, -1, 1) if is_channels_first(data_format) else x


def with_image(x: Spec, image: Shape, channels: Size) -> Spec:
    return Spec((x.shape[0], *image, channels), x.dtype)
