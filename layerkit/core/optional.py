"""Optional packages, loaded on first use."""

import importlib
from typing import Any

from layerkit.core.errors import MissingDependencyError

# The top-level module of each package that loads on first use, and its name on PyPI.
PACKAGES = {
    "PIL": "pillow",
    "h5py": "h5py",
    "huggingface_hub": "huggingface_hub",
    "jinja2": "jinja2",
    "matplotlib": "matplotlib",
    "mpi4py": "mpi4py",
    "onnx": "onnx",
    "pydot": "pydot",
    "scipy": "scipy",
    "safetensors": "safetensors",
    "sklearn": "scikit-learn",
    "tensorboardX": "tensorboardX",
    "tokenizers": "tokenizers",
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
