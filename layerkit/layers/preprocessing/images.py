"""Layers that bring images to one size, and the base of all that work on images."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import is_known
from layerkit.core.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import is_channels_first, one_of, whole_number
from layerkit.layers.layer import Layer

__all__ = ["CenterCrop", "Resizing"]

INTERPOLATIONS = ("bilinear", "nearest", "bicubic", "lanczos3", "lanczos5")


class _ImageLayer(Layer):
    """Takes an image, a batch of them, or a dict of "images" and "labels"."""

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = "channels_first" if is_channels_first(data_format) else "channels_last"

    def _common_config(self) -> dict[str, Any]:
        return {**super()._common_config(), "data_format": self.data_format}

    def _transform(self, images: Tensor, training: bool) -> Tensor:
        """Gets a batch, with its channels last."""
        raise NotImplementedError

    def call(self, data: Any, training: bool = True) -> Any:
        if isinstance(data, dict):
            if "images" not in data:
                raise ArgumentError(f'expected a dict with the key "images", got {list(data)}')
            for key in data.keys() & {"bounding_boxes", "segmentation_masks"}:
                raise UnsupportedError(f"{key} cannot be transformed along with the images")
            return {**data, "images": self.call(data["images"], training)}
        images = ops.convert_to_tensor(data)
        rank = images.ndim
        if rank not in (3, 4):
            raise ShapeError(
                f"expected images of shape ([batch,] height, width, channels), got {images.shape}. "
                "Give grey images an axis of channels with x[..., None]."
            )
        images = images if rank == 4 else ops.expand_dims(images, 0)
        if self.data_format == "channels_last":
            images = self._transform(images, training)
        else:
            images = self._transform(ops.transpose(images, (0, 2, 3, 1)), training)
            images = ops.transpose(images, (0, 3, 1, 2))
        return images if rank == 4 else ops.squeeze(images, 0)


class Resizing(_ImageLayer):
    """Resizes images to `height` by `width`. The other arguments are `ops.image.resize`'s."""

    def __init__(
        self,
        height: int,
        width: int,
        interpolation: str = "bilinear",
        crop_to_aspect_ratio: bool = False,
        pad_to_aspect_ratio: bool = False,
        fill_mode: str = "constant",
        fill_value: float = 0.0,
        antialias: bool = False,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(data_format, **kwargs)
        if crop_to_aspect_ratio and pad_to_aspect_ratio:
            raise ArgumentError("choose one of crop_to_aspect_ratio and pad_to_aspect_ratio")
        self.height, self.width = whole_number("height", height), whole_number("width", width)
        self.interpolation = one_of("interpolation", interpolation, INTERPOLATIONS)
        self.crop_to_aspect_ratio = crop_to_aspect_ratio
        self.pad_to_aspect_ratio = pad_to_aspect_ratio
        self.fill_mode = one_of("fill_mode", fill_mode, ["constant"])
        self.fill_value, self.antialias = fill_value, antialias

    def _transform(self, images: Tensor, training: bool) -> Tensor:
        return ops.image.resize(
            images if self.interpolation == "nearest" else ops.cast(images, self.dtype),
            (self.height, self.width),
            self.interpolation,
            antialias=self.antialias,
            crop_to_aspect_ratio=self.crop_to_aspect_ratio,
            pad_to_aspect_ratio=self.pad_to_aspect_ratio,
            fill_value=self.fill_value,
        )


def is_smaller(images: Tensor, height: int, width: int) -> bool:
    sizes = zip(ops.shape(images)[1:3], (height, width))
    return any(is_known(size) and size < wanted for size, wanted in sizes)


def central_part(images: Tensor, height: int, width: int) -> Tensor:
    if is_smaller(images, height, width):
        return ops.image.resize(images, (height, width), crop_to_aspect_ratio=True)
    _, rows, columns, _ = ops.shape(images)
    top, left = (rows - height) // 2, (columns - width) // 2
    return images[:, top : top + height, left : left + width]


class CenterCrop(_ImageLayer):
    """The middle `height` by `width` of each image. A smaller one is first enlarged to fit."""

    def __init__(
        self, height: int, width: int, data_format: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(data_format, **kwargs)
        self.height, self.width = whole_number("height", height), whole_number("width", width)

    def _transform(self, images: Tensor, training: bool) -> Tensor:
        return central_part(ops.cast(images, self.dtype), self.height, self.width)
