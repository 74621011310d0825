"""Image formats, through Pillow. As in TensorFlow, each decoder goes by the bytes, not by its name.

Pixels are as they are stored: an EXIF orientation is not applied.
"""

import contextlib
import io
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DTypeError, LayerkitError, ShapeError
from layerkit.core.optional import require
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, one_of, refuse, whole_number
from layerkit.ops.strings.string_tensor import wrap_bytes
from layerkit.tf_ops.conversion import dtype_name
from layerkit.tf_ops.image.color import convert_image_dtype
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import is_symbolic_text, map_strings, one_string, tensor_of

_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP")
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_DCT_METHODS = ("", "INTEGER_FAST", "INTEGER_ACCURATE")
_PNG_GREY = (9797, 19234, 3737, 0)  # libpng's weights, out of 2**15. Pillow's result may be 1 more.
_MOST_ANIMATED_PIXELS = 2**28


def _pillow() -> Any:
    return require("PIL.Image", "decoding and encoding images")


@contextlib.contextmanager
def _opened(contents: Any) -> Iterator[Any]:
    data, pillow = one_string(contents, "an image's contents"), _pillow()
    try:
        with pillow.open(io.BytesIO(data), formats=_FORMATS) as image:
            yield image
    except LayerkitError:
        raise
    except pillow.UnidentifiedImageError:
        raise ArgumentError(
            f"expected the bytes of a JPEG, PNG, GIF, BMP or WebP image, got {len(data):,} that "
            f"begin {data[:24]!r}. For a file's bytes, use tf.io.read_file."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, pillow.DecompressionBombError) as error:
        raise ArgumentError(f"the image cannot be decoded: {error}") from error


def _channels(channels: Any) -> int:
    return int(one_of("channels", 0 if channels is None else channels, (0, *_MODES)))


def _pixels(image: Any, channels: int) -> NDArray[Any]:
    """(height, width, channels) of uint8. No `channels` means those that the image has."""
    is_grey = image.mode in ("1", "L", "LA") or image.mode.startswith("I")
    has_alpha = image.mode in ("LA", "PA", "RGBA") or "transparency" in image.info
    channels = channels or (1 if is_grey else 3) + (has_alpha and image.format != "GIF")
    if image.mode.startswith("I"):  # Pillow's own conversion would turn nearly all of it white
        image = _pillow().fromarray((np.asarray(image) >> 8).astype("uint8"))
    elif "transparency" in image.info:
        image = image.convert("RGBA")
    if channels < 3 and not is_grey and image.format == "PNG":
        colours = as_tensor(np.asarray(image.convert("RGBA")), "int32")
        grey = ops.sum(colours * _PNG_GREY, -1) >> 15
        return np.asarray(as_tensor(ops.stack([grey, colours[..., 3]][:channels], -1), "uint8"))
    image = image if image.mode == _MODES[channels] else image.convert(_MODES[channels])
    return np.asarray(image).reshape(image.height, image.width, channels)


def _frames(image: Any, channels: int) -> NDArray[Any]:
    frames: list[NDArray[Any]] = []
    with contextlib.suppress(EOFError):
        for index in itertools.count():
            image.seek(index)
            if (index + 1) * image.height * image.width > _MOST_ANIMATED_PIXELS:
                raise ArgumentError(f"an animation may have {_MOST_ANIMATED_PIXELS:,} pixels")
            frames.append(_pixels(image, frames[0].shape[-1] if frames else channels))
    return np.stack(frames)


def _decode(contents: Any, channels: Any, dtype: Any = "uint8", ratio: int = 1) -> Tensor:
    channels, dtype = _channels(channels), dtype_name(dtype)
    if is_symbolic_text(contents):
        return SymbolicTensor((None, None, channels or None), dtype)
    with _opened(contents) as image:
        size = tuple(-(-length // ratio) for length in image.size)
        if image.format in ("JPEG", "MPO"):
            least = tuple(max(length // ratio, 1) for length in image.size)
            image.draft("L" if channels == 1 else None, least)
            image = image if image.size == size else image.resize(size)
        if image.mode.startswith("I") and dtype != "uint8" and channels in (0, 1, 3):
            grey = as_tensor(np.asarray(image)[..., None], "float32") / 65535
            return convert_image_dtype(ops.tile(grey, (1, 1, channels or 1)), dtype)
        return convert_image_dtype(as_tensor(_pixels(image, channels)), dtype)


def _decode_frames(contents: Any, channels: Any, dtype: Any) -> Tensor:
    if is_symbolic_text(contents):
        return SymbolicTensor((None, None, None, _channels(channels) or None), dtype_name(dtype))
    with _opened(contents) as image:
        return convert_image_dtype(as_tensor(_frames(image, _channels(channels))), dtype)


@published("io.decode_image")
def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = "uint8",
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The bytes of a JPEG, PNG, GIF, BMP or WebP file as (height, width, channels).

    Args:
        channels: 1 for grey, 3 for RGB or 4 for RGBA; by default, what the file has.
        dtype: Floats run from 0 to 1.
        expand_animations: Whether a GIF or a WebP has a first axis, for its frames.
    """
    if expand_animations and not is_symbolic_text(contents):
        data = one_string(contents, "an image's contents")
        if data.startswith(b"GIF8") or data[8:12] == b"WEBP":
            return _decode_frames(contents, channels, dtype)
    return _decode(contents, channels, dtype)


@published("io.decode_jpeg")
def decode_jpeg(
    contents: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """A JPEG's bytes as uint8 (height, width, channels), made `ratio` (1, 2, 4 or 8) times smaller.

    The accurate transform is used whatever `dct_method` says. A truncated file is always refused.
    """
    one_of("dct_method", dct_method, _DCT_METHODS)
    refuse("fancy_upscaling", not fancy_upscaling and "False", "leave it out")
    try:
        return _decode(contents, channels, ratio=one_of("ratio", ratio, (1, 2, 4, 8)))
    except ArgumentError as error:
        if "truncated" in str(error) and (try_recover_truncated or acceptable_fraction < 1):
            refuse("try_recover_truncated", True, f"{error}. Skip it with Dataset.ignore_errors.")
        raise


@published("io.decode_and_crop_jpeg")
def decode_and_crop_jpeg(
    contents: Any,
    crop_window: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The part of `decode_jpeg`'s result within `crop_window`: (top, left, height, width)."""
    if len(window := as_sizes(crop_window)) != 4:
        raise ShapeError(f"crop_window must be (top, left, height, width), got {crop_window}")
    options = fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    image = decode_jpeg(contents, channels, ratio, *options)
    return ops.slice(image, (*window[:2], 0), (*window[2:], -1))


@published("io.decode_png")
def decode_png(
    contents: Any, channels: int = 0, dtype: Any = "uint8", name: str | None = None
) -> Tensor:
    """A PNG's bytes as (height, width, channels). No `channels` means those that it has."""
    return _decode(contents, channels, dtype)


@published("io.decode_bmp")
def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    """A BMP's bytes as uint8 (height, width, channels)."""
    return _decode(contents, channels)


@published("io.decode_gif")
def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    """A GIF's bytes as uint8 (frames, height, width, 3)."""
    return _decode_frames(contents, 3, "uint8")


@published("io.decode_webp")
def decode_webp(
    contents: Any, channels: int = 0, dtype: Any = "uint8", name: str | None = None
) -> Tensor:
    """A WebP's bytes as (frames, height, width, channels)."""
    return _decode_frames(contents, channels, dtype)


@published("io.is_jpeg")
def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    """Whether the bytes begin as a JPEG's do."""
    return map_strings(lambda data: data.startswith(b"\xff\xd8\xff"), contents, "bool")


@published("io.extract_jpeg_shape")
def extract_jpeg_shape(contents: Any, output_type: Any = "int32", name: str | None = None) -> Any:
    """(height, width, channels), from the header alone."""
    if is_symbolic_text(contents):
        return SymbolicTensor((3,), dtype_name(output_type))
    with _opened(contents) as image:
        shape = [image.height, image.width, len(image.getbands())]
    return tensor_of(shape, dtype_name(output_type))


def _encoded(image: Any, format: str, channels: tuple[int, ...], **options: Any) -> Any:
    """One string for each image of (..., height, width, channels)."""
    if (x := as_tensor(image)).dtype != "uint8":
        raise DTypeError(f"expected uint8 pixels, got {x.dtype}: use tf.image.convert_image_dtype")
    if x.ndim < 3 or x.shape[-1] not in (None, *channels) or 0 in x.shape[-3:]:
        raise ShapeError(f"a {format} has {channels} channels and some pixels, got shape {x.shape}")
    if type(x) is SymbolicTensor:
        return SymbolicTensor(x._spec.shape[:-3], STRING)
    files = []
    for pixels in np.asarray(x).reshape(-1, *x.shape[-3:]):
        picture = _pillow().fromarray(pixels[..., 0] if x.shape[-1] == 1 else pixels)
        try:
            picture.save(buffer := io.BytesIO(), format, **options)
        except (OSError, ValueError) as error:
            raise ArgumentError(f"cannot encode shape {x.shape} as {format}: {error}") from error
        files.append(buffer.getvalue())
    return wrap_bytes(np.array(files, object).reshape(x.shape[:-3]))


@published("io.encode_png")
def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Any:
    """The PNG of each uint8 image. `compression` is zlib's level, from 0 to 9 or -1."""
    level = one_of("compression", compression, range(-1, 10))
    return _encoded(image, "PNG", (1, 2, 3, 4), compress_level=level)


@published("io.encode_jpeg")
def encode_jpeg(
    image: Any,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Any:
    """The JPEG of a uint8 image, at a `quality` from 0 to 100.

    `format` may demand "grayscale" or "rgb". A density per "cm" is stored per inch.
    """
    formats = {"": (1, 3), "grayscale": (1,), "rgb": (3,)}
    if (quality := whole_number("quality", quality, 0)) > 100:
        raise ArgumentError(f"quality must be at most 100, got {quality}")
    scale = 1 if one_of("density_unit", density_unit, ("in", "cm")) == "in" else 2.54
    options: dict[str, Any] = {"progressive": progressive, "optimize": optimize_size}
    options |= {"subsampling": 2 if chroma_downsampling else 0, "quality": quality}
    if xmp := one_string(xmp_metadata, "xmp_metadata"):
        options["xmp"] = xmp
    channels = formats[one_of("format", format, formats)]
    return _encoded(image, "JPEG", channels, dpi=(x_density * scale, y_density * scale), **options)


@published("image.adjust_jpeg_quality")
def adjust_jpeg_quality(
    image: Any, jpeg_quality: Any, dct_method: str = "", name: str | None = None
) -> Tensor:
    """An image as it would be after a round trip through JPEG at this quality."""
    if type(x := as_tensor(image)) is SymbolicTensor:
        return SymbolicTensor(x._spec.shape, x.dtype)
    encoded = encode_jpeg(convert_image_dtype(x, "uint8", saturate=True), quality=jpeg_quality)
    return convert_image_dtype(decode_jpeg(encoded, dct_method=dct_method), x.dtype, saturate=True)
