"""The RandAugment layer."""

from typing import Any

from layerkit import ops, random
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.image.boxes import Boxes
from layerkit.layers.image.policies import (
    Hook,
    RandomPolicy,
    apply_one,
    draw_for,
    on_boxes,
    on_images,
    on_masks,
)
from layerkit.layers.image.random_image_layer import Draws


class RandAugment(RandomPolicy):
    """In training, applies a few layers that it picks for each batch (Cubuk and others, 2020).

    It picks from RandomShear, RandomTranslation, RandomRotation, RandomBrightness,
    RandomColorDegeneration, RandomContrast, RandomSharpness, RandomPosterization, Solarization,
    AutoContrast and Equalization. A compiled step computes them all, so it is quicker in
    `Dataset.map`.

    Args:
        value_range: The least and the greatest value that a pixel may have.
        num_ops: How many are applied, one after the other.
        factor: The `(lower, upper)` that each of them gets as its factor. One number `f` means
            `(0, f)`. As in Keras, two of them are harsher when it is low: posterization keeps at
            most `8 * upper` bits, and solarization takes it as its threshold too.
        interpolation: "bilinear" or "nearest". Masks always use "nearest".
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.

    Example:
        ```python
        import layerkit as keras

        images = keras.random.uniform((8, 32, 32, 3), 0, 255)
        augment = keras.layers.RandAugment(factor=0.2)
        batches = keras.data.Dataset.from_tensor_slices(images).batch(4).map(augment)
        ```
    """

    def __init__(
        self,
        value_range: Any = (0, 255),
        num_ops: int = 2,
        factor: Any = 0.5,
        interpolation: str = "bilinear",
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(value_range, factor, interpolation, seed, data_format, **kwargs)
        self.num_ops = whole_number("num_ops", num_ops, least=0)

    def _lk_draw(self, draws: Draws) -> Any:
        parts = self._lk_parts()
        picks = random.randint((self.num_ops,), 0, len(parts), seed=draws.seed)
        return {
            "layer_idxes": picks,
            "transforms": dict(zip(parts, draw_for(parts.values(), draws))),
        }

    def _lk_apply(self, hook: Hook, x: Any, transformation: Any) -> Any:
        parts = self._lk_parts()
        drawn = [transformation["transforms"][name] for name in parts]
        for step in range(self.num_ops):
            x = apply_one(hook, x, transformation["layer_idxes"][step], list(parts.values()), drawn)
        return x

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return ops.convert_to_tensor(self._lk_apply(on_images, images, transformation))

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return ops.convert_to_tensor(self._lk_apply(on_masks, masks, transformation))

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        return dict(self._lk_apply(on_boxes, boxes, transformation))
