import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import layerkit as lk
from layerkit import utils
from layerkit.errors import ArgumentError


@pytest.mark.parametrize(("channels", "mode"), [(1, "grayscale"), (3, "rgb"), (4, "rgba")])
def test_images_come_back_as_they_were_saved(tmp_path, channels, mode):
    x = np.random.default_rng(0).integers(0, 256, (4, 6, channels))
    utils.save_img(path := tmp_path / "a.png", x, scale=False)
    assert_array_equal(utils.img_to_array(utils.load_img(io.BytesIO(path.read_bytes()), mode)), x)
    middle = utils.load_img(path, mode, (4, 4), keep_aspect_ratio=True)
    assert_array_equal(utils.img_to_array(middle, "channels_first"), x[:, 1:5].transpose(2, 0, 1))
    utils.save_img(tmp_path / "a.JPG", lk.tensor(x))
    assert utils.load_img(tmp_path / "a.JPG", target_size=(2, 3)).size == (3, 2)


def test_array_to_img_stretches_the_values():
    assert_array_equal(utils.array_to_img([[[-1.0], [0.0], [1.0]]]), [[0, 127, 255]])


@pytest.mark.parametrize("top", [200, 60000])
def test_unscaled_grey_values_do_not_wrap_round(tmp_path, top):
    utils.save_img(tmp_path / "a.png", [[[-3], [top]]], scale=False)
    assert_array_equal(utils.load_img(tmp_path / "a.png", "grayscale"), [[0, top]])


def test_an_array_with_no_channels_is_refused():
    with pytest.raises(ArgumentError, match="channels"):
        utils.array_to_img(np.zeros((2, 2)))
