"""The RandomGaussianBlur layer."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import per_axis
from layerkit.layers.image.random_image_layer import Draws, RandomImageLayer, per_image
from layerkit.layers.image.ranges import checked_range, checked_value_range


class RandomGaussianBlur(RandomImageLayer):
    """In training, blurs some images with a Gaussian, whose width is drawn once for a batch.

    Args:
        factor: The `(lower, upper)` of the chance that an image is changed. One number `f` means
            `(0, f)`, so that on average a share of `f / 2` are.
        kernel_size: The window's size: one odd number, or one for each axis.
        sigma: The `(lower, upper)` of the deviation along each axis, in pixels. One number `f`
            means `(0, f)`.
        value_range: The least and the greatest value that a pixel may have. Results are clipped
            to it.
        data_format: "channels_last" or "channels_first".
        seed: Decides the draws. By default they follow the global seed.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        factor: Any = 1.0,
        kernel_size: Any = 3,
        sigma: Any = 1.0,
        value_range: Any = (0, 255),
        data_format: str | None = None,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(seed, data_format, **kwargs)
        self.factor = checked_range("factor", factor)
        self.kernel_size = per_axis(kernel_size, 2, "kernel_size")
        if not all(size % 2 for size in self.kernel_size):
            raise ArgumentError(f"kernel_size must be odd, got {kernel_size}")
        self.sigma = checked_range("sigma", sigma, most=math.inf)
        self.value_range = checked_value_range(value_range)

    def _lk_draw(self, draws: Draws) -> Any:
        is_blurred = draws.chosen(self.factor)
        return {"should_apply_blur": is_blurred, "blur_factor": draws.shared(self.sigma, 2) + 1e-6}

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        sigma = transformation["blur_factor"]
        blurred = ops.image.gaussian_blur(images, self.kernel_size, sigma, "channels_last")
        is_blurred = per_image(transformation["should_apply_blur"], "bool")
        return ops.clip(ops.where(is_blurred, blurred, images), *self.value_range)
