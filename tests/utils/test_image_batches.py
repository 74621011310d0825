"""The quick way of reading a folder gives the pixels of the plain one."""

import threading

import numpy as np
import pytest
from PIL import Image

from layerkit import layers, utils
from layerkit.errors import DataFileError
from layerkit.utils import image_batches
from layerkit.utils.jpeg import JpegDecoder

SIZE = (13, 20)


def picture(seed, height=30, width=21):
    noise = np.random.default_rng(seed).integers(0, 256, (height, width, 3), "uint8")
    return Image.fromarray(noise)


def folder_dataset(folder, **options):
    options = {"image_size": SIZE, "shuffle": False, "verbose": False, **options}
    return utils.image_dataset_from_directory(folder, None, **options)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Every orientation, and then the kinds of file that are decoded in other ways."""
    folder = tmp_path_factory.mktemp("photos")
    for orientation in range(1, 9):
        (tags := Image.Exif())[0x0112] = orientation
        picture(orientation).save(folder / f"{orientation}.jpg", exif=tags)
    picture(0, 9, 40).save(folder / "progressive.jpg", progressive=True, subsampling=0)
    picture(0, *SIZE).convert("L").save(folder / "grey.JPEG")
    picture(0).convert("CMYK").save(folder / "print.jpg")
    picture(0).save(folder / "misnamed.jpg", "png")
    return folder


@pytest.fixture(autouse=True)
def three_workers(monkeypatch):
    monkeypatch.setattr(image_batches, "_NANOSECONDS_WITH_THE_GIL", 1)
    monkeypatch.setattr(image_batches, "usable_cores", lambda: 3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interpolation": "nearest", "color_mode": "grayscale"},
        {"interpolation": "lanczos3", "crop_to_aspect_ratio": True, "color_mode": "rgba"},
        {"interpolation": "bicubic", "crop_to_aspect_ratio": True},
    ],
)
def test_pixels_are_those_of_load_img_and_resizing(photos, options):
    dataset = folder_dataset(photos, batch_size=5, **options)
    mode = options.pop("color_mode", "rgb")
    resize = layers.Resizing(*SIZE, **options)
    wanted = [resize(utils.img_to_array(utils.load_img(x, mode))) for x in dataset.file_paths]
    np.testing.assert_allclose(np.concatenate(list(dataset)), wanted, atol=2e-4)


def test_single_images_layouts_and_margins_agree(photos):
    batch = np.array(next(iter(folder_dataset(photos, pad_to_aspect_ratio=True))))
    assert not batch[0, :, :5].any() and batch[0, :, 5:14].all() and not batch[0, :, 14:].any()
    options = {"pad_to_aspect_ratio": True, "batch_size": None, "data_format": "channels_first"}
    np.testing.assert_array_equal(list(folder_dataset(photos, **options)), np.moveaxis(batch, 3, 1))


def test_ordinary_files_take_the_quick_way(photos):
    decoder = JpegDecoder("rgb")
    quick = {path.stem for path in photos.iterdir() if decoder.decode(decoder.read(str(path)))}
    assert quick == {*"12345678", "progressive", "grey"}


def test_a_damaged_file_is_named_or_left_out(tmp_path):
    for number in range(5):
        picture(number).save(tmp_path / f"{number}.jpg")
    whole, threads = np.concatenate(list(folder_dataset(tmp_path))), threading.active_count()
    data = (tmp_path / "1.jpg").read_bytes()
    for length in (0, 3, 30, 200, len(data) - 200):
        (tmp_path / "1.jpg").write_bytes(data[:length])
        with pytest.raises(DataFileError, match=r"1\.jpg"):
            list(folder_dataset(tmp_path, batch_size=2))
    assert threading.active_count() == threads
    batches = list(folder_dataset(tmp_path, batch_size=2).ignore_errors())
    np.testing.assert_array_equal(batches, whole[[[0, 2], [3, 4]]])


def test_skipped_batches_are_not_read(tmp_path):
    for number in range(3):
        picture(number).save(tmp_path / f"{number}.jpg")
    dataset = folder_dataset(tmp_path, batch_size=2)
    assert dataset.element_spec.shape == (None, *SIZE, 3)
    (tmp_path / "0.jpg").unlink()
    assert [batch.shape[0] for batch in dataset.skip(1)] == [1]
