"""Arrays as TensorBoard's protocol buffers."""

import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.summary.writers import tensorboardx

_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels


def _value(**fields: Any) -> Any:
    return tensorboardx("proto.summary_pb2").Summary.Value(**fields)


def scalar_value(x: NDArray[Any]) -> Any:
    return _value(simple_value=float(x.item()))


def histogram_value(x: NDArray[Any], buckets: int) -> Any:
    finite = x[np.isfinite(x)].astype("float64")
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    limits = np.linspace(low, high, buckets + 1)
    counts = np.histogram(finite, limits)[0]
    moments = {"num": finite.size, "sum": finite.sum(), "sum_squares": finite @ finite}
    bins = {"bucket_limit": limits[1:].tolist(), "bucket": counts.tolist()}
    return _value(histo={"min": low, "max": high, **moments, **bins})


def strings_value(plugin: str, strings: Sequence[bytes], shape: Sequence[int]) -> Any:
    sizes = {"dim": [{"size": size} for size in shape]}
    tensor = {"dtype": "DT_STRING", "string_val": strings, "tensor_shape": sizes}
    return _value(tensor=tensor, metadata={"plugin_data": {"plugin_name": plugin}})


def text_value(texts: NDArray[Any]) -> Any:
    encoded = [text if isinstance(text, bytes) else text.encode() for text in texts.flat]
    return strings_value("text", encoded, texts.shape)


def image_value(images: NDArray[Any]) -> Any:
    if images.dtype != "uint8":
        images = (np.nan_to_num(images).clip(0, 1) * 255.5).astype("uint8")
    _, height, width, _ = images.shape
    strings = [b"%d" % width, b"%d" % height, *map(_png, images)]
    return strings_value("images", strings, [len(strings)])


def _png(image: NDArray[Any]) -> bytes:
    """Written here so that logging an image does not need Pillow, which is optional."""
    height, width, channels = image.shape
    header = struct.pack(">2I5B", width, height, 8, _PNG_COLOUR_TYPES[channels], 0, 0, 0)
    rows = np.pad(image.reshape(height, -1), ((0, 0), (1, 0)))  # each starts with "no filter"
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes()), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
