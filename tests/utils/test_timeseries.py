import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from layerkit import utils
from layerkit.errors import ArgumentError

STEPS = np.arange(10)


@pytest.mark.parametrize(
    ("options", "windows"),
    [
        ({"sequence_length": 9}, [list(range(9)), list(range(1, 10))]),
        ({"sequence_length": 3, "sequence_stride": 4, "sampling_rate": 2}, [[0, 2, 4], [4, 6, 8]]),
        ({"sequence_length": 2, "start_index": 3, "end_index": 6}, [[3, 4], [4, 5]]),
    ],
)
def test_each_window_has_the_target_at_its_start(options, windows):
    ((x, y),) = utils.timeseries_dataset_from_array(STEPS, -STEPS, **options)
    assert (x.tolist(), y.tolist()) == (windows, [-window[0] for window in windows])


def test_windows_of_a_table_are_shuffled_and_end_with_the_targets():
    table = pd.DataFrame({"a": STEPS, "b": STEPS / 2})
    dataset = utils.timeseries_dataset_from_array(table, table.a[3:], 3, shuffle=True, seed=0)
    ((x, y),) = dataset.as_numpy_iterator()
    assert x.shape == (7, 3, 2) and y.tolist() != sorted(y) == list(range(3, 10))
    assert_array_equal(x[:, -1, 0] + 1, y)


def test_a_window_longer_than_the_data_is_refused():
    with pytest.raises(ArgumentError, match="only 10"):
        utils.timeseries_dataset_from_array(STEPS, None, 11)


def test_an_end_past_the_data_is_refused():
    with pytest.raises(ValueError, match="end_index is 50"):
        utils.timeseries_dataset_from_array(np.arange(20), None, 4, end_index=50)
