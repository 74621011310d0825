import numpy as np
import pytest

import layerkit as lk
import layerkit.tf as tf
from layerkit import utils
from layerkit.errors import ArgumentError


def test_second_names():
    lk.layers.Dense(1)
    lk.backend.clear_session(free_memory=False)
    assert lk.layers.Dense(1).name == "dense"
    assert lk.backend.is_float_dtype("float64") and lk.backend.is_int_dtype("uint8")
    assert lk.preprocessing.image.load_img is utils.load_img
    assert lk.preprocessing.sequence.pad_sequences is utils.pad_sequences
    assert all(
        callable(getattr(utils, name)) for name in {*utils.__all__} - {"legacy", "bounding_boxes"}
    )


@pytest.fixture
def channels_first():
    lk.config.set_image_data_format("channels_first")
    yield
    lk.config.set_image_data_format("channels_last")


def test_layers_and_ops_follow_the_global_data_format(channels_first):
    x = np.arange(2 * 3 * 4 * 6, dtype="float32").reshape(2, 3, 4, 6)
    model = lk.Sequential([lk.layers.Conv2D(5, 3), lk.layers.GlobalAveragePooling2D()])
    assert model(x).shape == (2, 5) and model.weights[0].shape == (3, 3, 3, 5)
    np.testing.assert_array_equal(lk.ops.max_pool(x, 2), x[:, :, 1::2, 1::2])
    np.testing.assert_array_equal(lk.layers.Rescaling([1, 0, 2])(x)[:, 2], 2 * x[:, 2])
    assert lk.ops.max_pool(x, 2, data_format="channels_last").shape == (2, 1, 2, 6)
    lk.config.set_image_data_format("channels_last")
    assert model(x).shape == (2, 5), "a layer keeps the layout that it was made with"


def test_tensorflow_s_functions_keep_channels_last(channels_first):
    x = np.ones((1, 4, 6, 3), "float32")
    assert tf.nn.max_pool2d(x, 2, 2, "VALID").shape == (1, 2, 3, 3)
    assert tf.image.resize(x, (2, 2)).shape == (1, 2, 2, 3)
    assert tf.image.rgb_to_hsv(x).shape == x.shape


def test_an_unknown_data_format_is_refused():
    with pytest.raises(ArgumentError, match="channels_first"):
        lk.config.set_image_data_format("NCHW")
