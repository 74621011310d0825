"""The methods by which a layer that was written for Keras saves state of its own."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from layerkit.core.serialization import is_built_in
from layerkit.core.tensor import TensorLike
from layerkit.core.trackable import Trackable


def _defines(layer: Any, method: str) -> bool:
    function = getattr(type(layer), method, None)
    return function is not None and not is_built_in(function)


def has_hooks(layer: Any) -> bool:
    return _defines(layer, "save_own_variables") or _defines(layer, "save_assets")


class KerasHooks(Trackable):
    """An edge of a built layer, for what its `save_own_variables` and `save_assets` give."""

    _untracked = frozenset({"_layer"})

    def __init__(self, layer: Any) -> None:
        self._layer = layer

    def get_checkpoint_state(self) -> Any:
        store: dict[str, Any] = {}
        if _defines(self._layer, "save_own_variables"):
            self._layer.save_own_variables(store)
        store = {key: np.asarray(x) if isinstance(x, TensorLike) else x for key, x in store.items()}
        return {"store": store, "assets": self._assets()}

    def _assets(self) -> dict[str, Any]:
        if not _defines(self._layer, "save_assets"):
            return {}
        with tempfile.TemporaryDirectory() as folder:
            self._layer.save_assets(folder)
            files = [path for path in sorted(Path(folder).rglob("*")) if path.is_file()]
            return {x.relative_to(folder).as_posix(): np.fromfile(x, "uint8") for x in files}

    def set_checkpoint_state(self, state: Any) -> None:
        if _defines(self._layer, "load_own_variables"):
            self._layer.load_own_variables(state["store"])
        if not _defines(self._layer, "load_assets"):
            return
        with tempfile.TemporaryDirectory() as folder:
            for name, content in state["assets"].items():
                if Path(name).is_absolute() or ".." in Path(name).parts:
                    raise ValueError(f"the asset {name!r} would lie outside its folder")
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            self._layer.load_assets(folder)
