"""What the layers that change images at random in training have in common."""

from typing import Any

from layerkit import ops, random
from layerkit.core.tensor import Tensor
from layerkit.layers.image.base import images_in
from layerkit.layers.image.image_layer import ImageLayer
from layerkit.layers.image.ranges import Range


class Draws:
    """Random numbers for one batch, and its sizes."""

    def __init__(self, layer: "RandomImageLayer", data: Any, seed: Any) -> None:
        self.input_shape = ops.shape(images_in(data))
        self.count = self.input_shape[0] if len(self.input_shape) == 4 else 1
        self.height, self.width = layer._lk_size_in(self.input_shape)
        self.dtype = layer.dtype
        # A bare number would give every draw the same values.
        is_number = not (seed is None or isinstance(seed, random.SeedGenerator))
        self.seed = random.SeedGenerator(seed) if is_number else seed or layer.generator

    def shared(self, bounds: Range, *shape: int) -> Tensor:
        """Uniform numbers for the whole batch."""
        return random.uniform(shape, *bounds, self.dtype, self.seed)

    def each(self, bounds: Range, *shape: int) -> Tensor:
        """Uniform numbers of a shape, for each image."""
        return self.shared(bounds, self.count, *shape)

    def chosen(self, chances: Range) -> Tensor:
        """Whether each image is changed, with a chance that is itself drawn."""
        return self.each((0, 1)) < self.each(chances)

    def signs(self, *shape: int) -> Tensor:
        return ops.cast(self.each((0, 1), *shape) < 0.5, self.dtype) * 2 - 1


def per_image(value: Any, dtype: str, rank: int = 4) -> Tensor:
    """A number for each image, shaped to broadcast against a batch of this rank."""
    return ops.expand_dims(ops.ravel(ops.cast(value, dtype)), tuple(range(1, rank)))


class RandomImageLayer(ImageLayer):
    """Its hooks get images of the layer's dtype, and run only in training."""

    def __init__(self, seed: int | None, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.seed = seed
        self.generator = random.SeedGenerator(seed)

    def _lk_draw(self, draws: Draws) -> Any:
        raise NotImplementedError

    def _lk_acts(self, transformation: Any, training: bool) -> bool:
        return bool(training) and transformation is not None

    def get_random_transformation(self, data: Any, training: bool = True, seed: Any = None) -> Any:
        return self._lk_draw(Draws(self, data, seed)) if training else None

    def transform_images(
        self, images: Any, transformation: Any = None, training: bool = True
    ) -> Tensor:
        return super().transform_images(ops.cast(images, self.dtype), transformation, training)
