"""Decoding image files: upright, and with all their bits."""

import os
import re
import struct
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from layerkit.core.errors import DataFileError, DTypeError, MissingFileError
from layerkit.core.optional import require
from layerkit.core.validation import one_of

COLOR_MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}
_ORIENTATION_TAG = 0x0112
_TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
_HOLD_ORIENTATION = ("exif", "Raw profile type exif", "xmp", "XML:com.adobe.xmp")
_DEEP_COLOUR = re.compile(r"(RGB[AX]?|LA);16([BLN])")
_LUMA = np.array([0.299, 0.587, 0.114])  # as Pillow makes grey
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, struct.error)


def pillow() -> Any:
    return require("PIL.Image", "reading and writing images")


class _Decoded(NamedTuple):
    image: Any
    deep: NDArray[Any] | None  # (height, width, channels), if the file has 16 bits for each


def _raw_mode(tile: Any) -> str:
    """How a part of the file packs its pixels."""
    return str(tile[3][0] if isinstance(tile[3], tuple) and tile[3] else tile[3])


def orientation_of(image: Any) -> int:
    """The Exif tag that says how an image is stored. 1 is upright."""
    try:
        tag = image.getexif().get(_ORIENTATION_TAG)
    except DAMAGE:  # the pixels are whole, and viewers show them as they are
        return 1
    return int(tag) if tag in _TURNS else 1


def _upright(image: Any) -> Any:
    image.load()
    if (turn := _TURNS.get(orientation_of(image))) is not None:
        image = image.transpose(pillow().Transpose[turn])
        for key in _HOLD_ORIENTATION:  # so that nothing turns it again
            image.info.pop(key, None)
    return image


def _low_bytes(file: Any, channels: str, order: str) -> NDArray[Any]:
    """Pillow keeps the high byte of each colour. Told the other byte order, it keeps the low."""
    is_big = order == "B" or (order == "N" and sys.byteorder == "big")
    mode = "RGBA" if channels == "LA" else f"{channels};16{'L' if is_big else 'B'}"
    image = pillow().open(file)

    def changed(tile: Any) -> Any:
        arguments = (mode, *tile[3][1:]) if isinstance(tile[3], tuple) else mode
        return tile._replace(args=arguments) if hasattr(tile, "args") else (*tile[:3], arguments)

    image.tile = list(map(changed, image.tile))
    low = np.asarray(_upright(image))
    return low[..., [1, 1, 1, 3]] if channels == "LA" else low


def _decode(file: Any) -> _Decoded:
    image = pillow().open(file)
    packing = _raw_mode(image.tile[0]) if getattr(image, "tile", None) else ""
    image = _upright(image)
    is_deep_grey = image.mode == "I" and packing in ("I;16", "I;16B", "I;16L", "I;16N")
    if is_deep_grey or image.mode.startswith("I;16"):
        return _Decoded(image, np.asarray(image).astype("uint16")[..., None])
    if (found := _DEEP_COLOUR.fullmatch(packing)) and getattr(file, "seekable", bool)():
        high = np.asarray(image).astype("uint16")
        return _Decoded(image, high * 256 + _low_bytes(file, *found.groups()))
    return _Decoded(image, None)


def _read(path: Any) -> _Decoded:
    is_open = hasattr(path, "read")
    if not (is_open or isinstance(path, str | bytes | os.PathLike)):
        raise DTypeError(f"expected an image's path or an open file, got {type(path).__name__}")
    try:
        if is_open:
            return _decode(path)
        # Given a path, Pillow may map the file, and the pixels would then change with it.
        with open(path, "rb") as file:
            return _decode(file)
    except FileNotFoundError:
        raise MissingFileError(f"there is no image {os.fspath(path)!r}") from None
    except pillow().DecompressionBombError as error:
        raise DataFileError(
            f"cannot read the image {path}: it has more than {2 * pillow().MAX_IMAGE_PIXELS:,} "
            "pixels. If you trust it, raise PIL.Image.MAX_IMAGE_PIXELS."
        ) from error
    except DAMAGE as error:
        known = not isinstance(error, pillow().UnidentifiedImageError)
        cause = error if known else "it is damaged, or not an image"
        raise DataFileError(f"cannot read the image {path}: {cause}") from error


def _in_bytes(image: Any, mode: str, path: Any) -> Any:
    if image.mode in ("I", "F"):
        least, most = image.getextrema()
        if image.mode == "F" or least < 0 or most > 255:
            raise DataFileError(
                f"cannot read the image {path}: its pixels are signed or have 32 bits, and so no "
                'known range. load_img(path, "grayscale") gives them as they are.'
            )
    if "transparency" in image.info and image.mode != "I":
        image = image.convert("RGBA")
    return image if image.mode == mode else image.convert(mode)


def read_image(path: Any, color_mode: str) -> Any:
    """A Pillow image. A grey one keeps its depth, and the others have 8 bits a colour."""
    mode = COLOR_MODES[one_of("color_mode", color_mode, COLOR_MODES)]
    image, deep = _read(path)
    if deep is None:
        return image if mode == "L" and image.mode in ("I", "F") else _in_bytes(image, mode, path)
    is_grey = deep.shape[-1] == 1
    if is_grey and mode == "L":
        return pillow().fromarray(deep[..., 0])
    levels = np.flatnonzero(np.bincount(deep[..., :3].ravel()))
    # A colour photograph fills the range, and 8 bits show it well. A scan's values do not.
    if (is_grey or levels[-1] < 2**14) and not np.diff(np.rint(levels / 257)).all():
        way_out = 'color_mode="grayscale"' if is_grey else "image_dataset_from_directory"
        raise DataFileError(
            f"cannot read the image {path} as {color_mode}: it has 16 bits, and 8 would merge its "
            f"levels. Use {way_out}, which keeps them."
        )
    if is_grey:  # Pillow's own conversion would turn all but the darkest values white
        image = pillow().fromarray(np.rint(deep[..., 0] / 257).astype("uint8"))
    return _in_bytes(image, mode, path)


def read_pixels(path: Any, color_mode: str) -> NDArray[Any]:
    """(height, width, channels) from 0 to 255: bytes, or for 16 bits floats with fractions."""
    mode = COLOR_MODES[color_mode]
    image, deep = _read(path)
    if deep is None:
        return np.atleast_3d(np.asarray(_in_bytes(image, mode, path)))
    scaled = deep / 257
    colours = np.broadcast_to(scaled[..., :3], (*deep.shape[:2], 3))
    if mode == "L":
        colours = scaled if deep.shape[-1] == 1 else (colours @ _LUMA)[..., None]
    elif mode == "RGBA":
        alpha = scaled[..., 3] if image.mode == "RGBA" else np.full(deep.shape[:2], 255)
        colours = np.dstack([colours, alpha])
    return np.ascontiguousarray(colours, "float32")
