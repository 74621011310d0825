"""Photos come upright, and scans with all their levels."""

import io
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from layerkit import utils
from layerkit.errors import DataFileError

SCAN = np.arange(0, 4096, 32, dtype="uint16").reshape(8, 16)


def in_folder(path, size=(8, 16), **options):
    dataset = utils.image_dataset_from_directory(path.parent, None, image_size=size, **options)
    return next(iter(dataset)).numpy()[0]


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp"])
def test_each_orientation_is_undone_once(tmp_path, ending):
    for orientation in range(1, 9):
        (tags := Image.Exif())[0x0112] = orientation
        path = tmp_path / f"a.{ending}"
        Image.fromarray((SCAN // 16).astype("uint8")).convert("RGB").save(path, exif=tags)
        with Image.open(path) as stored:
            shown = np.asarray(ImageOps.exif_transpose(stored))
        assert shown.shape[:2] == ((16, 8) if orientation > 4 else (8, 16))
        assert_array_equal(ImageOps.exif_transpose(utils.load_img(path)), shown)
        assert_array_equal(in_folder(path, shown.shape[:2]), shown)


@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_grey_scan_keeps_its_levels(tmp_path, ending):
    Image.fromarray(SCAN).save(path := tmp_path / f"a.{ending}")
    for mode in ("grayscale", "rgb", "rgba"):
        assert_allclose(in_folder(path, color_mode=mode)[..., 0] * 257, SCAN, 1e-6)
    utils.load_img(path, "grayscale", (8, 16), "bicubic").save(again := io.BytesIO(), "png")
    assert_array_equal(utils.load_img(again, "grayscale"), SCAN)
    with pytest.raises(DataFileError, match="grayscale"):
        utils.load_img(path)


@pytest.mark.parametrize(("kind", "channels"), [(2, 3), (4, 2), (6, 4)])
def test_a_colour_scan_keeps_its_levels(tmp_path, kind, channels):
    deep = np.dstack([SCAN + channel for channel in range(channels)])
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in deep)
    header = b"IHDR" + struct.pack(">2I5B", 16, 8, 16, kind, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(rows), b"IEND"
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    (path := tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    found = in_folder(path, color_mode="rgb" if channels == 3 else "rgba") * 257
    assert_allclose(found, deep[..., [0, 0, 0, 1]] if channels == 2 else deep, 1e-6)


def test_a_mask_of_32_bits_keeps_its_classes(tmp_path):
    Image.fromarray(np.array([[0, 20]], "int32")).save(path := tmp_path / "a.tif")
    assert np.max(utils.load_img(path)) == in_folder(path, (1, 2)).max() == 20
    Image.fromarray(np.array([[0, 2000]], "int32")).save(path)
    with pytest.raises(DataFileError, match="no known range"):
        utils.load_img(path)


def test_an_image_does_not_follow_its_file(tmp_path):
    utils.save_img(path := tmp_path / "a.tif", np.full((64, 64, 1), 10), scale=False)
    image = utils.load_img(path, "grayscale")
    utils.save_img(path, np.full((64, 64, 1), 200), scale=False)
    assert np.max(image) == 10


def test_an_image_past_the_limit_is_refused(tmp_path, monkeypatch):
    Image.fromarray(SCAN).save(path := tmp_path / "a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 50)
    with pytest.raises(DataFileError, match="more than 100 pixels"):
        utils.load_img(path)
