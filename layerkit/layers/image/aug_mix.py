"""The AugMix layer."""

import functools
from collections.abc import Iterator
from typing import Any

from layerkit import ops, random
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.image.boxes import Boxes
from layerkit.layers.image.image_layer import ImageLayer
from layerkit.layers.image.policies import (
    Hook,
    RandomPolicy,
    apply_one,
    draw_for,
    on_boxes,
    on_images,
    on_masks,
    selected,
)
from layerkit.layers.image.random_image_layer import Draws
from layerkit.layers.image.ranges import (
    checked_alpha,
)

_USUAL = (
    *("random_shear", "random_translation", "random_rotation", "random_posterization"),
    *("solarization", "auto_contrast", "equalization"),
)
_OTHERS = ("random_brightness", "random_color_degeneration", "random_contrast", "random_sharpness")


class AugMix(RandomPolicy):
    """In training, blends a batch with several augmented copies (Hendrycks and others, 2020).

    Each copy goes through a chain of layers, picked as RandAugment's are. Boxes, and masks of
    integers, follow the version that shows most; masks of floats are blended. A compiled step
    computes every layer at every link, so it is much quicker in `Dataset.map`.

    Args:
        value_range: The least and the greatest value that a pixel may have. Results are clipped
            to it.
        num_chains: The number of copies.
        chain_depth: The most layers in a chain.
        factor: The `(lower, upper)` that each layer gets as its factor. One number `f` means
            `(0, f)`. As in RandAugment, posterization and solarization are harsher when it is low.
        alpha: The parameter of the Dirichlet and Beta distributions from which the shares come.
        all_ops: Whether it also picks the layers for brightness, colour, contrast and sharpness.
        interpolation: "bilinear" or "nearest". Masks always use "nearest".
        seed: Decides the draws. By default they follow the global seed.
        data_format: "channels_last" or "channels_first".
        **kwargs: `bounding_box_format`, if there are boxes, and the arguments of Layer.

    Input shape:
        `([batch,] height, width, channels)`, or a dict with such "images".

    Output shape:
        The same.
    """

    def __init__(
        self,
        value_range: Any = (0, 255),
        num_chains: int = 3,
        chain_depth: int = 3,
        factor: Any = 0.3,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: str = "bilinear",
        seed: int | None = None,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(value_range, factor, interpolation, seed, data_format, **kwargs)
        self.num_chains = whole_number("num_chains", num_chains)
        self.chain_depth = whole_number("chain_depth", chain_depth, least=0)
        self.alpha, self.all_ops = checked_alpha(alpha), all_ops

    def _lk_choices(self) -> list[ImageLayer]:
        parts = self._lk_parts()
        return [parts[name] for name in (_USUAL + _OTHERS if self.all_ops else _USUAL)]

    def _lk_draw(self, draws: Draws) -> Any:
        choices, chains, depth = self._lk_choices(), self.num_chains, self.chain_depth
        amounts = random.gamma((chains,), self.alpha, "float64", draws.seed) + 1e-300
        return {
            "chain_mixing_weights": ops.cast(amounts / ops.sum(amounts), self.dtype),
            "weight_sample": random.beta((), self.alpha, self.alpha, self.dtype, draws.seed),
            "layer_idxes": random.randint((chains, depth), 0, len(choices) + 1, seed=draws.seed),
            "chain_transforms": [
                [draw_for(choices, draws) for _ in range(depth)] for _ in range(chains)
            ],
        }

    def _lk_versions(self, hook: Hook, x: Any, transformation: Any) -> Iterator[tuple[Tensor, Any]]:
        """The original and the result of each chain, each after its share."""
        own_share = ops.cast(transformation["weight_sample"], self.dtype)
        shares = (1 - own_share) * ops.cast(transformation["chain_mixing_weights"], self.dtype)
        yield own_share, x
        for i, chain in enumerate(transformation["chain_transforms"]):
            y = x
            for j, drawn in enumerate(chain):
                y = apply_one(
                    hook, y, transformation["layer_idxes"][i][j], self._lk_choices(), drawn
                )
            yield shares[i], y

    def _lk_blend(self, hook: Hook, x: Tensor, transformation: Any) -> Tensor:
        versions = self._lk_versions(hook, x, transformation)
        return functools.reduce(ops.add, (share * y for share, y in versions))

    def _lk_strongest(self, hook: Hook, x: Any, transformation: Any) -> Any:
        (most, result), *others = self._lk_versions(hook, x, transformation)
        for share, y in others:
            result, most = selected(share > most, y, result), ops.maximum(share, most)
        return result

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return ops.clip(self._lk_blend(on_images, images, transformation), *self.value_range)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        combine = self._lk_blend if masks._spec.is_float else self._lk_strongest
        return combine(on_masks, masks, transformation)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        return dict(self._lk_strongest(on_boxes, boxes, transformation))
