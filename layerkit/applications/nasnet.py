"""NASNet-A, whose two kinds of cell were found by architecture search."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

from layerkit import layers
from layerkit.applications.architecture import Architecture, ImageShape, Options, build, predictions
from layerkit.applications.blocks import (
    Blocks,
    Features,
    channels,
    concatenate,
    padded,
    separable,
    sides,
)
from layerkit.applications.constructors import constructor, options_in
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.pixels import scale_to_signed_unit as preprocess_input
from layerkit.applications.published import PublishedFile, in_folder
from layerkit.core.errors import ShapeError
from layerkit.core.exports import export as _export
from layerkit.models.model import Model

__all__ = ["NASNetLarge", "NASNetMobile", "decode_predictions", "preprocess_input"]

_BLOCKS = Blocks(
    normalization=functools.partial(layers.BatchNormalization, momentum=0.9997),
    initializer="he_normal",
)


class _Term(NamedTuple):
    """One of the two things that a block of a cell adds up."""

    source: str  # a cell's input, or an earlier block's sum
    operation: str = "identity"
    label: str = ""
    size: int = 3
    strides: int = 1


class _Cell(NamedTuple):
    kind: str
    sums: dict[str, tuple[_Term, _Term]]  # by the label of each
    outputs: tuple[str, ...]


_NORMAL = _Cell(
    "normal",
    {
        "add_1": (_Term("last", "separable", "left1", 5), _Term("earlier", "separable", "right1")),
        "add_2": (
            _Term("earlier", "separable", "left2", 5),
            _Term("earlier", "separable", "right2"),
        ),
        "add_3": (_Term("last", "average", "left3"), _Term("earlier")),
        "add_4": (_Term("earlier", "average", "left4"), _Term("earlier", "average", "right4")),
        "add_5": (_Term("last", "separable", "left5"), _Term("last")),
    },
    ("earlier", "add_1", "add_2", "add_3", "add_4", "add_5"),
)
_REDUCTION = _Cell(
    "reduction",
    {
        "add_1": (
            _Term("last", "separable", "left1", 5, 2),
            _Term("earlier", "separable", "right1", 7, 2),
        ),
        "add_2": (
            _Term("padded", "max", "left2", 3, 2),
            _Term("earlier", "separable", "right2", 7, 2),
        ),
        "add3": (
            _Term("padded", "average", "left3", 3, 2),
            _Term("earlier", "separable", "right3", 5, 2),
        ),
        "unnamed": (_Term("add_2"), _Term("add_1", "average", "left4")),
        "add4": (_Term("add_1", "separable", "left4"), _Term("padded", "max", "right5", 3, 2)),
    },
    ("add_2", "add3", "unnamed", "add4"),
)


@dataclass(frozen=True)
class NASNet(Architecture):
    stem_filters: int
    filters: int  # in the first stage. Each later one has twice as many.
    depth: int  # of each stage
    skips_reductions: bool  # whether the cell after a reduction reaches one cell further back

    summary = "a network of cells that a search designed (Zoph and others, 2018)."
    folder, names_pools = "nasnet", False

    def features(self, images: Features, options: Options) -> Features:
        if None in images.shape[1:]:
            raise ShapeError(
                f"{self.name} pads by the images' size, so it must be fixed; got {images.shape[1:]}"
            )
        stem = _BLOCKS.conv(images, self.stem_filters, 3, 2, padding="valid", name="stem_conv1")
        stem = _BLOCKS.normalize(stem, "stem_bn1")
        earlier = _cell(_REDUCTION, stem, None, self.filters // 4, "stem_1")
        x = _cell(_REDUCTION, earlier, stem, self.filters // 2, "stem_2")
        for stage in range(3):
            filters, first = self.filters * 2**stage, self.depth * stage
            if stage:
                reduced = _cell(_REDUCTION, x, earlier, filters, f"reduce_{first}")
                x, earlier = reduced, earlier if self.skips_reductions else x
            for number in range(first, first + self.depth):
                x, earlier = _cell(_NORMAL, x, earlier, filters, str(number + bool(stage))), x
        return _BLOCKS.activate(x)

    def classify(self, x: Features, options: Options) -> Features:
        return predictions(self.pool(x, "avg"), options)

    def image_shape(self, options: Options) -> ImageShape:
        if options.input_shape is None:
            return self.size, self.size, 3
        return super().image_shape(options)

    def published_file(self, include_top: bool) -> PublishedFile:
        name = f"{self.name}.h5" if include_top else f"{self.name}_no_top.h5"
        path = in_folder(self.folder, name.replace("nasnet", "NASNet").replace("_", "-"))
        return super().published_file(include_top)._replace(path=path, cached_as=name)


def _cell(cell: _Cell, x: Features, earlier: Features | None, filters: int, tag: str) -> Features:
    """A cell reads the outputs of the two cells before it."""
    states = {"earlier": x if earlier is None else _fitted(earlier, x, filters, tag)}
    x = _BLOCKS.conv(_BLOCKS.activate(x), filters, name=f"{cell.kind}_conv_1_{tag}")
    states["last"] = x = _BLOCKS.normalize(x, f"{cell.kind}_bn_1_{tag}")
    if cell is _REDUCTION:
        states["padded"], _ = padded(x, 3, 2, f"reduction_pad_1_{tag}")
    for label, terms in cell.sums.items():
        parts = [
            _apply(term, states[term.source], filters, f"{cell.kind}_{term.label}_{tag}")
            for term in terms
        ]
        name = None if label == "unnamed" else f"{cell.kind}_{label}_{tag}"
        states[label] = layers.Add(name=name)(parts)
    return concatenate([states[key] for key in cell.outputs], f"{cell.kind}_concat_{tag}")


def _apply(term: _Term, x: Features, filters: int, name: str) -> Features:
    if term.operation == "separable":
        for number, strides in ((1, term.strides), (2, 1)):
            unit = f"separable_conv_{number}"
            x, padding = padded(_BLOCKS.activate(x), term.size, strides, f"{unit}_pad_{name}")
            x = separable(x, filters, term.size, f"{unit}_{name}", strides, padding)
            x = _BLOCKS.normalize(x, f"{unit}_bn_{name}")
    elif term.operation != "identity":
        pool = layers.MaxPooling2D if term.operation == "max" else layers.AveragePooling2D
        x = pool(term.size, term.strides, "same" if term.strides == 1 else "valid", name=name)(x)
    return x


def _fitted(earlier: Features, x: Features, filters: int, tag: str) -> Features:
    """`earlier`, with the size of `x` and `filters` channels."""

    def subsampled(y: Features, number: int) -> Features:
        y = layers.AveragePooling2D(1, 2, name=f"adjust_avg_pool_{number}_{tag}")(y)
        return _BLOCKS.conv(y, filters // 2, name=f"adjust_conv_{number}_{tag}")

    if sides(earlier) != sides(x):  # half the channels come from each of two pixel grids
        y = _BLOCKS.activate(earlier, f"adjust_relu_1_{tag}")
        shifted = layers.Cropping2D(((1, 0), (1, 0)))(layers.ZeroPadding2D(((0, 1), (0, 1)))(y))
        y = concatenate([subsampled(y, 1), subsampled(shifted, 2)])
    elif channels(earlier) != filters:
        y = _BLOCKS.conv(_BLOCKS.activate(earlier), filters, name=f"adjust_conv_projection_{tag}")
    else:
        return earlier
    return _BLOCKS.normalize(y, f"adjust_bn_{tag}")


def _arguments(
    architecture: NASNet,
    input_shape: Any = None,
    include_top: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    pooling: str | None = None,
    classes: int = 1000,
    classifier_activation: Any = "softmax",
    name: str | None = None,
) -> Model:
    return build(architecture, options_in(locals()))


NASNetMobile = constructor("NASNetMobile", _arguments, NASNet("nasnet_mobile", 32, 44, 4, False))
"""Makes the image classifier NASNetMobile, which was trained at 224 by 224 pixels."""
NASNetLarge = constructor(
    "NASNetLarge", _arguments, NASNet("nasnet_large", 96, 168, 6, True, size=331)
)
"""Makes the image classifier NASNetLarge, which was trained at 331 by 331 pixels."""

_export(__name__)
