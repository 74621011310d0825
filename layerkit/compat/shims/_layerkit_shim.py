"""Carries `layerkit.compat.install` into a new process, which has this folder on its path."""

import importlib
import importlib.util
import os
import sys


def replace(name: str) -> None:
    """Puts the right module in place of the file of this folder that is being imported."""
    del sys.modules[name]
    # Another environment's Python may lack layerkit, and TensorBoard wants TensorFlow or nothing.
    is_tensorboard = os.path.basename(sys.argv[0]) in ("tensorboard", "tensorboard.exe")
    if importlib.util.find_spec("layerkit") is None or is_tensorboard:
        sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    else:
        from layerkit.compat.aliases import install

        install()
    importlib.import_module(name)
