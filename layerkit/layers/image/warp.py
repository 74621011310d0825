"""What the layers that warp images by a matrix have in common."""

from typing import Any

from layerkit import ops
from layerkit.core.dim import Shape
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.layers.image.boxes import Boxes, moved_boxes
from layerkit.layers.image.random_image_layer import RandomImageLayer
from layerkit.ops.boxes.formats import Edges
from layerkit.ops.boxes.geometry import corners_of, edges_around
from layerkit.ops.image.sampling import FILL_MODES

MASK_FILL = 0  # `fill_value` is a colour, and need not be a class


class RandomWarp(RandomImageLayer):
    def __init__(
        self, fill_mode: str, interpolation: str, fill_value: float, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.fill_mode = one_of("fill_mode", fill_mode, FILL_MODES)
        self.interpolation = one_of("interpolation", interpolation, ("nearest", "bilinear"))
        self.fill_value = fill_value

    def _lk_matrices(self, transformation: Any, size: Shape) -> Tensor:
        """The transforms for `ops.image.affine_transform`, for images of this size."""
        raise NotImplementedError

    def _lk_size_drawn_for(self, transformation: Any) -> Shape:
        return self._lk_size_in(transformation["input_shape"])

    def _lk_warp(self, x: Tensor, transformation: Any, interpolation: str, fill: Any) -> Tensor:
        matrices = self._lk_matrices(transformation, ops.shape(x)[1:3])
        how = interpolation, self.fill_mode, fill
        return ops.image.affine_transform(x, matrices, *how, data_format="channels_last")

    def _lk_images(self, images: Tensor, transformation: Any) -> Tensor:
        return self._lk_warp(images, transformation, self.interpolation, self.fill_value)

    def _lk_masks(self, masks: Tensor, transformation: Any) -> Tensor:
        return self._lk_warp(masks, transformation, "nearest", MASK_FILL)

    def _lk_move(self, edges: Edges, transformation: Any, size: Shape) -> Edges:
        matrices = ops.cast(self._lk_matrices(transformation, size), edges.left.dtype)
        a, b, c, d, e, f, g, h = ops.unstack(ops.expand_dims(matrices, (-3, -2)), 8, -1)
        # The matrix leads from a new pixel's centre to an old one's, so its adjugate leads back.
        x, y = corners_of(edges.shifted(-0.5, -0.5))
        k = (d * h - e * g) * x + (b * g - a * h) * y + (a * e - b * d)
        across = (e - f * h) * x + (c * h - b) * y + (b * f - c * e)
        down = (f * g - d) * x + (a - c * g) * y + (c * d - a * f)
        return edges_around(across / k, down / k).shifted(0.5, 0.5)

    def _lk_boxes(self, boxes: Boxes, transformation: Any) -> Boxes:
        size, format = self._lk_size_drawn_for(transformation), self.bounding_box_format
        return moved_boxes(
            boxes, format, size, size, lambda edges: self._lk_move(edges, transformation, size)
        )


def affine_matrices(dtype: str, *terms: Any) -> Tensor:
    """From the first six terms, each of which is a number or has one for each image."""
    columns = [ops.cast(term, dtype) for term in (*terms, 0, 0)]
    count = next(x._spec.shape[0] for x in columns if x.ndim)
    return ops.stack([ops.broadcast_to(x, (count,)) for x in columns], axis=1)


def about_centre(size: Shape, a: Tensor, b: Any, d: Any, e: Any) -> Tensor:
    """The transforms with the linear part [[a, b], [d, e]] that leave the centre in its place."""
    y, x = (ops.cast(length - 1, a.dtype) / 2 for length in size)
    return affine_matrices(a.dtype, a, b, x - a * x - b * y, d, e, y - d * x - e * y)
