"""Optional packages, loaded on first use."""

import importlib
from typing import Any

from layerkit.core.errors import MissingDependencyError

# The top-level module of each package that loads on first use, and its name on PyPI.
PACKAGES = {
    "PIL": "pillow",
    "h5py": "h5py",
    "matplotlib": "matplotlib",
    "mpi4py": "mpi4py",
    "onnx": "onnx",
    "pydot": "pydot",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "tensorboardX": "tensorboardX",
}


def require(module: str, purpose: str) -> Any:
    """Imports `module`, or says which command installs the optional package that it needs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (package := PACKAGES.get((error.name or "").partition(".")[0])) is None:
            raise
        message = f"{purpose} needs {package}. Install it with `pip install {package}`."
        raise MissingDependencyError(message) from None
