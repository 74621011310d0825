import sys

import pytest

import layerkit as lk
from layerkit import utils
from layerkit.errors import MissingDependencyError


def plot_history():
    history = lk.callbacks.History()
    history.on_epoch_end(0, {"loss": 1.0})
    history.plot()


@pytest.mark.parametrize(
    ("module", "package", "call"),
    [
        ("PIL", "pillow", lambda: utils.load_img(__file__)),
        ("PIL", "pillow", lambda: utils.image_dataset_from_directory(".")),
        ("matplotlib", "matplotlib", plot_history),
        ("matplotlib", "matplotlib", lambda: utils.plot_model(lk.Model(x := lk.Input((1,)), -x))),
        ("tensorboardX", "tensorboardX", lambda: lk.summary.create_file_writer("logs")),
    ],
)
def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch, module, package, call):
    for name in [module, *(name for name in sys.modules if name.startswith(f"{module}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(MissingDependencyError, match=f"`pip install {package}`"):
        call()
