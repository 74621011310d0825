"""What an ImageDataGenerator does to images."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.compat.image import transforms
from layerkit.core.conversion import as_float, as_tensor
from layerkit.core.dtypes import floatx
from layerkit.core.errors import ArgumentError, ShapeError, StateError
from layerkit.core.pickling import Picklable
from layerkit.core.tensor import Tensor
from layerkit.core.validation import data_format_of, is_channels_first, one_of

_EPSILON = 1e-6
_PIXELS_AT_ONCE = 2**16  # so that a transform's tables stay in the cache
_ONE_IMAGE = (-3, -2, -1)


class Augmenter(Picklable):
    """The base of ImageDataGenerator, which has the meaning of each argument."""

    def __init__(
        self,
        featurewise_center: bool = False,
        samplewise_center: bool = False,
        featurewise_std_normalization: bool = False,
        samplewise_std_normalization: bool = False,
        zca_whitening: bool = False,
        zca_epsilon: float = 1e-6,
        rotation_range: float = 0,
        width_shift_range: Any = 0.0,
        height_shift_range: Any = 0.0,
        brightness_range: Sequence[float] | None = None,
        shear_range: float = 0.0,
        zoom_range: Any = 0.0,
        channel_shift_range: float = 0.0,
        fill_mode: str = "nearest",
        cval: float = 0.0,
        horizontal_flip: bool = False,
        vertical_flip: bool = False,
        rescale: float | None = None,
        preprocessing_function: Callable[[Any], Any] | None = None,
        data_format: str | None = None,
        validation_split: float = 0.0,
        interpolation_order: int = 1,
        dtype: Any = None,
    ) -> None:
        if validation_split and not 0 < validation_split < 1:
            raise ArgumentError(f"validation_split must be between 0 and 1, got {validation_split}")
        self.featurewise_center = (
            featurewise_center or featurewise_std_normalization or zca_whitening
        )
        self.featurewise_std_normalization = featurewise_std_normalization and not zca_whitening
        self.samplewise_center = samplewise_center or samplewise_std_normalization
        self.samplewise_std_normalization = samplewise_std_normalization
        self.zca_whitening, self.zca_epsilon = zca_whitening, zca_epsilon
        self.rotation_range, self.shear_range = rotation_range, shear_range
        self.width_shift_range, self.height_shift_range = width_shift_range, height_shift_range
        if brightness_range is not None:
            transforms.as_range("brightness_range", brightness_range)
        self.brightness_range, self.channel_shift_range = brightness_range, channel_shift_range
        zooms = zoom_range if np.ndim(zoom_range) else (1 - zoom_range, 1 + zoom_range)
        self.zoom_range = list(transforms.as_range("zoom_range", zooms))
        self.fill_mode, self.cval = one_of("fill_mode", fill_mode, transforms.FILL_MODES), cval
        self.horizontal_flip, self.vertical_flip = horizontal_flip, vertical_flip
        self.rescale, self.preprocessing_function = rescale, preprocessing_function
        self.data_format = data_format_of(data_format)
        axes = (2, 3, 1) if is_channels_first(data_format) else (1, 2, 3)
        self.row_axis, self.col_axis, self.channel_axis = axes
        self._validation_split = validation_split or 0.0  # a name that Keras's subclasses read
        self.interpolation_order = one_of("interpolation_order", interpolation_order, (0, 1))
        self.dtype = dtype or floatx()
        self.mean: Any = None
        self.std: Any = None
        self.zca_whitening_matrix: Any = None

    def get_random_transform(self, img_shape: Sequence[int], seed: Any = None) -> dict[str, Any]:
        """What `apply_transform` takes, for an image of shape `img_shape`.

        With no `seed`, NumPy's global generator gives one.
        """
        draws = random.Random(int(np.random.randint(2**31) if seed is None else seed))
        # As many whatever the options, so that an image and its mask may differ in some of them.
        numbers = [draws.random() for _ in range(10)]
        signed = [2 * number - 1 for number in numbers]
        low, high = self.zoom_range
        is_lit = self.brightness_range is not None
        dim, bright = (0, 0) if self.brightness_range is None else self.brightness_range
        return {
            "tx": _shift(signed[7], self.width_shift_range, img_shape[self.col_axis - 1]),
            "ty": _shift(signed[8], self.height_shift_range, img_shape[self.row_axis - 1]),
            "theta": signed[0] * (self.rotation_range or 0),
            "shear": signed[1] * (self.shear_range or 0),
            "zx": low + numbers[2] * (high - low),
            "zy": low + numbers[3] * (high - low),
            "flip_horizontal": bool(self.horizontal_flip) and numbers[4] < 0.5,
            "flip_vertical": bool(self.vertical_flip) and numbers[5] < 0.5,
            "brightness": dim + numbers[6] * (bright - dim) if is_lit else None,
            "channel_shift_intensity": signed[9] * (self.channel_shift_range or 0) or None,
        }

    def apply_transform(self, x: Any, transform_parameters: Mapping[str, Any]) -> NDArray[Any]:
        """One image `x`, changed as the dict `transform_parameters` says.

        Its keys may be "theta", "tx", "ty", "shear", "zx" and "zy", as in `apply_affine_transform`;
        "flip_horizontal" and "flip_vertical"; "channel_shift_intensity"; and "brightness".
        """
        if (image := as_tensor(x)).ndim != 3:
            raise ShapeError(f"expected one image, with three axes; got shape {image.shape}")
        return _transformed(self, image[None], [transform_parameters])[0].numpy()

    def random_transform(self, x: Any, seed: Any = None) -> NDArray[Any]:
        """One image `x`, changed as `get_random_transform` says for this `seed`."""
        return self.apply_transform(x, self.get_random_transform(np.shape(x), seed))

    def standardize(self, x: Any) -> NDArray[Any]:
        """An image or a batch `x`, preprocessed, rescaled and normalized.

        An array of floats is changed in place too.
        """
        function = self.preprocessing_function
        x = x if function is None else function(x)
        result = _normalized(self, _rescaled(self, as_float(x))).numpy()
        if isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.flags.writeable:
            x[...] = result
        return result

    def fit(self, x: Any, augment: bool = False, rounds: int = 1, seed: Any = None) -> None:
        """Finds the `mean`, `std` and whitening matrix that the featurewise options need.

        Args:
            x: A batch of images. With `validation_split`, the validation subset is left out.
            augment: Whether they are measured after `rounds` random transforms of each.
            seed: For those transforms.
        """
        x = checked_batch(x)
        if not self.featurewise_center:
            return
        x = x[int(len(x) * self._validation_split) :]
        if augment:
            seeds = random.Random(int(np.random.randint(2**31) if seed is None else seed))
            every = (image for _ in range(rounds) for image in x.astype(self.dtype))
            x = np.stack([self.random_transform(image, seeds.getrandbits(31)) for image in every])
        images = _rescaled(self, as_float(_preprocessed(self, x.astype(self.dtype))))
        others = (0, self.row_axis, self.col_axis)
        mean = ops.mean(images, others, keepdims=True)[0]
        self.mean = mean.numpy()
        if self.featurewise_std_normalization:
            self.std = ops.std(images, others, keepdims=True)[0].numpy()
        if self.zca_whitening:
            rows = ops.reshape(images - mean, (len(x), -1))
            _, spreads, axes = ops.svd(rows, full_matrices=False)
            gains = math.sqrt(len(x)) / (spreads + self.zca_epsilon)
            self.zca_whitening_matrix = ops.matmul(axes.T * gains, axes).numpy()


def checked_batch(x: Any) -> NDArray[Any]:
    if (images := np.asarray(x)).ndim != 4:
        raise ShapeError(
            f"expected images of shape (count, height, width, channels), got {images.shape}. For "
            "grey ones, add an axis with x[..., None]."
        )
    return images


def _shift(draw: float, choices: Any, size: int) -> float:
    """In pixels, for a draw from -1 to 1.

    `choices` is a list, a whole number to stay below, or a float to stay within.
    """
    if choices is None or not np.any(choices):
        return 0.0
    if np.ndim(choices):
        amount = choices[int(abs(draw) * len(choices)) % len(choices)] * math.copysign(1, draw)
    else:
        amount = int(draw * choices) if isinstance(choices, int | np.integer) else draw * choices
    return float(amount * (size if np.max(np.abs(choices)) < 1 else 1))


def _transformed(source: Augmenter, images: Tensor, changes: Sequence[Mapping[str, Any]]) -> Tensor:
    images = ops.moveaxis(images, source.channel_axis, 3)
    if any(map(transforms.is_moved, changes)):
        how = source.fill_mode, source.cval, source.interpolation_order
        images = transforms.moved(images, changes, *how)
    if any(shifts := [change.get("channel_shift_intensity") or 0 for change in changes]):
        images = transforms.with_channels_shifted(images, shifts)
    for axis, key in ((2, "flip_horizontal"), (1, "flip_vertical")):
        if any(flips := [bool(change.get(key)) for change in changes]):
            images = ops.where(np.reshape(flips, (-1, 1, 1, 1)), ops.flip(images, axis), images)
    if None not in (factors := [change.get("brightness") for change in changes]):
        images = transforms.brightened(images, factors)  # type: ignore[arg-type]
    return ops.moveaxis(images, 3, source.channel_axis)


def _preprocessed(source: Augmenter, images: Any) -> Any:
    if (function := source.preprocessing_function) is None:
        return images
    results = [function(image) for image in np.array(images)]
    if any(result is None for result in results):
        raise ArgumentError("preprocessing_function gave None, where it must give the image")
    return np.stack(results)


def _rescaled(source: Augmenter, images: Tensor) -> Tensor:
    if source.rescale:
        images = images * source.rescale
    if source.samplewise_center:
        images = images - ops.mean(images, _ONE_IMAGE, keepdims=True)
    if source.samplewise_std_normalization:
        images = images / (ops.std(images, _ONE_IMAGE, keepdims=True) + _EPSILON)
    return images


def _fitted(statistic: Any) -> Any:
    if statistic is None:
        raise StateError(
            "this ImageDataGenerator is to normalize by the statistics of a dataset, but has none. "
            "Call its fit(images) first, or leave out the featurewise and zca options."
        )
    return statistic


def _normalized(source: Augmenter, images: Tensor) -> Tensor:
    if source.featurewise_center:
        images = images - _fitted(source.mean)
    if source.featurewise_std_normalization:
        images = images / ops.add(as_tensor(_fitted(source.std), images.dtype), _EPSILON)
    if source.zca_whitening:
        matrix = _fitted(source.zca_whitening_matrix)
        images = ops.reshape(ops.reshape(images, (-1, len(matrix))) @ matrix, images.shape)
    return images


def augmented(source: Augmenter | None, images: NDArray[Any], seed: int) -> NDArray[Any]:
    """A batch, randomly transformed and standardized. A subclass's methods get one at a time."""
    if source is None or not len(images):
        return images
    seeds = random.Random(seed)
    changes = [source.get_random_transform(x.shape, seeds.getrandbits(31)) for x in images]
    if any(
        getattr(getattr(source, name), "__func__", None) is not getattr(Augmenter, name)
        for name in ("apply_transform", "standardize")
    ):
        changed = map(source.apply_transform, images, changes)
        return np.stack(list(map(source.standardize, changed))).astype(images.dtype, copy=False)
    step, pieces = max(_PIXELS_AT_ONCE * images.shape[source.channel_axis] // images[0].size, 1), []
    for first in range(0, len(images), step):
        part = slice(first, first + step)
        piece = _preprocessed(source, _transformed(source, as_tensor(images[part]), changes[part]))
        pieces.append(np.asarray(_normalized(source, _rescaled(source, as_float(piece)))))
    return np.concatenate(pieces).astype(images.dtype, copy=False)
