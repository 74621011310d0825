"""From pictures of any size to what an image backbone takes."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.dim import is_known
from layerkit.core.errors import ShapeError
from layerkit.core.tensor import Tensor
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.validation import one_of, per_axis
from layerkit.hub.presets.config import Config
from layerkit.hub.presets.preset import Location, Preset
from layerkit.layers.base.layer import Layer
from layerkit.ops.image.resampling import Taps, resample_with
from layerkit.ops.image.resizing import known_taps, resample

# By Pillow's numbers, and by timm's names.
_INTERPOLATIONS = {0: "nearest", 1: "lanczos3", 2: "bilinear", 3: "bicubic", "lanczos": "lanczos3"}
_INTERPOLATIONS |= {name: name for name in ("nearest", "bilinear", "bicubic")}
_IMAGENET_MEAN, _IMAGENET_STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_PROCESSORS = ("ViT", "DeiT", "ConvNext")  # those of transformers whose rules are followed here


class ImageConverter(Layer):
    """Resizes images as Pillow does, takes their middle, and gives images * scale + offset.

    An image that already has `image_size` is neither resized nor cropped.

    Args:
        image_size: The height and width of the result. None leaves the size as it is.
        scale: One number, or one for each channel.
        offset: The same.
        resize_to: The size before cropping. One number is for the shorter side, and keeps the
            proportions. By default `image_size`, so that nothing is cropped.
        interpolation: "nearest", "bilinear", "bicubic" or "lanczos3".
        round_margins: Whether an odd margin's half is rounded to an even number, and not down.

    Input shape:
        (batch, height, width, channels), from 0 to 255.

    Output shape:
        (batch, *image_size, channels).

    Example:
        ```python
        import numpy as np
        import layerkit as keras

        converter = keras.hub.ImageConverter((224, 224), scale=1 / 255, resize_to=256)
        assert converter(np.zeros((1, 480, 640, 3), "uint8")).shape == (1, 224, 224, 3)
        ```
    """

    _lk_family = "hub"

    def __init__(
        self,
        image_size: Sequence[int] | None = None,
        scale: float | Sequence[float] = 1,
        offset: float | Sequence[float] = 0,
        resize_to: int | Sequence[int] | None = None,
        interpolation: str = "bilinear",
        round_margins: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.image_size = None if image_size is None else per_axis(image_size, 2, "image_size")
        self.scale, self.offset, self.resize_to = scale, offset, resize_to
        kinds = dict.fromkeys(_INTERPOLATIONS.values())
        self.interpolation = one_of("interpolation", interpolation, kinds)
        self.round_margins, self.built = round_margins, True

    @classmethod
    @with_short_traceback
    def from_preset(cls, preset: Location, **kwargs: Any) -> "ImageConverter":
        """The preprocessing of a published model.

        Args:
            preset: "hf://OWNER/NAME", perhaps with "@REVISION", or a folder.
            **kwargs: Arguments of the class, in place of what the preset says.
        """
        return cls(**converter_arguments(Preset(preset)) | kwargs)

    def call(self, inputs: Any) -> Tensor:
        images = ops.cast(resized(self, inputs), self.dtype)
        scale, offset = (ops.convert_to_tensor(x, self.dtype) for x in (self.scale, self.offset))
        if scale.size > 1 and images.shape[-1] not in (1, scale.size):
            raise ShapeError(
                f"expected images with their {scale.size} channels last, got shape {images.shape}"
            )
        return images * scale + offset


def resized(converter: ImageConverter, images: Any) -> Tensor:
    """The images at their final size. Whole numbers are rounded after each axis, as by Pillow."""
    x: Tensor = ops.convert_to_tensor(images)
    if x.ndim != 4 or 0 in x.shape[1:] or (x.shape[-1] or 0) > 4:
        raise ShapeError(f"expected images as (batch, height, width, channels), got {x.shape}")
    size, wanted = x._spec.shape[1:3], converter.image_size
    if wanted is None or size == wanted:
        return x
    if not is_known(*size):
        raise ShapeError(f"give the Input a height and a width, such as the model's own {wanted}")
    between = converter.resize_to or wanted
    if isinstance(between, int):
        between = [between * side // min(size) for side in size]
    if any(side < kept for side, kept in zip(between, wanted)):
        raise ShapeError(f"cannot crop {wanted} from images that are resized to {between}")
    halves = [(side - kept) / 2 for side, kept in zip(between, wanted)]
    top, left = (round(half) if converter.round_margins else int(half) for half in halves)
    if x._spec.is_float:
        y = resample(x, tuple(between), converter.interpolation, True)
    else:
        y = x if x.dtype == "uint8" else _as_bytes(x)
        for step in ((size[0], between[1]), between):
            taps = map(_fixed_point_taps, y._spec.shape[1:3], step, [converter.interpolation] * 2)
            y = _as_bytes(ops.floor(resample_with(y, *taps) + 0.5))
    return y[:, top : top + wanted[0], left : left + wanted[1]]


def _as_bytes(x: Tensor) -> Tensor:
    return ops.cast(ops.clip(x, 0, 255), "uint8")


def _fixed_point_taps(old: int, new: int, interpolation: str) -> Taps:
    """Pillow's weights have 22 bits, which decides how a value at a half is rounded."""
    taps = known_taps(old, new, interpolation, True, "float64")
    return taps._replace(weights=ops.round(taps.weights * 2**22) / 2**22)


def converter_arguments(preset: Preset) -> dict[str, Any]:
    """The arguments of `ImageConverter`."""
    config = preset.config(optional=True)
    if "pretrained_cfg" in config or "architecture" in config:
        return _from_timm(
            config.section("pretrained_cfg") if "pretrained_cfg" in config else config
        )
    return _from_transformers(preset.config("preprocessor_config.json"), config.text("model_type"))


def _affine(config: Config, factor: float, mean: list[Any], std: list[Any]) -> dict[str, Any]:
    if len(mean) != len(std) or not all(std):
        raise config.invalid("std", "a number other than 0 for each mean")
    return {"scale": [factor / s for s in std], "offset": [-m / s for m, s in zip(mean, std)]}


def _from_timm(config: Config) -> dict[str, Any]:
    size = per_axis(config.numbers("input_size", [3, 224, 224], int)[1:], 2, "input_size")
    larger = [int(side / (config.number("crop_pct", 0) or 0.875)) for side in size]
    keeps_proportions = config.choice("crop_mode", {"center": True, "squash": False}, "center")
    if keeps_proportions and size[0] != size[1]:
        raise config.unsupported("input_size", "a crop at the centre only for squares")
    mean = config.numbers("mean", _IMAGENET_MEAN, float, int)
    return _affine(config, 1 / 255, mean, config.numbers("std", _IMAGENET_STD, float, int)) | {
        "image_size": size,
        "resize_to": larger[0] if keeps_proportions else larger,
        "interpolation": config.choice("interpolation", _INTERPOLATIONS, "bicubic"),
        "round_margins": True,
    }


def _size(config: Config, key: str, default: int) -> Any:
    """A height and a width, or one number for the shorter side."""
    if not isinstance(config.values.get(key), dict):
        return per_axis(config.numbers(key, default, int), 2, key)
    size = config.section(key)
    size.require(longest_edge=0, max_height=0, max_width=0)
    if "shortest_edge" in size:
        return size.whole("shortest_edge")
    return size.whole("height"), size.whole("width")


def _from_transformers(config: Config, model_type: str) -> dict[str, Any]:
    key = "image_processor_type" if "image_processor_type" in config else "feature_extractor_type"
    name = config.text(key, "ConvNext" if model_type == "resnet" else "ViT")
    if not name.startswith(_PROCESSORS):
        raise config.unsupported(key, f"only those of {', '.join(_PROCESSORS)}")
    config.require(do_pad=False)
    is_deit = name.startswith("DeiT")
    size = resize_to = _size(config, "size", 256 if is_deit else 224 if "ViT" in name else 384)
    if name.startswith("ConvNext"):
        side = size if isinstance(size, int) else size[0]
        size = resize_to = (side, side)
        if side < 384:  # larger images are squashed whole
            resize_to = int(side / (config.number("crop_pct", 0) or 0.875))
    elif config.flag("do_center_crop", is_deit):
        size = _size(config, "crop_size", 224)
    if not (resizes := config.flag("do_resize", True)):
        config.require(do_center_crop=False)
    elif isinstance(size, int):
        raise config.unsupported("size", "a shortest edge only together with a crop")

    factor = config.number("rescale_factor", 1 / 255) if config.flag("do_rescale", True) else 1
    mean, std = (config.numbers(key, [0.5] * 3, float, int) for key in ("image_mean", "image_std"))
    if not config.flag("do_normalize", True):
        mean, std = [0] * len(mean), [1] * len(std)
    return _affine(config, factor, mean, std) | {
        "image_size": size if resizes else None,
        "resize_to": resize_to,
        "interpolation": config.choice("resample", _INTERPOLATIONS, 2 if "ViT" in name else 3),
    }
