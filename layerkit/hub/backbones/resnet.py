"""ResNets, as transformers and timm publish them."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of
from layerkit.hub.backbones.backbone import (
    FAMILIES,
    TIMM_FAMILIES,
    Backbone,
    Family,
    Head,
    finish_building,
    keep_arguments,
)
from layerkit.hub.layers import parts
from layerkit.hub.layers.transformer_block import MOST_BLOCKS
from layerkit.hub.presets.config import Config
from layerkit.layers.base.layer import Layer
from layerkit.layers.convolutional.conv import Conv2D
from layerkit.layers.normalization.batch_normalization import BatchNormalization

_LAYOUT = "channels_last"


def _padded(x: Tensor, margin: int, value: float = 0) -> Tensor:
    """With a stride, "same" would put more of the margin at the end than at the start."""
    sides = (margin, margin)
    return ops.pad(x, [(0, 0), sides, sides, (0, 0)], constant_values=value) if margin else x


class ConvNorm(Layer):
    """A convolution and a batch normalisation. The convolution takes the name."""

    def __init__(
        self, inputs: int, filters: int, size: int, stride: int, groups: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.margin, padding = (0, "same") if stride == 1 else (size // 2, "valid")
        options: dict[str, Any] = {"kernel_initializer": "he_normal", "dtype": self.dtype}
        options.update(groups=groups, use_bias=False, name=self.name)
        conv = Conv2D(filters, size, stride, padding, _LAYOUT, **options)
        self.conv = parts.built(conv, None, None, inputs)
        norm = BatchNormalization(-1, momentum=0.9, epsilon=1e-5, name="norm", dtype=self.dtype)
        self.norm = parts.built(norm, None, None, filters)
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        return self.norm(self.conv(_padded(x, self.margin)))


class ResidualBlock(Layer):
    def __init__(
        self, owner: "ResNetBackbone", inputs: int, filters: int, stride: int, **kwargs: Any
    ) -> None:
        super().__init__(dtype=owner.dtype, **kwargs)
        self.activation = parts.activation_named(owner.activation)
        shapes = [(inputs, filters, 3, stride, 1), (filters, filters, 3, 1, 1)]
        if owner.block_type == "bottleneck_block":
            width = int(filters * owner.bottleneck_ratio)
            first, second = (stride, 1) if owner.stride_first else (1, stride)
            middle = (width, width, 3, second, owner.groups)
            shapes = [(inputs, width, 1, first, 1), middle, (width, filters, 1, 1, 1)]
        self.branch = [
            ConvNorm(*shape, name=f"conv_{number}", dtype=self.dtype)
            for number, shape in enumerate(shapes, 1)
        ]
        self.pool = stride if owner.pool_shortcuts else 1
        self.shortcut = None
        if stride > 1 or inputs != filters:
            shape = inputs, filters, 1, stride // self.pool
            self.shortcut = ConvNorm(*shape, name="shortcut", dtype=self.dtype)
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        y = self.branch[0](x)
        for layer in self.branch[1:]:
            y = layer(ops.relu(y))
        if self.pool > 1:
            x = ops.average_pool(x, self.pool, self.pool, "same", _LAYOUT)
        return self.activation(y + (x if self.shortcut is None else self.shortcut(x)))


class ResNetBackbone(Backbone):
    """A residual network of convolutions: a stem, and then stacks of blocks.

    Args:
        input_conv_filters: The filters of each of the stem's convolutions. The first has stride 2.
        input_conv_kernel_sizes: Their kernels' sizes.
        stackwise_num_filters: The channels of each stack's output.
        stackwise_num_blocks: The blocks in each stack.
        stackwise_num_strides: The stride of each stack's first block.
        block_type: "basic_block" or "bottleneck_block".
        image_shape: (height, width, channels), of which only the channels must be known.
        activation: After the stem and each block, by name. Within a block it is always ReLU.
        bottleneck_ratio: The channels within a bottleneck, over those of its output.
        groups: The groups of a bottleneck's middle convolution, as in ResNeXt.
        stride_first: Whether a bottleneck's first convolution has the stride, and not its second.
        pool_shortcuts: Whether a shortcut averages where it would stride, as in ResNet-D.

    Input shape:
        (batch, height, width, channels), already normalised.

    Output shape:
        (batch, rows, columns, the last stack's channels).
    """

    _lk_lora_targets = ("conv_1", "conv_2")
    _lk_reads_text = False
    block_type: str
    activation: str
    bottleneck_ratio: float
    groups: int
    stride_first: bool
    pool_shortcuts: bool

    def __init__(
        self,
        input_conv_filters: Sequence[int],
        input_conv_kernel_sizes: Sequence[int],
        stackwise_num_filters: Sequence[int],
        stackwise_num_blocks: Sequence[int],
        stackwise_num_strides: Sequence[int],
        block_type: str,
        *,
        image_shape: Sequence[Any] = (None, None, 3),
        activation: str = "relu",
        bottleneck_ratio: float = 0.25,
        groups: int = 1,
        stride_first: bool = False,
        pool_shortcuts: bool = False,
        **kwargs: Any,
    ) -> None:
        keep_arguments(self, ResNetBackbone, locals())
        one_of("block_type", block_type, ("basic_block", "bottleneck_block"))
        stem = input_conv_filters, input_conv_kernel_sizes
        stacks = stackwise_num_filters, stackwise_num_blocks, stackwise_num_strides
        if any(len({len(each) for each in lists}) > 1 for lists in (stem, stacks)):
            raise ArgumentError(f"expected lists of one length in each of {stem} and {stacks}")
        if len(input_conv_filters) + sum(map(abs, stackwise_num_blocks)) > MOST_BLOCKS:
            raise ArgumentError(f"a ResNet can have at most {MOST_BLOCKS} blocks, got {stacks[1]}")

        channels = image_shape[-1]
        self.stem: list[ConvNorm] = []
        for index, (filters, size) in enumerate(zip(*stem)):
            shape = channels, filters, size, 1 if index else 2
            self.stem.append(ConvNorm(*shape, name=f"stem_{index}", dtype=self.dtype))
            channels = filters
        self.stacks: list[list[ResidualBlock]] = []
        for filters, blocks, stride in zip(*stacks):
            self.stacks.append([])
            for index in range(blocks):
                name = f"stack_{len(self.stacks) - 1}_block_{index}"
                block = ResidualBlock(self, channels, filters, 1 if index else stride, name=name)
                self.stacks[-1].append(block)
                channels = filters
        self.hidden_dim = channels
        finish_building(self)

    def call(self, inputs: Any) -> Tensor:  # type: ignore[override]
        x, activation = ops.cast(inputs, self.dtype), parts.activation_named(self.activation)
        for layer in self.stem:
            x = activation(layer(x))
        x = ops.max_pool(_padded(x, 1, -math.inf), 3, 2, "valid", _LAYOUT)
        for stack in self.stacks:
            for block in stack:
                x = block(x)
        return x


def _arguments(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    kinds = {"basic": "basic_block", "bottleneck": "bottleneck_block"}
    depths = config.numbers("depths", [3, 4, 6, 3], int)
    first_stride = 2 if config.flag("downsample_in_first_stage", False) else 1
    return {
        "input_conv_filters": [config.whole("embedding_size", 64)],
        "input_conv_kernel_sizes": [7],
        "stackwise_num_filters": config.numbers("hidden_sizes", [256, 512, 1024, 2048], int),
        "stackwise_num_blocks": depths,
        "stackwise_num_strides": [first_stride] + [2] * (len(depths) - 1),
        "block_type": config.choice("layer_type", kinds, "bottleneck"),
        "image_shape": (None, None, config.whole("num_channels", 3)),
        "activation": config.choice("hidden_act", parts.ACTIVATIONS, "relu"),
        "stride_first": config.flag("downsample_in_bottleneck", False),
    }


_TIMM_BLOCKS = {
    "10": [1, 1, 1, 1],
    "14": [1, 1, 1, 1],
    "18": [2, 2, 2, 2],
    "26": [2, 2, 2, 2],
    "34": [3, 4, 6, 3],
    "50": [3, 4, 6, 3],
    "101": [3, 4, 23, 3],
    "152": [3, 8, 36, 3],
    "200": [3, 24, 36, 3],
}
_TIMM_STEMS = {
    "": [64],
    "c": [32, 32, 64],
    "d": [32, 32, 64],
    "s": [64, 64, 128],
    "t": [24, 32, 64],
}
# As resnet50d, wide_resnet50_2 or resnext50_32x4d.
_TIMM_NAME = re.compile(
    rf"(?:wide_resnet|resnext|resnet)({'|'.join(_TIMM_BLOCKS)})([cdst]?)(?:_(2)|_(\d+)x(\d+)d)?"
)


def _timm_arguments(config: Config, wanted: Collection[str]) -> dict[str, Any]:
    config.require(model_args={}, global_pool="avg")
    if not (match := _TIMM_NAME.fullmatch(config.text("architecture"))):
        raise config.unsupported("architecture", f"of timm's ResNets only {_TIMM_NAME.pattern}")
    depth, variant, widening, groups, group_width = match.groups()
    is_basic, stem = depth in ("10", "18", "34"), _TIMM_STEMS[variant]
    width = int(groups) * int(group_width) if groups else 64 * int(widening or 1)
    channels = config.section("pretrained_cfg").numbers("input_size", 3, int)[0]
    return {
        "input_conv_filters": stem,
        "input_conv_kernel_sizes": [3, 3, 3] if variant else [7],
        "stackwise_num_filters": [(64 if is_basic else 256) * 2**stack for stack in range(4)],
        "stackwise_num_blocks": _TIMM_BLOCKS[depth],
        "stackwise_num_strides": [1, 2, 2, 2],
        "block_type": "basic_block" if is_basic else "bottleneck_block",
        "image_shape": (None, None, channels),
        "bottleneck_ratio": width / 256,
        "groups": int(groups or 1),
        "pool_shortcuts": variant in ("d", "t"),
    }


_NAMES = {
    "stem.{}.conv": "embedder.embedder.convolution",
    "stem.{}.norm": "embedder.embedder.normalization",
    "stacks.{}.{}.branch.{}.conv": "encoder.stages.{}.layers.{}.layer.{}.convolution",
    "stacks.{}.{}.branch.{}.norm": "encoder.stages.{}.layers.{}.layer.{}.normalization",
    "stacks.{}.{}.shortcut.conv": "encoder.stages.{}.layers.{}.shortcut.convolution",
    "stacks.{}.{}.shortcut.norm": "encoder.stages.{}.layers.{}.shortcut.normalization",
}


def _timm_names(arguments: dict[str, Any]) -> dict[str, str]:
    """timm numbers the layers of a deep stem and of a shortcut along with those between them."""
    stem = [("conv1", "bn1")]
    if len(arguments["input_conv_filters"]) == 3:
        stem = [("conv1.0", "conv1.1"), ("conv1.3", "conv1.4"), ("conv1.6", "bn1")]
    first = int(arguments["pool_shortcuts"])
    return {
        **{f"stem.{index}.conv": conv for index, (conv, _) in enumerate(stem)},
        **{f"stem.{index}.norm": norm for index, (_, norm) in enumerate(stem)},
        "stacks.{}.{}.branch.{}.conv": "layer{3}.{1}.conv{5}",
        "stacks.{}.{}.branch.{}.norm": "layer{3}.{1}.bn{5}",
        "stacks.{}.{}.shortcut.conv": f"layer{{2}}.{{1}}.downsample.{first}",
        "stacks.{}.{}.shortcut.norm": f"layer{{2}}.{{1}}.downsample.{first + 1}",
    }


_SPARE = r".*\.num_batches_tracked"
_TIMM = Family(ResNetBackbone, _timm_arguments, _timm_names, "", _SPARE, Head("fc"))

FAMILIES["resnet"] = Family(
    ResNetBackbone, _arguments, _NAMES, "resnet.", _SPARE, Head("classifier.1")
)
TIMM_FAMILIES.update(dict.fromkeys(("resnet", "resnext", "wide_resnet"), _TIMM))
