"""What the layers that transform images have in common."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError, ShapeError, UnsupportedError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import is_channels_first
from layerkit.layers.base.layer import Layer

INTERPOLATIONS = ("bilinear", "nearest", "bicubic", "lanczos3", "lanczos5")


class ImageLayer(Layer):
    """Takes an image, a batch of them, or a dict of "images" and "labels"."""

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = "channels_first" if is_channels_first(data_format) else "channels_last"

    def _lk_common_config(self) -> dict[str, Any]:
        return {**super()._lk_common_config(), "data_format": self.data_format}

    def _lk_transform(self, images: Tensor, training: bool) -> Tensor:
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
            images = self._lk_transform(images, training)
        else:
            images = self._lk_transform(ops.transpose(images, (0, 2, 3, 1)), training)
            images = ops.transpose(images, (0, 3, 1, 2))
        return images if rank == 4 else ops.squeeze(images, 0)
