"""Reads image files into batches of one size, on several threads."""

import contextlib
import copy
import functools
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layerkit.core.context import isolated
from layerkit.core.dispatch import apply
from layerkit.core.spec import intern_spec
from layerkit.core.tensor import Tensor, allocate, array_over, from_array
from layerkit.data.batching import Batch
from layerkit.data.elements import values_of
from layerkit.data.mapping import Map
from layerkit.data.stage import SKIPPED, Elements, Run, Stage, Wanted
from layerkit.data.workers import map_in_threads
from layerkit.native.cores import usable_cores
from layerkit.ops.image.resampling import RESAMPLE, Taps
from layerkit.ops.image.resizing import Window, known_taps, window_to_resize
from layerkit.utils.image_files import COLOR_MODES, read_pixels
from layerkit.utils.jpeg import JpegDecoder

_BYTES_READ_AHEAD = 2**17
_SAMPLED_FILES = 16
# Rough times for a file: to decode a byte, to make a new pixel, and for its Python.
_NANOSECONDS_PER_BYTE, _NANOSECONDS_PER_PIXEL, _NANOSECONDS_WITH_THE_GIL = 12, 3, 50_000
# Exif orientations. The stored image is transposed first, if at all, and then mirrored.
_TRANSPOSED, _UPSIDE_DOWN, _MIRRORED = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)


class ImageFormat(NamedTuple):
    """What each file is made into."""

    height: int
    width: int
    color_mode: str
    interpolation: str
    crops: bool
    pads: bool
    channels_first: bool


def _letterbox(old: Sequence[int], room: Sequence[int]) -> Window:
    """Where a picture lies that is resized to fit. Padding it first would blur its edge."""
    scale = min(map(Fraction, room, old))
    top, left = ((most - size * scale) // 2 for most, size in zip(room, old))
    return Window(top, left, *(max(int(size * scale), 1) for size in old))


@functools.lru_cache(maxsize=1024)
def _layout(
    format: ImageFormat, rows: int, columns: int, orientation: int
) -> tuple[tuple[Tensor, ...], tuple[slice, slice]]:
    """The taps for a stored image's rows and columns, and the part of the result that they fill.

    They also crop and mirror, so that a large photo is never copied or turned.
    """
    old = (columns, rows) if orientation in _TRANSPOSED else (rows, columns)
    room = format.height, format.width
    source = window_to_resize(old, room, crop=format.crops)
    target = _letterbox(old, room) if format.pads else Window(0, 0, *room)

    def taps(axis: int, is_reversed: bool) -> Taps:
        sizes = source[2 + axis], target[2 + axis]
        places, weights = known_taps(*sizes, format.interpolation, False, "float32")
        places = places + source[axis]
        return Taps(old[axis] - 1 - places if is_reversed else places, weights)

    with isolated():
        down, across = taps(0, orientation in _UPSIDE_DOWN), taps(1, orientation in _MIRRORED)
    top, left, height, width = target
    tables = (*across, *down) if orientation in _TRANSPOSED else (*down, *across)
    return tables, (slice(top, top + height), slice(left, left + width))


def _contents(decoder: JpegDecoder, paths: Iterable[str]) -> Iterator[bytes]:
    """Reads small files many at a time. System calls between them would slow their decoding."""
    waiting, size = [], 0
    for path in paths:
        waiting.append(decoder.read(path))
        if (size := size + len(waiting[-1])) > _BYTES_READ_AHEAD:
            yield from waiting
            waiting, size = [], 0
    yield from waiting


def _read_into(images: Iterable[NDArray[Any]], paths: Collection[str], format: ImageFormat) -> None:
    decoder = JpegDecoder(format.color_mode)
    for image, path, data in zip(images, paths, _contents(decoder, paths)):
        if (found := decoder.decode(data)) is None:
            array = read_pixels(path, format.color_mode)
            found = from_array(array[None], array.dtype.name), 1
        _resize_into(image, *found, format)


def _resize_into(
    image: NDArray[Any], pixels: Tensor, orientation: int, format: ImageFormat
) -> None:
    tables, part = _layout(format, *pixels._spec.shape[1:3], orientation)
    resized = apply(RESAMPLE, (pixels, *tables), (image.shape[2], False))._view()[0]
    if format.pads:
        image.fill(0)
    image[part] = resized.swapaxes(0, 1) if orientation in _TRANSPOSED else resized


def _new_images(format: ImageFormat, *outer: int) -> tuple[Tensor, NDArray[Any]]:
    """A tensor to fill in, and its memory with the channels last."""
    size, channels = (format.height, format.width), len(COLOR_MODES[format.color_mode])
    shape = (channels, *size) if format.channels_first else (*size, channels)
    tensor = allocate(intern_spec((*outer, *shape), "float32"))
    memory = array_over(tensor._data, tensor._spec)
    return tensor, np.moveaxis(memory, -3, -1) if format.channels_first else memory


def read_one(format: ImageFormat, path: str) -> Tensor:
    tensor, memory = _new_images(format)
    _read_into([memory], [path], format)
    return tensor


def useful_workers(paths: NDArray[Any], format: ImageFormat) -> int:
    """How many threads these files can keep busy. With more, they would only queue for the GIL."""
    sample = paths[:: len(paths) // _SAMPLED_FILES + 1]
    size = sum(os.path.getsize(path) for path in sample if os.path.isfile(path)) / len(sample)
    unlocked = size * _NANOSECONDS_PER_BYTE + format.height * format.width * _NANOSECONDS_PER_PIXEL
    return min(1 + int(unlocked / _NANOSECONDS_WITH_THE_GIL), usable_cores())


class _Task(NamedTuple):
    images: Iterable[NDArray[Any]]
    paths: Collection[str]
    element: Any  # the batch, if this is its last task


class ImageBatches(Batch):
    """A Batch of a Map from the numbers of `paths` to images, which reads each into its row."""

    def __init__(self, images: Map, size: int, paths: NDArray[Any], format: ImageFormat) -> None:
        super().__init__(images, size, drop_remainder=False)
        self.numbers, self.workers = images.source, images.workers
        self.paths, self.format = paths, format

    def shared(self, rank: int, size: int) -> Stage:
        stage = copy.copy(self)
        stage.rank, stage.ranks = rank, size
        return stage

    def _tasks(self, batches: Elements) -> Iterator[_Task]:
        """A batch is shared among the workers, so that even a single one keeps them all busy."""
        for batch in batches:
            if batch is SKIPPED:
                yield _Task((), (), SKIPPED)
                continue
            numbers, *labels = batch if type(batch) is tuple else (batch,)
            paths = self.paths[values_of(numbers)]
            tensor, images = _new_images(self.format, len(paths))
            parts = min(self.workers, len(paths))
            for part in range(1, parts):
                yield _Task(images[part::parts], paths[part::parts], None)
            step = max(parts, 1)
            yield _Task(images[::step], paths[::step], (tensor, *labels) if labels else tensor)

    def _run(self, task: _Task) -> Any:
        _read_into(task.images, task.paths, self.format)
        return task.element

    def elements(self, run: Run, wanted: Wanted) -> Elements:
        if run.on_error is not None:  # the next image takes the place of one that fails
            yield from super().elements(run, wanted)
            return
        numbers = Batch(self.numbers, self.size, False, share=(self.rank, self.ranks))
        with numbers.read(run, wanted) as batches:
            done = map_in_threads(self._run, self._tasks(batches), self.workers, self.workers)
            with contextlib.closing(done):
                yield from (element for element in done if element is not None)
