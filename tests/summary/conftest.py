import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray


@pytest.fixture
def read():
    """What TensorBoard finds in a folder for one of its pages: each tag's (step, value) pairs."""

    def read(folder, plugin="scalars"):
        events = EventAccumulator(str(folder), {"tensors": 0}).Reload()
        return {
            tag: [
                (each.step, make_ndarray(each.tensor_proto).tolist())
                for each in events.Tensors(tag)
            ]
            for tag in events.Tags()["tensors"]
            if events.SummaryMetadata(tag).plugin_data.plugin_name == plugin
        }

    return read
