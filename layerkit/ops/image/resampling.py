"""The op that makes each new row and column of an image as a weighted sum of old ones."""

from typing import Any, NamedTuple

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Size, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.registry import Kernel, Op, Step
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.gather import take
from layerkit.ops.numpy.padding import pad
from layerkit.ops.numpy.reductions import sum
from layerkit.ops.numpy.shapes import expand_dims, ravel
from layerkit.ops.numpy.tiling import repeat
from layerkit.ops.sparse.matmul import sparse_product


class Taps(NamedTuple):
    """For each new pixel along an axis, the old ones that it sums. Both are (new, taps)."""

    places: Tensor
    weights: Tensor

    def _entries(self) -> tuple[Tensor, Tensor, Tensor]:
        new, taps = self.places._spec.shape
        return ravel(self.weights), repeat(iota(new), taps), ravel(self.places)

    def gathered(self, x: Tensor, axis: int) -> Tensor:
        """The new pixels along one axis, in ops that every engine and exporter has."""
        return sparse_product(*self._entries(), x, axis, self.places._spec.shape[0])

    def scattered(self, y: Tensor, axis: int, old: Size) -> Tensor:
        """The transpose of `gathered`."""
        weights, new_places, old_places = self._entries()
        return sparse_product(weights, old_places, new_places, y, axis, old)


def _rule(x: Spec, *tables: Spec, channels: int, threaded: bool) -> Spec:
    dtype = tables[1].dtype
    if not tables[1].is_float or x.dtype not in (dtype, "uint8"):
        raise DTypeError(f"cannot resample {x} with the weights {tables[1]}")
    if x.ndim != 4 or 0 in x.shape[1:3] or not 0 <= channels <= x.shape[3]:
        raise ShapeError(f"cannot resample {channels} channels of images of shape {x.shape}")
    for places, weights in (tables[:2], tables[2:]):
        is_table = places.ndim == 2 and places.shape[1] != 0
        is_typed = (places.dtype, weights.dtype) == ("int32", dtype)
        if not (is_table and is_typed and shapes_agree(places.shape, weights.shape)):
            raise ShapeError(f"expected places and weights alike, got {places} and {weights}")
    return Spec((x.shape[0], tables[0].shape[0], tables[2].shape[0], channels), dtype)


def _kernel(y: Spec, x: Spec, *tables: Spec, channels: int, threaded: bool) -> Kernel:
    names = "batch", "height", "width", "channels", "new_height", "row_taps", "new_width"
    sizes = dict(zip((*names, "column_taps"), (*x.shape, *tables[0].shape, *tables[2].shape)))
    is_bytes = x.dtype == "uint8"
    return Kernel("resample", y.dtype, **sizes, kept=channels, is_bytes=is_bytes, threaded=threaded)


def _gradient(step: Step, g: Tensor) -> list[Any]:
    x, rows, columns = step.inputs[0], Taps(*step.inputs[1:3]), Taps(*step.inputs[3:])
    x = as_tensor(x, g.dtype)
    _, height, width, channels = x._spec.shape
    if unused := channels - g._spec.shape[3]:
        g = pad(g, [(0, 0), (0, 0), (0, 0), (0, unused)])
    for_rows = columns.scattered(g, 2, width)
    gradients: list[Any] = [None] * 5
    if step.needed[0]:
        gradients[0] = rows.scattered(for_rows, 1, height)
    if step.needed[2]:
        gradients[2] = sum(take(x, rows.places, 1) * expand_dims(for_rows, 2), (0, 3, 4))
    if step.needed[4]:
        taken = take(rows.gathered(x, 1), columns.places, 2)
        gradients[4] = sum(taken * expand_dims(g, 3), (0, 1, 4))
    return gradients


# It keeps the first `channels`. `threaded` is off for callers that are themselves one of many.
RESAMPLE = Op(
    "resample", attributes=["channels", "threaded"], rule=_rule, kernel=_kernel, gradient=_gradient
)


def resample_with(x: Tensor, rows: Taps, columns: Taps) -> Tensor:
    """A channels-last batch of floats or bytes, with new rows and columns of the weights' dtype."""
    return apply(RESAMPLE, (x, *rows, *columns), (x._spec.shape[3], True))
