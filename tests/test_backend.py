import pytest

import layerkit as lk
from layerkit import utils
from layerkit.errors import ArgumentError


def test_second_names():
    lk.layers.Dense(1)
    lk.backend.clear_session(free_memory=False)
    assert lk.layers.Dense(1).name == "dense"
    assert lk.backend.is_float_dtype("float64") and lk.backend.is_int_dtype("uint8")
    assert lk.preprocessing.image.load_img is utils.load_img
    assert lk.preprocessing.sequence.pad_sequences is utils.pad_sequences
    assert all(callable(getattr(utils, name)) for name in utils.__all__)


def test_the_data_format_is_not_a_global_setting():
    with pytest.raises(ArgumentError, match="each layer"):
        lk.backend.set_image_data_format("channels_first")
