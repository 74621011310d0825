import pytest

from tests.hub import presets


@pytest.fixture
def preset(tmp_path):
    """Writes a tiny preset, with any changes to its config, and gives its folder."""
    return lambda name, **config: presets.write_preset(tmp_path / name, name, **config)


@pytest.fixture
def load(preset):
    """The task of a tiny preset."""
    return lambda name, **options: presets.task_of(name).from_preset(preset(name), **options)
