"""What the layers that combine several images have in common."""

from typing import Any

from layerkit import ops, random
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.layers.image.boxes import Boxes, map_per_box
from layerkit.layers.image.random_image_layer import Draws, per_image


def draw_partners(draws: Draws) -> Tensor:
    return random.shuffle(ops.arange(draws.count), seed=draws.seed)


def of_partners(x: Tensor, transformation: Any) -> Tensor:
    return ops.take(x, transformation["permutation_order"], 0)


def blended(x: Tensor, transformation: Any) -> Tensor:
    """Each row of floats, mixed with its partner's."""
    share = per_image(transformation["mix_weight"], x.dtype, x.ndim)
    return share * x + (1 - share) * of_partners(x, transformation)


def with_partners(boxes: Boxes, transformation: Any) -> Boxes:
    """Each image's own boxes, and then its partner's."""
    return map_per_box(lambda x: ops.concatenate([x, of_partners(x, transformation)], 1), boxes)


def mixable(labels: Tensor, dtype: str) -> Tensor:
    """Labels as floats. The mean of two classes' numbers would name some third class."""
    if labels.dtype != "bool" and not labels._spec.is_float and labels.shape[1:] in ((), (1,)):
        raise ArgumentError(
            f"labels of {labels.dtype} and shape {labels.shape} are class numbers, which cannot be "
            "mixed. Make them one-hot with ops.one_hot, or floats if they are binary or amounts."
        )
    return ops.cast(labels, dtype)
