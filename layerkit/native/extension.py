"""Loads the C extension."""

import importlib
import os
import sys
from typing import Any

# An idle libgomp thread spins for milliseconds by default, which starves other processes. This
# many turns bridge the gap between two eager ops. The runtime reads it once, as it loads.
_SPIN_COUNT = "4000"


def _load() -> Any:
    if sys.platform == "darwin":  # or libomp ends a process in which PyTorch has a copy of it too
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")
    tuned = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
    if tuned:
        os.environ["GOMP_SPINCOUNT"] = _SPIN_COUNT
    try:
        return importlib.import_module("layerkit.native._core")
    except ModuleNotFoundError as error:
        if error.name != "layerkit.native._core":
            raise
        raise ImportError("layerkit's C core is not built: run `make` or `pip install .`") from None
    finally:
        if tuned:
            del os.environ["GOMP_SPINCOUNT"]


_extension = _load()
ffi: Any = _extension.ffi
lib: Any = _extension.lib
path: str = _extension.__file__
