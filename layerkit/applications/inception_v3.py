"""Inception V3, whose blocks have branches with windows of several shapes."""

from layerkit.applications.architecture import Architecture, Options
from layerkit.applications.blocks import Features
from layerkit.applications.constructors import constructor, usual_arguments
from layerkit.applications.imagenet_utils import decode_predictions
from layerkit.applications.inception_blocks import (
    STEM,
    Step,
    apply_steps,
    average,
    conv,
    mixed,
    mixed_squares,
    strided_conv,
    strided_max,
)
from layerkit.applications.pixels import scale_to_signed_unit as preprocess_input
from layerkit.core.exports import export as _export

__all__ = ["InceptionV3", "decode_predictions", "preprocess_input"]

_ROW, _COLUMN = (1, 7), (7, 1)


def _mixed_lines(name: str, width: int) -> Step:
    """The block whose 7 by 7 windows are split into a row and a column."""
    row, column = conv(width, _ROW), conv(width, _COLUMN)
    once = [conv(width), row, conv(192, _COLUMN)]
    twice = [conv(width), column, row, column, conv(192, _ROW)]
    return mixed(name, [conv(192)], once, twice, [average, conv(192)])


def _mixed_forks(name: str, fork_name: str) -> Step:
    """The block whose branches end in a row and a column side by side."""
    ends = [conv(384, (1, 3))], [conv(384, (3, 1))]
    short = [conv(384), mixed(fork_name, *ends)]
    long = [conv(448), conv(384, 3), mixed(None, *ends)]
    return mixed(name, [conv(320)], short, long, [average, conv(192)])


_STEPS = [
    *STEM,
    mixed_squares("mixed0", 64, 32),
    mixed_squares("mixed1", 64, 64),
    mixed_squares("mixed2", 64, 64),
    mixed("mixed3", [strided_conv(384)], [conv(64), conv(96, 3), strided_conv(96)], [strided_max]),
    _mixed_lines("mixed4", 128),
    _mixed_lines("mixed5", 160),
    _mixed_lines("mixed6", 160),
    _mixed_lines("mixed7", 192),
    mixed(
        "mixed8",
        [conv(192), strided_conv(320)],
        [conv(192), conv(192, _ROW), conv(192, _COLUMN), strided_conv(192)],
        [strided_max],
    ),
    _mixed_forks("mixed9", "mixed9_0"),
    _mixed_forks("mixed10", "mixed9_1"),
]


class Inception(Architecture):
    summary = "a network of blocks with parallel branches (Szegedy and others, 2016)."
    folder, least_size, names_pools = "inception_v3", 75, False

    def features(self, images: Features, options: Options) -> Features:
        return apply_steps(_STEPS, images)


InceptionV3 = constructor("InceptionV3", usual_arguments, Inception("inception_v3", size=299))
"""Makes the image classifier InceptionV3, which was trained at 299 by 299 pixels."""

_export(__name__)
