import os

import pytest
from hypothesis import HealthCheck, settings

import layerkit as lk
from layerkit.core import settings as core_settings

os.environ["MPLBACKEND"] = "Agg"  # on a desktop, a plot would open a window and wait

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=core_settings.available_isas())
def isa(request):
    """Runs the test on each instruction set that this machine has."""
    chosen = lk.config.isa()
    core_settings.set_isa(request.param)
    yield request.param
    core_settings.set_isa(chosen)


@pytest.fixture
def threads():
    """Sets the number of threads until the test ends."""
    count = lk.config.get_num_threads()
    yield lk.config.set_num_threads
    lk.config.set_num_threads(count)
